"""Short-answer scorers fitted to reference answers alone."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.errors import InputError
from scoring.estimators.short_answer.question import Question
from scoring.estimators.short_answer.scorer import ShortAnswerScorer
from scoring.estimators.short_answer.training import fit_scorer
from scoring.scale import Scale

HEART = (
    "The left ventricle pumps blood to the body, and the right ventricle pumps blood to the lungs."
)
PLANTS = "Plants use sunlight to turn carbon dioxide into oxygen."
COLOURS = "The primary colours are red, yellow and blue."
PITCH = "A shorter string has a higher pitch."
GLASS = "No, glass does not conduct electricity."
HARDNESS = "Quartz is harder than calcite."


@cache
def build_scorer(*references, prompt=""):
    return fit_scorer(Question(prompt, references, Scale(0, 4)))


@pytest.mark.parametrize(
    ("reference", "answer"),
    [
        (HEART, HEART),
        (HEART, "the lefft ventrical pumps blud to the bodey and the rigth ventricel to the lungz"),
        (HEART, "The right ventricle pumps blood to the lungs. The left pumps it to the body."),
        (HEART, "Blood is pumped to the body by the left ventricle, to the lungs by the right."),
        (HEART, f"{HEART} The left ventricle does not pump blood to the lungs."),
        (PLANTS, "Carbon dioxide is turned into oxygen by plants using sunlight."),
        (PLANTS, "Plants not only use sunlight to turn carbon dioxide into oxygen, they grow."),
        (COLOURS, "red, blue and yellow are the primary colours"),
        (GLASS, "No it can't, glass doesnt conduct electricity"),
        ("It has 4 chambers.", "it has four chambers"),
        ("1,000 metres", "1000 metres"),
        ("&", "&"),
        ("pass", "Pass."),
    ],
)
def test_correct_answer_gets_full_credit(reference, answer):
    prediction = build_scorer(reference).predict(answer)
    assert (prediction.score.score, prediction.flags) == (4, ())
    assert all(idea.found for idea in prediction.ideas)
    assert prediction.provisional


@pytest.mark.parametrize(
    ("reference", "answer"),
    [(PITCH, "A longer string has a lower pitch."), (HARDNESS, "Calcite is softer than quartz.")],
)
def test_two_reversals_cancel(reference, answer):
    assert build_scorer(reference).predict(answer).flags == ()


@pytest.mark.parametrize(
    ("reference", "answer", "kind"),
    [
        (
            HEART,
            "The right ventricle pumps blood to the body, and the left ventricle pumps blood to "
            "the lungs.",
            "reversed",
        ),
        (HEART, "left ventricle pumps to the lungs right ventricle pumps to the body", "reversed"),
        (HEART, "The left ventricle pumps blood to the lungs.", "reversed"),
        ("The left ventricle pumps blood.", "The right ventricle pumps blood.", "reversed"),
        ("The left ventricle.", "the right one", "reversed"),
        (PLANTS, "Plants use sunlight to turn oxygen into carbon dioxide.", "reversed"),
        ("Foxes eat rabbits.", "The rabbit eats the fox.", "reversed"),
        (PITCH, "A shorter string has a lower pitch.", "reversed"),
        (HARDNESS, "Calcite is harder than quartz.", "reversed"),
        ("The solution is hypotonic.", "The solution is hypertonc.", "reversed"),
        (
            "Mitochondria release energy, while chloroplasts make sugar.",
            "Chloroplasts release energy, while mitochondria make sugar.",
            "reversed",
        ),
        (HEART, HEART.replace("pumps", "does not pump"), "negated"),
        (PLANTS, "Plants dont use sunlight to turn carbon dioxide into oxygen", "negated"),
        (PLANTS, f"It is not true that {PLANTS.lower()}", "negated"),
        (PLANTS, "Plants never turn carbon dioxide into oxygen with sunlight.", "negated"),
        (GLASS, "Glass conducts electricity.", "negated"),
        (GLASS, "Yes, glass and electricity go together.", "negated"),
        (HEART, "ventricle left right blood pumps lungs body", "keywords"),
        (HEART, "left ventricle pumps blood body right ventricle pumps blood lungs", "keywords"),
        (PLANTS, "plants, sunlight, turn, carbon dioxide, oxygen", "keywords"),
        (PLANTS, "oxygen plants dioxide sunlight carbon use turn into", "keywords"),
    ],
)
def test_contradiction_is_flagged_and_gets_less_than_half_credit(reference, answer, kind):
    prediction = build_scorer(reference).predict(answer)
    assert [flag.kind for flag in prediction.flags] == [kind]
    assert prediction.score.raw < 2
    assert all(0 <= start < end <= len(answer) for start, end in prediction.flags[0].spans)


def test_list_is_not_flagged_if_the_reference_is_a_list():
    prediction = build_scorer(COLOURS, prompt="What are the primary colours?").predict(
        "blue, red, yellow"
    )
    assert (prediction.score.score, prediction.flags) == (4, ())


@pytest.mark.parametrize(
    ("reference", "answer"),
    [("4", "3"), ("-5", "5"), ("Paris", "London"), (HEART, "I like pizza.")],
)
def test_incorrect_answer_scores_zero(reference, answer):
    assert build_scorer(reference).predict(answer).score.score == 0


def test_copied_prompt_scores_zero():
    prompt = "Where does the left ventricle pump blood, and where does the right ventricle?"
    assert build_scorer(HEART, prompt=prompt).predict(prompt).score.score == 0


def test_ideas_report_coverage_and_spans():
    answer = "Well… 🙂 the left ventrical pumps blood to the body."
    prediction = build_scorer(HEART).predict(answer)
    covered, missed = prediction.ideas
    assert [answer[start:end] for start, end in covered.spans] == [
        "left ventrical pumps blood to the body"
    ]
    assert (missed.found, missed.spans) == (False, ())
    assert HEART[slice(*missed.reference_span)] == missed.text
    assert missed.text == "the right ventricle pumps blood to the lungs"
    assert 0 < prediction.score.score < 4


def test_any_reference_gives_full_credit():
    prediction = build_scorer(HEART, PLANTS).predict(
        "plants turn carbon dioxide into oxygen with sunlight"
    )
    assert (prediction.score.score, prediction.ideas[0].reference) == (4, 1)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        *((text, "blank") for text in ("", " \n", "\u200b")),
        *((text, "no_answer") for text in ("idk", "I don’t know!", "no idea sorry", "???", "n/a")),
        *((text, "gibberish") for text in ("asdf jkl qwrtp", "sdkfjhsd", "....", "xxxxxxx zzzq")),
    ],
)
def test_unscorable_answers_give_the_reason(answer, reason):
    prediction = build_scorer(HEART).predict(answer)
    assert (prediction.unscorable, prediction.score, prediction.confidence) == (reason, None, None)


def test_hedged_answer_is_scored():
    assert build_scorer(PLANTS).predict(f"I don't know, but {PLANTS}").score.score == 4


def test_labels_are_predicted_from_a_reference_alone():
    labels = ("correct", "partial", "incorrect", "contradictory")
    fitted = fit_scorer(Question(references=(HEART,), labels=labels))
    answers = (
        HEART.lower(),
        "It pumps blood.",
        "I like pizza.",
        HEART.replace("pumps", "never pumps"),
    )
    assert tuple(fitted.predict(answer).label for answer in answers) == labels


def test_paraphrase_gets_credit_with_the_encoder():
    assert (
        build_scorer("The ice melts in the heat.").predict("It thaws when it's warm").score.score
        >= 1
    )


@pytest.mark.parametrize(
    ("language", "reference", "negation"),
    [
        ("en", PLANTS, PLANTS.replace("use", "do not use")),
        ("de", "Das Herz pumpt Blut in den Körper.", "Das Herz pumpt kein Blut in den Körper."),
    ],
)
def test_scorer_predicts_without_the_encoder(monkeypatch, language, reference, negation):
    monkeypatch.setenv("ENCODER", "none")
    fitted = fit_scorer(Question("", (reference,), Scale(0, 1), language=language))
    assert fitted.predict(f"{reference} Okay").score.score == 1
    assert fitted.predict(negation).score.score == 0


@pytest.mark.parametrize("references", [(), ("...",), ("()",)])
def test_fit_requires_a_reference_or_grades(references):
    with pytest.raises(InputError, match="reference answer"):
        fit_scorer(Question("", references, Scale(0, 1)))


def test_long_answer_is_truncated_and_flagged():
    prediction = build_scorer(PLANTS).predict(PLANTS + " It is so." * 200)
    assert [flag.kind for flag in prediction.flags] == ["too_long"]


WORDS = st.sampled_from([*HEART.split(), "not", "no", "than", "if", "-3", "<", "\n", "\ud800", "ﬁ"])


@given(st.text(max_size=40) | st.lists(WORDS, max_size=20).map(" ".join))
@settings(max_examples=80, deadline=None, derandomize=True)
def test_prediction_is_valid_and_invariant_to_serialization(text):
    prediction = build_scorer(HEART).predict(text)
    assert ShortAnswerScorer.from_bytes(build_scorer(HEART).to_bytes()).predict(text) == prediction
    if not prediction.unscorable:
        assert 0 <= prediction.score.low <= prediction.score.score <= prediction.score.high <= 4
        assert 0 <= prediction.confidence <= 1
    for part in (*prediction.ideas, *prediction.flags):
        assert all(0 <= start < end <= len(text) for start, end in part.spans)
