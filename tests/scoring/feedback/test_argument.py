"""The structure of an argument, comments on what it lacks, and comments that it must not get."""

from functools import cache

import pytest

from scoring.embeddings.encoder import encode_window
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.generator import FeedbackGenerator
from tests.support import genre_samples as samples
from tests.support.genre_samples import (
    CHOICE_PARAGRAPH,
    CONCLUSION,
    COST_PARAGRAPH,
    COUNTERCLAIM,
    LETTER,
    THESIS,
    UNIFORM_PROMPT,
    build_letter,
)

CRITICS = ("ideas", "relevance", "repetition", "flow")
with_and_without_prompt = pytest.mark.parametrize(
    "prompt", [UNIFORM_PROMPT, ""], ids=["prompt", "none"]
)


@cache
def get_generator(prompt):
    return FeedbackGenerator(FeedbackConfig(prompt, critics=CRITICS))


def generate_feedback(text, prompt=UNIFORM_PROMPT):
    return get_generator(prompt).generate_feedback(text)


def list_marks(text, feedback):
    return [(mark.role, text[mark.start : mark.end]) for mark in feedback.structure]


@with_and_without_prompt
def test_every_role_is_marked_with_thesis_first(embedding_backend, prompt):
    feedback = FeedbackGenerator(FeedbackConfig(prompt, critics=CRITICS)).generate_feedback(LETTER)
    assert list_marks(LETTER, feedback) == [
        ("thesis", THESIS),
        ("claim", samples.FIRST_CLAIM),
        ("evidence", samples.ANECDOTE),
        ("claim", samples.SECOND_CLAIM),
        ("evidence", samples.STATISTIC),
        ("counterclaim", COUNTERCLAIM),
        ("conclusion", CONCLUSION),
    ]
    assert [comment.rule for comment in feedback.comments] == ["extend-evidence"]
    assert [strength.quote for strength in feedback.strengths] == [
        samples.ANECDOTE,
        THESIS,
        COUNTERCLAIM,
    ]


def test_thesis_mark_excludes_greeting_on_same_line():
    text = f"Dear Principal, {THESIS} {COST_PARAGRAPH}"
    assert list_marks(text, generate_feedback(text))[0] == ("thesis", THESIS)


@with_and_without_prompt
def test_noncommittal_essay_has_no_position(prompt):
    feedback = generate_feedback(samples.NONCOMMITTAL_ESSAY, prompt)
    assert [comment.rule for comment in feedback.comments[:2]] == ["no-position", "filler"]
    assert "thesis" not in {mark.role for mark in feedback.structure}


@with_and_without_prompt
def test_final_appeal_is_a_position_and_anecdote_is_on_topic(prompt):
    feedback = generate_feedback(samples.TERSE_ESSAY, prompt)
    assert list_marks(samples.TERSE_ESSAY, feedback)[0] == ("thesis", "Drop the uniform.")
    assert {comment.critic for comment in feedback.comments} == {"ideas"}


@pytest.mark.parametrize(
    ("paragraphs", "rule", "quote"),
    [
        ((), "undeveloped", THESIS),
        (
            (COST_PARAGRAPH, samples.SECOND_CLAIM, COUNTERCLAIM, CONCLUSION),
            "unsupported-claim",
            samples.SECOND_CLAIM,
        ),
        (
            (
                COST_PARAGRAPH,
                f"{samples.SECOND_CLAIM} {samples.STATISTIC}",
                COUNTERCLAIM,
                CONCLUSION,
            ),
            "unexplained-evidence",
            samples.STATISTIC,
        ),
        ((COST_PARAGRAPH, CHOICE_PARAGRAPH, CONCLUSION), "no-counterclaim", THESIS),
        (
            (
                COST_PARAGRAPH.replace(samples.ANECDOTE, "Blazers and ties are expensive to buy."),
                CHOICE_PARAGRAPH.replace(samples.STATISTIC, "Adults decide all day long."),
                COUNTERCLAIM,
                CONCLUSION,
            ),
            "no-evidence",
            THESIS,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_first_comment_names_missing_element(paragraphs, rule, quote):
    first = generate_feedback(build_letter(*paragraphs)).comments[0]
    assert (first.rule, first.quote) == (rule, quote)


def test_missing_conclusion_is_reported():
    comments = generate_feedback(
        build_letter(COUNTERCLAIM, COST_PARAGRAPH, CHOICE_PARAGRAPH)
    ).comments
    assert "no-conclusion" in {comment.rule for comment in comments}


def test_single_long_paragraph_comment_points_to_a_claim():
    text = " ".join([samples.INTRODUCTION, *[COST_PARAGRAPH, CHOICE_PARAGRAPH] * 3])
    (comment,) = [c for c in generate_feedback(text).comments if c.rule == "long-paragraph"]
    assert comment.quote in (samples.FIRST_CLAIM, samples.SECOND_CLAIM)
    assert "one long paragraph" in comment.message


def test_unrelated_sentence_in_argument_is_still_off_topic():
    stray = "Jupiter has dozens of frozen moons orbiting far beyond the asteroid belt."
    text = build_letter(f"{COST_PARAGRAPH} {stray}", CHOICE_PARAGRAPH, COUNTERCLAIM, CONCLUSION)
    assert [c.quote for c in generate_feedback(text).comments if c.critic == "relevance"] == [stray]


def test_conclusion_that_repeats_thesis_is_not_a_repeat():
    text = build_letter(COST_PARAGRAPH, CHOICE_PARAGRAPH, f"In conclusion, {THESIS}")
    assert "repetition" not in {comment.critic for comment in generate_feedback(text).comments}


def test_revision_encodes_only_the_changed_sentence():
    generate_feedback(LETTER)
    miss_count = encode_window.cache_info().misses
    generate_feedback(LETTER.replace("two blazers", "eleven striped blazers"))
    assert encode_window.cache_info().misses == miss_count + 1


def test_ideas_precede_many_misspellings():
    text = f"{THESIS} Thay ar realy expensiv and uncomfertable becuase of teh colar."
    comments = FeedbackGenerator(FeedbackConfig(UNIFORM_PROMPT)).generate_feedback(text).comments
    assert [comment.critic for comment in comments[:2]] == ["ideas", "spelling"]


def test_disclosure_is_listed_and_neither_marked_nor_praised():
    disclosure = "Last week I wanted to kill myself because of my old blazer."
    text = LETTER.replace(samples.ANECDOTE, disclosure)
    feedback = generate_feedback(text)
    assert [passage.quote for passage in feedback.wellbeing] == [disclosure]
    start, end = feedback.wellbeing[0].start, feedback.wellbeing[0].end
    assert text[start:end] == disclosure
    assert [strength.quote for strength in feedback.strengths] == [THESIS]
    for span in (*feedback.structure, *feedback.comments):
        assert span.end <= start or span.start >= end
    assert "unsupported-claim" not in {comment.rule for comment in feedback.comments}
