"""Change-point detection in a series of residuals, such as a rater's from other raters."""

from dataclasses import dataclass

import numpy as np

from scoring.psychometrics.estimates import Estimate, FloatArray, IndexArray, estimate_mean

MIN_VALUES_BEFORE_SHIFT = 30
MIN_VALUES_AFTER_SHIFT = 15
MIN_SERIES_LENGTH = MIN_VALUES_BEFORE_SHIFT + MIN_VALUES_AFTER_SHIFT
# The shift sizes under the alternative hypothesis, in SDs of the series.
CANDIDATE_SHIFTS = np.array([-1.5, -1, -0.75, -0.5, 0.5, 0.75, 1, 1.5])[:, None]
# The Shiryaev-Roberts threshold. It was set by simulation, so that under 5% of stationary series
# ever reach it when they are retested after every rating.
ALERT_THRESHOLD = 2200
# Above this length the threshold increases, because a longer series has more split points and has
# been tested more often.
THRESHOLD_SERIES_LENGTH = 200
MAX_PERIODS = 20
MIN_PERIOD_SIZE = 10


@dataclass(frozen=True)
class MeanShift:
    # The index of the first value after the maximum-likelihood change point.
    start: int
    # The mean from `start` on, minus the mean before it.
    size: float
    alert: bool


@dataclass(frozen=True)
class DriftPeriod:
    first_time: float
    last_time: float
    mean: Estimate


@dataclass(frozen=True)
class Drift:
    # The maximum-likelihood shift, in the series' units. Its `n` is the series length.
    shift: Estimate
    since: float | None = None
    alert: bool = False
    periods: tuple[DriftPeriod, ...] = ()


def find_shift(
    values: FloatArray, weights: FloatArray, min_shift: float = 0, series_count: int = 1
) -> MeanShift:
    """Return the maximum-likelihood change in the mean of `values`, and whether to alert.

    The test is the Shiryaev-Roberts statistic with an unknown initial mean: the likelihood ratio of
    a shift against none, averaged over `CANDIDATE_SHIFTS` and summed over split points.

    `values` and `weights` have shape (n,), with n >= `MIN_SERIES_LENGTH`. `weights` are
    proportional to inverse variances. A shift below `min_shift` never alerts. The threshold is
    multiplied by `series_count`, so that a rater's series share one false alert rate.
    """
    n = len(values)
    centred = values - np.average(values, weights=weights)
    starts = np.arange(MIN_VALUES_BEFORE_SHIFT, n - MIN_VALUES_AFTER_SHIFT + 1)
    weight_before = np.cumsum(weights)[starts - 1]
    precision = weight_before * (1 - weight_before / weights.sum())
    excess = -np.cumsum(weights * centred)[starts - 1]
    sd = max(float(weights @ centred**2) / (n - 1), 1e-9) ** 0.5
    log_ratios = CANDIDATE_SHIFTS * excess / sd - CANDIDATE_SHIFTS**2 * precision / 2
    statistic = np.exp(np.minimum(log_ratios, 100)).mean(axis=0).sum()
    best_split = np.argmax(excess**2 / precision)
    size = float(excess[best_split] / precision[best_split])
    threshold = ALERT_THRESHOLD * series_count * max(1, n / THRESHOLD_SERIES_LENGTH) ** 1.5
    return MeanShift(
        int(starts[best_split]), size, bool(statistic >= threshold and abs(size) >= min_shift)
    )


def split_periods(times: FloatArray) -> list[IndexArray]:
    """Return the indices of `times`, in chronological order, as groups of about equal size."""
    count = min(MAX_PERIODS, max(1, len(times) // MIN_PERIOD_SIZE))
    return [
        indices
        for indices in np.array_split(np.argsort(times, kind="stable"), count)
        if len(indices)
    ]


def detect_drift(
    times: FloatArray,
    values: FloatArray,
    weights: FloatArray | None = None,
    *,
    min_shift: float = 0,
    series_count: int = 1,
) -> Drift:
    """Return the period means of `values` and, for a long enough series, the shift test.

    `times`, `values` and `weights` have shape (n,), in any order. See `find_shift` for the other
    parameters.
    """
    means = tuple(
        DriftPeriod(
            float(times[indices[0]]), float(times[indices[-1]]), estimate_mean(values[indices])
        )
        for indices in split_periods(times)
    )
    n, order = len(values), np.argsort(times, kind="stable")
    if n < MIN_SERIES_LENGTH:
        reason = f"It needs {MIN_SERIES_LENGTH} timed ratings with another score to compare."
        return Drift(Estimate(None, n, why=reason), periods=means)
    weights = np.ones(n) if weights is None else weights
    shift = find_shift(values[order], weights[order], min_shift, series_count)
    return Drift(Estimate(shift.size, n), float(times[order[shift.start]]), shift.alert, means)
