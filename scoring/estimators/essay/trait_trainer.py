"""Training the Gaussian process of one trait on one prompt's essays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import Vectors
from scoring.estimators.essay.embedding import compute_linear_term
from scoring.estimators.essay.kernel_predictor import KernelPredictor
from scoring.estimators.essay.priors import (
    compute_kind_contrast,
    compute_kind_prior,
    compute_method_prior,
)
from scoring.estimators.essay.regression import (
    LeaveOneOutEstimates,
    TraitRegression,
    compute_outlier_score,
    group_contributions,
)
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.estimators.essay.standardization import (
    Standardiser,
    build_combined_kernels,
    build_linear_kernels,
)
from scoring.estimators.essay.trait_prior import fit_ranking_prior, fit_rubric_prior
from scoring.features.ngrams import NGRAM_FAMILIES
from scoring.features.spec import FeatureSpec
from scoring.numerics import gaussian_process
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.numerics.gaussian_process import GaussianProcess
from scoring.numerics.ridge import solve_ridge
from scoring.numerics.score_calibration import fit_score_calibration
from scoring.task import Task, Trait

# Prior kernel weights, as fractions of the grade variance.
PRIOR_NGRAM_KERNEL_WEIGHT = 0.035
PRIOR_EMBEDDING_WEIGHT = 0.15
PRIOR_GRADER_WEIGHT = 0.08
PRIOR_RUBRIC_SLOPE_WEIGHT = 0.05
# With the encoder the prior explains more, which leaves less variance for the kernels.
ENCODER_KERNEL_FACTOR = 0.6
# Without n-gram kernels, the kernel weights are optimised on at most this many essays, for speed.
MAX_LINEAR_TUNING_ESSAYS = 400
# The prior weight of each related score in the regression target, and that prior's strength.
PRIOR_RELATED_WEIGHT = 0.35
RELATED_PRIOR_STRENGTH = 5.0


@dataclass(frozen=True, eq=False)
class SharedInputs:
    """The training inputs that all traits of a prompt share. Each array has a row per essay."""

    task: Task
    is_combined: bool
    feature_specs: Sequence[FeatureSpec]
    vectors: Vectors
    # The encoder's vectors, of shape (n_essays, d), and the same after `EmbeddingScaler`.
    raw_embeddings: Float32Array
    embeddings: Float32Array
    graders: NDArray[np.str_]
    # The last rows are this many reference answers.
    reference_count: int = 0
    rubric: RubricModel | None = None


class TraitTrainer:
    """A block-wise trainer for one trait. The regression is a weighted mean of block fits.

    The kernels, in the order of `weights`, are `kernels`, then those on the encoder vector, the
    rubric model's estimate and the grader, then one for each n-gram family.
    """

    def __init__(
        self,
        shared: SharedInputs,
        trait: Trait,
        values: Float64Array,
        grades: Float64Array,
        related_scores: Float64Array,
    ) -> None:
        """Standardise the features, and fit the prior to `grades`.

        `values` has shape (n_essays, n_features), and `grades` (n_essays,), with NaN for an
        ungraded essay. `related_scores`, of shape (n_essays, n_related), holds other scores of the
        same essays, such as the mean rating.
        """
        self.shared, self.scale, self.grades = shared, trait.scale, grades
        specs, self.is_graded = shared.feature_specs, ~np.isnan(grades)
        self.feature_count = len(specs)
        self.standardiser = Standardiser.fit(values, shared.vectors)
        self.features = self.standardiser.transform(values, shared.vectors)
        if shared.is_combined:
            arguments = (shared.task, specs, self.standardiser, self.features)
            ranking = compute_kind_prior(trait.kind, *arguments)
            self.kernels = build_combined_kernels(
                specs, ranking.direction, compute_kind_contrast(*arguments)
            )
        else:
            ranking = compute_method_prior(specs, self.features)
            self.kernels = build_linear_kernels(specs, ranking.direction)
        if shared.rubric and (rubric_regression := shared.rubric.regressions.get(trait.name)):
            names = [spec.name for spec in specs]
            inputs = shared.rubric.transform(names, values, shared.raw_embeddings)
            self.prior = fit_rubric_prior(rubric_regression, inputs, self.features.shape[1], grades)
        else:
            self.prior = fit_ranking_prior(
                self.scale, ranking, self.features, grades, shared.reference_count
            )
        distribution, rubric_contributions = (
            self.prior.distribution,
            self.prior.rubric_contributions,
        )
        self.standardised_grades = (self.prior.grades - distribution.mean) / distribution.sd
        self.related_differences = _compute_related_differences(
            related_scores, self.standardised_grades
        )
        self.rubric_deviations = (
            np.zeros(len(grades))
            if rubric_contributions is None
            else rubric_contributions.sum(axis=1)
        )
        factor = min(
            self.prior.kernel_factor, ENCODER_KERNEL_FACTOR if shared.embeddings.size else 1
        )
        self.weights = np.array(
            [
                *(factor * kernel.prior_weight for kernel in self.kernels),
                factor * PRIOR_EMBEDDING_WEIGHT,
                PRIOR_RUBRIC_SLOPE_WEIGHT,
                PRIOR_GRADER_WEIGHT,
                *[factor * PRIOR_NGRAM_KERNEL_WEIGHT] * len(NGRAM_FAMILIES) * shared.is_combined,
            ]
        )
        self.noise = self.prior.noise_variance

        self.estimates = self.prior.estimates.copy()
        self.contributions = np.zeros(
            (len(grades), len(specs) + 2 + len(NGRAM_FAMILIES)), dtype=np.float32
        )
        self.predictors: list[KernelPredictor] = []
        self.intercept, self.ngram_baselines = self.prior.intercept, np.zeros(len(NGRAM_FAMILIES))
        self.embedding_slopes = np.zeros(shared.embeddings.shape[1], dtype=np.float32)
        self.rubric_slope = 1.0

    def add_block(
        self,
        rows: NDArray[np.intp],
        embedding_kernel: Float32Array | None,
        ngram_kernels: Sequence[Float32Array],
    ) -> Float64Array:
        """Fit the graded essays among `rows`, and return their dual n-gram coefficients.

        Each kernel has shape (len(rows), len(rows)). `ngram_kernels` is empty, or has one for each
        n-gram family. The result has shape (n_families, len(rows)), and is 0 for ungraded essays.
        """
        ngram_coefficients = np.zeros((len(NGRAM_FAMILIES), len(rows)))
        graded_indices = np.flatnonzero(self.is_graded[rows])
        if not len(graded_indices):
            return ngram_coefficients
        if len(graded_indices) < len(rows):
            rows, selection = rows[graded_indices], np.ix_(graded_indices, graded_indices)
            ngram_kernels = [ngram_kernel[selection] for ngram_kernel in ngram_kernels]
            embedding_kernel = None if embedding_kernel is None else embedding_kernel[selection]
        features, deviations = self.features[rows], self.rubric_deviations[rows]
        kernels = [
            *(kernel.compute_matrix(features) for kernel in self.kernels),
            embedding_kernel,
            np.outer(deviations, deviations).astype(np.float32) if deviations.any() else None,
            _compute_grader_kernel(self.shared.graders[rows]),
            *ngram_kernels,
        ]
        process, targets = self._fit_process(kernels, rows)

        block_weight, dense_count = len(rows) / self.is_graded.sum(), len(self.kernels)
        coefficients = process.precision @ targets * block_weight
        dense_weights = self.weights[:dense_count].tolist()
        embedding_weight, slope_weight = self.weights[dense_count : dense_count + 2].tolist()
        self.predictors.append(
            KernelPredictor.from_dual_coefficients(
                self.kernels, dense_weights, features, coefficients.astype(np.float32)
            )
        )
        self.intercept += self.prior.intercept_variance * coefficients.sum()
        self.embedding_slopes += embedding_weight * coefficients @ self.shared.embeddings[rows]
        self.rubric_slope += slope_weight * float(coefficients @ deviations)
        ngram_coefficients[: len(ngram_kernels), graded_indices] = np.outer(
            self.weights[dense_count + 3 :], coefficients
        )

        held_out_coefficients = process.compute_held_out_coefficients(targets)
        terms = np.zeros((len(rows), 3 + len(NGRAM_FAMILIES)))
        for column, kernel in enumerate(kernels[dense_count:]):
            if kernel is not None:
                terms[:, column] = self.weights[dense_count + column] * np.einsum(
                    "ij,ij->i", held_out_coefficients, kernel
                )
        embedding_terms, grader_terms, ngram_terms = terms[:, 0], terms[:, 2], terms[:, 3:]
        # Scores are on the standard of the average grader, so the grader's term is removed.
        self.estimates[rows] += targets - process.compute_held_out_errors(targets) - grader_terms
        self.ngram_baselines += ngram_terms.mean(axis=0) * block_weight
        input_contributions = KernelPredictor.from_dual_coefficients(
            self.kernels, dense_weights, features, held_out_coefficients
        ).compute_contributions(features)
        rubric_contributions = self.prior.rubric_contributions
        if rubric_contributions is not None:
            held_out_slopes = 1 + slope_weight * held_out_coefficients @ deviations
            rubric_contributions = rubric_contributions[rows] * held_out_slopes[:, None]
        self.contributions[rows] = group_contributions(
            input_contributions + features * self.prior.slopes,
            self.feature_count,
            ngram_terms - ngram_terms.mean(axis=0),
            embedding_terms,
            rubric_contributions,
        )
        return ngram_coefficients

    def _fit_process(
        self, optional_kernels: Sequence[Float32Array | None], rows: NDArray[np.intp]
    ) -> tuple[GaussianProcess, Float64Array]:
        """Return the Gaussian process for `rows`, and its targets: the prior's residuals.

        The kernel weights are optimised on the first block only. A kernel that is None is 0.
        """
        is_present = [kernel is not None for kernel in optional_kernels]
        kernels = [kernel for kernel in optional_kernels if kernel is not None]
        targets, differences = (
            self.standardised_grades[rows] - self.estimates[rows],
            self.related_differences[rows],
        )
        related_weights = np.full(differences.shape[1], PRIOR_RELATED_WEIGHT)
        if not self.predictors:
            tuning_count = len(rows) if self.shared.is_combined else MAX_LINEAR_TUNING_ESSAYS
            self.weights[is_present], self.noise = gaussian_process.optimize_kernel_weights(
                [kernel[:tuning_count, :tuning_count] for kernel in kernels],
                self.weights[is_present],
                (targets + differences @ related_weights)[:tuning_count],
                self.prior.noise_variance,
                self.prior.intercept_variance,
            )
        process = GaussianProcess.from_kernels(
            kernels, self.weights[is_present], self.noise, self.prior.intercept_variance
        )
        # Related scores measure the same quality with different errors. A ridge regression on the
        # leave-one-out errors sets their weight in the targets.
        predicted_differences = differences - process.compute_held_out_errors(differences)
        related_weights = solve_ridge(
            predicted_differences,
            process.compute_held_out_errors(targets),
            RELATED_PRIOR_STRENGTH,
            related_weights,
        )
        return process, targets + differences @ related_weights.clip(0, 1)

    def compute_covariance(self) -> Float32Array:
        """Return the prior covariance without the n-gram kernels: shape (n_essays, n_essays)."""
        embeddings = self.shared.embeddings
        kernels = [
            *(kernel.compute_matrix(self.features) for kernel in self.kernels),
            embeddings @ embeddings.T,
        ]
        return gaussian_process.compute_covariance(
            kernels, self.weights[: len(kernels)], self.prior.intercept_variance
        )

    def build_regression(
        self, ungraded_ngram_scores: Float64Array
    ) -> tuple[TraitRegression, LeaveOneOutEstimates]:
        """Combine the blocks, calibrate, and return the regression and its leave-one-out estimates.

        `ungraded_ngram_scores` has shape (n_ungraded, n_families), for the essays with no grade in
        this trait.
        """
        predictor = KernelPredictor.sum_predictors(self.prior.slopes, self.predictors)
        origin_estimate, is_ungraded = self.intercept + predictor.origin_value, ~self.is_graded
        self.estimates[is_ungraded] = (
            origin_estimate
            + predictor.predict(self.features[is_ungraded])
            + ungraded_ngram_scores.sum(axis=1)
            + compute_linear_term(self.shared.embeddings[is_ungraded], self.embedding_slopes)
            + self.rubric_slope * self.rubric_deviations[is_ungraded]
        )
        z_scores = self.features[:, : self.feature_count]
        calibration = fit_score_calibration(
            self.scale,
            self.prior.distribution,
            self.estimates,
            compute_outlier_score(z_scores).astype(float),
            self.grades,
            self.prior.calibration,
        )
        term, rows = self.prior.rubric_term, np.flatnonzero(self.is_graded)
        return (
            TraitRegression(
                self.standardiser,
                predictor,
                origin_estimate + float(self.ngram_baselines.sum()),
                self.ngram_baselines,
                calibration,
                self.embedding_slopes if len(self.embedding_slopes) else None,
                term and replace(term, factor=term.factor * self.rubric_slope),
            ),
            LeaveOneOutEstimates(
                rows,
                self.grades[rows],
                self.estimates[rows],
                z_scores[rows],
                self.contributions[rows],
            ),
        )


def _compute_grader_kernel(graders: NDArray[np.str_]) -> Float32Array | None:
    """Return the covariance of severities that average 0 over the essays. None for one grader."""
    if len(set(graders.tolist())) < 2:
        return None
    kernel = gaussian_process.compute_group_kernel(graders)
    kernel -= kernel.mean(axis=0)
    return np.asarray(kernel - kernel.mean(axis=1, keepdims=True))


def _compute_related_differences(
    related_scores: Float64Array, standardised_grades: Float64Array
) -> Float64Array:
    """Return each related score, rescaled to the grades' mean and SD, minus the grade.

    `related_scores` and the result have shape (n_essays, n_related), and `standardised_grades`
    (n_essays,). The result is 0 where either value is NaN.
    """
    differences = np.zeros_like(related_scores)
    for column, scores in enumerate(related_scores.T):
        has_both = ~np.isnan(scores + standardised_grades)
        if has_both.sum() > 2 and scores[has_both].std() > 1e-9:
            known_scores, known_grades = scores[has_both], standardised_grades[has_both]
            centred = known_scores - known_scores.mean()
            rescaled = centred * known_grades.std() / known_scores.std() + known_grades.mean()
            differences[has_both, column] = rescaled - known_grades
    return differences
