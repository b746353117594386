"""Fits the error classifier by Adam, with dropout on its inputs."""

import numpy as np
from numpy.typing import NDArray

from scoring.feedback.error_detector import LABELS, ErrorClassifier
from scoring.numerics.arrays import Float32Array
from scoring.numerics.probability_calibration import compute_softmax

HIDDEN_COUNT = 128
EPOCH_COUNT = 6
BATCH_SIZE = 256
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 1.0
DROPOUT_RATE = 0.5
# Each epoch has every error, and this fraction of the correct tokens.
CORRECT_FRACTION = 0.3
ADAM_BETAS = (0.9, 0.99)


def fit_classifier(features: NDArray[np.floating], labels: NDArray[np.integer]) -> ErrorClassifier:
    """`labels` index `LABELS`. The standardisation of `features` is folded into the result."""
    rng = np.random.default_rng(0)
    sample = features[::10].astype(np.float32)
    means, deviations = sample.mean(axis=0), sample.std(axis=0)
    shapes = ((features.shape[1], HIDDEN_COUNT), (HIDDEN_COUNT, len(LABELS)))
    parameters = [
        array.astype(np.float32)
        for shape in shapes
        for array in (rng.normal(0, 0.5 / np.sqrt(shape[0]), shape), np.zeros(shape[1]))
    ]
    moments = [(np.zeros_like(array), np.zeros_like(array)) for array in parameters]
    batches = [batch for _ in range(EPOCH_COUNT) for batch in _sample_batches(labels, rng)]
    for step, rows in enumerate(batches):
        inputs = (features[rows].astype(np.float32) - means) / (deviations * (1 - DROPOUT_RATE))
        inputs *= rng.integers(256, size=inputs.shape, dtype=np.uint8) >= 256 * DROPOUT_RATE
        # The warm-up replaces Adam's bias correction.
        rate = LEARNING_RATE * min(step / 100, 1 - step / len(batches))
        gradients = _compute_gradients(parameters, inputs, labels[rows])
        for array, gradient, (first, second) in zip(parameters, gradients, moments, strict=True):
            first += (1 - ADAM_BETAS[0]) * (gradient - first)
            second += (1 - ADAM_BETAS[1]) * (gradient**2 - second)
            array -= rate * (first / (np.sqrt(second) + 1e-8) + WEIGHT_DECAY * array)
    hidden_weights, hidden_biases, output_weights, output_biases = parameters
    # Rounded as they are stored, before the biases are derived from them.
    hidden_weights = (hidden_weights / deviations[:, None]).astype(np.float16).astype(np.float32)
    output_biases[0] -= np.log(CORRECT_FRACTION)
    return ErrorClassifier(
        hidden_weights, hidden_biases - means @ hidden_weights, output_weights, output_biases
    )


def _sample_batches(
    labels: NDArray[np.integer], rng: np.random.Generator
) -> list[NDArray[np.intp]]:
    rows = np.flatnonzero((labels > 0) | (rng.random(len(labels)) < CORRECT_FRACTION))
    return np.array_split(rng.permutation(rows), max(len(rows) // BATCH_SIZE, 1))


def _compute_gradients(
    parameters: list[Float32Array], inputs: Float32Array, labels: NDArray[np.integer]
) -> list[Float32Array]:
    """Return the gradient of the mean cross-entropy for each of `parameters`."""
    hidden_weights, hidden_biases, output_weights, output_biases = parameters
    hidden = np.maximum(inputs @ hidden_weights + hidden_biases, 0)
    errors = compute_softmax(hidden @ output_weights + output_biases)
    errors[np.arange(len(labels)), labels] -= 1
    errors /= len(labels)
    hidden_errors = (errors @ output_weights.T) * (hidden > 0)
    return [
        inputs.T @ hidden_errors,
        hidden_errors.sum(axis=0),
        hidden.T @ errors,
        errors.sum(axis=0),
    ]
