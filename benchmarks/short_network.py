"""Training of the short-answer network, which the ablation in `benchmarks.short` evaluates."""

from collections.abc import Sequence

import numpy as np

from scoring.estimators.short_answer.network import MaxPoolingNetwork
from scoring.numerics.arrays import Float32Array

HIDDEN_UNIT_COUNT = 96
EPOCH_COUNT = 12
BATCH_SIZE = 32
DROPOUT_RATE = 0.3
# For the hidden weights, the hidden biases, the output weights and the output biases.
LEARNING_RATES = (0.012, 0.004, 0.004, 0.004)
WEIGHT_DECAY = 0.002


def fit_network(
    answers: Sequence[Float32Array], targets: Float32Array, seed: int
) -> MaxPoolingNetwork:
    """Minimise squared error with Adam and dropout, averaging the last half of the iterates.

    Each item of `answers` has shape (n_words, n_features), and `targets` has shape
    (n_answers, n_outputs).
    """
    rng = np.random.default_rng(seed)
    parameters = [
        0.3 * rng.standard_normal((answers[0].shape[1], HIDDEN_UNIT_COUNT), dtype=np.float32),
        np.zeros(HIDDEN_UNIT_COUNT, dtype=np.float32),
        0.1 * rng.standard_normal((HIDDEN_UNIT_COUNT, targets.shape[1]), dtype=np.float32),
        np.zeros(targets.shape[1], dtype=np.float32),
    ]
    first_moments, second_moments, sums = (
        [np.zeros_like(parameter) for parameter in parameters] for _ in range(3)
    )
    batches = [
        batch
        for _ in range(EPOCH_COUNT)
        for batch in np.array_split(rng.permutation(len(answers)), len(answers) // BATCH_SIZE + 1)
    ]
    for step, batch in enumerate(batches, 1):
        dropout_mask = rng.random((len(batch), HIDDEN_UNIT_COUNT), dtype=np.float32) > DROPOUT_RATE
        gradients = _compute_gradients(
            MaxPoolingNetwork(*parameters),
            [answers[index] for index in batch.tolist()],
            targets[batch],
            np.asarray(dropout_mask / (1 - DROPOUT_RATE), dtype=np.float32),
        )
        parameters[0] *= 1 - WEIGHT_DECAY
        for index, gradient in enumerate(gradients):
            first_moments[index] += 0.1 * (gradient - first_moments[index])
            second_moments[index] += 0.01 * (gradient**2 - second_moments[index])
            denominator = np.sqrt(second_moments[index] / (1 - 0.99**step)) + 1e-6
            parameters[index] -= (
                LEARNING_RATES[index] / (1 - 0.9**step) * first_moments[index] / denominator
            )
            if 2 * step > len(batches):
                sums[index] += parameters[index]
    averaged_count = len(batches) - len(batches) // 2
    return MaxPoolingNetwork(
        *(np.asarray(total / averaged_count, dtype=np.float32) for total in sums)
    )


def _compute_gradients(
    network: MaxPoolingNetwork,
    answers: Sequence[Float32Array],
    targets: Float32Array,
    dropout_mask: Float32Array,
) -> list[Float32Array]:
    """Return the gradient of half the mean squared error for each parameter of `network`.

    `dropout_mask` has shape (n_answers, n_hidden), and is scaled by 1 / (1 - DROPOUT_RATE).
    """
    words, lengths = np.vstack(answers), np.array([len(answer) for answer in answers])
    activations = words @ network.hidden_weights
    pooled = np.maximum.reduceat(activations, lengths.cumsum() - lengths)
    hidden = np.maximum(pooled + network.hidden_biases, 0) * dropout_mask
    errors = (hidden @ network.output_weights + network.output_biases - targets) / len(answers)
    hidden_gradient = (errors @ network.output_weights.T) * dropout_mask * (hidden > 0)
    word_gradient = (activations == pooled.repeat(lengths, axis=0)) * hidden_gradient.repeat(
        lengths, axis=0
    )
    return [
        words.T @ word_gradient,
        hidden_gradient.sum(axis=0),
        hidden.T @ errors,
        errors.sum(axis=0),
    ]
