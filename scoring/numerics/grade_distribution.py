"""The distribution of a cohort's grades, from a prior ranking and any number of grades."""

import math
from typing import NamedTuple

import numpy as np

from scoring.numerics.arrays import Float64Array
from scoring.numerics.ridge import solve_ridge
from scoring.scale import Scale

# Priors: the mean grade as a fraction of the scale's range, and the correlation of the prior
# ranking with the grades.
PRIOR_MEAN_FRACTION = 0.58
PRIOR_CORRELATION = 0.78
# The strength of each prior, in pseudo-observations.
MEAN_PRIOR_STRENGTH = 0.3
SLOPE_PRIOR_STRENGTH = 12.0
ERROR_PRIOR_STRENGTH = 3
# A residual is clipped at `STRAY_LIMIT` + `STRAY_LIMIT_PER_GRADE` * n prior error SDs, because one
# grade's influence falls as the number of grades n grows.
STRAY_LIMIT = 1.2
STRAY_LIMIT_PER_GRADE = 0.08


class GradeDistribution(NamedTuple):
    """The cohort's model: grade = `mean` + `sd` * (`correlation` * prior ranking + error)."""

    mean: float
    sd: float
    correlation: float


def compute_prior_sd(scale: Scale) -> float:
    """Return the expected SD of a cohort's grades, in scale units."""
    # A heuristic of this project: raters use all of a short scale, and only the middle of a long
    # one.
    return (scale.maximum - scale.minimum) * (0.13 + 0.5 / (scale.size - 1 + 0.5 / 0.37))


def fit_grade_distribution(
    scale: Scale, ranking: Float64Array, grades: Float64Array, level: float = 0.0
) -> GradeDistribution:
    """Fit a Bayesian linear regression of `grades` on `ranking`, with a prior from `scale`.

    Both arrays have shape (n_graded,), and `ranking` is standardised on the whole cohort. So sd =
    sqrt(slope^2 + error variance) describes the cohort even if the graded essays were selected from
    its extremes. `level` shifts the prior mean, in SDs of the grades.
    """
    prior_sd = compute_prior_sd(scale)
    ordinary_mean = scale.minimum + PRIOR_MEAN_FRACTION * (scale.maximum - scale.minimum)
    prior_mean = np.array([ordinary_mean + level * prior_sd, PRIOR_CORRELATION * prior_sd])
    prior_error_variance = (1 - PRIOR_CORRELATION**2) * prior_sd**2
    design = np.column_stack((np.ones(len(grades)), ranking))
    intercept, slope = solve_ridge(
        design, grades, np.array([MEAN_PRIOR_STRENGTH, SLOPE_PRIOR_STRENGTH]), prior_mean
    )
    residual_sum = float(np.sum((grades - intercept - slope * ranking) ** 2))
    error_variance = (residual_sum + ERROR_PRIOR_STRENGTH * prior_error_variance) / (
        max(len(grades) - 2, 0) + ERROR_PRIOR_STRENGTH
    )
    grade_sd = math.sqrt(slope**2 + error_variance)
    return GradeDistribution(float(intercept), grade_sd, float(slope / grade_sd))


def clip_stray_grades(scale: Scale, ranking: Float64Array, grades: Float64Array) -> Float64Array:
    """Return `grades` winsorised around the prior line on `ranking`. Shapes are (n_graded,)."""
    prior_sd = compute_prior_sd(scale)
    return clip_residuals(
        PRIOR_CORRELATION * prior_sd * ranking,
        grades,
        math.sqrt(1 - PRIOR_CORRELATION**2) * prior_sd,
    )


def clip_residuals(expected: Float64Array, grades: Float64Array, error_sd: float) -> Float64Array:
    """Return `grades`, each moved to within a limit of `expected` plus the median residual.

    Both arrays have shape (n_graded,). This bounds the influence of one grade among few. The limit
    widens if most residuals exceed `error_sd`, so grades that agree with one another are kept.
    """
    if len(grades) < 2:
        return grades
    centres = expected + np.median(grades - expected)
    # Of two grades, neither is a majority.
    median_deviation = float(np.median(np.abs(grades - centres))) if len(grades) > 2 else 0
    robust_sd = max(error_sd, median_deviation)
    limit = (STRAY_LIMIT + STRAY_LIMIT_PER_GRADE * len(grades)) * robust_sd
    return np.asarray(grades.clip(centres - limit, centres + limit))
