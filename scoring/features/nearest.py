"""The mean grade of the most similar graded essays, and vector length (Landauer et al. 1997)."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import SMALL_SPACE_DOCUMENTS, Space, Vectors, normalize_vectors
from scoring.features.fitting import (
    compute_overall_grades,
    select_k,
    select_tuning_rows,
    stack_vectors,
    subsample_rows,
)
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array
from scoring.settings import Settings

NEAREST_ESSAYS_FEATURE = FeatureSpec("nearest_essays", "content")
VECTOR_LENGTH_FEATURE = FeatureSpec("vector_length", "content", prior_weight=1.0)
# Bounds the time per essay, so that fitting is linear in the number of essays.
MAX_COMPARED_ESSAYS = 3000
BLOCK_SIZE = 512
# The leading dimensions capture the content common to all texts, which is the topic.
TOPIC_DIMENSIONS = 2


@dataclass(frozen=True, eq=False)
class VectorLengthExtractor:
    """An extractor of the square root of the LSA vector's norm in its first `k` dimensions."""

    k: int

    feature_specs = (VECTOR_LENGTH_FEATURE,)

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        return _compute_root_norms(essay.vector[: self.k])


@dataclass(frozen=True, eq=False)
class NearestEssaysExtractor:
    """An extractor of the nearest graded essays' mean grade minus the mean of all grades."""

    settings: Settings
    vectors: Vectors
    # Shape (n_traits, len(vectors)), with NaN for a missing grade.
    grades: Float64Array

    feature_specs = (NEAREST_ESSAYS_FEATURE,)

    @property
    def k(self) -> int:
        return int(self.vectors.shape[1])

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        products = np.einsum(
            "ek,k->e", self._prepared_vectors, self._prepare_vectors(essay.vector[: self.k])
        )
        return self._compute_grade_offsets(products[None])[0, :, None]

    def transform_held_out(
        self, vectors: Vectors, excluded_indices: NDArray[np.intp]
    ) -> Float64Array:
        """Return the grade offsets, of shape (n_essays, n_traits), for `vectors` (n_essays, >= k).

        Row i excludes the graded essay at `excluded_indices[i]`, or none if that is -1.
        """
        grade_offsets = np.empty((len(vectors), len(self.grades)))
        for start in range(0, len(vectors), BLOCK_SIZE):
            block = slice(start, start + BLOCK_SIZE)
            products = self._prepare_vectors(vectors[block, : self.k]) @ self._prepared_vectors.T
            grade_offsets[block] = self._compute_grade_offsets(products, excluded_indices[block])
        return grade_offsets

    def _prepare_vectors(self, vectors: Vectors) -> Vectors:
        return normalize_vectors(vectors) if self.settings.similarity == "cosine" else vectors

    @cached_property
    def _prepared_vectors(self) -> Vectors:
        return self._prepare_vectors(self.vectors)

    @cached_property
    def _trait_groups(self) -> list[tuple[NDArray[np.intp], NDArray[np.intp], Float64Array]]:
        """(Trait indices, essay indices, grades) for each group of traits with the same essays
        graded.
        """
        graded, traits_by_mask = ~np.isnan(self.grades), defaultdict(list)
        # np.unique would take milliseconds over so many columns.
        for trait, mask in enumerate(graded):
            traits_by_mask[mask.tobytes()].append(trait)
        return [
            (np.array(traits), np.flatnonzero(mask), self.grades[traits][:, mask].T.copy())
            for traits in traits_by_mask.values()
            if (mask := graded[traits[0]]).sum() > 2
        ]

    def _compute_grade_offsets(
        self, similarities: Vectors, excluded_indices: NDArray[np.intp] | None = None
    ) -> Float64Array:
        """Return shape (n_essays, n_traits) from inner products of shape (n_essays, n_graded).

        Both the neighbours' mean and the overall mean omit the excluded essay. Otherwise its grade
        would leak in a small cohort: the higher the grade, the lower the mean of the others.
        """
        grade_offsets = np.full((len(similarities), len(self.grades)), np.nan)
        if not (self.k and len(self.vectors)):
            return grade_offsets
        if self.settings.similarity == "euclidean":
            similarities = 2 * similarities - np.einsum("ek,ek->e", self.vectors, self.vectors)
        for traits, essay_indices, grades in self._trait_groups:
            group_similarities = (
                similarities
                if len(essay_indices) == len(self.vectors)
                else similarities[:, essay_indices]
            )
            total, count = grades.sum(axis=0), np.array(len(essay_indices), dtype=float)
            if excluded_indices is not None:
                is_excluded = excluded_indices[:, None] == essay_indices
                group_similarities = np.where(is_excluded, -np.inf, group_similarities)
                total = total - is_excluded @ grades
                count = count - is_excluded.sum(axis=1, keepdims=True)
            grade_offsets[:, traits] = (
                self._average_neighbour_grades(group_similarities, grades) - total / count
            )
        return grade_offsets

    def _average_neighbour_grades(
        self, similarities: Vectors, grades: Float64Array
    ) -> Float64Array:
        if self.settings.cutoff is not None:
            # If no essay reaches the cut-off, the nearest one is used.
            threshold = np.minimum(similarities.max(axis=1, keepdims=True), self.settings.cutoff)
            is_neighbour = similarities >= threshold
            return np.asarray(is_neighbour @ grades / is_neighbour.sum(axis=1, keepdims=True))
        count = min(self.settings.neighbours, (len(grades) - 1) // 2)
        nearest = similarities.argpartition(-count, axis=1)[:, -count:]
        return np.asarray(grades[nearest].sum(axis=1) / count)


def fit_vector_length(training_set: TrainingSet) -> tuple[VectorLengthExtractor, Float64Array]:
    """Select k, and return the extractor and its training values, of shape (n_essays, 1)."""
    vectors, rows = stack_vectors(training_set), select_tuning_rows(training_set)
    k = select_k(
        training_set, rows, lambda k: _compute_root_norms(vectors[rows, :k]), TOPIC_DIMENSIONS
    )
    return VectorLengthExtractor(k), _compute_root_norms(vectors[:, :k])


def fit_nearest(training_set: TrainingSet) -> tuple[NearestEssaysExtractor, Float64Array]:
    """Select k, and return the extractor and its leave-one-out values: (n_essays, n_traits, 1)."""
    vectors, rows = stack_vectors(training_set), select_tuning_rows(training_set)
    graded = subsample_rows(
        np.flatnonzero(~np.isnan(training_set.grades).all(axis=1)), MAX_COMPARED_ESSAYS
    )
    excluded_indices = np.full(len(vectors), -1)
    excluded_indices[graded] = np.arange(len(graded))
    overall = compute_overall_grades(training_set)[None, graded]
    graded_vectors = vectors[graded]
    # In a small space each essay dominates one dimension. Its folded vector omits that dimension
    # and would be similar to no other, so the projection is used.
    if len(graded) and len(training_set.space.essay_signatures) < SMALL_SPACE_DOCUMENTS:
        graded_vectors = np.array(
            [training_set.space.project_text(training_set.essays[row].analysis) for row in graded]
        )

    def compute_features(k: int) -> Float64Array:
        candidate = NearestEssaysExtractor(training_set.settings, graded_vectors[:, :k], overall)
        grade_offsets = candidate.transform_held_out(vectors[rows], excluded_indices[rows])
        return np.hstack((grade_offsets, _compute_root_norms(vectors[rows, :TOPIC_DIMENSIONS])))

    k = select_k(training_set, rows, compute_features)
    extractor = NearestEssaysExtractor(
        training_set.settings, graded_vectors[:, :k], training_set.grades[graded].T.copy()
    )
    return extractor, extractor.transform_held_out(vectors, excluded_indices)[..., None]


def _compute_root_norms(vectors: Vectors) -> Float64Array:
    """Return sqrt(|v|), which models diminishing returns: (..., 1) for `vectors` (..., k)."""
    squared_norms = np.einsum("...k,...k->...", vectors, vectors)
    return np.asarray(squared_norms, dtype=float)[..., None] ** 0.25
