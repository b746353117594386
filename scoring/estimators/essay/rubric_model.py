"""The fitted standard of a rubric, which is the prior of each prompt's model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scoring import archive
from scoring.estimators.essay.embedding import EmbeddingScaler, compute_linear_term
from scoring.estimators.essay.standardization import Standardiser
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.scale import Scale


@dataclass(frozen=True, eq=False)
class RubricRegression:
    """One trait's expected grade on a new prompt, in scale units.

    It is `intercept` + z-scores @ `slopes` + scaled embedding @ `embedding_slopes`, for the grader
    and the school year that the model was fitted for.
    """

    scale: Scale
    intercept: float
    slopes: Float32Array
    embedding_slopes: Float32Array
    # The variance of the held-out expected grades, and that of the errors within one prompt.
    explained_variance: float
    error_variance: float
    # The variance of the error that all essays of a new prompt share.
    offset_variance: float
    grade_count: int
    has_fractional_grades: bool


@dataclass(frozen=True, eq=False)
class RubricModel:
    """Weights learnt from other prompts' grades. It has no text, id or vector of any essay."""

    language: str
    encoder_name: str | None
    feature_names: tuple[str, ...]
    standardiser: Standardiser
    embedding_scaler: EmbeddingScaler
    # By trait name. A trait that no other prompt has grades for is absent.
    regressions: Mapping[str, RubricRegression]
    essay_count: int

    def transform(
        self, feature_names: Sequence[str], values: Float64Array, embeddings: Float32Array
    ) -> RubricInputs:
        """Standardise a prompt's `values` (n_essays, len(`feature_names`)) and `embeddings`."""
        columns = {name: column for column, name in enumerate(feature_names)}
        indices = [index for index, name in enumerate(self.feature_names) if name in columns]
        shared_columns = [columns[self.feature_names[index]] for index in indices]
        shared = np.full((len(values), len(self.feature_names)), np.nan)
        shared[:, indices] = values[:, shared_columns]
        z_scores = self.standardiser.transform(shared, np.zeros((len(values), 0), np.float32))
        return RubricInputs(
            z_scores[:, indices],
            self.embedding_scaler.transform(embeddings),
            indices,
            shared_columns,
            len(feature_names),
        )

    def to_bytes(self) -> bytes:
        return archive.pack_object(self)

    @classmethod
    def from_bytes(cls, packed: bytes) -> RubricModel:
        return archive.unpack_object(cls, packed)


@dataclass(frozen=True, eq=False)
class RubricInputs:
    """A prompt's essays as the rubric model reads them."""

    # Shape (n_essays, n_shared), for the features that the prompt and the rubric model share.
    z_scores: Float32Array
    embeddings: Float32Array
    # Each shared feature's index in the rubric model, and its column among the prompt's features.
    indices: Sequence[int]
    columns: Sequence[int]
    feature_count: int

    def compute_terms(self, regression: RubricRegression) -> Float64Array:
        """Return shape (n_essays, `feature_count` + 1): each feature's term, then the encoder's.

        A row's sum is the expected grade minus `regression.intercept`.
        """
        terms = np.zeros((len(self.z_scores), self.feature_count + 1))
        terms[:, self.columns] = self.z_scores * regression.slopes[self.indices]
        terms[:, -1] = compute_linear_term(self.embeddings, regression.embedding_slopes)
        return terms
