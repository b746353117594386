"""A many-facet Rasch model of essays, raters and scale thresholds.

    log(P(k) / P(k - 1)) = essay quality - rater severity - threshold k

It is fitted by marginal maximum likelihood, with normally distributed quality. Joint estimation
would fit a parameter to each essay's two ratings, which biases every severity away from 0.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from scoring.psychometrics.estimates import FloatArray, IndexArray
from scoring.psychometrics.rasch_likelihood import NORMAL_WEIGHTS, QUADRATURE_NODES, RaschLikelihood

# A finer scale is binned into this many categories, as its thresholds could not be estimated.
MAX_CATEGORIES = 21
MIN_ESSAYS_TO_LINK = 20
# Machine scores link subsets only if the t statistic of their slope on quality exceeds this.
MIN_LINK_T_STATISTIC = 4.0


@dataclass(frozen=True)
class RaschFit:
    """The fitted rater statistics. Each array has shape (n_raters,)."""

    # In logits, centred on the mean rater. Higher is harsher.
    severity: FloatArray
    standard_error: FloatArray
    # The rater's expected score minus the mean rater's, on the same essays, in scale points.
    point_offsets: FloatArray
    # The slope of the expected score at the mean rater's severity, negated.
    points_per_logit: float
    # Mean-square fit statistics, near 1 for a rater who is as predictable as the others.
    infit: FloatArray
    outfit: FloatArray
    # The rater's connected component in the graph of shared essays. The largest has index 0.
    subset: IndexArray
    # True if machine scores equate the subsets. Otherwise the subsets' essays are assumed to have
    # equal mean quality.
    machine_linked: bool
    # The SD of the essays' quality, in logits.
    quality_sd: float


def fit_rasch(
    essays: IndexArray, raters: IndexArray, scores: FloatArray, machine: FloatArray | None = None
) -> RaschFit:
    """Fit the model to `scores`, which must not be constant.

    `essays`, `raters` and `scores` have shape (n_ratings,), and indices run from 0 without gaps.
    `machine` has shape (n_essays,), with NaN for no score, and is used only to link disconnected
    subsets of raters.
    """
    categories = _encode_categories(scores)
    likelihood = RaschLikelihood(essays, raters, categories)
    parameters, covariance = likelihood.fit()
    severity = parameters.severity
    quality_sd = parameters.quality_sd
    posterior = likelihood.compute_posterior(parameters)

    subset = _find_rater_subsets(essays, raters)
    essay_subset = np.zeros(essays.max() + 1, dtype=np.intp)
    essay_subset[essays] = subset[raters]
    quality = (quality_sd * posterior.weights @ QUADRATURE_NODES)[likelihood.pattern_indices]
    link = None if machine is None else _link_subsets(essay_subset, quality, machine)
    if link is not None:
        shifts, shift_variances = link
        severity = severity + shifts[subset]
        # The link's variance replaces the variance of assuming equal mean quality in each subset.
        assumed_variances = quality_sd**2 / np.bincount(essay_subset)
        added_variances = np.maximum(shift_variances - assumed_variances, 0)[subset]
        covariance = covariance + (subset[:, None] == subset) * added_variances

    centring = np.eye(len(severity)) - 1 / len(severity)
    category_scores = np.bincount(categories, scores) / np.bincount(categories)
    with_references = parameters._replace(
        severity=np.r_[severity, severity.mean() + np.array([-0.5, 0.5, 0])]
    )
    means = np.exp(with_references.compute_log_probabilities()) @ NORMAL_WEIGHTS @ category_scores
    squared_residuals = posterior.counts * posterior.squared_residuals
    return RaschFit(
        severity=centring @ severity,
        standard_error=np.sqrt(np.maximum(np.diag(centring @ covariance @ centring), 0)),
        point_offsets=means[:-3] - means[-1],
        points_per_logit=max(float(means[-3] - means[-2]), 1e-9),
        infit=squared_residuals.sum(axis=(1, 2)) / posterior.information,
        outfit=(squared_residuals / posterior.variances).sum(axis=(1, 2)) / np.bincount(raters),
        subset=subset,
        machine_linked=link is not None,
        quality_sd=float(quality_sd),
    )


def _encode_categories(scores: FloatArray) -> IndexArray:
    """Return the dense rank of each of `scores`, after binning to at most `MAX_CATEGORIES`."""
    if len(np.unique(scores)) > MAX_CATEGORIES:
        scores = np.round((scores - scores.min()) / np.ptp(scores) * (MAX_CATEGORIES - 1))
    return np.unique(scores, return_inverse=True)[1]


def _find_rater_subsets(essays: IndexArray, raters: IndexArray) -> IndexArray:
    """Return each rater's connected component, numbered by descending size: (n_raters,)."""
    incidence = sparse.csr_array((np.ones(len(essays)), (essays, raters)))
    _, labels = connected_components(incidence.T @ incidence, directed=False)
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(by_size)[labels]


def _link_subsets(
    subsets: IndexArray, quality: FloatArray, machine: FloatArray
) -> tuple[FloatArray, FloatArray] | None:
    """Return each subset's quality offset in logits, and its variance, or None if unidentified.

    The machine is a rater common to all subsets: score = a + b * quality + error. Regressing
    `machine` on the posterior mean `quality` within subsets estimates b without attenuation. The
    inputs have shape (n_essays,), and both results (n_subsets,).
    """
    subset_count, is_scored = subsets.max() + 1, ~np.isnan(machine)
    subsets, quality, machine = subsets[is_scored], quality[is_scored], machine[is_scored]
    sizes = np.bincount(subsets, minlength=subset_count)
    if subset_count == 1 or sizes.min() == 0 or len(machine) - subset_count < MIN_ESSAYS_TO_LINK:
        return None
    quality_means, machine_means = (
        np.bincount(subsets, values) / sizes for values in (quality, machine)
    )
    x, y = quality - quality_means[subsets], machine - machine_means[subsets]
    if x @ x < 1e-9:
        return None
    slope = x @ y / (x @ x)
    residual_variance = np.sum((y - slope * x) ** 2) / (len(y) - subset_count - 1)
    slope_variance = residual_variance / (x @ x)
    if slope <= MIN_LINK_T_STATISTIC * np.sqrt(slope_variance) + 1e-9:
        return None
    shifts = (machine_means - machine.mean()) / slope - (quality_means - quality.mean())
    return shifts, (residual_variance / sizes + shifts**2 * slope_variance) / slope**2
