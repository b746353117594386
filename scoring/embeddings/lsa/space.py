"""A latent semantic space: the truncated SVD of a term-document matrix, and folding-in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring import archive
from scoring.embeddings.lsa.matrix import build_term_matrix, compute_bag_signature, count_cells
from scoring.embeddings.lsa.terms import compute_local_weights, extract_terms
from scoring.numerics.svd import compute_truncated_svd
from scoring.settings import Settings
from scoring.text.analysis import Analysis, find_key_indices
from scoring.text.ngram_keys import Keys

Vectors = NDArray[np.float32]

DEFAULT_K = 100
# With fewer documents, a single essay also has a significant effect on the global weights.
SMALL_SPACE_DOCUMENTS = 100
HELD_OUT_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Space:
    settings: Settings
    # Sorted term keys. `weights` has shape (term_count,) and `basis` has shape (term_count, k).
    terms: Keys
    weights: Vectors
    basis: Vectors
    singular_values: Vectors
    # The sorted signatures of the training essays.
    essay_signatures: Keys
    # Shape (k,): the ratio of a training essay's out-of-sample coordinate to its in-sample one.
    out_of_sample_factors: Vectors

    @property
    def k(self) -> int:
        """The number of dimensions. It is limited by the matrix rank, and is 0 without text."""
        return len(self.singular_values)

    def fold_text(self, analysis: Analysis) -> Vectors:
        """Return the folded-in vector w @ basis of shape (k,), where w holds the term weights.

        The first j entries are the vector for k = j. A training essay is multiplied by
        `out_of_sample_factors`, which approximates the vector that it would have if held out.
        """
        keys, _ = extract_terms(analysis, self.settings)
        return self._correct_in_sample(self._project_keys(keys), keys)

    def project_text(self, analysis: Analysis) -> Vectors:
        """Return the vector of `fold_text` without the out-of-sample correction."""
        return self._project_keys(extract_terms(analysis, self.settings)[0])

    def fold_sentences(self, analysis: Analysis) -> Vectors:
        """Return vectors of shape (sentence_count, k); zeros for a sentence with no known term."""
        return self.fold_segments(analysis, analysis.sentence_indices)

    def fold_segments(self, analysis: Analysis, segment_indices: NDArray[np.int32]) -> Vectors:
        """Return shape (segment_count, k), given each token's non-decreasing segment index."""
        keys, tokens = extract_terms(analysis, self.settings)
        rows = find_key_indices(keys, self.terms)
        is_known = rows >= 0
        segments, rows, counts = count_cells(
            segment_indices[tokens[is_known]], rows[is_known], len(self.terms)
        )
        term_weights = (
            compute_local_weights(counts, self.settings.local_weight) * self.weights[rows]
        )
        vectors = np.zeros(
            (segment_indices[-1] + 1 if len(segment_indices) else 0, self.k), dtype=np.float32
        )
        if len(rows):
            segment_starts = np.concatenate(
                ([0], np.flatnonzero(segments[1:] != segments[:-1]) + 1)
            )
            weighted = self.basis.take(rows, axis=0)
            weighted *= term_weights[:, None]
            vectors[segments[segment_starts]] = np.add.reduceat(weighted, segment_starts)
        return self._correct_in_sample(vectors, keys)

    def to_bytes(self) -> bytes:
        return archive.pack_object(self)

    @classmethod
    def from_bytes(cls, packed: bytes) -> Space:
        return archive.unpack_object(cls, packed)

    def _project_keys(self, keys: Keys) -> Vectors:
        unique_keys, counts = np.unique(keys, return_counts=True)
        rows = find_key_indices(unique_keys, self.terms)
        is_known = rows >= 0
        rows = rows[is_known]
        term_weights = (
            compute_local_weights(counts[is_known], self.settings.local_weight) * self.weights[rows]
        )
        # Unlike BLAS, einsum sums in a fixed order regardless of thread count and memory alignment.
        return np.asarray(np.einsum("t,tk->k", term_weights, self.basis.take(rows, axis=0)))

    def _correct_in_sample(self, vectors: Vectors, keys: Keys) -> Vectors:
        return (
            vectors * self.out_of_sample_factors
            if compute_bag_signature(keys) in self._signature_set
            else vectors
        )

    @cached_property
    def _signature_set(self) -> frozenset[int]:
        return frozenset(self.essay_signatures.tolist())


def build_space(
    essays: Sequence[Analysis], corpus: Sequence[Analysis], settings: Settings
) -> Space:
    """Build the space of `essays` and `corpus`. It is independent of their order and of grades.

    Training essays have larger vector norms than new essays, so a regression fitted to them would
    underscore every new essay. `Space.out_of_sample_factors` corrects this bias.
    """
    essays = () if settings.space_from == "corpus" else essays
    corpus = () if settings.space_from == "essays" else corpus
    space, document_count = _decompose_texts(essays, corpus, settings)
    if len(space.essay_signatures) < 2 or document_count >= SMALL_SPACE_DOCUMENTS:
        return space

    # The effect on the global weights has no closed form, and small spaces are cheap to
    # cross-validate.
    essays = sorted(
        essays, key=lambda essay: compute_bag_signature(extract_terms(essay, settings)[0])
    )
    held_out_norm = 0.0
    for fold in range(min(HELD_OUT_FOLDS, len(essays))):
        training_essays = [
            essay for index, essay in enumerate(essays) if index % HELD_OUT_FOLDS != fold
        ]
        fold_space, _ = _decompose_texts(training_essays, corpus, settings)
        held_out_norm += _sum_vector_norms(fold_space, essays[fold::HELD_OUT_FOLDS])
    in_sample_norm = _sum_vector_norms(space, essays)
    # Holding an essay out never increases the magnitude of a coordinate.
    return (
        replace(
            space,
            out_of_sample_factors=(
                space.out_of_sample_factors * (held_out_norm / in_sample_norm)
            ).clip(-1, 1),
        )
        if in_sample_norm
        else space
    )


def normalize_vectors(vectors: Vectors) -> Vectors:
    """Return `vectors` L2-normalised along the last axis. A zero vector stays zero."""
    norms = np.sqrt(np.einsum("...k,...k->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(norms, np.float32(1e-12)))


def _decompose_texts(
    essays: Sequence[Analysis], corpus: Sequence[Analysis], settings: Settings
) -> tuple[Space, int]:
    """Return the space and the number of documents in its matrix."""
    matrix = build_term_matrix(essays, corpus, settings)
    singular_values, basis = compute_truncated_svd(matrix.cells, settings.k or DEFAULT_K)
    # A unit-length document contributes 1 / s^2 of its coordinate on a dimension with singular
    # value s. The lower bound keeps near-duplicates, which give s near 0, from dominating the
    # vector.
    out_of_sample_factors = np.maximum(1 - 1 / singular_values**2, -1)
    space = Space(
        settings.space_settings,
        matrix.terms,
        matrix.weights,
        basis,
        singular_values,
        matrix.essay_signatures,
        out_of_sample_factors,
    )
    return space, matrix.cells.shape[0]


def _sum_vector_norms(space: Space, essays: Sequence[Analysis]) -> float:
    return sum(float(np.linalg.norm(space.fold_text(essay))) for essay in essays)
