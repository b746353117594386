"""e-rater's discourse module: cue words, and rough shifts of the entity in focus."""

from dataclasses import dataclass

import numpy as np

from scoring.embeddings.lsa.space import Space
from scoring.errors import InputError
from scoring.features.fitting import transform_training_set
from scoring.features.inputs import PreprocessedEssay, TrainingSet
from scoring.features.spec import FeatureSpec
from scoring.numerics.arrays import Float64Array
from scoring.text.analysis import Analysis
from scoring.text.languages import UNDETERMINED_LANGUAGE
from scoring.text.words import TAG, TokenFlag

CUES = {
    TokenFlag.SEQUENCE: "sequence",
    TokenFlag.CONTRAST: "contrast",
    TokenFlag.CAUSE: "cause",
    TokenFlag.EVIDENCE: "evidence",
    TokenFlag.CONCLUSION: "conclusion",
}
DISCOURSE_FEATURES = (
    *(FeatureSpec(f"{name}_cues", "style", 0.05) for name in CUES.values()),
    FeatureSpec("rough_shifts", "style", prior_weight=-0.05),
)
CUE_FLAGS = np.array(list(CUES), dtype=np.uint32)[:, None]
# Outside English every word that is not a function word has the tag `open`.
IS_NOUN = np.isin(np.arange(len(TAG)), [TAG[name] for name in ("noun", "plural", "name", "open")])
# The entity key of an anaphor, such as "she" or "these", whose referent is in the previous
# sentence.
ANAPHOR_KEY = 0


@dataclass(frozen=True)
class DiscourseExtractor:
    """An extractor of the square root of each cue type's count, and the rough shift rate."""

    feature_specs = DISCOURSE_FEATURES

    def transform(self, essay: PreprocessedEssay, space: Space) -> Float64Array:
        cue_counts = (essay.analysis.token_attributes["flags"] & CUE_FLAGS).astype(bool).sum(axis=1)
        return np.array([*np.sqrt(cue_counts).tolist(), compute_rough_shift_rate(essay.analysis)])


def fit_discourse(training_set: TrainingSet) -> tuple[DiscourseExtractor, Float64Array]:
    if training_set.task.language == UNDETERMINED_LANGUAGE:
        raise InputError("Discourse cannot be measured in this language.")
    return DiscourseExtractor(), transform_training_set(DiscourseExtractor(), training_set)


def compute_rough_shift_rate(analysis: Analysis) -> float:
    """Return the fraction of within-paragraph sentence transitions that are rough shifts, or NaN.

    In centering theory, a sentence's centre is the most salient entity of the previous sentence
    that it mentions again. A transition is a rough shift if there is no such entity, or if the
    centre changes and is not the sentence's own most salient entity. Word order approximates
    salience, and a pronoun that precedes every noun resolves to the entity in focus.
    """
    transition_count = rough_count = 0
    previous_entities: list[int] = []
    centre = paragraph = None
    for paragraph_index, entities in _extract_entities(analysis):
        if paragraph_index != paragraph:
            previous_entities, centre, paragraph = [], None, paragraph_index
        if previous_entities and entities[0] == ANAPHOR_KEY:
            entities[0] = previous_entities[0] if centre is None else centre
        mentioned = set(entities[1:]) - {ANAPHOR_KEY} | {entities[0]}
        next_centre = next(filter(mentioned.__contains__, previous_entities), None)
        if previous_entities:
            transition_count += 1
            rough_count += next_centre is None or (
                centre not in (None, next_centre) and next_centre != entities[0]
            )
        previous_entities, centre = entities, next_centre
    return rough_count / transition_count if transition_count else np.nan


def _extract_entities(analysis: Analysis) -> list[tuple[int, list[int]]]:
    """Return (paragraph index, entity keys in order) for each sentence that has an entity."""
    is_anaphor = analysis.has_flags(TokenFlag.ANAPHOR)
    person_flags = analysis.token_attributes["flags"] & int(
        TokenFlag.FIRST_PERSON | TokenFlag.SECOND_PERSON
    )
    token_indices = np.flatnonzero(
        IS_NOUN.take(analysis.token_attributes["tag"]) | is_anaphor | (person_flags > 0)
    )
    # "I", "me" and "my" are one entity, whose key is their token flag.
    keys = np.where(person_flags, person_flags, analysis.token_attributes["stem"] * ~is_anaphor)[
        token_indices
    ].tolist()
    bounds = token_indices.searchsorted(analysis.sentence_bounds).tolist()
    paragraphs = analysis.paragraph_indices[analysis.sentence_bounds[:-1]].tolist()
    return [
        (paragraph, keys[start:stop])
        for paragraph, start, stop in zip(paragraphs, bounds, bounds[1:], strict=False)
        if start < stop
    ]
