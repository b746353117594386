"""The regression's inputs from the essay encoder: scaled mean token vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoring.features.inputs import PreprocessedEssay
from scoring.numerics.arrays import Float32Array, Float64Array

# The strength, in pseudo-observations, of the prior that each dimension has the median variance.
VARIANCE_PRIOR_STRENGTH = 3
# The upper bound on a scaled vector's norm, which is about 1 for an ordinary essay. It limits the
# effect of a very short or unusual text.
MAX_NORM = 1.0


@dataclass(frozen=True, eq=False)
class EmbeddingScaler:
    """A transformer that centres and scales encoder vectors. Both arrays have shape (d,)."""

    means: Float32Array
    inverse_sds: Float32Array

    @classmethod
    def fit(cls, embeddings: Float32Array) -> EmbeddingScaler:
        """Fit to `embeddings` (n_essays, d). A row of zeros is an essay with no credited token."""
        known = embeddings[embeddings.any(axis=1)]
        if len(known) < 2:
            zeros = np.zeros(embeddings.shape[1], dtype=np.float32)
            return cls(zeros, zeros)
        variances = known.var(axis=0)
        variances = (len(known) * variances + VARIANCE_PRIOR_STRENGTH * np.median(variances)) / (
            len(known) - 1 + VARIANCE_PRIOR_STRENGTH
        )
        sds = np.sqrt(variances * len(variances))
        inverse_sds = np.divide(1, sds, out=np.zeros_like(sds), where=sds > 1e-4)
        return cls(known.mean(axis=0), inverse_sds)

    def transform(self, embeddings: Float32Array) -> Float32Array:
        """Return the scaled `embeddings` (n_essays, d). A row of zeros stays zero."""
        scaled = (embeddings - self.means) * self.inverse_sds
        scaled *= embeddings.any(axis=1, keepdims=True)
        norms = np.sqrt((scaled * scaled).sum(axis=1, keepdims=True))
        return np.asarray(scaled / np.maximum(norms / MAX_NORM, 1), dtype=np.float32)


def stack_embeddings(essays: Sequence[PreprocessedEssay]) -> Float32Array:
    """Return shape (n_essays, d), where d is 0 without an encoder. `essays` is not empty."""
    return np.array([essay.embedding for essay in essays], dtype=np.float32)


def compute_linear_term(inputs: Float32Array, slopes: Float32Array) -> Float64Array:
    """Return `inputs` (n_essays, d) @ `slopes`, in a summation order that ignores the batch."""
    return np.asarray((inputs * slopes).sum(axis=1, dtype=float))
