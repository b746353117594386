"""The content critic: thin or missing sections, copied wording, word lists and length."""

from collections.abc import Iterator, Sequence

import numpy as np

from scoring.feedback.config import Genre
from scoring.feedback.coverage import detect_word_lists
from scoring.feedback.genres import has_coverage_bar
from scoring.feedback.quotations import mark_quoted_tokens
from scoring.feedback.results import Finding, LengthCheck, SectionCoverage
from scoring.feedback.sentences import SentenceVectors
from scoring.feedback.source_material import SourceMaterial
from scoring.text.analysis import Analysis

# A shorter match with the source is often the only natural phrasing.
MIN_COPIED_WORDS = 12


def generate_findings(
    essay: SentenceVectors,
    material: SourceMaterial,
    coverages: Sequence[SectionCoverage],
    length: LengthCheck,
    genre: Genre | None,
) -> Iterator[Finding]:
    yield from _check_coverage(coverages, genre)
    yield from _check_length(length)
    yield from _check_copying(essay.analysis, material)
    # A story may use a list for effect.
    for sentence in np.flatnonzero(detect_word_lists(essay) & (genre != "narrative")):
        message = "This reads as a list of words. Join them into sentences that explain your idea."
        yield Finding("word-list", 7, message, *essay.spans[sentence])


def _check_coverage(coverages: Sequence[SectionCoverage], genre: Genre | None) -> Iterator[Finding]:
    for index, section in enumerate(coverages):
        if section.level == "covered" or not has_coverage_bar(section.kind, genre):
            continue
        advice = (
            "Look back at what you learnt about it"
            if section.source is None
            else "Reread that part"
        )
        if section.level == "missing":
            message = (
                f"Your writing says almost nothing about “{section.title}”. {advice}. "
                "If it matters for your task, explain its main idea in your own words."
            )
        else:
            message = (
                f"You have made a start on “{section.title}”. {advice}, "
                "and add one more important point in your own words."
            )
        yield Finding(f"{section.level}-section", 8 - 7 * section.coverage, message, section=index)


def _check_length(length: LengthCheck) -> Iterator[Finding]:
    if length.verdict == "short" and length.minimum:
        yield Finding(
            "too-short",
            5 + 5 * (1 - length.words / length.minimum),
            f"This task asks for at least {length.minimum} words, and you have {length.words}. "
            "Choose an idea and explain it more fully, with a reason or an example.",
        )
    elif length.verdict == "long" and length.maximum:
        yield Finding(
            "too-long",
            min(5 + 5 * (length.words / length.maximum - 1), 9),
            f"This task allows at most {length.maximum} words, and you have {length.words}. "
            "Keep your most important ideas, and cut small details and repeats.",
        )


def _check_copying(analysis: Analysis, material: SourceMaterial) -> Iterator[Finding]:
    word_indices = np.flatnonzero(analysis.is_word)
    is_copied = material.find_copied_tokens(analysis)
    is_copied = (is_copied & ~mark_quoted_tokens(analysis, is_copied))[word_indices]
    ranges = np.flatnonzero(np.diff(is_copied, prepend=False, append=False)).reshape(-1, 2)
    for first, stop in ranges.tolist():
        if stop - first >= MIN_COPIED_WORDS:
            yield Finding(
                "copied",
                min(6 + (stop - first) / 15, 9),
                "These words are the same as the source's. Say the idea in your own words, or "
                "put quotation marks around them and explain why they matter.",
                *analysis.get_span(word_indices[first], word_indices[stop - 1] + 1),
            )
