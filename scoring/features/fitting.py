"""Utilities for fitting feature extractors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import Vectors
from scoring.features.extractor import FeatureExtractor, transform_batch
from scoring.features.inputs import TrainingSet
from scoring.numerics.arrays import Float64Array

CANDIDATE_KS = (5, 10, 20, 35, 50, 75)
# With fewer grades, the k that cross-validation selects is mostly noise.
MIN_GRADES_TO_SELECT_K = 40
MAX_ESSAYS_TO_SELECT_K = 1000


def transform_training_set(extractor: FeatureExtractor, training_set: TrainingSet) -> Float64Array:
    """Return shape (n_essays, n_features) from an `extractor` that does not use grades."""
    values = transform_batch(extractor, training_set.essays, training_set.space)
    return values.reshape(len(values), len(extractor.feature_specs))


def stack_vectors(training_set: TrainingSet) -> Vectors:
    """Return the LSA vectors of `training_set`, with shape (n_essays, k)."""
    vectors = np.array([essay.vector for essay in training_set.essays], dtype=np.float32)
    return vectors.reshape(len(training_set.essays), training_set.space.k)


def select_essays(training_set: TrainingSet, rows: NDArray[np.intp]) -> TrainingSet:
    """Return a copy of `training_set` that has only the essays at `rows`."""
    return replace(
        training_set,
        essays=[training_set.essays[row] for row in rows],
        grades=training_set.grades[rows],
        mean_ratings=None if training_set.mean_ratings is None else training_set.mean_ratings[rows],
        ids=[training_set.ids[row] for row in rows],
    )


def subsample_rows(rows: NDArray[np.intp], max_count: int) -> NDArray[np.intp]:
    """Return at most `max_count` evenly spaced items of `rows`."""
    return (
        rows
        if len(rows) <= max_count
        else rows[np.linspace(0, len(rows) - 1, max_count).astype(int)]
    )


def compute_overall_grades(training_set: TrainingSet) -> Float64Array:
    """Return each essay's mean z-score over its graded traits: (n_essays,), NaN if ungraded."""
    grades = np.ma.masked_invalid(training_set.grades)
    z_scores = (grades - grades.mean(axis=0)) / np.ma.maximum(grades.std(axis=0), 1e-9)
    return np.asarray(z_scores.mean(axis=1).filled(np.nan))


def select_tuning_rows(
    training_set: TrainingSet, max_count: int = MAX_ESSAYS_TO_SELECT_K
) -> NDArray[np.intp]:
    """Return the indices of at most `max_count` graded essays on which to select k.

    The result is empty if `settings.k` is set, or with fewer than `MIN_GRADES_TO_SELECT_K` grades.
    """
    graded = np.flatnonzero(~np.isnan(training_set.grades).all(axis=1))
    if training_set.settings.k is not None or len(graded) < MIN_GRADES_TO_SELECT_K:
        return graded[:0]
    return subsample_rows(graded, max_count)


def select_k(
    training_set: TrainingSet,
    rows: NDArray[np.intp],
    compute_features: Callable[[int], Float64Array],
    default_k: int | None = None,
) -> int:
    """Return the k at which `compute_features(k)` has the lowest leave-one-out error on the grades.

    `compute_features` returns the features of `rows`. If `rows` is empty, the result is
    `settings.k`, else `default_k`, else the space's k, and never exceeds the space's k.
    """
    max_k = training_set.space.k
    if not len(rows) or not max_k:
        return min(training_set.settings.k or default_k or max_k, max_k)
    grades = compute_overall_grades(training_set)[rows]
    candidates = [*(k for k in CANDIDATE_KS if k < max_k), max_k]
    return min(candidates, key=lambda k: _compute_leave_one_out_error(compute_features(k), grades))


def _compute_leave_one_out_error(values: Float64Array, grades: Float64Array) -> float:
    """Return the leave-one-out MSE of least squares: mean((residual / (1 - leverage))^2).

    `values` has shape (n_essays,) or (n_essays, n_features), and `grades` (n_essays,).
    """
    design = np.column_stack((np.ones(len(grades)), np.nan_to_num(values)))
    pseudoinverse = np.linalg.pinv(design)
    leverage = np.einsum("em,me->e", design, pseudoinverse)
    residuals = grades - design @ (pseudoinverse @ grades)
    return float(np.mean((residuals / np.maximum(1 - leverage, 1e-3)) ** 2))
