"""The halo effect: excess correlation between one rater's scores for different traits."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from scoring.psychometrics.estimates import (
    Estimate,
    FloatArray,
    build_undefined_estimate,
    estimate_percentage,
)
from scoring.psychometrics.reads import RaterRead

MIN_ESSAYS = 10


@dataclass(frozen=True)
class Halo:
    # The mean correlation between this rater's traits, and its weighted mean over the other raters.
    r: Estimate
    others_r: Estimate
    # The percentage of essays with the same score for every trait.
    flat: Estimate


def estimate_halo(traits: Mapping[str, Iterable[RaterRead]]) -> dict[str, Halo]:
    """Return the halo statistics by rater, from the reads of each trait in `traits`.

    Only essays that a rater scored on every trait are used. The result is empty for fewer than two
    traits.
    """
    if len(traits) < 2:
        return {}
    scores: dict[str, dict[Hashable, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for trait, reads in traits.items():
        for read in reads:
            scores[read.rater][read.essay].setdefault(trait, read.score)
    tables = {
        rater: np.array(rows)
        for rater, essays in scores.items()
        if (
            rows := [
                list(trait_scores.values())
                for trait_scores in essays.values()
                if len(trait_scores) == len(traits)
            ]
        )
    }
    correlations = {rater: _estimate_mean_correlation(table) for rater, table in tables.items()}
    return {
        rater: Halo(
            correlations[rater],
            _pool_estimates(
                [estimate for other, estimate in correlations.items() if other != rater]
            ),
            estimate_percentage(np.ptp(table, axis=1) == 0),
        )
        for rater, table in tables.items()
    }


def _estimate_mean_correlation(table: FloatArray) -> Estimate:
    """Return the mean Pearson's r between nonconstant columns of `table` (n_essays, n_traits)."""
    varying_columns = table[:, np.ptp(table, axis=0) > 0]
    if len(table) < MIN_ESSAYS or varying_columns.shape[1] < 2:
        return build_undefined_estimate(
            len(table), f"It needs {MIN_ESSAYS} essays whose scores vary."
        )
    correlations = np.asarray(np.corrcoef(varying_columns, rowvar=False))
    return Estimate(float(correlations[np.triu_indices_from(correlations, 1)].mean()), len(table))


def _pool_estimates(estimates: list[Estimate]) -> Estimate:
    """Return the mean of the defined `estimates`, weighted by sample size."""
    defined = [(estimate.value, estimate.n) for estimate in estimates if estimate.value is not None]
    if not defined:
        return build_undefined_estimate(0, "No other rater has scored enough essays.")
    values, sizes = zip(*defined, strict=True)
    return Estimate(fmean(values, sizes), sum(sizes))
