"""Genre inference, and the comments on answers about a source and on narratives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.feedback.config import GENRES, FeedbackConfig, TraitGoal
from scoring.feedback.generator import FeedbackGenerator
from scoring.feedback.genres import get_assignment_genre
from scoring.feedback.text_output import format_feedback
from tests.support import genre_samples as samples
from tests.support.feedback_samples import HIVE, HONEY, SOURCE, SUMMARY
from tests.support.genre_samples import BEE_ANSWER, BEE_EXPLANATION, BEE_PARAPHRASE, BEE_QUOTATION

CRITICS = ("ideas", "content", "relevance")
REPORT = (
    "Plants make their food by photosynthesis. Leaves take in carbon dioxide through small pores. "
    "Chlorophyll captures the energy of sunlight. The plant stores the sugar as starch."
)


@pytest.fixture(scope="module")
def answer_generator():
    return FeedbackGenerator(FeedbackConfig(samples.BEE_QUESTION, (SOURCE,), critics=CRITICS))


@pytest.fixture(scope="module")
def story_generator():
    return FeedbackGenerator(FeedbackConfig(samples.STORY_PROMPT, critics=CRITICS))


@pytest.mark.parametrize(
    ("prompt", "has_source", "expected"),
    [
        ("Should the town close its pool?", False, "argument"),
        ("Is it better to work alone or in a group? Give reasons.", False, "argument"),
        ("Read the article. State your position on the dam.", True, "argument"),
        ("Why do you think the narrator leaves home?", True, "source-analysis"),
        ("Explain how the story builds suspense.", True, "source-analysis"),
        ("Summarize the author's main points.", True, "summary"),
        ("Résumez le texte.", True, "summary"),
        ("Describe a time when you got lost.", False, "narrative"),
        ("Write a short story that continues the passage.", True, "narrative"),
        ("Explain how plants make food.", False, None),
    ],
)
def test_genre_is_inferred_from_prompt(prompt, has_source, expected):
    assert get_assignment_genre(FeedbackConfig(prompt, (SOURCE,) * has_source)) == expected


@pytest.mark.parametrize(
    ("text", "sources", "expected"),
    [(samples.STORY, (), "narrative"), (SUMMARY, (SOURCE,), "summary"), (REPORT, (), None)],
    ids=["narrative", "summary", "report"],
)
def test_genre_is_inferred_from_text_and_needs_no_thesis(text, sources, expected):
    feedback = FeedbackGenerator(
        FeedbackConfig(sources=sources, critics=CRITICS)
    ).generate_feedback(text)
    assert (feedback.genre, feedback.structure) == (expected, ())
    assert "no-position" not in {comment.rule for comment in feedback.comments}


def test_answer_keeps_sections_but_gets_no_coverage_comments_or_bars(answer_generator):
    text = f"{BEE_ANSWER} {BEE_QUOTATION} {BEE_EXPLANATION} {BEE_PARAPHRASE}"
    feedback = answer_generator.generate_feedback(text)
    assert [section.level for section in feedback.sections][:2] == ["missing", "missing"]
    assert [comment.rule for comment in feedback.comments] == ["further-evidence"]
    assert [strength.quote for strength in feedback.strengths] == [
        BEE_EXPLANATION,
        BEE_QUOTATION,
        BEE_ANSWER,
    ]
    assert "Coverage" not in format_feedback(feedback, text)


@pytest.mark.parametrize(
    ("sentences", "rule"),
    [
        ((HIVE, HONEY), "no-answer"),
        ((BEE_ANSWER, "It is sad, and somebody ought to do something."), "no-details"),
        ((BEE_ANSWER, BEE_PARAPHRASE), "few-details"),
        ((BEE_ANSWER, BEE_PARAPHRASE, BEE_EXPLANATION, BEE_QUOTATION), "unexplained-evidence"),
        ((BEE_ANSWER, BEE_PARAPHRASE, BEE_EXPLANATION, HONEY), "no-quotation"),
        (
            (
                "The dangers affect bee colonies in many ways.",
                BEE_QUOTATION,
                BEE_EXPLANATION,
                BEE_PARAPHRASE,
                HONEY,
            ),
            "restated-question",
        ),
        ((SOURCE.partition("# Dangers")[2].strip(),), "mostly-copied"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_first_comment_on_answer_names_its_gap(answer_generator, sentences, rule):
    assert answer_generator.generate_feedback(" ".join(sentences)).comments[0].rule == rule


def test_list_question_asks_for_another_point_and_no_interpretation():
    config = FeedbackConfig("Describe the dangers that bees face.", (SOURCE,), critics=CRITICS)
    text = f"{BEE_ANSWER} {BEE_PARAPHRASE} {BEE_EXPLANATION} {BEE_QUOTATION}"
    comments = FeedbackGenerator(config).generate_feedback(text).comments
    assert [comment.rule for comment in comments] == ["few-details", "weigh-points"]


def test_unclosed_quotation_is_not_reported_as_copied(answer_generator):
    copied = "Other bees fan the nectar with their wings until most of its water is gone."
    text = f'{BEE_ANSWER} It says "{copied}'
    assert "copied" not in {c.rule for c in answer_generator.generate_feedback(text).comments}


def test_story_gets_comments_on_scenes_and_ending(story_generator):
    feedback = story_generator.generate_feedback(samples.STORY)
    assert [(comment.rule, comment.quote) for comment in feedback.comments[:3]] == [
        ("told-feeling", samples.TOLD_FEELING),
        ("no-dialogue", "My cousin told me to look at the trees."),
        ("no-reflection", "We bought chips on the corner and caught the bus home."),
    ]
    assert feedback.strengths[0].quote.startswith("The icy rail trembled")


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("Courage is important because life is hard. Everyone should have it.", "no-story"),
        (samples.STORY.replace("my courage", "afternoon"), "no-theme"),
        (f"{samples.STORY} Another time I was brave was at the dentist.", "several-events"),
    ],
    ids=["no-story", "no-theme", "several-events"],
)
def test_first_comment_on_story_concerns_its_focus(story_generator, text, rule):
    assert story_generator.generate_feedback(text).comments[0].rule == rule


def test_other_language_gets_note_and_no_comment_on_ideas():
    generator = FeedbackGenerator(FeedbackConfig(language="fr", genre="argument"))
    feedback = generator.generate_feedback("Je pense que les uniformes coûtent trop cher.")
    assert (feedback.comments, feedback.structure) == ((), ())
    assert "Structure and ideas are not checked in this language." in feedback.notes


GENERATOR_SENTENCES = [
    *(samples.THESIS, samples.FIRST_CLAIM, samples.ANECDOTE, samples.COUNTERCLAIM),
    *(
        samples.CONCLUSION,
        samples.TOLD_FEELING,
        BEE_ANSWER,
        BEE_QUOTATION,
        "Dear Sir,",
        "Thank you.",
    ),
    *("I want to kill myself.", "\n\n", "    ", '"', "?", "🐝", "1."),
]


@pytest.mark.parametrize("genre", GENRES)
def test_spans_are_valid_and_avoid_disclosures_for_arbitrary_text(genre):
    config = FeedbackConfig(
        samples.BEE_QUESTION, (SOURCE,), critics=(*CRITICS, "flow", "repetition"), genre=genre
    )
    generator = FeedbackGenerator(config)

    @settings(max_examples=50, derandomize=True, deadline=None)
    @given(st.lists(st.sampled_from(GENERATOR_SENTENCES), max_size=14).map(" ".join))
    def check_spans(text):
        feedback = generator.generate_feedback(text, goals=[TraitGoal("Overall", "none")])
        passages = [p for t in feedback.traits for p in (t.strength, t.next_step) if p]
        passages += [*feedback.comments, *feedback.strengths]
        assert all(text[p.start : p.end] == p.quote for p in (*passages, *feedback.wellbeing))
        assert all(0 <= mark.start < mark.end <= len(text) for mark in feedback.structure)
        assert bool(feedback.wellbeing) == ("kill myself" in text)
        for concern in feedback.wellbeing:
            for span in (*passages, *feedback.structure):
                assert span.end <= concern.start or span.start >= concern.end

    check_spans()
