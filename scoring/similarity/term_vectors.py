"""Sparse, weighted bag-of-words vectors of passages."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.matrix import count_cells
from scoring.embeddings.lsa.terms import compute_local_weights
from scoring.numerics.arrays import Float64Array
from scoring.text.analysis import find_key_indices
from scoring.text.ngram_keys import Keys

if TYPE_CHECKING:
    from scipy.sparse import csr_array


MIN_RARITY = 0.5


def compute_rarity[Float: np.floating](
    zipf: NDArray[Float], max_rarity: float = 4.0, reference_zipf: float = 7.0
) -> NDArray[Float]:
    """Return clip(reference_zipf - zipf, MIN_RARITY, max_rarity), with the shape of `zipf`.

    This is an inverse frequency in the language, so it needs no corpus. "The" has a Zipf frequency
    near 7.5. `max_rarity` limits the weight of very rare words, which are often misspellings.
    """
    return np.asarray(np.clip(reference_zipf - zipf, MIN_RARITY, max_rarity))


@dataclass(frozen=True, eq=False)
class TermVectors:
    """A sparse matrix with one row per passage. A row has unit length, or no entries.

    The arrays have one entry per distinct term of each passage, sorted by row and then by key.
    """

    passage_count: int
    rows: NDArray[np.intp]
    keys: Keys
    weights: Float64Array

    def count_terms(self) -> NDArray[np.intp]:
        """Return the number of distinct terms, with shape (passage_count,)."""
        return np.bincount(self.rows, minlength=self.passage_count)

    def compute_coverage(self, is_covered: NDArray[np.bool_]) -> Float64Array:
        """Return each row's sum of squared weights over the entries in `is_covered`, in [0, 1]."""
        return np.bincount(self.rows, self.weights**2 * is_covered, self.passage_count)

    def compute_cosines(self, other: TermVectors) -> Float64Array:
        """Return cosines of shape (self.passage_count, other.passage_count)."""
        vocabulary, inverted_index = other._inverted_index
        return np.asarray((self._build_matrix(vocabulary) @ inverted_index).toarray())

    def compute_pairwise_coverage(self, other: TermVectors) -> Float64Array:
        """Return each row's sum of squared weights over the terms that a row of `other` has too.

        The shape is (self.passage_count, other.passage_count). The weights of `other` are unused.
        """
        vocabulary, inverted_index = other._inverted_index
        squared_weights = self._build_matrix(vocabulary).power(2)
        return np.asarray((squared_weights @ inverted_index.sign()).toarray())

    def count_shared_terms(self, other: TermVectors) -> Float64Array:
        """Return counts of shape (self.passage_count, other.passage_count)."""
        vocabulary, inverted_index = other._inverted_index
        return np.asarray((self._build_matrix(vocabulary).sign() @ inverted_index.sign()).toarray())

    def select_rows(self, start: int, stop: int) -> TermVectors:
        stop = min(stop, self.passage_count)
        entries = slice(*self.rows.searchsorted([start, stop]))
        return TermVectors(
            stop - start, self.rows[entries] - start, self.keys[entries], self.weights[entries]
        )

    @cached_property
    def _inverted_index(self) -> tuple[Keys, csr_array]:
        """The sorted distinct keys, and the transposed matrix with one row for each."""
        vocabulary = np.unique(self.keys)
        return vocabulary, self._build_matrix(vocabulary).T.tocsr()

    def _build_matrix(self, vocabulary: Keys) -> csr_array:
        """Return shape (passage_count, len(vocabulary)). Terms outside `vocabulary` are dropped."""
        # SciPy is slow to import, and scoring with a stored model does not need it.
        from scipy.sparse import csr_array

        columns = find_key_indices(self.keys, vocabulary)
        is_known = columns >= 0
        row_bounds = self.rows[is_known].searchsorted(np.arange(self.passage_count + 1))
        return csr_array(
            (self.weights[is_known], columns[is_known], row_bounds),
            shape=(self.passage_count, len(vocabulary)),
        )


def build_term_vectors(
    passage_count: int,
    rows: NDArray[np.integer],
    keys: Keys,
    global_weights: NDArray[np.floating],
    local_weight: str = "binary",
) -> TermVectors:
    """Return the L2-normalised vectors of local weight times global weight.

    `rows`, `keys` and `global_weights` have one entry per occurrence of a term. A term takes the
    global weight of its first occurrence. `local_weight` is a scheme of `compute_local_weights`.
    """
    vocabulary, first_indices, columns = np.unique(keys, return_index=True, return_inverse=True)
    cell_rows, columns, counts = count_cells(rows, columns, len(vocabulary))
    weights = compute_local_weights(counts, local_weight) * global_weights[first_indices][columns]
    norms = np.sqrt(np.bincount(cell_rows, weights**2))
    return TermVectors(passage_count, cell_rows, vocabulary[columns], weights / norms[cell_rows])


def stack_term_vectors(blocks: Sequence[TermVectors]) -> TermVectors:
    """Return the rows of `blocks`, in order. `blocks` may be empty."""
    offsets = np.cumsum([0] + [block.passage_count for block in blocks])
    rows = [block.rows + offset for block, offset in zip(blocks, offsets, strict=False)]
    return TermVectors(
        int(offsets[-1]),
        np.concatenate([np.zeros(0, np.intp), *rows]),
        np.concatenate([np.zeros(0, np.uint64), *(block.keys for block in blocks)]),
        np.concatenate([np.zeros(0), *(block.weights for block in blocks)]),
    )
