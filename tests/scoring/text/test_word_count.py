"""Tests of the word count that users see."""

import pytest

from scoring.feedback.config import FeedbackConfig
from scoring.feedback.generator import FeedbackGenerator
from scoring.text.word_count import count_words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A well-known mother-in-law", 3),
        ("and/or U.S.A. https://example.org/a-b 3.5", 4),
        ("l'eau d’été ?", 2),
        ("wait—no - stop\u00a0now\n", 4),
        ("蜜蜂 bees", 3),
        (" … 🐝 ", 0),
    ],
)
def test_words_are_counted_between_spaces_and_dashes(text, expected):
    assert count_words(text) == expected


def test_word_limit_counts_hyphenated_word_once():
    generator = FeedbackGenerator(FeedbackConfig(max_words=4, critics=("content",)))
    length = generator.generate_feedback("It is well-known here.").length
    assert (length.words, length.verdict) == (4, "fits")
