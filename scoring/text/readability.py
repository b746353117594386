"""Readability formulas. Each returns None for an empty text or an unsupported language."""

import numpy as np

from scoring.text.analysis import Analysis
from scoring.text.words import TokenFlag

# Reading ease = base - a * words per sentence - b * syllables per word.
FLESCH_COEFFICIENTS = {
    "en": (206.835, 1.015, 84.6),
    "de": (180.0, 1.0, 58.5),  # Amstad
    "es": (206.84, 1.02, 60.0),  # Fernández Huerta
    "fr": (207.0, 1.015, 73.6),  # Kandel and Moles
    "it": (217.0, 1.3, 60.0),  # Franchina and Vacca
    "pt": (248.835, 1.015, 84.6),  # Martins and others
}


def compute_flesch_ease(analysis: Analysis) -> float | None:
    """Return the Flesch reading ease for the language: about 100 is easy and 0 is very hard.

    The formula is base - a * words per sentence - b * syllables per word, with (base, a, b) from
    `FLESCH_COEFFICIENTS`.
    """
    word_count = analysis.word_count
    if not word_count or analysis.language not in FLESCH_COEFFICIENTS:
        return None
    base, per_word, per_syllable = FLESCH_COEFFICIENTS[analysis.language]
    syllable_count = int(analysis.token_attributes["syllables"].sum())
    return (
        base
        - per_word * _compute_mean_sentence_length(analysis)
        - per_syllable * syllable_count / word_count
    )


def compute_dale_chall(analysis: Analysis) -> float | None:
    """Return the Dale-Chall (1948) score for English: under 5 is grade 4, over 10 is graduate.

    The formula is 0.0496 * words per sentence + 0.1579 * percentage of unfamiliar words + 3.6365.
    Numbers, and names inside a sentence, count as familiar.
    """
    word_count = analysis.word_count
    if not word_count or analysis.language != "en":
        return None
    is_name = analysis.has_flags(TokenFlag.CAPITALISED) & ~analysis.has_flags(TokenFlag.UPPER_CASE)
    is_familiar = analysis.has_flags(TokenFlag.FAMILIAR | TokenFlag.NUMBER | TokenFlag.HANDLE) | (
        is_name & ~analysis.is_sentence_start
    )
    unfamiliar_count = int(np.count_nonzero(analysis.is_word & ~is_familiar))
    return (
        0.0496 * _compute_mean_sentence_length(analysis)
        + 0.1579 * 100 * unfamiliar_count / word_count
        + 3.6365
    )


def _compute_mean_sentence_length(analysis: Analysis) -> float:
    return analysis.word_count / (int(analysis.sentence_indices[-1]) + 1)
