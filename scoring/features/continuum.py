"""An unsupervised quality ordering of essays, after the Intelligent Essay Assessor."""

from dataclasses import dataclass

import numpy as np

from scoring.embeddings.lsa.space import Space, Vectors
from scoring.features.fitting import stack_vectors
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array

CONTINUUM_FEATURE = FeatureSpec("continuum", "content", prior_weight=1.0)


@dataclass(frozen=True, eq=False)
class ContinuumExtractor:
    """An extractor of the essay's coordinate on the first principal axis of the LSA vectors.

    The axis is fitted with one zero vector (the empty text, which is known to be the worst) per
    essay. Otherwise it could separate two opinions on the topic instead of weak and strong essays.
    This construction is a heuristic of this project.
    """

    axis: Vectors

    feature_specs = (CONTINUUM_FEATURE,)

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        return self.transform_vectors(essay.vector)

    def transform_vectors(self, vectors: Vectors) -> Float64Array:
        """Return sqrt(max(`vectors` . `axis`, 0)): shape (..., 1) for `vectors` (..., k)."""
        coordinates = np.asarray(np.einsum("...k,k->...", vectors, self.axis), dtype=float)
        # The square root models diminishing returns, as for essay length.
        return np.sqrt(np.maximum(coordinates, 0))[..., None]


def fit_continuum(training_set: TrainingSet) -> tuple[ContinuumExtractor, Float64Array]:
    """Return the extractor and its training values, of shape (n_essays, 1)."""
    vectors = stack_vectors(training_set)
    axis = np.zeros(training_set.space.k)
    if vectors.any():
        points = np.vstack((vectors, np.zeros_like(vectors)), dtype=float)
        points -= points.mean(axis=0)
        axis = np.linalg.eigh(points.T @ points)[1][:, -1]
        axis *= np.sign(vectors.sum(axis=0) @ axis)
    extractor = ContinuumExtractor(axis.astype(np.float32))
    return extractor, extractor.transform_vectors(vectors)
