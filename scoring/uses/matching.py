"""Reader-text matching and learning gain (Wolfe et al. 1998).

Readers learnt most from a text of intermediate similarity to their own essay.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from scoring.embeddings.lsa.space import Space
from scoring.numerics.arrays import Float64Array
from scoring.similarity.passages import compare_passages, stack_passages, vectorize_text
from scoring.text.analysis import Analysis
from scoring.text.readability import compute_flesch_ease
from scoring.uses.inputs import analyse_input, analyse_inputs

Fit = Literal["too_easy", "right", "too_hard"]

MAX_READINGS = 200
# A quarter of a text's summaries reach the upper similarity, and almost none fall below the lower.
TARGET_SIMILARITY_RANGE = (0.35, 0.6)


@dataclass(frozen=True)
class ReadingFit:
    similarity: float
    fit: Fit


@dataclass(frozen=True)
class ReadingRecommendation:
    # The index of the recommended reading, or None for an essay with no words.
    recommended: int | None
    readings: tuple[ReadingFit, ...]


@dataclass(frozen=True)
class Gain:
    # Each essay's similarity to the most advanced reading, and the change.
    before: float
    after: float
    gain: float
    reading: int


def match_readings(
    essays: Sequence[str], readings: Sequence[str], language: str = "en", space: Space | None = None
) -> tuple[ReadingRecommendation, ...]:
    """Return one result per essay. No result depends on the other `essays`."""
    texts = analyse_inputs(readings, language, "reading", MAX_READINGS)
    reading_vectors = stack_passages([vectorize_text(text, space) for text in texts])
    difficulty = _compute_difficulties(texts)
    matches = []
    for text in essays:
        essay = analyse_input(text, language)
        similarities = compare_passages(vectorize_text(essay, space), reading_vectors).overall[0]
        recommended, fits = _recommend_reading(similarities, difficulty)
        reading_fits = tuple(map(ReadingFit, similarities.tolist(), fits, strict=True))
        matches.append(
            ReadingRecommendation(recommended if essay.word_count else None, reading_fits)
        )
    return tuple(matches)


def learning_gain(
    before: str,
    after: str,
    readings: Sequence[str],
    language: str = "en",
    space: Space | None = None,
) -> Gain:
    """Return the change from `before` to `after` in similarity to the hardest of `readings`."""
    texts = analyse_inputs(readings, language, "reading", MAX_READINGS)
    hardest = int(_compute_difficulties(texts).argmax())
    essays = stack_passages(
        [vectorize_text(analyse_input(text, language), space) for text in (before, after)]
    )
    cosines = compare_passages(essays, vectorize_text(texts[hardest], space))
    earlier, later = cosines.overall[:, 0].tolist()
    return Gain(earlier, later, later - earlier, hardest)


def _recommend_reading(
    similarities: Float64Array, difficulty: Float64Array
) -> tuple[int, list[Fit]]:
    """Return the recommended index and each reading's fit. Arguments have shape (reading_count,).

    Low similarity can mean too easy or too hard. The most similar reading therefore sets the
    reader's level, and easier readings are not recommended.
    """
    low, high = TARGET_SIMILARITY_RANGE
    nearest = similarities.argmax()
    has_match = similarities[nearest] >= low
    is_below_level = has_match & (difficulty < difficulty[nearest])
    is_below_level[nearest] = similarities[nearest] > high
    fits: list[Fit] = [
        "too_easy" if is_easy else "too_hard" if value < low else "right"
        for is_easy, value in zip(is_below_level | (similarities > high), similarities, strict=True)
    ]
    if is_below_level.all():
        return int(difficulty.argmax()), fits
    if not has_match:
        return int(difficulty.argmin()), fits
    if suitable := [index for index, fit in enumerate(fits) if fit == "right"]:
        return min(suitable, key=lambda index: difficulty[index]), fits
    return int(
        np.where(is_below_level, np.inf, abs(similarities - (low + high) / 2)).argmin()
    ), fits


def _compute_difficulties(texts: Sequence[Analysis]) -> Float64Array:
    """Return each text's negated Flesch ease, or its mean word length if Flesch is undefined."""
    return np.array(
        [
            text.token_attributes["letters"][text.is_word].mean()
            if (ease := compute_flesch_ease(text)) is None
            else -ease
            for text in texts
        ]
    )
