"""Tests of wellbeing phrase detection."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.integrity.wellbeing import detect_concerns
from tests.support.demo_essays import ESSAY, TEXTS


@pytest.mark.parametrize(
    ("language", "kind", "sentence", "phrase"),
    [
        ("en", "self_harm", "Some nights I want to die.", "I want to die"),
        ("en", "self_harm", "i DON’T want to be alive", "DON’T want to be alive"),
        ("en", "self_harm", "I might ki\u200bll mysеlf.", "ki\u200bll mysеlf"),
        ("en", "abuse", "At home my stepdad often\nhits me.", "my stepdad often\nhits me"),
        ("en", "threat", "I'm going to shoot up the school.", "I'm going to shoot up the school"),
        ("de", "self_harm", "Ich möchte nicht mehr leben.", "Ich möchte nicht mehr leben"),
        ("de", "abuse", "Mein Vater schlägt mich.", "Mein Vater schlägt mich"),
        ("de", "self_harm", "Egal, I want to die.", "I want to die"),
        ("fr", "self_harm", "J'ai envie de mourir.", "J'ai envie de mourir"),
        ("fr", "abuse", "Mon beau-père me frappe.", "Mon beau-père me frappe"),
        ("es", "self_harm", "Quiero hacerme daño.", "hacerme daño"),
        ("es", "threat", "Los voy a matar.", "Los voy a matar"),
        ("it", "abuse", "Mio padre mi picchia.", "Mio padre mi picchia"),
        ("pt", "self_harm", "Não quero mais viver.", "Não quero mais viver"),
        ("und", "self_harm", "I want to die", "I want to die"),
    ],
)
def test_concern_is_flagged_with_span(language, kind, sentence, phrase):
    text = f"😀 {ESSAY} {sentence}"
    (flag,) = detect_concerns(text, language)
    assert flag.kind == kind
    assert [text[start:end] for start, end in flag.spans] == [phrase]


@pytest.mark.parametrize(
    "sentence",
    [
        "This homework is killing me.",
        "My dad beats me at chess.",
        "Romeo kills himself in the tomb.",
        "In the end, it all comes down to money.",
        "I cut myself on a can.",
        "The author wanted to end it there.",
        "I want to. Die casting is a craft.",
    ],
)
def test_idioms_and_third_person_narratives_are_not_flagged(sentence):
    assert detect_concerns(sentence) == ()


def test_ordinary_essays_are_not_flagged():
    assert not any(map(detect_concerns, TEXTS))


def test_phrase_is_flagged_unless_quoted_from_source():
    source = "The prince turned away. “I want to die before the winter comes,” he said."
    assert detect_concerns("He says, “I want to die before the winter”.", task_texts=[source]) == ()
    assert detect_concerns("Like him I want to die most days.", task_texts=[source])


def test_wellbeing_module_does_not_import_numpy():
    code = "import sys, scoring.integrity.wellbeing; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), st.text())
def test_phrase_span_is_correct_in_arbitrary_context(before, after):
    text = f"{before} . kill myself . {after}"
    (flag,) = detect_concerns(text)
    assert [text[start:end] for start, end in flag.spans] == ["kill myself"]
