"""A trained label set: a Gaussian-process regression on each label's indicator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring import archive
from scoring.embeddings.encoder import Encoder, require_encoder
from scoring.estimators.classification.examples import (
    NONE_OF_THESE,
    Message,
    MessageKind,
    NearestExample,
    Prediction,
    validate_message,
)
from scoring.estimators.classification.kernels import (
    ExampleIndex,
    TurnFeatures,
    extract_turn_features,
)
from scoring.numerics.arrays import Float32Array
from scoring.numerics.probability_calibration import ProbabilityCalibration

CANDIDATE_COUNT = 3
NEAREST_EXAMPLE_COUNT = 3
BLANK_PREDICTION = Prediction(None, 0.0, (), ())


@dataclass(frozen=True, eq=False)
class Expert:
    """An exact Gaussian process on a subset of the examples. A large label set sums several."""

    examples: ExampleIndex
    # Shape (n_examples, n_labels).
    coefficients: Float32Array

    def predict(
        self, turns: Sequence[TurnFeatures], weights: Sequence[float]
    ) -> tuple[Float32Array, Float32Array]:
        """Return this expert's term of the estimates, and the similarities to its examples.

        The shapes are (n_turns, n_labels) and (n_turns, n_examples).
        """
        similarities, covariances = self.examples.compute_covariances(turns, weights)
        return covariances @ self.coefficients, similarities


@dataclass(frozen=True)
class LeaveOneOutPrediction:
    """The prediction for one example from all the other examples."""

    id: str
    label: str
    predicted: str
    confidence: float


@dataclass(frozen=True, eq=False)
class Classifier:
    kind: MessageKind
    encoder_name: str | None
    labels: tuple[str, ...]
    base_rates: Float32Array
    kernel_weights: tuple[float, ...]
    experts: tuple[Expert, ...]
    # Example ids, in the order of the experts. A label name used as an example has the id "".
    example_ids: tuple[str, ...]
    example_labels: NDArray[np.int32]
    calibration: ProbabilityCalibration
    # A message is "none of these" if its `compute_support` is below this.
    min_support: float
    held_out_predictions: tuple[LeaveOneOutPrediction, ...]

    def predict(
        self,
        messages: Sequence[Message],
        min_confidence: float = 0,
        report_progress: Callable[[int], None] = lambda count: None,
    ) -> list[Prediction]:
        """Return a prediction for each message, given only its conversation's earlier turns."""
        for message in messages:
            validate_message(message.text)
        return [
            self._predict_turn(turn, min_confidence) if message.text.strip() else BLANK_PREDICTION
            for message, turn in zip(
                messages,
                extract_turn_features(messages, self.kind, self.encoder, report_progress),
                strict=True,
            )
        ]

    @property
    def accuracy(self) -> float:
        """The leave-one-out accuracy."""
        return sum(
            prediction.label == prediction.predicted for prediction in self.held_out_predictions
        ) / len(self.held_out_predictions)

    @cached_property
    def encoder(self) -> Encoder | None:
        return require_encoder(self.encoder_name) if self.encoder_name else None

    def to_bytes(self) -> bytes:
        return archive.pack_object(self)

    @classmethod
    def from_bytes(cls, packed: bytes) -> Classifier:
        return archive.unpack_object(cls, packed)

    def _predict_turn(self, turn: TurnFeatures, min_confidence: float) -> Prediction:
        contributions, similarity_blocks = zip(
            *(expert.predict([turn], self.kernel_weights) for expert in self.experts), strict=True
        )
        estimates, similarities = (
            self.base_rates + np.sum(contributions, axis=0)[0],
            np.hstack(similarity_blocks)[0],
        )
        probabilities = self.calibration.predict_probabilities(estimates[None])[0]
        candidates = tuple(
            (self.labels[index], round(float(probabilities[index]), 4))
            for index in _select_top_indices(estimates, CANDIDATE_COUNT)
        )
        label, confidence = candidates[0]
        is_supported = compute_support(estimates, similarities.max()) >= self.min_support
        similarities[self._label_name_indices] = 0
        nearest = tuple(
            NearestExample(
                self.example_ids[index],
                self.labels[self.example_labels[index]],
                round(min(float(similarities[index]), 1), 4),
            )
            for index in _select_top_indices(similarities, NEAREST_EXAMPLE_COUNT)
            if similarities[index] > 0
        )
        is_accepted = (
            is_supported and confidence >= min_confidence and label.casefold() != NONE_OF_THESE
        )
        return Prediction(label if is_accepted else None, confidence, candidates, nearest)

    @cached_property
    def _label_name_indices(self) -> list[int]:
        return [index for index, example_id in enumerate(self.example_ids) if not example_id]


def compute_support(estimates: Float32Array, max_similarity: Float32Array) -> Float32Array:
    """Return max_similarity + clip(max estimate, 0, 1) / 2, a heuristic of this project.

    `estimates` has shape (..., n_labels). A low value means that no example or label fits.
    """
    return np.asarray(max_similarity + estimates.max(axis=-1).clip(0, 1) / 2)


def _select_top_indices(values: NDArray[np.floating], count: int) -> list[int]:
    indices = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return sorted(indices.tolist(), key=lambda index: (-values[index], index))
