"""The feature extractors of each scoring method."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from scoring.errors import InputError
from scoring.features.continuum import ContinuumExtractor, fit_continuum
from scoring.features.discourse import DiscourseExtractor, fit_discourse
from scoring.features.encoder_quality.extractor import EncoderQualityExtractor, fit_encoder_quality
from scoring.features.extractor import ExtractorFitter, FeatureExtractor
from scoring.features.inputs import TrainingSet
from scoring.features.nearest import (
    NearestEssaysExtractor,
    VectorLengthExtractor,
    fit_nearest,
    fit_vector_length,
)
from scoring.features.peg.extractor import (
    KEYWORD_PROXY,
    PAGE_PROXIES,
    PROXIES,
    ProxyExtractor,
    fit_proxies,
)
from scoring.features.readability import ReadabilityExtractor, fit_readability
from scoring.features.reference_similarity import (
    ReferenceSimilarityExtractor,
    fit_expert_text,
    fit_notions,
)
from scoring.features.sentences import (
    CoherenceExtractor,
    SentenceMatchExtractor,
    fit_coherence,
    fit_key_sentences,
    fit_sentence_match,
)
from scoring.features.spec import FeatureSpec
from scoring.features.syntax import SyntaxExtractor, fit_syntax
from scoring.features.topicality import TopicalityExtractor, fit_topicality
from scoring.features.typicality import TypicalityExtractor, fit_typicality
from scoring.numerics.arrays import Float64Array

# The classes that `scoring.archive` may deserialise as a feature extractor.
AnyExtractor = (
    CoherenceExtractor
    | ContinuumExtractor
    | DiscourseExtractor
    | EncoderQualityExtractor
    | ReferenceSimilarityExtractor
    | NearestEssaysExtractor
    | ProxyExtractor
    | ReadabilityExtractor
    | SentenceMatchExtractor
    | SyntaxExtractor
    | TopicalityExtractor
    | TypicalityExtractor
    | VectorLengthExtractor
)

# IEA takes content from LSA alone, and style and mechanics from counts like these.
IEA_PROXIES = (
    *("lexical_diversity", "word_rarity", "long_words", "sentence_length_sd", "full_sentences"),
    *("repeated_openings", "favourite_words", "idiomatic_pairs"),
    *(name for name, proxy in PROXIES.items() if proxy.aspect == "mechanics"),
)
# An extractor's prior weights assume that it is the only extractor. The combined method has its own
# table for the proxies, and multiplies other weights by these factors, or by 0: beside the proxies,
# only similarity to the teacher's texts contributes.
COMBINED_PRIOR_FACTORS: dict[type, float] = {
    ReferenceSimilarityExtractor: 0.2,
    SentenceMatchExtractor: 0.1,
}


@dataclass(frozen=True)
class MethodSpec:
    required: tuple[ExtractorFitter, ...]
    # Each of these is skipped if the task or the language lacks an input that it requires.
    optional: tuple[ExtractorFitter, ...] = ()


METHOD_SPECS = {
    "combined": MethodSpec(
        (
            fit_proxies,
            fit_vector_length,
            fit_continuum,
            fit_nearest,
            fit_topicality,
            fit_typicality,
        ),
        (
            fit_expert_text,
            fit_notions,
            fit_key_sentences,
            fit_readability,
            fit_syntax,
            fit_encoder_quality,
        ),
    ),
    "length": MethodSpec((partial(fit_proxies, names=["fourth_root_of_length"]),)),
    "readability": MethodSpec((fit_readability,)),
    "peg": MethodSpec((partial(fit_proxies, names=PAGE_PROXIES),)),
    "e-rater": MethodSpec((fit_syntax, fit_discourse, fit_topicality)),
    "nearest": MethodSpec((fit_nearest, fit_vector_length)),
    "expert": MethodSpec((fit_expert_text, fit_vector_length)),
    "sentence-match": MethodSpec((fit_sentence_match,)),
    "key-sentences": MethodSpec((fit_key_sentences,)),
    "notions": MethodSpec((fit_notions,)),
    "continuum": MethodSpec((fit_continuum,)),
    "iea": MethodSpec(
        (fit_nearest, fit_vector_length, fit_coherence, partial(fit_proxies, names=IEA_PROXIES)),
        (fit_expert_text,),
    ),
}


def fit_extractors(training_set: TrainingSet) -> list[tuple[FeatureExtractor, Float64Array]]:
    """Return each fitted extractor of the configured method, with its training values.

    Values have shape (n_essays, n_features), or (n_essays, n_traits, n_features) if they use
    grades. Raise InputError if the method does not apply to the task.
    """
    method_spec = METHOD_SPECS[training_set.settings.method]
    fitted = [fit(training_set) for fit in method_spec.required]
    for fit in method_spec.optional:
        with suppress(InputError):
            fitted.append(fit(training_set))
    return fitted


def collect_feature_specs(
    extractors: Sequence[FeatureExtractor], is_combined: bool
) -> list[FeatureSpec]:
    """Return the feature specs of `extractors`, with prior weights rescaled if `is_combined`."""
    return [
        replace(
            spec, prior_weight=spec.prior_weight * COMBINED_PRIOR_FACTORS.get(type(extractor), 0)
        )
        if is_combined and spec.name != KEYWORD_PROXY
        else spec
        for extractor in extractors
        for spec in extractor.feature_specs
    ]
