"""The marginal likelihood of the many-facet Rasch model, and its maximisation.

An essay's latent quality is normal, centred on the mean of its raters' assignment effects. An
assignment effect is the mean quality of the essays assigned to a rater, so the rater of a weak
class is not estimated to be severe.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from scoring.psychometrics.estimates import FloatArray, IndexArray

# The quadrature nodes for quality, in units of its SD.
QUADRATURE_NODES = np.linspace(-6, 6, 81)
NORMAL_WEIGHTS = np.exp(-(QUADRATURE_NODES**2) / 2) / np.exp(-(QUADRATURE_NODES**2) / 2).sum()
# The SDs of weak normal priors, in logits. They keep the severity finite for a rater who gives only
# the maximum, and identify the SD of quality if no essay has two ratings.
SEVERITY_PRIOR_SD = 3.0
THRESHOLD_PRIOR_SD = 20.0
PRIOR_QUALITY_SD, LOG_QUALITY_SD_PRIOR_SD = 2.0, 0.7
# The candidate SDs of the assignment effects, in SDs of quality. The first approximates random
# assignment.
ASSIGNMENT_SDS = np.geomspace(0.005, 2, 40)


class RaschParameters(NamedTuple):
    """The parameters. `thresholds` has shape (n_categories - 1,), other arrays (n_raters,)."""

    severity: FloatArray
    assignment_effects: FloatArray
    thresholds: FloatArray
    quality_sd: float

    def compute_log_probabilities(self) -> FloatArray:
        """Return log P(category | rater, node), with shape (n_raters, n_categories, n_nodes).

        The logit of category k is k (quality - severity) - the sum of the first k thresholds.
        """
        cumulative_thresholds = np.r_[0, np.cumsum(self.thresholds)][:, None]
        categories = np.arange(len(cumulative_thresholds))[:, None]
        logits = (
            categories * (self.quality_sd * QUADRATURE_NODES - self.severity[:, None])[:, None, :]
            - cumulative_thresholds
        )
        logits -= logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


class RaschPosterior(NamedTuple):
    """The posterior of essay quality, and the expected sufficient statistics under it."""

    # Shape (n_patterns, n_nodes): the probability of each node, for each rating pattern.
    weights: FloatArray
    # Shape (n_raters, n_categories, n_nodes): expected rating counts, and model probabilities.
    counts: FloatArray
    probabilities: FloatArray
    log_likelihood: float

    @property
    def squared_residuals(self) -> FloatArray:
        return (
            np.arange(self.probabilities.shape[1])[:, None] - self.expected_categories[:, None, :]
        ) ** 2

    @property
    def expected_categories(self) -> FloatArray:
        return np.arange(self.probabilities.shape[1]) @ self.probabilities

    @property
    def variances(self) -> FloatArray:
        return np.maximum(
            (self.probabilities * self.squared_residuals).sum(axis=1, keepdims=True), 1e-9
        )

    @property
    def information(self) -> FloatArray:
        """The complete-data Fisher information on each severity, with shape (n_raters,)."""
        return (self.counts * self.variances).sum(axis=(1, 2))


class RaschLikelihood:
    """The likelihood of ratings, as essay, rater and category indices of shape (n_ratings,)."""

    def __init__(self, essays: IndexArray, raters: IndexArray, categories: IndexArray) -> None:
        self.rater_counts, self.category_counts = np.bincount(raters), np.bincount(categories)
        category_count = len(self.category_counts)
        cells = raters * category_count + categories
        shape = (essays.max() + 1, len(self.rater_counts) * category_count)
        # Essays with the same raters and ratings form one pattern, which is evaluated once. A sum
        # of random 64-bit keys is the pattern's hash.
        keys = np.random.default_rng(0).integers(0, 2**63, shape[1], dtype=np.uint64)
        signatures = np.zeros(shape[0], dtype=np.uint64)
        np.add.at(signatures, essays, keys[cells])
        _, first_indices, self.pattern_indices, self.pattern_counts = np.unique(
            signatures, return_index=True, return_inverse=True, return_counts=True
        )
        self.design = sparse.csr_array((np.ones(len(cells)), (essays, cells)), shape=shape)[
            first_indices
        ]
        self.rater_weights = sparse.csr_array((1 / np.bincount(essays)[essays], (essays, raters)))[
            first_indices
        ]

    def fit(self) -> tuple[RaschParameters, FloatArray]:
        """Return the MAP parameters, and the severities' covariance of shape (n_raters, n_raters).

        A first fit with almost unconstrained assignment effects estimates their SD, which is the
        prior of the second fit. Under random assignment that SD is near 0, and essays with one
        rating then also inform severity.
        """
        rater_count, category_counts = len(self.rater_counts), self.category_counts
        start = np.r_[
            np.zeros(2 * rater_count), np.log(category_counts[:-1] / category_counts[1:]), 0
        ]
        initial_fit = self._optimise_parameters(start, ASSIGNMENT_SDS[-1])
        assignment_sd = self._select_assignment_sd(self._unpack_parameters(initial_fit))
        parameters = self._unpack_parameters(self._optimise_parameters(initial_fit, assignment_sd))
        return parameters, self._compute_covariance(parameters, assignment_sd)[
            :rater_count, :rater_count
        ]

    def compute_posterior(self, parameters: RaschParameters) -> RaschPosterior:
        """Return the posterior over the nodes and the marginal log-likelihood, up to a constant."""
        log_probabilities = parameters.compute_log_probabilities()
        log_joint = self.design @ log_probabilities.reshape(-1, len(QUADRATURE_NODES))
        log_joint -= (
            QUADRATURE_NODES - (self.rater_weights @ parameters.assignment_effects)[:, None]
        ) ** 2 / 2
        row_maxima = log_joint.max(axis=1, keepdims=True)
        weights = np.exp(log_joint - row_maxima)
        totals = weights.sum(axis=1, keepdims=True)
        weights /= totals
        counts = (self.design.T @ (weights * self.pattern_counts[:, None])).reshape(
            log_probabilities.shape
        )
        log_likelihood = float(self.pattern_counts @ (np.log(totals) + row_maxima)[:, 0])
        return RaschPosterior(weights, counts, np.exp(log_probabilities), log_likelihood)

    def _unpack_parameters(self, vector: FloatArray) -> RaschParameters:
        rater_count = len(self.rater_counts)
        severity, assignment_effects, thresholds = np.split(
            vector[:-1], [rater_count, 2 * rater_count]
        )
        return RaschParameters(
            severity, assignment_effects, thresholds, PRIOR_QUALITY_SD * np.exp(vector[-1])
        )

    def _optimise_parameters(self, start: FloatArray, assignment_sd: float) -> FloatArray:
        """Return the MAP parameter vector, by L-BFGS-B from `start`."""
        rater_count, category_counts = len(self.rater_counts), self.category_counts
        prior_sds = np.repeat(
            [SEVERITY_PRIOR_SD, assignment_sd, THRESHOLD_PRIOR_SD, LOG_QUALITY_SD_PRIOR_SD],
            [rater_count, rater_count, len(category_counts) - 1, 1],
        )
        # Diagonal preconditioning makes the curvature about equal in each direction, which saves
        # most iterations.
        sizes = np.r_[
            self.rater_counts,
            self.rater_counts,
            np.minimum(category_counts[:-1], category_counts[1:]),
            category_counts.sum(),
        ]
        preconditioner = 1 / np.sqrt(1 + prior_sds**-2 + sizes / 4)

        def compute_loss(scaled: FloatArray) -> tuple[float, FloatArray]:
            z_scores = scaled * preconditioner / prior_sds
            log_likelihood, gradient = self._compute_likelihood_and_gradient(
                self._unpack_parameters(scaled * preconditioner)
            )
            loss = z_scores @ z_scores / 2 - log_likelihood
            return loss, (z_scores / prior_sds - gradient) * preconditioner

        options = {"maxcor": 30, "maxiter": 500, "ftol": 1e-12, "gtol": 1e-3}
        result = minimize(
            compute_loss, start / preconditioner, jac=True, method="L-BFGS-B", options=options
        )
        return result.x * preconditioner

    def _compute_likelihood_and_gradient(
        self, parameters: RaschParameters
    ) -> tuple[float, FloatArray]:
        """Return the log-likelihood, and its gradient with respect to the parameter vector."""
        weights, counts, probabilities, log_likelihood = self.compute_posterior(parameters)
        count_residuals = counts - counts.sum(axis=1, keepdims=True) * probabilities
        score_residuals = np.arange(count_residuals.shape[1]) @ count_residuals
        quality_residuals = self.pattern_counts * (
            weights @ QUADRATURE_NODES - self.rater_weights @ parameters.assignment_effects
        )
        threshold_residuals = np.cumsum(count_residuals.sum(axis=(0, 2))[::-1])[::-1][1:]
        sd_gradient = parameters.quality_sd * score_residuals.sum(axis=0) @ QUADRATURE_NODES
        return log_likelihood, np.r_[
            -score_residuals.sum(axis=1),
            self.rater_weights.T @ quality_residuals,
            -threshold_residuals,
            sd_gradient,
        ]

    def _compute_covariance(self, parameters: RaschParameters, assignment_sd: float) -> FloatArray:
        """Return the covariance of severities and assignment effects: (2 n_raters, 2 n_raters).

        By Louis's (1982) identity, observed information = complete information - missing
        information. Within one essay's posterior, a rater's expected score is approximated as
        linear in quality.
        """
        posterior = self.compute_posterior(parameters)
        ratings = self.rater_weights.tocoo()
        rater_count = len(self.rater_counts)
        offsets = QUADRATURE_NODES - (posterior.weights @ QUADRATURE_NODES)[:, None]
        sds = np.sqrt(np.maximum((posterior.weights * offsets**2).sum(axis=1), 1e-12))
        moments = (posterior.weights * offsets)[ratings.row] * posterior.expected_categories[
            ratings.col
        ]
        slopes = sparse.csr_array(
            (moments.sum(axis=1) / sds[ratings.row], (ratings.row, ratings.col))
        )
        pattern_counts = sparse.diags_array(self.pattern_counts.astype(float))
        missing_factor = sparse.hstack([slopes, sparse.diags_array(sds) @ self.rater_weights])
        complete_information = sparse.block_diag(
            [
                sparse.diags_array(posterior.information),
                self.rater_weights.T @ pattern_counts @ self.rater_weights,
            ]
        )
        eigenvalues, eigenvectors = np.linalg.eigh(
            (complete_information - missing_factor.T @ pattern_counts @ missing_factor).toarray()
        )
        prior_precision = np.diag(np.repeat([SEVERITY_PRIOR_SD, assignment_sd], rater_count) ** -2)
        return np.linalg.inv(
            eigenvectors * np.maximum(eigenvalues, 0) @ eigenvectors.T + prior_precision
        )

    def _select_assignment_sd(self, initial_fit: RaschParameters) -> float:
        """Return the empirical Bayes SD, using the normal approximation to `initial_fit`."""
        rater_count, max_sd = len(self.rater_counts), ASSIGNMENT_SDS[-1]
        variances, eigenvectors = np.linalg.eigh(
            self._compute_covariance(initial_fit, max_sd)[rater_count:, rater_count:]
        )
        weighted_effects = (initial_fit.assignment_effects @ eigenvectors) / variances
        precision = np.maximum(1 / variances - max_sd**-2, 0)
        prior_variances = ASSIGNMENT_SDS[:, None] ** 2
        log_evidence = weighted_effects**2 / (precision + 1 / prior_variances) - np.log1p(
            prior_variances * precision
        )
        return float(ASSIGNMENT_SDS[np.argmax(log_evidence.sum(axis=1))])
