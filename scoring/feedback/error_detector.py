"""The error detector: a small network on the essay encoder's token states.

`python -m trainers.grammar` trains its weights, on model-written text with generated errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from scoring.embeddings.transformer.essay_encoder import EssayEncoder
from scoring.numerics.arrays import Float32Array
from scoring.numerics.probability_calibration import compute_softmax
from scoring.text.analysis import Span

WEIGHTS_PATH = Path(__file__).with_name("error_detector.npz")
# Later layers detect slightly more, and would not fit the time allowed for feedback.
LAYER_COUNT = 3
NO_ERROR = "none"
# The network's classes, in the order of its outputs. Each error's name is also its rule's.
LABELS = (
    *(NO_ERROR, "agreement", "verb-form", "one-or-many", "word-form", "article", "preposition"),
    *("missing-article", "missing-word", "missing-comma", "extra-word", "word-order"),
    *("wrong-word", "confused-word", "run-on", "fragment"),
)


@dataclass(frozen=True, eq=False)
class ErrorClassifier:
    """A perceptron with one hidden layer, which reads a token's state and its predecessor's."""

    # Of shape (2 * DIMENSIONS, hidden_count) and (hidden_count,).
    hidden_weights: Float32Array
    hidden_biases: Float32Array
    # Of shape (hidden_count, len(LABELS)) and (len(LABELS),).
    output_weights: Float32Array
    output_biases: Float32Array

    def predict_probabilities(self, features: Float32Array) -> Float32Array:
        """Return an array of shape (token_count, len(LABELS))."""
        hidden = np.maximum(features @ self.hidden_weights + self.hidden_biases, 0)
        return compute_softmax(hidden @ self.output_weights + self.output_biases)


def compute_token_states(
    encoder: EssayEncoder, sentence: str, spans: Sequence[Span]
) -> Float32Array:
    """Return the mean state of each of `spans`, of shape (len(spans), DIMENSIONS)."""
    return encoder.encode_passage(sentence, "en", LAYER_COUNT).compute_span_means(spans)


def build_features(states: Float32Array) -> Float32Array:
    """Append the previous token's state to each. The first token repeats its own."""
    return np.hstack((states, np.concatenate((states[:1], states[:-1]))))


@cache
def load_classifier() -> ErrorClassifier:
    with np.load(WEIGHTS_PATH) as arrays:
        return ErrorClassifier(**{name: arrays[name].astype(np.float32) for name in arrays.files})
