"""Validating and analysing the texts that a comparison receives."""

from collections.abc import Sequence

from scoring.errors import InputError
from scoring.task import MAX_TEXT_CHARACTERS
from scoring.text.analysis import Analysis, analyse_text

MAX_TOTAL_CHARACTERS = 2_000_000


def analyse_input(text: str, language: str, required_name: str = "") -> Analysis:
    """Return the analysis of `text`. Raise InputError if it is too long.

    If `required_name` is given, such as "Reading 2", a text without words is also an error.
    """
    if len(text) > MAX_TEXT_CHARACTERS:
        name = required_name or "A text"
        raise InputError(f"{name} is longer than {MAX_TEXT_CHARACTERS:,} characters.")
    analysis = analyse_text(text, language)
    if required_name and not analysis.word_count:
        raise InputError(f"{required_name} has no words.")
    return analysis


def analyse_inputs(
    texts: Sequence[str], language: str, noun: str, max_count: int
) -> list[Analysis]:
    """Return the analyses of 1 to `max_count` texts with words. `noun` names them in errors."""
    if not 1 <= len(texts) <= max_count:
        raise InputError(f"Give from 1 to {max_count:,} {noun}s, not {len(texts):,}.")
    if sum(map(len, texts)) > MAX_TOTAL_CHARACTERS:
        raise InputError(
            f"The {noun}s together are longer than {MAX_TOTAL_CHARACTERS:,} characters."
        )
    return [
        analyse_input(text, language, f"{noun.title()} {number}")
        for number, text in enumerate(texts, start=1)
    ]
