"""Regression on graded answers: a Gaussian process, blended with boosted trees on large sets."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.estimators.short_answer.answers import PreprocessedAnswer
from scoring.estimators.short_answer.features import (
    FIRST_CONCEPT_BLOCK,
    LENGTH_BLOCK,
    BinaryFeatureEncoder,
    DenseFeatureExtractor,
)
from scoring.estimators.short_answer.network import MaxPoolingNetwork, NetworkTrainer
from scoring.estimators.short_answer.trees import BoostedTrees, fit_trees
from scoring.features.ngrams import NGRAM_FAMILIES, NgramMatrix, NgramWeights
from scoring.numerics.arrays import Float32Array
from scoring.numerics.gaussian_process import (
    INTERCEPT_VARIANCE,
    GaussianProcess,
    compute_covariance,
    invert_with_noise,
    optimize_kernel_weights,
)
from scoring.numerics.rbf import compute_rbf_kernel
from scoring.numerics.ridge import solve_ridge

# Prior weights of the n-gram kernel, then of each block of `DenseFeatureExtractor.transform`.
PRIOR_KERNEL_WEIGHTS = np.array([0.25, 0.15, 0.03, 0.15, 0.2, 0.15])
FOLD_COUNT = 5
# Holding out a fifth of a small set would underestimate the model's accuracy.
SMALL_SET_FOLD_COUNT = 15
MIN_ENSEMBLE_ANSWERS = 200
COMPONENTS = ("process", "network", "trees")
DEFAULT_COMPONENTS = ("process", "trees")
# The prior blend weight of each of `COMPONENTS`, and the strength of that prior.
PRIOR_BLEND_WEIGHTS = np.array([0.5, 0.25, 0.25])
BLEND_PRIOR_STRENGTH = 5.0
MAX_TREE_FEATURES = 1500


@dataclass(frozen=True, eq=False)
class FoldEnsemble:
    """One fold's boosted trees, and any network that was fitted to the same answers."""

    network: MaxPoolingNetwork | None
    trees: BoostedTrees

    def predict(
        self, word_vectors: Float32Array, binary_features: NDArray[np.bool_]
    ) -> Float32Array:
        """Return shape (2, n_targets): the network's estimates, or zeros, then the trees'."""
        tree_estimates = self.trees.predict(binary_features)
        network_estimates = (
            self.network.predict(word_vectors) if self.network else np.zeros_like(tree_estimates)
        )
        return np.array([network_estimates, tree_estimates])


@dataclass(frozen=True, eq=False)
class AnswerRegressor:
    feature_extractor: DenseFeatureExtractor
    ngram_weights: NgramWeights
    # For each block: the column scale factors, the scaled examples, and the kernel weight.
    scale_factors: tuple[Float32Array, ...]
    examples: tuple[Float32Array, ...]
    kernel_weights: tuple[float, ...]
    coefficients: Float32Array
    binary_encoder: BinaryFeatureEncoder | None
    # One for each fold.
    ensembles: tuple[FoldEnsemble, ...]
    blend_weights: Float32Array

    def predict(
        self, answer: PreprocessedAnswer, similarity_features: Float32Array
    ) -> Float32Array:
        """Return the blended estimate of each target, of shape (n_targets,)."""
        return self.blend_weights @ self.predict_components(answer, similarity_features)

    def predict_components(
        self, answer: PreprocessedAnswer, similarity_features: Float32Array
    ) -> Float32Array:
        """Return shape (len(COMPONENTS), n_targets), with zeros for an unfitted component."""
        blocks = self.feature_extractor.transform(answer, similarity_features)
        kernels = [
            weight * compute_rbf_kernel((block * factor)[None], examples)[0]
            for block, factor, examples, weight in zip(
                blocks, self.scale_factors, self.examples, self.kernel_weights, strict=True
            )
        ]
        covariances = INTERCEPT_VARIANCE + np.sum(kernels, axis=0)
        by_family = self.ngram_weights.score_essays([answer.analysis])[0]
        estimates = np.zeros((len(COMPONENTS), self.coefficients.shape[1]), dtype=np.float32)
        estimates[0] = covariances @ self.coefficients + by_family.sum(axis=1)
        if self.binary_encoder:
            inputs = (
                self.feature_extractor.center_word_vectors(answer),
                self.binary_encoder.transform(answer, blocks),
            )
            estimates[1:] = np.mean(
                [ensemble.predict(*inputs) for ensemble in self.ensembles], axis=0
            )
        return estimates

    def fit_blend(
        self, estimates: Float32Array, targets: Float32Array, components: Collection[str]
    ) -> AnswerRegressor:
        """Return a copy that blends `components`, with weights fitted by ridge regression.

        `estimates` has shape (n_graded, len(COMPONENTS), n_targets) and is cross-validated;
        `targets` has shape (n_graded, n_targets). The weights are shrunk towards their priors,
        rescaled to sum to 1, and clipped at 0. A single component has weight 1.
        """
        is_used = np.isin(COMPONENTS, list(components) if self.ensembles else COMPONENTS[:1])
        prior = PRIOR_BLEND_WEIGHTS[is_used] / PRIOR_BLEND_WEIGHTS[is_used].sum()
        weights = is_used.astype(np.float32)
        if len(prior) > 1:
            design = estimates[:, is_used].transpose(0, 2, 1).reshape(targets.size, -1)
            weights[is_used] = solve_ridge(
                design, targets.ravel(), BLEND_PRIOR_STRENGTH, prior
            ).clip(0)
        return replace(self, blend_weights=weights)


def fit_regression(
    answers: Sequence[PreprocessedAnswer],
    similarity_features: Float32Array,
    targets: NDArray[Any],
    graded_count: int,
    progress: Callable[[float], None],
    fit_network: NetworkTrainer | None = None,
) -> tuple[AnswerRegressor, Float32Array]:
    """Return the regressor before `fit_blend`, and its cross-validated estimates.

    The estimates have shape (graded_count, len(COMPONENTS), n_targets). Answers after the first
    `graded_count` are references, which are in every fold's training set. The targets' variances
    sum to about 1. Without `fit_network`, no network is trained.
    """
    extractor, matrix = (
        DenseFeatureExtractor.fit(answers),
        NgramMatrix([answer.analysis for answer in answers]),
    )
    ngram_kernel: Float32Array = np.asarray(
        sum(matrix.compute_cosine_kernels()) / len(NGRAM_FAMILIES)
    )
    answer_blocks = map(extractor.transform, answers, similarity_features, strict=True)
    blocks = [np.array(block) for block in zip(*answer_blocks, strict=True)]
    blocks_scaled, factors, kernels = _compute_block_kernels(
        blocks, targets, np.ones(len(answers), dtype=bool)
    )
    weights, noise = optimize_kernel_weights(
        [ngram_kernel, *kernels], PRIOR_KERNEL_WEIGHTS, targets
    )
    coefficients = (
        invert_with_noise(compute_covariance([ngram_kernel, *kernels], weights), noise) @ targets
    )

    binary_encoder = (
        BinaryFeatureEncoder.fit(answers, blocks) if graded_count >= MIN_ENSEMBLE_ANSWERS else None
    )
    if binary_encoder:
        word_vectors = [extractor.center_word_vectors(answer) for answer in answers]
        binary_features = np.array(
            list(map(binary_encoder.transform, answers, zip(*blocks, strict=True), strict=True))
        )
    fold_count = min(FOLD_COUNT if binary_encoder else SMALL_SET_FOLD_COUNT, graded_count)
    estimates = np.zeros(
        (graded_count, len(PRIOR_BLEND_WEIGHTS), targets.shape[1]), dtype=np.float32
    )
    ensembles = []
    for fold in range(fold_count):
        progress(fold / fold_count)
        held_out = np.arange(fold, graded_count, fold_count)
        is_training = ~np.isin(np.arange(len(answers)), held_out)
        # The concept scale factors depend on the grades, so they are refitted in each fold.
        covariances = compute_covariance(
            [ngram_kernel, *_compute_block_kernels(blocks, targets, is_training)[2]], weights
        )
        process = GaussianProcess(
            invert_with_noise(covariances[np.ix_(is_training, is_training)], noise)
        )
        estimates[held_out, 0] = covariances[np.ix_(held_out, is_training)] @ (
            process.precision @ targets[is_training]
        )
        if binary_encoder:
            training_vectors = [word_vectors[index] for index in np.flatnonzero(is_training)]
            network = (
                fit_network(training_vectors, targets[is_training], fold) if fit_network else None
            )
            selected_columns = _select_tree_features(
                binary_features[is_training],
                targets[is_training],
                blocks[LENGTH_BLOCK][is_training, 0],
            )
            trees = fit_trees(
                binary_features[is_training], selected_columns, targets[is_training], fold
            )
            ensembles.append(FoldEnsemble(network, trees))
            for answer_index in held_out:
                estimates[answer_index, 1:] = ensembles[-1].predict(
                    word_vectors[answer_index], binary_features[answer_index]
                )
    by_family = np.repeat(
        coefficients[None] * weights[0] / len(NGRAM_FAMILIES), len(NGRAM_FAMILIES), axis=0
    )
    regression = AnswerRegressor(
        extractor,
        matrix.compute_weights(by_family),
        tuple(factors),
        tuple(blocks_scaled),
        tuple(weights[1:].tolist()),
        coefficients,
        binary_encoder,
        tuple(ensembles),
        np.eye(len(COMPONENTS), dtype=np.float32)[0],
    )
    return regression, estimates


def _compute_block_kernels(
    blocks: Sequence[Float32Array], targets: Float32Array, is_training: NDArray[np.bool_]
) -> tuple[list[Float32Array], list[Float32Array], list[Float32Array]]:
    """Return the scaled blocks, their scale factors, and their (n, n) RBF kernels.

    The factors are fitted on the rows in `is_training`. Concept columns are weighted by their
    correlation with the length residuals of `targets`, a heuristic of this project.
    """
    residuals = _compute_length_residuals(
        targets[is_training], blocks[LENGTH_BLOCK][is_training, 0]
    )
    factors = []
    for block_index, block in enumerate(blocks):
        centred = block[is_training] - block[is_training].mean(axis=0)
        factor = np.ones(block.shape[1])
        if block_index >= FIRST_CONCEPT_BLOCK:
            factor = np.sqrt(_compute_correlations(centred, residuals) ** 2 + 1 / len(centred))
        # One pseudo-observation keeps the variance positive when the answers are identical.
        variance = (((centred * factor) ** 2).sum() + 0.3 * factor.max() ** 2) / len(centred)
        factors.append((factor / math.sqrt(4 * variance)).astype(np.float32))
    scaled = [block * factor for block, factor in zip(blocks, factors, strict=True)]
    return scaled, factors, [compute_rbf_kernel(block, block) for block in scaled]


def _select_tree_features(
    binary_features: NDArray[np.bool_], targets: Float32Array, lengths: Float32Array
) -> NDArray[np.intp]:
    """Return the columns of `binary_features` that correlate most with `targets`.

    A column's strength is max(r with the length residuals, 0.7 * r with the targets).
    """
    centred = binary_features - binary_features.mean(axis=0, dtype=np.float32)
    correlations = _compute_correlations(centred, targets - targets.mean(axis=0))
    strengths = np.maximum(
        _compute_correlations(centred, _compute_length_residuals(targets, lengths)),
        0.7 * correlations,
    )
    return np.argsort(-strengths, kind="stable")[:MAX_TREE_FEATURES]


def _compute_correlations(centred: Float32Array, targets: Float32Array) -> Float32Array:
    """Return |x' Y| / (|x| |Y|) for each column x of `centred` (n, d), with Y (n, n_targets)."""
    norms = np.linalg.norm(centred, axis=0) * np.linalg.norm(targets) + 1e-6
    return np.asarray(np.linalg.norm(centred.T @ targets, axis=1) / norms)


def _compute_length_residuals(targets: Float32Array, lengths: Float32Array) -> Float32Array:
    """Return `targets` (n, n_targets) minus their quadratic ridge fit on `lengths` (n,)."""
    design = np.vander(lengths - lengths.mean(), 3)
    fitted = design @ solve_ridge(design, targets, 1.0)
    return np.asarray(targets - fitted, dtype=np.float32)
