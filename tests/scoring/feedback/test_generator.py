"""Tests of feedback generation: spans, ranking, configuration and limits."""

import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.errors import InputError
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.generator import MAX_SENTENCES, FeedbackGenerator
from scoring.feedback.text_output import format_feedback
from scoring.task import MAX_TEXT_CHARACTERS
from tests.support.feedback_samples import (
    FRENCH_SUMMARY,
    HIVE,
    HONEY,
    OFF_TOPIC_SENTENCE,
    SOURCE,
    SUMMARY,
)

TEXT_WITH_ERRORS = f"{HIVE} {OFF_TOPIC_SENTENCE} She ate a apple becuase it was neer the hive."
TEXT_FRAGMENTS = [
    *(
        HIVE,
        OFF_TOPIC_SENTENCE,
        " ",
        "\r\n",
        "\n\n",
        "🐝",
        "👩‍👩‍👧",
        "e\u0301te\u0301",
        "«",
        '"',
        ".",
    ),
    *("becuase ", "a apple ", "the the ", " i ", "\x00", "\ud800", "\u200b", "蜜蜂", "İ", "42"),
]


@cache
def get_generator(language, sources=(SOURCE,)):
    return FeedbackGenerator(FeedbackConfig(sources=sources, language=language))


def test_spans_are_exact_after_emoji_accents_and_crlf():
    text = (
        f"Café 🐝👩‍👩‍👧 bees!\r\n\r\n{HIVE}\r\n{OFF_TOPIC_SENTENCE}\r\nThe 🐝 ate a apple "
        f"becuase of the hive."
    )
    quote_by_rule = {
        c.rule: text[c.start : c.end] for c in get_generator("en").generate_feedback(text).comments
    }
    assert (quote_by_rule["misspelt"], quote_by_rule["AnA"], quote_by_rule["off-topic"]) == (
        "becuase",
        "a",
        OFF_TOPIC_SENTENCE,
    )


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(TEXT_FRAGMENTS) | st.text(max_size=5), max_size=14).map("".join),
    st.sampled_from(["en", "fr", "und"]),
    st.sampled_from([(SOURCE,), (), ("...",)]),
)
def test_feedback_is_well_formed_for_arbitrary_text(text, language, sources):
    feedback = get_generator(language, sources).generate_feedback(text)
    for entry in (*feedback.comments, *feedback.outline):
        assert text[entry.start : entry.end] == entry.quote
    assert all(0 <= section.coverage <= 1 for section in feedback.sections)
    assert json.loads(json.dumps(feedback.to_json(), allow_nan=False))["notes"]
    assert "\x00" not in format_feedback(feedback, text)


def test_top_comments_come_from_different_critics():
    top = get_generator("en").generate_feedback(TEXT_WITH_ERRORS).comments[:3]
    assert {comment.critic for comment in top} == {"content", "relevance", "spelling"}


def test_disabled_or_muted_critic_yields_no_comments():
    generator = FeedbackGenerator(
        FeedbackConfig(sources=(SOURCE,), critics=("spelling", "grammar"))
    )
    feedback = generator.generate_feedback(TEXT_WITH_ERRORS, muted=["spelling"])
    assert feedback.critics == ("grammar",)
    assert {comment.critic for comment in feedback.comments} == {"grammar"}


@pytest.mark.parametrize(
    ("min_words", "max_words", "verdict", "rules"),
    [(30, None, "short", ["too-short"]), (16, 16, "fits", []), (None, 9, "long", ["too-long"])],
)
def test_length_verdict_follows_word_limits(min_words, max_words, verdict, rules):
    feedback = FeedbackGenerator(
        FeedbackConfig(min_words=min_words, max_words=max_words)
    ).generate_feedback(HONEY)
    assert (feedback.length.words, feedback.length.verdict) == (16, verdict)
    assert [comment.rule for comment in feedback.comments] == rules


def test_name_header_yields_no_comments():
    assert (
        get_generator("en").generate_feedback(f"Name: Zyx Qworp\nClass: 8B\n\n{SUMMARY}").comments
        == ()
    )


def test_empty_text_yields_note_and_no_critics():
    feedback = get_generator("en").generate_feedback(" \n")
    assert feedback.critics == ()
    assert "no words" in feedback.notes[-1]


def test_other_language_is_checked_for_spelling_only():
    feedback = get_generator("en").generate_feedback(FRENCH_SUMMARY)
    assert feedback.critics == ("spelling",)
    assert "does not read as English" in feedback.notes[-1]


def test_sentence_limit_is_reported_in_notes():
    feedback = get_generator("en").generate_feedback(
        "Bees make sweet honey. " * (MAX_SENTENCES + 1)
    )
    assert any("first 1,500 sentences" in note for note in feedback.notes)


@pytest.mark.parametrize(
    "options", [{"critics": ("taste",)}, {"language": "xx"}, {"min_words": 9, "max_words": 3}]
)
def test_invalid_config_raises_input_error(options):
    with pytest.raises(InputError):
        FeedbackConfig(**options)


def test_oversized_text_raises_input_error():
    with pytest.raises(InputError, match="longer than"):
        get_generator("en").generate_feedback("a" * (MAX_TEXT_CHARACTERS + 1))


def test_text_output_includes_comments_and_coverage():
    feedback = get_generator("en").generate_feedback(TEXT_WITH_ERRORS)
    report = format_feedback(feedback, TEXT_WITH_ERRORS)
    assert "Did you mean “because”?" in report
    assert "missing  Dangers" in report
