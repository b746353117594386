"""Fitting a scoring method to one prompt's essays."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import normalize_vectors
from scoring.estimators.essay.embedding import EmbeddingScaler, stack_embeddings
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.estimators.essay.scorer import EssayScorer, stack_trait_features
from scoring.estimators.essay.selection import select_informative_essays
from scoring.estimators.essay.standardization import compute_moments
from scoring.estimators.essay.trait_trainer import SharedInputs, TraitTrainer
from scoring.features.fitting import stack_vectors
from scoring.features.inputs import TrainingSet
from scoring.features.methods import collect_feature_specs, fit_extractors
from scoring.features.ngrams import NgramMatrix, NgramWeights
from scoring.numerics.arrays import Float64Array
from scoring.progress import ProgressCallback

# Exact Gaussian process regression is O(n^3). Blocks of at most this many essays keep training
# linear in n.
MAX_SINGLE_BLOCK_SIZE = 2500
# The smaller limit for multiple blocks leaves memory for the essays themselves.
MAX_MULTI_BLOCK_SIZE = 2000


def fit_scorer(
    training_set: TrainingSet,
    progress: ProgressCallback = lambda fraction, step: None,
    rubric: RubricModel | None = None,
) -> EssayScorer:
    """Fit `training_set.settings.method`. `training_set` must hold at least one essay.

    `rubric` requires the combined method, and the encoder of `training_set`.
    """
    progress(0, "Measuring the essays")
    extractors, values = zip(*fit_extractors(training_set), strict=True)
    is_combined, vectors = training_set.settings.method == "combined", stack_vectors(training_set)
    has_encoder = is_combined and training_set.encoder_name is not None
    raw_embeddings = stack_embeddings(training_set.essays)[:, : None if has_encoder else 0]
    scaler = EmbeddingScaler.fit(raw_embeddings)
    shared = SharedInputs(
        training_set.task,
        is_combined,
        collect_feature_specs(extractors, is_combined),
        vectors,
        raw_embeddings,
        scaler.transform(raw_embeddings),
        np.array([essay.grader for essay in training_set.essays]),
        training_set.reference_count,
        rubric,
    )
    trainers = [
        TraitTrainer(
            shared,
            trait,
            stack_trait_features(values, index),
            training_set.grades[:, index],
            _compute_related_scores(training_set, index),
        )
        for index, trait in enumerate(training_set.task.traits)
    ]

    is_graded = np.asarray(~np.isnan(training_set.grades).all(axis=1))
    blocks, block_weights = _split_blocks(np.flatnonzero(is_graded)), []
    for index, rows in enumerate(blocks):
        progress(0.3 + 0.7 * index / len(blocks), "Learning from the grades")
        matrix = (
            NgramMatrix([training_set.essays[row].analysis for row in rows])
            if is_combined
            else None
        )
        ngram_kernels = matrix.compute_cosine_kernels() if matrix else []
        embeddings = shared.embeddings[rows]
        embedding_kernel = embeddings @ embeddings.T if has_encoder else None
        coefficients = np.stack(
            [trainer.add_block(rows, embedding_kernel, ngram_kernels) for trainer in trainers],
            axis=-1,
        )
        if matrix:
            block_weights.append(matrix.compute_weights(coefficients))
    ngram_weights = NgramWeights.sum_weights(block_weights, len(trainers))

    incomplete_rows = np.flatnonzero(np.isnan(training_set.grades).any(axis=1))
    ngram_scores = ngram_weights.score_essays(
        [training_set.essays[row].analysis for row in incomplete_rows.tolist()]
    )
    regressions, leave_one_out = [], []
    for index, trainer in enumerate(trainers):
        regression, held_out = trainer.build_regression(
            ngram_scores[~trainer.is_graded[incomplete_rows], index]
        )
        regressions.append(regression)
        leave_one_out.append(held_out)
    next_to_grade = _select_next_to_grade(trainers[0], is_graded, training_set)
    return EssayScorer(
        extractors,
        ngram_weights,
        tuple(regressions),
        tuple(leave_one_out),
        tuple(training_set.ids),
        normalize_vectors(vectors),
        next_to_grade,
        training_set.encoder_name if has_encoder else None,
        scaler if has_encoder else None,
        rubric,
        tuple(trait.kind for trait in training_set.task.traits),
    )


def _split_blocks(rows: NDArray[np.intp]) -> Sequence[NDArray[np.intp]]:
    """Split `rows` into interleaved blocks of equal size, within the block size limit."""
    block_count = math.ceil(
        len(rows)
        / (MAX_SINGLE_BLOCK_SIZE if len(rows) <= MAX_SINGLE_BLOCK_SIZE else MAX_MULTI_BLOCK_SIZE)
    )
    return [rows[offset::block_count] for offset in range(block_count)]


def _compute_related_scores(training_set: TrainingSet, trait_index: int) -> Float64Array:
    """Return shape (n_essays, 2): the trait's mean rating, and the other traits' mean z-score."""
    other_grades = np.delete(training_set.grades, trait_index, axis=1)
    related = np.full((len(other_grades), 2), np.nan)
    if training_set.mean_ratings is not None:
        related[:, 0] = training_set.mean_ratings[:, trait_index]
    means, sums_of_squares, counts = compute_moments(other_grades)
    sds = np.sqrt(sums_of_squares / np.maximum(counts, 1))
    z_scores = (other_grades - means) / np.where(sds > 1e-9, sds, np.nan)
    z_means, _, trait_counts = compute_moments(z_scores.T)
    related[trait_counts > 0, 1] = z_means[trait_counts > 0]
    return related


def _select_next_to_grade(
    trainer: TraitTrainer, is_graded: NDArray[np.bool_], training_set: TrainingSet
) -> tuple[str, ...]:
    """Return the ids of the most informative ungraded essays, excluding flagged ones."""
    is_eligible = ~is_graded & [not essay.flags for essay in training_set.essays]
    is_eligible[len(training_set.ids) :] = False
    if not is_eligible.any():
        return ()
    rows = select_informative_essays(
        trainer.compute_covariance(), trainer.noise, is_graded, is_eligible
    )
    return tuple(training_set.ids[row] for row in rows)
