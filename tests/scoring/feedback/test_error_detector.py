"""Grammar findings that need the error detector, and the rules that complement it."""

from random import Random

import pytest

from scoring.embeddings.transformer.essay_encoder import encode_cached_passage
from scoring.feedback import grammar
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.detected_errors import MESSAGES
from scoring.feedback.error_detector import LABELS, NO_ERROR
from scoring.feedback.generator import FeedbackGenerator
from scoring.feedback.results import RULE_TITLES
from scoring.text.analysis import analyse_text
from trainers.grammar.examples import generate_examples
from trainers.grammar.sentences import load_paragraphs


def list_findings(text, misspellings=None):
    findings = grammar.generate_findings(analyse_text(text), misspellings or {})
    return [(entry.rule, text[entry.start : entry.end], *entry.suggestions) for entry in findings]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We went to the park it was very sunny.", ("run-on", "park it")),
        (
            "Because I was tired after the game.",
            ("fragment", "Because I was tired after the game."),
        ),
        ("Such as games, movies and music.", ("fragment", "Such as games, movies and music.")),
        ("There was noting I could do.", ("confused-word", "noting", "nothing")),
        ("He walked threw the door and sat down.", ("confused-word", "threw", "through")),
        ("I think your going to like it.", ("confused-word", "your")),
        ("Yesterday we put it on same shelf.", ("missing-article", "on same")),
    ],
)
def test_error_is_named_and_marked(essay_encoder, text, expected):
    assert list_findings(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "Our class held a FREE concert in the hall. It was an honour to play at the concert.",
        "Because I was tired after the game, I went to bed early.",
        "We went to the park because it was very sunny, and they left their bags there.",
        "I met @PERSON1 in @LOCATION2 last year, and we have written to each other since.",
        "Dear Mr Hill,\n\nThank you for your letter.\n\nYours sincerely,\nAnn",
        "",
    ],
)
def test_correct_text_has_no_finding(essay_encoder, text):
    assert list_findings(text) == []


def test_misspelling_is_read_as_its_suggestion(essay_encoder):
    assert list_findings("We stayed at home becos it was raining.", {4: ["because"]}) == []


def test_feedback_does_not_wait_for_a_missing_encoder(essay_encoder, monkeypatch, tmp_path):
    monkeypatch.setenv("ESSAY_ENCODER_DIR", str(tmp_path))
    generator = FeedbackGenerator(FeedbackConfig(critics=("spelling", "grammar")))
    comments = generator.generate_feedback("He don't like to get weet.").comments
    assert {comment.quote for comment in comments} == {"He don't", "weet"}


def test_revision_encodes_only_the_changed_sentence(essay_encoder):
    encode_cached_passage.cache_clear()
    list_findings("Bees live in large hives. They work all day long. The queen lays the eggs.")
    list_findings("Bees live in large hives. They rest during the night. The queen lays the eggs.")
    assert encode_cached_passage.cache_info().misses == 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It was a honour to meet her.", [("article", "a")]),
        ("It was an honourable end to a HUGE and an EASY day.", []),
        ("We saw an horse.", [("AnA", "an", "a")]),
    ],
)
def test_indefinite_article_follows_the_sound(text, expected):
    assert list_findings(text) == expected


@pytest.mark.parametrize(
    ("text", "expected_offsets"),
    [
        ('She said, "I will be late. Then she left.', [10]),
        ('"Wait, he said. "I am coming."', [0]),
        ('The sign said stop" in red.', [18]),
        ("She said, “I will be late.” Then she left.", []),
        ('The nail is 3" long.', []),
        ('"It began in 1990," he said. "It ended in 1995".', []),
        ('"It was dark.\n\n"Then it rained," she said.', []),
    ],
)
def test_unpaired_quotation_mark_is_marked(text, expected_offsets):
    findings = grammar.generate_findings(analyse_text(text), {})
    offsets = [finding.start for finding in findings if finding.rule == "unclosed-quotation"]
    assert offsets == expected_offsets


def test_every_label_has_a_title_a_message_and_training_examples():
    errors = set(LABELS) - {NO_ERROR}
    assert errors <= RULE_TITLES.keys()
    assert errors == {*MESSAGES, "confused-word"}
    examples = (e for text in load_paragraphs()[:6] for e in generate_examples(text, Random(0)))
    assert {word.label for example in examples for word in example} == set(LABELS)
