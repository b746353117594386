"""e-rater's syntax module: the kinds of clause that an essay uses, and their variety."""

import math
from dataclasses import dataclass

import numpy as np

from scoring.embeddings.lsa.space import Space
from scoring.errors import InputError
from scoring.features.fitting import transform_training_set
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array
from scoring.text.languages import UNDETERMINED_LANGUAGE
from scoring.text.words import TAG, TokenFlag

SYNTAX_FEATURES = (
    FeatureSpec("subordinate_clauses", "style"),
    FeatureSpec("relative_clauses", "style"),
    FeatureSpec("modal_share", "style"),
    FeatureSpec("syntactic_variety", "style", 1),
    FeatureSpec("opening_variety", "style"),
)
# Verb forms are tagged only in English.
PASSIVES_FEATURE = FeatureSpec("passives_and_perfects", "style")
TAG_COUNT = len(TAG)
COMPOUND_VERB_BIGRAMS = [
    TAG["auxiliary"] * TAG_COUNT + TAG[name] for name in ("participle", "past")
]


@dataclass(frozen=True)
class SyntaxExtractor:
    """An extractor of clause and tag counts, as square roots to model diminishing returns."""

    language: str

    @property
    def feature_specs(self) -> tuple[FeatureSpec, ...]:
        return (*SYNTAX_FEATURES, PASSIVES_FEATURE) if self.language == "en" else SYNTAX_FEATURES

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        analysis = essay.analysis
        tags = analysis.token_attributes["tag"].astype(np.intp)
        unigram_counts = np.bincount(tags, minlength=TAG_COUNT)
        bigram_counts = np.bincount(
            tags[:-1] * TAG_COUNT + tags[1:], minlength=TAG_COUNT * TAG_COUNT
        )
        values = [
            math.sqrt(unigram_counts[TAG["subordinator"]]),
            math.sqrt(unigram_counts[TAG["relative"]]),
            np.count_nonzero(analysis.has_flags(TokenFlag.MODAL)) / max(analysis.word_count, 1),
            math.sqrt(np.count_nonzero(bigram_counts)),
            math.sqrt(len(set(tags[analysis.is_sentence_start].tolist()))),
            math.sqrt(sum(bigram_counts[bigram] for bigram in COMPOUND_VERB_BIGRAMS)),
        ]
        return np.array(values[: len(self.feature_specs)])


def fit_syntax(training_set: TrainingSet) -> tuple[SyntaxExtractor, Float64Array]:
    if training_set.task.language == UNDETERMINED_LANGUAGE:
        raise InputError("Syntax cannot be measured in this language.")
    extractor = SyntaxExtractor(training_set.task.language)
    return extractor, transform_training_set(extractor, training_set)
