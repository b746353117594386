"""Calibration of regression estimates to scale scores, prediction intervals and `doubt`."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from scoring.numerics.arrays import Float64Array
from scoring.numerics.grade_distribution import (
    ERROR_PRIOR_STRENGTH,
    PRIOR_CORRELATION,
    GradeDistribution,
)
from scoring.numerics.rbf import compute_rbf_kernel
from scoring.numerics.ridge import solve_ridge
from scoring.results import Score
from scoring.scale import Scale

INTERVAL_COVERAGE = 0.9
NORMAL_QUANTILE = NormalDist().inv_cdf((1 + INTERVAL_COVERAGE) / 2)
# With fewer grades, the held-out agreement is too uncertain, and scores are provisional.
MIN_TRUSTED_GRADES = 25
# In pseudo-observations.
CORRELATION_PRIOR_STRENGTH = 8
MAX_VARIANCE_MATCHING_FACTOR = 2.0
# QWK is maximal when predictions are scaled by 1 / QWK, and rounding leaves QWK slightly below r.
ROUNDING_CORRECTION = 1.02
# In standard deviations of the grades: the score difference that `doubt` refers to, and the prior
# standard deviation of the calibration curve's basis coefficients.
DOUBT_MARGIN = 0.75
CURVE_PRIOR_SD = 0.1
KNOTS = np.linspace(-5, 5, 81)


class CalibrationPrior(NamedTuple):
    """What is known of the standardised errors before the held-out ones are seen."""

    error_variance: float
    r_squared: float = PRIOR_CORRELATION**2
    # The strength of each, in pseudo-observations.
    error_strength: float = ERROR_PRIOR_STRENGTH
    r_squared_strength: float = CORRELATION_PRIOR_STRENGTH
    has_fractional_grades: bool = False

    @classmethod
    def from_grade_count(cls, grade_count: int) -> CalibrationPrior:
        """Return the prior of a model that has learnt from no other prompt."""
        # The last term is the uncertainty of the cohort mean, which is largest without grades.
        return cls(1 - PRIOR_CORRELATION**2 + 0.6 / (grade_count + 1))


@dataclass(frozen=True, eq=False)
class ScoreCalibration:
    """The map from a standardised regression estimate to a `Score`."""

    scale: Scale
    grade_mean: float
    grade_sd: float
    # The expected grade at each of `KNOTS`, standardised like the estimates.
    curve: Float64Array
    # Expected grades regress to the mean. Scaling them by about 1 / r restores the raters'
    # variance.
    variance_matching_factor: float
    # The coefficients of log(error SD) on `_compute_error_features`, of shape (4,).
    error_weights: Float64Array
    # The half-width of the prediction interval, in error SDs.
    interval_quantile: float
    # True if human scores fall between the scale's points, as means of two ratings do.
    has_fractional_grades: bool
    provisional: bool

    def compute_raw_score(self, estimate: float) -> float:
        """Return the unrounded score for `estimate`, in scale units.

        Values beyond the last half step at each end are compressed by tanh, which keeps them on the
        scale and preserves their order.
        """
        value = (
            self.grade_mean
            + self.grade_sd * self.variance_matching_factor * self._interpolate_curve(estimate)
        )
        half_step = self.scale.step / 2
        clipped = min(max(value, self.scale.minimum + half_step), self.scale.maximum - half_step)
        return round(clipped + half_step * math.tanh((value - clipped) / half_step), 4)

    def compute_score(self, estimate: float, outlier_score: float) -> Score:
        """Return the score for `estimate`, with its prediction interval and `doubt`.

        The interval is the expected grade +/- `interval_quantile` error SDs, rounded to scale
        points and extended to include the score. `doubt` is the normal probability mass outside the
        margin around the score. The error SD depends on the expected grade and on `outlier_score`.
        """
        scale, raw = self.scale, self.compute_raw_score(estimate)
        point, expected = scale.round_to_point(raw), self._interpolate_curve(estimate)
        mean = self.grade_mean + self.grade_sd * expected
        error_sd = self.grade_sd * math.exp(
            self.error_weights @ _compute_error_features(expected, outlier_score)
        )
        inward_offset = 0 if self.has_fractional_grades else scale.step * 0.4999
        low = min(
            scale.round_to_point(mean - self.interval_quantile * error_sd + inward_offset), point
        )
        high = max(
            scale.round_to_point(mean + self.interval_quantile * error_sd - inward_offset), point
        )
        margin = (math.floor(DOUBT_MARGIN * self.grade_sd / scale.step) + 0.5) * scale.step
        tail_probabilities = [
            math.erfc(side * (point + side * margin - mean) / error_sd / math.sqrt(2)) / 2
            for side in (-1, 1)
            if scale.is_in_range(point + side * margin)
        ]
        # A normal distribution with this SD has the same central interval.
        predictive_sd = error_sd * self.interval_quantile / NORMAL_QUANTILE
        return Score(
            point,
            raw,
            low,
            high,
            self.provisional,
            round(sum(tail_probabilities), 4),
            expected=round(mean, 4),
            error_sd=round(predictive_sd, 4),
        )

    def _interpolate_curve(self, estimate: float) -> float:
        return float(np.interp(estimate, KNOTS, self.curve))


def fit_score_calibration(
    scale: Scale,
    distribution: GradeDistribution,
    estimates: Float64Array,
    outlier_scores: Float64Array,
    grades: Float64Array,
    prior: CalibrationPrior | None = None,
) -> ScoreCalibration:
    """Fit the calibration curve, the error model and the interval quantile.

    `estimates`, `outlier_scores` and `grades` have shape (n_essays,). `grades` is NaN for an
    ungraded essay. A graded essay's estimate must be a held-out one.
    """
    is_graded = ~np.isnan(grades)
    graded_count = int(is_graded.sum())
    targets = (grades[is_graded] - distribution.mean) / distribution.sd
    curve = _fit_curve(estimates[is_graded], targets)
    expected = np.interp(estimates, KNOTS, curve)
    errors = targets - expected[is_graded]
    prior = prior or CalibrationPrior.from_grade_count(graded_count)
    error_variance = (errors @ errors + prior.error_strength * prior.error_variance) / (
        graded_count + prior.error_strength
    )
    r_squared = expected.var() / (expected.var() + error_variance)
    r_squared += (
        (prior.r_squared - r_squared)
        * prior.r_squared_strength
        / (graded_count + prior.r_squared_strength)
    )

    error_features = np.array(
        [*map(_compute_error_features, expected[is_graded], outlier_scores[is_graded], strict=True)]
    ).reshape(graded_count, 4)
    error_weights = _fit_error_weights(
        error_features, errors, math.sqrt(error_variance), prior.error_strength
    )
    return ScoreCalibration(
        scale,
        distribution.mean,
        distribution.sd,
        curve,
        min(ROUNDING_CORRECTION / math.sqrt(r_squared), MAX_VARIANCE_MATCHING_FACTOR),
        error_weights,
        _compute_interval_quantile(
            np.abs(errors) / np.exp(error_features @ error_weights), prior.error_strength
        ),
        has_fractional_grades=prior.has_fractional_grades
        or not all(map(scale.has_point, np.unique(grades[is_graded]))),
        provisional=graded_count < MIN_TRUSTED_GRADES,
    )


def _fit_curve(estimates: Float64Array, targets: Float64Array) -> Float64Array:
    """Return a strictly increasing calibration curve at `KNOTS`, of shape (n_knots,).

    It is the identity plus an RBF ridge regression of `targets` - `estimates`, both of shape
    (n_graded,), made monotonic with a slope of at least 0.05.
    """
    centres = np.arange(-3, 3.1, 0.5)[:, None]

    def evaluate_basis(points: Float64Array) -> Float64Array:
        return compute_rbf_kernel(points.clip(-3, 3)[:, None].astype(float), centres, gamma=2)

    penalty = (1 - PRIOR_CORRELATION**2) / CURVE_PRIOR_SD**2
    coefficients = solve_ridge(evaluate_basis(estimates), targets - estimates, penalty)
    min_slope_line = 0.05 * KNOTS
    return (
        np.maximum.accumulate(KNOTS + evaluate_basis(KNOTS) @ coefficients - min_slope_line)
        + min_slope_line
    )


def _compute_error_features(expected: float, outlier_score: float) -> tuple[float, ...]:
    """Return the regressors of log(error SD): a quadratic in `expected`, and a log outlier term."""
    level = min(max(expected, -2), 2)
    return 1, level, level**2 - 0.6, math.log(outlier_score + 0.2)


def _fit_error_weights(
    error_features: Float64Array, errors: Float64Array, pooled_sd: float, prior_strength: float
) -> Float64Array:
    """Fit errors ~ N(0, exp(`error_features` @ w)^2) by penalised Fisher scoring, and return w.

    `error_features` has shape (n_graded, 4), `errors` (n_graded,) and w (4,). The prior mean of the
    intercept is log(`pooled_sd`).
    """
    prior_mean = np.array([math.log(pooled_sd), 0, 0, 0.1])
    penalty = np.array([prior_strength, 100.0, 100.0, 100.0])
    weights = prior_mean
    for _ in range(6):
        excess = np.minimum(errors**2 / np.exp(2 * error_features @ weights), 16) - 1
        # A Fisher scoring step is a ridge regression on the working response.
        weights = solve_ridge(
            error_features, error_features @ weights + excess / 2, penalty, prior_mean
        )
    return weights


def _compute_interval_quantile(absolute_errors: Float64Array, prior_strength: float) -> float:
    """Return the interval half-width in error SDs, from n standardised held-out errors.

    It is the conformal quantile of `absolute_errors`, of rank ceil((n + 1) `INTERVAL_COVERAGE`),
    blended with Student's t quantile. The conformal weight n / (n + 50) is a heuristic of this
    project.
    """
    from scipy.special import stdtrit

    count = len(absolute_errors)
    t_quantile = float(stdtrit(count + 2 * prior_strength, (1 + INTERVAL_COVERAGE) / 2))
    rank = math.ceil((count + 1) * INTERVAL_COVERAGE)
    conformal_quantile = float(np.sort(absolute_errors)[rank - 1]) if rank <= count else t_quantile
    # The grade mean and SD were fitted to all grades, so held-out errors are optimistic at small n.
    optimism_correction = math.sqrt(1 + 3 * count / (count + 3) ** 2)
    return optimism_correction * (
        t_quantile + (conformal_quantile - t_quantile) * count / (count + 50)
    )
