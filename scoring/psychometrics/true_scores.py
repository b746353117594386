"""Classical test theory statistics from multiple ratings of each essay.

`machine` has shape (n_essays,). `humans` has shape (n_essays, n_reads), with NaN for a missing
rating.
"""

from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np

from scoring.psychometrics.agreement import CONSTANT_TOLERANCE, compute_pearson_r
from scoring.psychometrics.estimates import (
    Estimate,
    FloatArray,
    build_undefined_estimate,
    compute_jackknife_estimate,
)

MAX_PANEL_SIZE = 3
# The number of panels is combinatorial in the number of reads, so only the first are used.
MAX_PANEL_READS = 2 * MAX_PANEL_SIZE


@dataclass(frozen=True)
class TrueScoreStatistics:
    # The fraction of true-score variance that the machine scores explain.
    prmse: Estimate
    error_variance: Estimate
    true_variance: Estimate
    mse_true: Estimate


@dataclass(frozen=True)
class PanelCorrelations:
    """Correlations with the mean of `size` ratings, averaged over all such combinations."""

    size: int
    with_machine: Estimate
    # The correlation with a disjoint panel of the same size.
    with_panel: Estimate
    # The Spearman-Brown prediction of `with_panel` from the single-rater correlation.
    reliability: Estimate


def estimate_true_score(machine: FloatArray, humans: FloatArray) -> TrueScoreStatistics:
    """Return PRMSE = 1 - true MSE / true variance, and its components, as in RSMTool.

    With N essays, c reads of an essay, their mean b, C the sum of c, and g the mean of all reads:

        error variance v = within-essay sum of squares / (C - N)
        true variance = (sum c (b - g)^2 - (N - 1) v) / (C - sum c^2 / C)
        true MSE = (sum c (b - machine)^2 - N v) / C
    """
    counts = np.sum(~np.isnan(humans), axis=1)
    machine, humans, counts = machine[counts > 0], humans[counts > 0], counts[counts > 0]
    n = len(counts)
    if n < 2 or counts.max() < 2:
        missing = build_undefined_estimate(n, "It needs essays that were read twice.")
        return TrueScoreStatistics(missing, missing, missing, missing)
    means = np.nanmean(humans, axis=1)
    within = np.nansum((humans - means[:, None]) ** 2, axis=1)
    centred = means - means.mean()
    weighted = counts * np.stack([centred, centred**2, (means - machine) ** 2])
    terms = np.vstack([np.ones(n), counts, counts**2, within, weighted])

    def compute_prmse(sums: FloatArray) -> FloatArray:
        _, variance, mse = _compute_variance_components(sums)
        return 1 - mse / np.where(variance > CONSTANT_TOLERANCE, variance, np.nan)

    reason = "The readers differ as much on one essay as between essays."
    components = (
        Estimate(float(component), n)
        for component in _compute_variance_components(terms.sum(axis=1))
    )
    return TrueScoreStatistics(
        compute_jackknife_estimate(compute_prmse, terms, reason), *components
    )


def _compute_variance_components(sums: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the error variance, true variance and true MSE from `sums` of shape (7, ...)."""
    n, reads, reads_squared, within, total, squares, squared_errors = sums
    error_variance = within / (reads - n)
    true_variance = (squares - total**2 / reads - (n - 1) * error_variance) / (
        reads - reads_squared / reads
    )
    return error_variance, true_variance, (squared_errors - n * error_variance) / reads


def compute_spearman_brown(r: float, rater_count: float) -> float:
    """Return n r / (1 + (n - 1) r): the reliability of the mean of n = `rater_count` raters."""
    return rater_count * r / (1 + (rater_count - 1) * r)


def compute_panel_correlations(
    machine: FloatArray, humans: FloatArray
) -> tuple[PanelCorrelations, ...]:
    """Return the correlations for 1, 2 and 3 raters, as Chung and O'Neil (1997) report for PEG."""
    reads = range(min(humans.shape[1], MAX_PANEL_READS))
    results: list[PanelCorrelations] = []
    for size in range(1, MAX_PANEL_SIZE + 1):
        means = {panel: humans[:, panel].mean(axis=1) for panel in combinations(reads, size)}
        disjoint_pairs = [
            (means[a], means[b]) for a, b in combinations(means, 2) if set(a).isdisjoint(b)
        ]
        with_panel = _estimate_mean_correlation(disjoint_pairs, 2 * size)
        single_rater = results[0].with_panel if results else with_panel
        if single_rater.value is not None and single_rater.value > 0:
            reliability = Estimate(compute_spearman_brown(single_rater.value, size), single_rater.n)
        else:
            reliability = build_undefined_estimate(
                single_rater.n, single_rater.why or "Single readers do not correlate."
            )
        with_machine = _estimate_mean_correlation(
            [(machine, mean) for mean in means.values()], size
        )
        results.append(PanelCorrelations(size, with_machine, with_panel, reliability))
    return tuple(results)


def _estimate_mean_correlation(
    pairs: list[tuple[FloatArray, FloatArray]], required_reads: int
) -> Estimate:
    """Return the mean Pearson's r of `pairs`, weighted by each pair's count of complete essays."""
    present = [~np.isnan(first + second) for first, second in pairs]
    n = int(np.any(present, axis=0).sum())
    correlations = {
        index: r for index, pair in enumerate(pairs) if (r := compute_pearson_r(*pair)) is not None
    }
    if correlations:
        return Estimate(
            fmean(correlations.values(), [int(present[index].sum()) for index in correlations]), n
        )
    if n < 2:
        return build_undefined_estimate(n, f"Too few essays have {required_reads} or more reads.")
    return build_undefined_estimate(n, "One set of scores does not vary.")
