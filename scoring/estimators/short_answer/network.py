"""A one-layer network with max pooling over an answer's word vectors.

Models stored by engine version 1 hold one. Since then, only the ablation benchmark trains it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from scoring.numerics.arrays import Float32Array


@dataclass(frozen=True, eq=False)
class MaxPoolingNetwork:
    hidden_weights: Float32Array
    hidden_biases: Float32Array
    output_weights: Float32Array
    output_biases: Float32Array

    def predict(self, word_vectors: Float32Array) -> Float32Array:
        """Return relu(max over words of (x W1) + b1) W2 + b2, of shape (n_targets,).

        `word_vectors` has shape (n_words, n_dimensions).
        """
        activations = np.maximum(
            (word_vectors @ self.hidden_weights).max(axis=0) + self.hidden_biases, 0
        )
        return np.asarray(activations @ self.output_weights + self.output_biases)


# Called with each answer's word vectors, targets of shape (n_answers, n_targets), and a seed.
NetworkTrainer = Callable[[Sequence[Float32Array], Float32Array, int], MaxPoolingNetwork]
