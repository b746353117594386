"""Readability features. Higher grades correlate with more difficult text."""

from dataclasses import dataclass

import numpy as np

from scoring.embeddings.lsa.space import Space
from scoring.errors import InputError
from scoring.features.fitting import transform_training_set
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array
from scoring.text.readability import FLESCH_COEFFICIENTS, compute_dale_chall, compute_flesch_ease

FLESCH_FEATURE = FeatureSpec("flesch", "style", prior_weight=-0.7)
DALE_CHALL_FEATURE = FeatureSpec("dale_chall", "style", prior_weight=0.3)
# The formulas assume edited prose. Clipping stops an unpunctuated essay from being an outlier.
FLESCH_RANGE = (0.0, 130.0)
MAX_DALE_CHALL = 12.0


@dataclass(frozen=True)
class ReadabilityExtractor:
    """An extractor of Flesch reading ease and, for English, the Dale-Chall score."""

    language: str

    @property
    def feature_specs(self) -> tuple[FeatureSpec, ...]:
        return (FLESCH_FEATURE, DALE_CHALL_FEATURE) if self.language == "en" else (FLESCH_FEATURE,)

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        ease, difficulty = compute_flesch_ease(essay.analysis), compute_dale_chall(essay.analysis)
        values = (
            np.nan if ease is None else min(max(ease, FLESCH_RANGE[0]), FLESCH_RANGE[1]),
            np.nan if difficulty is None else min(difficulty, MAX_DALE_CHALL),
        )
        return np.array(values[: len(self.feature_specs)])


def fit_readability(training_set: TrainingSet) -> tuple[ReadabilityExtractor, Float64Array]:
    if training_set.task.language not in FLESCH_COEFFICIENTS:
        raise InputError("There is no readability formula for this language.")
    extractor = ReadabilityExtractor(training_set.task.language)
    return extractor, transform_training_set(extractor, training_set)
