"""TF-IDF vectors of a message's character, word or event n-grams."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.estimators.classification.examples import MessageKind, split_events
from scoring.numerics.arrays import Float32Array
from scoring.similarity.hashed_ngrams import (
    Terms,
    hash_character_ngrams,
    hash_tokens,
    hash_word_ngrams,
    merge_keys,
)
from scoring.text.analysis import find_key_indices
from scoring.text.ngram_keys import compute_ngram_keys, deduplicate_keys

# The vocabulary indices of a message's known terms, and their weights.
SparseVector = tuple[NDArray[np.intp], Float32Array]


def normalize_text(text: str) -> str:
    """Return `text` in NFKC form, with ASCII apostrophes and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())


def extract_terms(text: str, kind: MessageKind) -> tuple[Terms, Terms]:
    """Return fine and coarse terms: character and word n-grams, or events and event n-grams."""
    if kind == "text":
        return hash_character_ngrams(text), hash_word_ngrams(text)
    events = hash_tokens(split_events(text.casefold()))
    return merge_keys([events]), merge_keys(compute_ngram_keys(np.pad(events, 1), 3)[1:])


@dataclass(frozen=True, eq=False)
class TermIndex:
    """An inverted index of TF-IDF weights: the arrays of a CSR matrix (n_terms, n_examples)."""

    terms: Terms
    idf: Float32Array
    weights: Float32Array
    examples: NDArray[np.int32]
    starts: NDArray[np.int32]
    example_count: int

    @classmethod
    def from_terms(cls, messages: Sequence[Terms]) -> TermIndex:
        occurrences = np.concatenate(messages)
        examples = np.arange(len(messages), dtype=np.int32).repeat(list(map(len, messages)))
        order = occurrences.argsort(kind="stable")
        terms, counts = np.unique(occurrences, return_counts=True)
        idf = _compute_idf(counts, len(messages))
        examples, weights = examples[order], idf.repeat(counts)
        weights /= np.sqrt(np.bincount(examples, weights**2))[examples]
        starts = np.concatenate(([0], counts.cumsum())).astype(np.int32)
        return cls(terms, idf, weights, examples, starts, len(messages))

    def compute_cosines(self, messages: Sequence[Terms]) -> Float32Array:
        """Return the TF-IDF cosines, of shape (n_messages, n_examples)."""
        vectors = [self._vectorize(terms) for terms in messages]
        used_rows = deduplicate_keys(np.concatenate([rows for rows, _ in vectors]))
        dense = np.zeros((len(used_rows), len(vectors)), dtype=np.float32)
        for column, (rows, weights) in enumerate(vectors):
            dense[used_rows.searchsorted(rows), column] = weights
        return np.asarray((self._matrix[used_rows].T @ dense).T)

    def _vectorize(self, terms: Terms) -> SparseVector:
        """Return the unit vector of `terms`. Unknown terms add to its norm, lowering cosines."""
        rows = find_key_indices(terms, self.terms)
        known_rows = rows[rows >= 0]
        weights = self.idf[known_rows]
        unknown_squares = (len(rows) - len(known_rows)) * float(
            _compute_idf(np.zeros(()), self.example_count)
        ) ** 2
        return known_rows, weights / np.float32(np.sqrt(weights @ weights + unknown_squares) or 1)

    @cached_property
    def _matrix(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array(
            (self.weights, self.examples, self.starts), (len(self.terms), self.example_count)
        )


def _compute_idf(counts: NDArray[Any], example_count: int) -> Float32Array:
    """Return the smoothed IDF, 1 + ln((example_count + 1) / (counts + 1)), as in scikit-learn."""
    return np.asarray(1 + np.log((example_count + 1) / (counts + 1)), dtype=np.float32)
