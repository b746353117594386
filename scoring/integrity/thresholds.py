"""Flag thresholds for the anomaly indicators, estimated from a prompt's essays.

A threshold is extrapolated from the median and the 90th percentile, which are robust to a few
outliers. Their distance is noisy in a small class, so it is shrunk towards a prior spread.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoring.integrity.word_sequence import Mask, Values

# The weight of the prior spread, in essays.
SPREAD_PRIOR_STRENGTH = 40
# The median of n essays is uncertain, so the distance to the threshold is multiplied by 1 + this /
# sqrt(n).
SMALL_SAMPLE_MARGIN = 0.4
# A value beyond this multiple of the prior threshold distance is dropped as an outlier.
OUTLIER_FACTOR = 1.3
# For a heavy-tailed indicator, the distance grows by up to this factor to meet `max_flag_rate`. The
# tail is estimated only from this many essays.
MAX_TAIL_FACTOR, MIN_TAIL_ESSAYS = 1.3, 200
# Rounding keeps stored thresholds independent of processor-specific floating-point error.
DECIMALS = 6


@dataclass(frozen=True)
class ThresholdPrior:
    # The prior distance from the median to the 90th percentile.
    spread: float
    # The threshold is max(median + spread_multiplier * spread, min_threshold).
    spread_multiplier: float
    min_threshold: float
    # The target maximum false positive rate.
    max_flag_rate: float = 0.005
    # A count is compared with its expected value, the class's rate times the exposure.
    is_count: bool = False


@dataclass(frozen=True, eq=False)
class Thresholds:
    """Fitted rates and limits, each of shape (indicator_count,)."""

    # Counts per unit of exposure; NaN for an indicator that is not a count.
    rates: Values
    limits: Values

    def find_exceeded(self, values: Values, exposures: Values, margins: Values) -> Mask:
        """Return a mask of the values above their limit plus `margins`.

        All shapes are (essay_count, indicator_count).
        """
        return _standardize_counts(values, self.rates, exposures) > self.limits + margins


def fit_thresholds(
    priors: Sequence[ThresholdPrior], values: Values, exposures: Values
) -> Thresholds:
    """Fit thresholds to `values` and `exposures`, both of shape (essay_count, indicator_count)."""
    rates = np.array(
        [
            _estimate_rate(column, exposure) if prior.is_count else np.nan
            for prior, column, exposure in zip(priors, values.T, exposures.T, strict=True)
        ]
    )
    scores = _standardize_counts(values, rates, exposures)
    limits = np.array(
        [_estimate_limit(*arguments) for arguments in zip(priors, scores.T, strict=True)]
    )
    return Thresholds(rates, limits.round(DECIMALS))


def _estimate_limit(prior: ThresholdPrior, scores: Values) -> float:
    scores = scores[~np.isnan(scores)]
    if not len(scores):
        return np.inf
    prior_distance = prior.spread_multiplier * prior.spread
    scores = scores[
        scores <= max(np.median(scores) + OUTLIER_FACTOR * prior_distance, prior.min_threshold)
    ]
    median, p90 = np.quantile(scores, [0.5, 0.9])
    size = len(scores)
    spread = (size * (p90 - median) + SPREAD_PRIOR_STRENGTH * prior.spread) / (
        size + SPREAD_PRIOR_STRENGTH
    )
    distance = prior.spread_multiplier * spread * (1 + SMALL_SAMPLE_MARGIN / size**0.5)
    if size >= MIN_TAIL_ESSAYS:
        distance = np.clip(
            np.quantile(scores, 1 - prior.max_flag_rate) - median,
            distance,
            MAX_TAIL_FACTOR * distance,
        )
    return float(max(median + distance, prior.min_threshold))


def _estimate_rate(counts: Values, exposures: Values) -> float:
    """Return the exposure-weighted mean rate, winsorised at the 90th percentile."""
    rates = counts / exposures
    return float(np.average(np.minimum(rates, np.quantile(rates, 0.9)), weights=exposures))


def _standardize_counts(values: Values, rates: Values, exposures: Values) -> Values:
    """Return `values` with counts converted to z scores by the Anscombe transform.

    z = 2 * (sqrt(count + 3/8) - sqrt(rate * exposure + 3/8)).
    """
    z_scores = 2 * (np.sqrt(np.abs(values) + 0.375) - np.sqrt(rates * exposures + 0.375))
    return np.where(np.isnan(rates), values, z_scores)
