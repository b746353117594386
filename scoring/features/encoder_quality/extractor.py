"""The extractor of accuracy, sophistication and substance from an essay's encoder vector."""

from dataclasses import dataclass

import numpy as np

from scoring.embeddings.lsa.space import Space
from scoring.errors import InputError
from scoring.features.encoder_quality.directions import load_directions
from scoring.features.fitting import transform_training_set
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float32Array, Float64Array

QUALITY_FEATURES = (
    FeatureSpec("encoder_accuracy", "mechanics"),
    FeatureSpec("encoder_sophistication", "style"),
    FeatureSpec("encoder_substance", "content"),
)


@dataclass(frozen=True, eq=False)
class EncoderQualityExtractor:
    # The result of `compute_directions`.
    directions: Float32Array

    @property
    def feature_specs(self) -> tuple[FeatureSpec, ...]:
        return QUALITY_FEATURES

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        return np.asarray(_project(essay.embedding[None], self.directions)[0])


def compute_quality(encoder_name: str, embeddings: Float32Array) -> Float64Array:
    """Return the `QUALITY_FEATURES` of `embeddings` (n_essays, d), with shape (n_essays, 3).

    Plain, correct writing gives about 0. A row of zeros, which has no token, gives NaN.
    """
    return _project(embeddings, load_directions(encoder_name))


def fit_encoder_quality(training_set: TrainingSet) -> tuple[EncoderQualityExtractor, Float64Array]:
    if training_set.encoder_name is None:
        raise InputError("These features need the essay encoder.")
    extractor = EncoderQualityExtractor(load_directions(training_set.encoder_name))
    return extractor, transform_training_set(extractor, training_set)


def _project(embeddings: Float32Array, directions: Float32Array) -> Float64Array:
    values = embeddings.astype(float) @ directions[:-1] + directions[-1]
    return np.where(embeddings.any(axis=1, keepdims=True), values, np.nan)
