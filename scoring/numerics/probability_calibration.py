"""Calibration of per-label regression outputs to probabilities."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.numerics.arrays import Float64Array

PRIOR_INVERSE_TEMPERATURE = 7.0
# The L2 penalty on the parameters' offsets from their prior values, which limits overfitting to a
# few held-out examples.
PRIOR_STRENGTH = 2.0
CALIBRATION_SAMPLE_SIZE = 5_000
MIN_PROBABILITY = 1e-4
BIN_COUNT = 10


@dataclass(frozen=True)
class PlattScaling:
    """The map p -> sigmoid(`slope` * logit(p) + `intercept`), after Platt (1999)."""

    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, probabilities: Float64Array) -> Float64Array:
        return np.asarray(
            1 / (1 + np.exp(-self.slope * _compute_logit(probabilities) - self.intercept))
        )


@dataclass(frozen=True)
class ProbabilityCalibration:
    """Temperature scaling (Guo et al. 2017), then Platt scaling of the top label's probability."""

    inverse_temperature: float
    platt_scaling: PlattScaling

    def predict_probabilities(self, estimates: NDArray[np.floating]) -> Float64Array:
        """Return the calibrated softmax(`inverse_temperature` * `estimates`).

        `estimates` and the result have shape (n_samples, n_labels). The other labels are rescaled
        to the mass that the top label leaves, and capped at its probability, which preserves the
        label ranking.
        """
        probabilities = compute_softmax(self.inverse_temperature * estimates.astype(float))
        top_probability = probabilities.max(axis=1, keepdims=True)
        confidence = self.platt_scaling(top_probability)
        other_probabilities = (
            probabilities * (1 - confidence) / np.maximum(1 - top_probability, MIN_PROBABILITY)
        )
        return np.where(
            probabilities == top_probability,
            confidence,
            np.minimum(other_probabilities, confidence),
        )


def fit_probability_calibration(
    held_out_estimates: NDArray[np.floating],
    labels: NDArray[np.integer],
    prior_inverse_temperature: float = PRIOR_INVERSE_TEMPERATURE,
) -> ProbabilityCalibration:
    """Fit the calibration to whether each example's top held-out label is correct.

    `held_out_estimates` has shape (n_samples, n_labels). `labels` holds the true label indices,
    with shape (n_samples,). Large inputs are subsampled at a constant stride.
    """
    stride = max(len(labels) // CALIBRATION_SAMPLE_SIZE, 1)
    held_out_estimates, labels = held_out_estimates[::stride], labels[::stride]

    def build_calibration(offsets: Float64Array) -> ProbabilityCalibration:
        return ProbabilityCalibration(
            prior_inverse_temperature * math.exp(offsets[2]), _build_platt_scaling(offsets)
        )

    is_correct = held_out_estimates.argmax(axis=1) == labels
    return build_calibration(
        _fit_offsets(
            lambda offsets: (
                build_calibration(offsets).predict_probabilities(held_out_estimates).max(axis=1)
            ),
            is_correct,
            3,
        )
    )


def fit_platt_scaling(probabilities: Float64Array, is_correct: NDArray[np.bool_]) -> PlattScaling:
    """Fit Platt scaling to `probabilities` and `is_correct`, both of shape (n_samples,)."""
    return _build_platt_scaling(
        _fit_offsets(lambda offsets: _build_platt_scaling(offsets)(probabilities), is_correct, 2)
    )


def compute_calibration_error(
    confidences: NDArray[np.floating], is_correct: NDArray[np.bool_]
) -> float:
    """Return the expected calibration error (Guo et al. 2017) over `BIN_COUNT` equal-width bins.

    ECE = sum over bins of (bin size / n_samples) |mean confidence - accuracy|. Both inputs have
    shape (n_samples,).
    """
    bins = np.minimum((confidences * BIN_COUNT).astype(int), BIN_COUNT - 1)
    return float(np.abs(np.bincount(bins, confidences - is_correct)).sum() / len(is_correct))


def compute_softmax[Float: np.floating](logits: NDArray[Float]) -> NDArray[Float]:
    """Return the softmax of each row of `logits`, which has shape (n_rows, n_classes)."""
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True))


def _compute_logit(probabilities: Float64Array) -> Float64Array:
    clipped = probabilities.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    return np.log(clipped / (1 - clipped))


def _build_platt_scaling(offsets: Float64Array) -> PlattScaling:
    return PlattScaling(math.exp(offsets[0]), float(offsets[1]))


def _fit_offsets(
    predict_confidences: Callable[[Float64Array], Float64Array],
    is_correct: NDArray[np.bool_],
    parameter_count: int,
) -> Float64Array:
    """Return the MAP offsets from the prior parameters, of shape (`parameter_count`,).

    They minimise `PRIOR_STRENGTH` |offsets|^2 minus the Bernoulli log-likelihood of `is_correct`
    under `predict_confidences(offsets)`, within [-2, 2].
    """
    if not len(is_correct):
        return np.zeros(parameter_count)
    from scipy.optimize import minimize

    def compute_loss(offsets: Float64Array) -> float:
        confidences = predict_confidences(offsets)
        log_likelihood = np.log(
            np.where(is_correct, confidences, 1 - confidences) + MIN_PROBABILITY
        ).sum()
        return float(PRIOR_STRENGTH * offsets @ offsets - log_likelihood)

    return np.asarray(
        minimize(
            compute_loss, np.zeros(parameter_count), bounds=[(-2, 2)] * parameter_count, tol=1e-5
        ).x
    )
