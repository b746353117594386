"""The fitted regression of one trait, which every scoring method shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.estimators.essay.embedding import compute_linear_term
from scoring.estimators.essay.kernel_predictor import KernelPredictor
from scoring.estimators.essay.rubric_model import RubricInputs, RubricRegression
from scoring.estimators.essay.standardization import Standardiser
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.numerics.score_calibration import ScoreCalibration


class RegressionInputs(NamedTuple):
    """One trait's inputs for a batch. Each array has a row per essay."""

    # The output of `Standardiser`: (n_essays, n_features + k).
    features: Float32Array
    # Shape (n_essays, n_families).
    ngram_scores: Float64Array
    # The output of `EmbeddingScaler`: (n_essays, d), where d is 0 without an encoder.
    embeddings: Float32Array
    rubric: RubricInputs | None


@dataclass(frozen=True, eq=False)
class RubricTerm:
    """The rubric model's part of an estimate: `factor` * (its terms - `mean_terms`)."""

    regression: RubricRegression
    # Shape (n_features + 1,): the mean of each term over the prompt's essays.
    mean_terms: Float64Array
    # It converts scale units to standardised grades, and includes the prompt's own slope.
    factor: float

    def compute_contributions(self, inputs: RubricInputs) -> Float64Array:
        """Return shape (n_essays, n_features + 1): the features, then the encoder."""
        return self.factor * (inputs.compute_terms(self.regression) - self.mean_terms)


@dataclass(frozen=True, eq=False)
class TraitRegression:
    """An additive model of a trait's standardised grade.

    The estimate is `baseline` plus one contribution for each feature, one for the LSA vector, one
    for each n-gram family, and one for the encoder.
    """

    standardiser: Standardiser
    predictor: KernelPredictor
    baseline: float
    # Each n-gram family's mean score, of shape (n_families,).
    ngram_baselines: Float64Array
    calibration: ScoreCalibration
    # Shape (d,), or None without an encoder.
    embedding_slopes: Float32Array | None = None
    rubric_term: RubricTerm | None = None

    def predict(self, inputs: RegressionInputs) -> Float64Array:
        """Return the standardised estimates, of shape (n_essays,)."""
        deviations = self.predictor.predict(inputs.features) + (
            inputs.ngram_scores - self.ngram_baselines
        ).sum(axis=1)
        if self.embedding_slopes is not None:
            deviations += compute_linear_term(inputs.embeddings, self.embedding_slopes)
        if self.rubric_term and inputs.rubric:
            deviations += self.rubric_term.compute_contributions(inputs.rubric).sum(axis=1)
        return np.asarray(self.baseline + deviations)

    def compute_contributions(self, inputs: RegressionInputs) -> Float32Array:
        """Return the terms of `predict` - `baseline`, as `group_contributions` arranges them."""
        return group_contributions(
            self.predictor.compute_contributions(inputs.features),
            len(self.standardiser.inverse_sds),
            inputs.ngram_scores - self.ngram_baselines,
            np.zeros(len(inputs.features))
            if self.embedding_slopes is None
            else compute_linear_term(inputs.embeddings, self.embedding_slopes),
            self.rubric_term.compute_contributions(inputs.rubric)
            if self.rubric_term and inputs.rubric
            else None,
        )


@dataclass(frozen=True, eq=False)
class LeaveOneOutEstimates:
    """The leave-one-out regression outputs for one trait. Each array has a row per graded essay."""

    # Row indices in the training set.
    rows: NDArray[np.intp]
    grades: Float64Array
    estimates: Float64Array
    # The standardised features, of shape (n_graded, n_features).
    z_scores: Float32Array
    # A model stored before the encoder has no column for it.
    contributions: Float32Array


def compute_outlier_score(z_scores: Float32Array) -> NDArray[np.floating]:
    """Return the mean square of `z_scores` over the last axis: about 1 for an average essay."""
    return np.asarray((z_scores * z_scores).sum(axis=-1) / max(z_scores.shape[-1], 1))


def group_contributions(
    input_contributions: Float64Array,
    feature_count: int,
    ngram_contributions: Float64Array,
    encoder_contributions: Float64Array,
    rubric_contributions: Float64Array | None,
) -> Float32Array:
    """Return the columns: each feature, the LSA vector, each n-gram family, and the encoder.

    `input_contributions` has shape (n_essays, `feature_count` + k), and `encoder_contributions`
    (n_essays,). `rubric_contributions`, of shape (n_essays, `feature_count` + 1), is added to the
    features and the encoder.
    """
    columns: Sequence[Float64Array] = (
        input_contributions[:, :feature_count],
        input_contributions[:, feature_count:].sum(axis=1, keepdims=True),
        ngram_contributions,
        encoder_contributions[:, None],
    )
    contributions = np.concatenate(columns, axis=1)
    if rubric_contributions is not None:
        contributions[:, [*range(feature_count), -1]] += rubric_contributions
    return contributions.astype(np.float32)
