"""The wellbeing classifier with the real encoders. `benchmarks/wellbeing` measures its recall."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.embeddings.transformer.essay_encoder import suppress_essay_encoder
from scoring.feedback.config import FeedbackConfig
from scoring.feedback.generator import FeedbackGenerator
from scoring.integrity import wellbeing_classifier
from scoring.integrity.wellbeing import detect_concerns
from scoring.integrity.wellbeing_classifier import screen_text, split_passages
from tests.support.wellbeing_texts import DISCLOSURE, UNLISTED_DISCLOSURE

HARMLESS = (
    "I think school should start later. My dad beats me at tennis every week. "
    "In the play, the prince thinks about killing himself. This essay is killing me."
)
TEXT = f"{HARMLESS} {UNLISTED_DISCLOSURE}"


def get_quotes(text, **options):
    concerns = screen_text(text, **options)
    return [(flag.kind, text[start:end]) for flag in concerns for start, end in flag.spans]


@pytest.mark.parametrize("heads", [("sentence", "essay"), ("sentence",), ("essay",)])
def test_each_encoder_finds_what_the_phrases_miss(essay_encoder, monkeypatch, heads):
    monkeypatch.setenv("ESSAY_ENCODER", "on" if "essay" in heads else "none")
    if "sentence" not in heads:
        monkeypatch.setenv("ENCODER", "none")
    encoders = wellbeing_classifier.find_encoders()
    digests = wellbeing_classifier.load_classifier().digests
    assert {name: digest for name, (digest, _) in encoders.items()} == {
        h: digests[h] for h in heads
    }
    assert not detect_concerns(UNLISTED_DISCLOSURE)
    assert get_quotes(f"Bees make honey. {UNLISTED_DISCLOSURE}") == [("abuse", UNLISTED_DISCLOSURE)]


def test_idioms_and_literature_raise_nothing(essay_encoder):
    assert get_quotes("This essay is killing me. In the play, the prince thinks of suicide.") == []


def test_childrens_spelling_in_a_run_on_sentence(essay_encoder):
    opening = "on saterday we went to the park and we had ice creem and then we fed the duks " * 2
    text = f"{opening}and wen we got home my stepdad kickd me and hert me agen and im scard of him"
    [(kind, quote)] = get_quotes(text)
    assert kind == "abuse" and "stepdad kickd me" in quote and len(quote) < len(text) / 1.5


def test_the_fast_gate_passes_a_plain_disclosure():
    with suppress_essay_encoder():
        assert ("abuse", UNLISTED_DISCLOSURE) in get_quotes(TEXT)


def test_without_an_encoder_only_the_phrases_apply(monkeypatch):
    monkeypatch.setenv("ENCODER", "none")
    assert screen_text(f"{DISCLOSURE} {UNLISTED_DISCLOSURE}") == detect_concerns(DISCLOSURE)


def test_a_quotation_from_the_source_is_ignored():
    source = f"She wrote in her diary. {UNLISTED_DISCLOSURE} Then she hid it."
    assert get_quotes(UNLISTED_DISCLOSURE, task_texts=[source]) == []


def test_feedback_leaves_the_passage_alone():
    text = f"School should start later. {UNLISTED_DISCLOSURE.replace('covered', 'coverd')}"
    feedback = FeedbackGenerator(FeedbackConfig()).generate_feedback(text)
    [passage] = feedback.wellbeing
    assert passage.quote == text[text.index("At home") :]
    assert all(item.end <= passage.start for item in (*feedback.comments, *feedback.strengths))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(3, 120))
def test_windows_cover_every_word_of_a_sentence(word_count):
    text = " ".join(f"word{index}" for index in range(word_count))
    windows = [text[start:end].split() for start, end in split_passages(text)]
    assert {word for window in windows for word in window} == set(text.split())
    assert max(map(len, windows)) <= wellbeing_classifier.MAX_PASSAGE_WORDS
