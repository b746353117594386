"""Gaussian process regression of one trait on the grades of several prompts.

The covariance has a shared part, linear in the features and the encoder vector, and nuisance terms
for the prompt, the grader and the school year. Only the shared part transfers to a new prompt.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.estimators.essay.priors import compute_kind_contrast, compute_kind_prior
from scoring.estimators.essay.rubric_model import RubricRegression
from scoring.estimators.essay.standardization import Standardiser, build_rubric_kernels
from scoring.features.spec import FeatureSpec
from scoring.numerics import gaussian_process
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.numerics.gaussian_process import GaussianProcess
from scoring.numerics.grade_distribution import (
    PRIOR_CORRELATION,
    clip_stray_grades,
    fit_grade_distribution,
)
from scoring.task import Task, Trait

# Prior kernel weights, as fractions of the grade variance.
PRIOR_EMBEDDING_WEIGHT = 0.12
PRIOR_PROMPT_WEIGHT = 0.04
PRIOR_PROMPT_SLOPE_WEIGHT = 0.03
PRIOR_GRADER_WEIGHT = 0.08
# Per squared year of difference.
PRIOR_YEAR_WEIGHT = 0.008
MAX_TUNING_ESSAYS = 600
# The strength of the prior on the explained and the error variance, in pseudo-observations.
VARIANCE_PRIOR_STRENGTH = 8
# Leave-one-out errors are from prompts that the model has seen. A new prompt's are larger.
NEW_PROMPT_ERROR_FACTOR = 1.1


@dataclass(frozen=True, eq=False)
class RubricTrainingSet:
    """The pooled essays. Each array has a row per essay, and any prefix is an unbiased sample."""

    # The prompt that the model is for, which gives the grader and the school year.
    task: Task
    feature_specs: Sequence[FeatureSpec]
    standardiser: Standardiser
    features: Float32Array
    # Scaled by `EmbeddingScaler`.
    embeddings: Float32Array
    prompt_keys: NDArray[np.str_]
    # An empty string is an unknown grader, and NaN an unknown year.
    graders: NDArray[np.str_]
    school_years: Float64Array


def fit_rubric_regression(
    training_set: RubricTrainingSet, trait: Trait, all_grades: Float64Array
) -> RubricRegression:
    """Fit `trait` to `all_grades`, of shape (n_essays,), which has at least one that is not NaN."""
    task, rows = training_set.task, np.flatnonzero(~np.isnan(all_grades))
    features, embeddings = training_set.features[rows], training_set.embeddings[rows]
    arguments = (task, training_set.feature_specs, training_set.standardiser, features)
    prior = compute_kind_prior(trait.kind, *arguments)
    ranking = (features @ prior.direction).astype(float)
    grades = clip_stray_grades(trait.scale, ranking, all_grades[rows])
    mean, sd, correlation = fit_grade_distribution(trait.scale, ranking, grades, prior.level)
    targets = (grades - mean) / sd - correlation * ranking

    kernels = build_rubric_kernels(
        training_set.feature_specs, prior.direction, compute_kind_contrast(*arguments)
    )
    shared = [*(kernel.compute_matrix(features) for kernel in kernels), embeddings @ embeddings.T]
    same_prompt = gaussian_process.compute_group_kernel(training_set.prompt_keys[rows])
    graders = training_set.graders[rows]
    years, target_year = _centre_years(training_set.school_years[rows], task.school_year)
    matrices = [
        *shared,
        same_prompt * (shared[-1] + shared[-2]),
        same_prompt,
        gaussian_process.compute_group_kernel(graders),
        np.outer(years, years).astype(np.float32),
    ]
    prior_weights = [
        *(kernel.prior_weight for kernel in kernels),
        PRIOR_EMBEDDING_WEIGHT,
        PRIOR_PROMPT_SLOPE_WEIGHT,
        PRIOR_PROMPT_WEIGHT,
        PRIOR_GRADER_WEIGHT,
        PRIOR_YEAR_WEIGHT,
    ]
    weights, noise = gaussian_process.optimize_kernel_weights(
        [matrix[:MAX_TUNING_ESSAYS, :MAX_TUNING_ESSAYS] for matrix in matrices],
        np.array(prior_weights),
        targets[:MAX_TUNING_ESSAYS],
    )
    process = GaussianProcess.from_kernels(matrices, weights, noise)
    coefficients = process.precision @ targets

    slopes = correlation * prior.direction.astype(float)
    for kernel, weight in zip(kernels, weights, strict=False):
        slopes += weight * kernel.projection @ (coefficients @ features @ kernel.projection)
    embedding_slopes = weights[len(kernels)] * coefficients @ embeddings

    # The new prompt's intercept is a Gaussian variable with these covariances to the grades.
    prompt_weight, grader_weight, year_weight = weights[-3:].tolist()
    covariances = (
        gaussian_process.INTERCEPT_VARIANCE
        + grader_weight * (graders == task.grader) * bool(task.grader)
        + year_weight * years * target_year
    )
    offset_variance = (
        gaussian_process.INTERCEPT_VARIANCE
        + prompt_weight
        + grader_weight * bool(task.grader)
        + year_weight * target_year**2
        - covariances @ process.precision @ covariances
    )

    errors = process.compute_held_out_errors(targets)
    # Subtracting each grade's own effect on the fit gives the held-out shared part.
    shared_diagonal = sum(
        weight * np.einsum("ij,ij->i", matrix, process.precision)
        for weight, matrix in zip(weights, shared, strict=False)
    )
    expected = features @ slopes + embeddings @ embedding_slopes - errors * shared_diagonal
    return RubricRegression(
        trait.scale,
        mean + sd * float(covariances @ coefficients),
        (sd * slopes).astype(np.float32),
        (sd * embedding_slopes).astype(np.float32),
        sd**2 * _shrink_variance(expected - expected.mean(), PRIOR_CORRELATION**2),
        sd**2 * _shrink_variance(errors, 1 - PRIOR_CORRELATION**2) * NEW_PROMPT_ERROR_FACTOR,
        sd**2 * float(offset_variance),
        len(rows),
        has_fractional_grades=not all(map(trait.scale.has_point, np.unique(all_grades[rows]))),
    )


def _centre_years(years: Float64Array, target_year: int | None) -> tuple[Float64Array, float]:
    """Return `years` and `target_year` minus the mean known year. An unknown year gives 0."""
    if np.isnan(years).all():
        return np.zeros(len(years)), 0.0
    mean = float(np.nanmean(years))
    return np.nan_to_num(years - mean), 0.0 if target_year is None else target_year - mean


def _shrink_variance(deviations: Float64Array, prior_variance: float) -> float:
    return float(deviations @ deviations + VARIANCE_PRIOR_STRENGTH * prior_variance) / (
        len(deviations) + VARIANCE_PRIOR_STRENGTH
    )
