"""What a trait's regression assumes before its Gaussian process sees the prompt's grades."""

import math
from dataclasses import dataclass

import numpy as np

from scoring.estimators.essay.priors import PriorRanking
from scoring.estimators.essay.regression import RubricTerm
from scoring.estimators.essay.rubric_model import RubricInputs, RubricRegression
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.numerics.gaussian_process import (
    INTERCEPT_VARIANCE,
    PRIOR_NOISE_VARIANCE,
)
from scoring.numerics.grade_distribution import (
    GradeDistribution,
    clip_residuals,
    clip_stray_grades,
    fit_grade_distribution,
)
from scoring.numerics.score_calibration import CalibrationPrior
from scoring.scale import Scale

# At this number of grades, the prompt's own mean and SD count as much as the rubric's.
OWN_DISTRIBUTION_GRADES = 30
# The factor on the prompt's prior kernel weights falls from 1 towards the minimum as the rubric
# model learns, and is halfway at this number of pooled grades.
MIN_KERNEL_FACTOR = 0.3
KERNEL_FACTOR_GRADES = 60
# The fraction of a class's distance from the rubric's mean that is expected to be the task's
# effect. Beyond one SD of the grades, the rest of the distance is too.
CLASS_SHIFT_FRACTION = 0.3
# The strength of each prior, in pseudo-observations.
CLASS_SHIFT_PRIOR_STRENGTH = 3
RUBRIC_ERROR_STRENGTH = 12
RUBRIC_CORRELATION_STRENGTH = 30


@dataclass(frozen=True, eq=False)
class TraitPrior:
    distribution: GradeDistribution
    # Shape (n_essays,): the grades to fit, with strays clipped, and NaN for an ungraded essay.
    grades: Float64Array
    # The prior mean of each standardised grade, and its slopes on the standardised inputs.
    estimates: Float64Array
    slopes: Float32Array
    calibration: CalibrationPrior
    noise_variance: float = PRIOR_NOISE_VARIANCE
    intercept_variance: float = INTERCEPT_VARIANCE
    kernel_factor: float = 1.0
    rubric_term: RubricTerm | None = None
    # The output of `rubric_term`, and the prior mean where that is 0.
    rubric_contributions: Float64Array | None = None
    intercept: float = 0.0


def fit_ranking_prior(
    scale: Scale,
    prior: PriorRanking,
    features: Float32Array,
    grades: Float64Array,
    reference_count: int,
) -> TraitPrior:
    """Return the prior of a prompt without a rubric model: a line on the prior ranking.

    The last `reference_count` rows are reference answers, which are assigned the scale's maximum.
    """
    ranking, is_graded = (features @ prior.direction).astype(float), ~np.isnan(grades)
    clipped = grades.copy()
    clipped[is_graded] = clip_stray_grades(scale, ranking[is_graded], grades[is_graded])
    # A short reference answer ranks low. Clipping stops it from raising every essay to the maximum.
    reference_ranking = ranking[len(ranking) - reference_count :].clip(0)
    distribution = fit_grade_distribution(
        scale,
        np.append(ranking[is_graded], reference_ranking),
        np.append(clipped[is_graded], [scale.maximum] * reference_count),
        prior.level,
    )
    return TraitPrior(
        distribution,
        clipped,
        ranking * distribution.correlation,
        prior.direction * np.float32(distribution.correlation),
        CalibrationPrior.from_grade_count(int(is_graded.sum())),
    )


def fit_rubric_prior(
    regression: RubricRegression, inputs: RubricInputs, input_count: int, grades: Float64Array
) -> TraitPrior:
    """Return the prior whose mean is the rubric model's expected grade.

    Without `grades`, an essay's score does not depend on the class. `input_count` is the number of
    the prompt's standardised inputs.
    """
    terms = inputs.compute_terms(regression)
    expected, is_graded = regression.intercept + terms.sum(axis=1), ~np.isnan(grades)
    grade_count, clipped = int(is_graded.sum()), grades.copy()
    clipped[is_graded] = clip_residuals(
        expected[is_graded], grades[is_graded], math.sqrt(regression.error_variance)
    )
    residuals = (clipped - expected)[is_graded]
    rubric_variance = regression.explained_variance + regression.error_variance
    class_shift = (float(expected.mean()) - regression.intercept) * (
        len(expected) / (len(expected) + CLASS_SHIFT_PRIOR_STRENGTH)
    )
    offset_variance = _estimate_offset_variance(regression, class_shift, residuals)
    posterior_variance = 1 / (1 / offset_variance + grade_count / regression.error_variance)
    offset = posterior_variance * float(residuals.sum()) / regression.error_variance

    own_weight = grade_count / (grade_count + OWN_DISTRIBUTION_GRADES)
    mean = regression.intercept + offset + own_weight * class_shift
    own_variance = float(expected.var() + residuals.var()) if grade_count else 0.0
    variance = rubric_variance + own_weight * (own_variance - rubric_variance)
    sd = math.sqrt(variance)
    term = RubricTerm(regression, terms.mean(axis=0), 1 / sd)
    r_squared = regression.explained_variance / rubric_variance
    pool_weight = regression.grade_count / (regression.grade_count + KERNEL_FACTOR_GRADES)
    return TraitPrior(
        GradeDistribution(mean, sd, math.sqrt(r_squared)),
        clipped,
        (expected - mean) / sd,
        np.zeros(input_count, dtype=np.float32),
        CalibrationPrior(
            (regression.error_variance + posterior_variance) / variance,
            r_squared,
            RUBRIC_ERROR_STRENGTH,
            RUBRIC_CORRELATION_STRENGTH,
            regression.has_fractional_grades,
        ),
        0.8 * regression.error_variance / variance,
        offset_variance / variance,
        1 - (1 - MIN_KERNEL_FACTOR) * pool_weight,
        term,
        term.compute_contributions(inputs),
        (float(expected.mean()) - mean) / sd,
    )


def _estimate_offset_variance(
    regression: RubricRegression, class_shift: float, residuals: Float64Array
) -> float:
    """Return the prior variance of the difference between the prompt's standard and the rubric's.

    It grows with `class_shift`, the class's mean expected grade minus the rubric's. It also grows
    if the mean of `residuals` (n_graded,) is improbable, which gives the prior a heavy tail.
    """
    sd = math.sqrt(regression.explained_variance + regression.error_variance)
    variance = (
        regression.offset_variance
        + (CLASS_SHIFT_FRACTION * class_shift) ** 2
        + max(abs(class_shift) - sd, 0) ** 2
    )
    if count := len(residuals):
        excess = float(residuals.mean()) ** 2 - 2 * (variance + regression.error_variance / count)
        variance += max(excess, 0) * (count - 1) / (count + 1)
    return variance
