"""A reported statistic: its value, sample size and interval, or the reason that it is undefined."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IndexArray = NDArray[np.intp]

Z_95 = 1.959964
MIN_INTERVAL_SAMPLE_SIZE = 10


@dataclass(frozen=True)
class Estimate:
    """A point estimate from `n` observations. The field names are JSON keys."""

    value: float | None
    n: int
    # The 95% confidence interval, if available.
    low: float | None = None
    high: float | None = None
    # The reason that `value` is None, or a caveat about it.
    why: str = ""


def build_undefined_estimate(n: int, reason: str) -> Estimate:
    return Estimate(None, n, why=reason)


def compute_jackknife_estimate(
    statistic: Callable[[FloatArray], FloatArray],
    terms: FloatArray,
    reason: str = "",
    *,
    bounded: bool = False,
) -> Estimate:
    """Return `statistic` of the row sums of `terms`, with a 95% jackknife interval.

    `terms` has shape (n_terms, n). A leave-one-out replicate is one subtraction, so `statistic` is
    called once on shape (n_terms, n) for all of them. The standard error is sqrt((n - 1)
    var(replicates)).

    `statistic` returns NaN if it is undefined, and the estimate then carries `reason`. If
    `bounded`, it lies in [-1, 1], and the interval is computed on Fisher's z scale.
    """
    n, sums = terms.shape[1], terms.sum(axis=1)
    with np.errstate(all="ignore"):
        value = float(statistic(sums))
        if not math.isfinite(value):
            return build_undefined_estimate(n, reason)
        if n < MIN_INTERVAL_SAMPLE_SIZE:
            return Estimate(value, n)
        centre, replicates = value, statistic(sums[:, None] - terms)
        if bounded:
            centre, replicates = np.arctanh(centre), np.arctanh(replicates)
        margin = Z_95 * np.sqrt((n - 1) * replicates.var())
    if not np.isfinite(centre + margin):
        return Estimate(value, n)
    bounds = np.array([centre - margin, centre + margin])
    return Estimate(value, n, *(np.tanh(bounds) if bounded else bounds).tolist())


def estimate_mean(values: FloatArray, reason: str = "") -> Estimate:
    """Return the mean of `values`, of shape (n,), with a 95% jackknife interval."""
    return compute_jackknife_estimate(
        lambda sums: sums[1] / sums[0], np.stack([np.ones(len(values)), values]), reason
    )


def estimate_percentage(outcomes: NDArray[np.bool_]) -> Estimate:
    """Return the percentage of True in `outcomes`, of shape (n,), with Wilson's 95% interval.

    Unlike the normal approximation, that interval has a positive width at 0% and 100%.
    """
    n, proportion = len(outcomes), float(outcomes.mean())
    if n < MIN_INTERVAL_SAMPLE_SIZE:
        return Estimate(100 * proportion, n)
    z_term = Z_95**2 / n
    centre = (proportion + z_term / 2) / (1 + z_term)
    margin = math.sqrt(z_term * (proportion * (1 - proportion) + z_term / 4)) / (1 + z_term)
    low, high = max(0, min(proportion, centre - margin)), min(1, max(proportion, centre + margin))
    return Estimate(100 * proportion, n, 100 * low, 100 * high)
