"""Tests of the reasons for a score: constructs, their signs, and sentences."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.estimators.essay import sentence_effects
from scoring.estimators.essay.constructs import CONSTRUCTS
from scoring.estimators.essay.explanation import Explainer, list_input_names
from scoring.features.discourse import DISCOURSE_FEATURES
from scoring.features.encoder_quality.extractor import QUALITY_FEATURES
from scoring.features.peg.extractor import PROXIES
from scoring.features.sentences import COHERENCE_FEATURE, SOURCE_MATCH_FEATURE
from scoring.task import Trait
from scoring.text.analysis import analyse_text
from scoring.training import Training
from scoring.trait_kinds import TRAIT_KINDS
from tests.support.heart_essays import FACTS, SCALE, TASK, make_heart_essays

MISSPELT = "teh hart is reely gud and it pumsp blud evry day."
TEXT = " ".join([*FACTS[:3], MISSPELT, *FACTS[3:6]])
CONSTRUCTS_BY_NAME = {construct.name: construct for construct in CONSTRUCTS}
TRAITS = (Trait("overall", SCALE), Trait("conventions", SCALE), Trait("ideas", SCALE))


@cache
def train_model(graded=0):
    if graded:
        return Training(TASK, make_heart_essays(40, graded)).fit()
    return Training(replace(TASK, traits=TRAITS), make_heart_essays(40, 0)).fit()


def get_feature_specs():
    extractors = train_model(30).scorer.extractors
    return [spec for extractor in extractors for spec in extractor.feature_specs]


def explain_text(model, text, trait="overall"):
    return model.score([text], explain=True)[0].scores[trait].explanation


def get_quotes(text, explanation, kind):
    return [text[each.start : each.end] for each in explanation.sentences if each.kind == kind]


def test_every_input_but_the_encoder_has_exactly_one_construct():
    specs = [*get_feature_specs(), *PROXIES.values(), *DISCOURSE_FEATURES, *QUALITY_FEATURES]
    names = set(list_input_names([*specs, COHERENCE_FEATURE, SOURCE_MATCH_FEATURE])) - {"encoder"}
    counts = {name: sum(name in each.input_names for each in CONSTRUCTS) for name in names}
    assert {name: count for name, count in counts.items() if count != 1} == {}


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from(TRAIT_KINDS))
def test_no_reason_has_a_backward_sign_whatever_the_weights(seed, trait_kind):
    specs, rng = get_feature_specs(), np.random.default_rng(seed)
    z_scores = rng.normal(size=len(specs)).astype(np.float32)
    contributions = rng.normal(0, 0.05, len(list_input_names(specs))).astype(np.float32)
    z_by_name = dict(zip((spec.name for spec in specs), z_scores, strict=True))
    calibration = train_model(30).scorer.regressions[0].calibration
    explanation = Explainer(specs, trait_kind).build_explanation(
        calibration, float(contributions.sum()), z_scores, contributions, ()
    )
    for reason in explanation.reasons:
        if reason.name == "overall":
            assert reason.effect * sum(explanation.shares.values()) > 0
            assert ("stronger" in reason.wording) == (reason.effect > 0)
            continue
        construct = CONSTRUCTS_BY_NAME[reason.name]
        assert trait_kind in construct.trait_kinds
        # Each true statement about the essay, with 1 if it is praise and -1 if it is not.
        statements = {}
        for observation in construct.observations:
            for name in [name for name in observation.signs if name in z_by_name][:1]:
                direction = np.sign(z_by_name[name] * observation.signs[name])
                statements[observation.strong if direction > 0 else observation.weak] = direction
        phrases = reason.wording.partition(": ")[2].removesuffix(" than most essays").split(" and ")
        assert {statements[phrase] for phrase in phrases} == {np.sign(reason.effect)}


def test_reasons_suit_the_trait():
    text = " ".join(FACTS).replace("blood", "blud").replace("the ", "teh ").lower()
    conventions, ideas = (
        {reason.name: reason for reason in explain_text(train_model(), text, trait).reasons}
        for trait in ("conventions", "ideas")
    )
    assert "less accurate spelling" in conventions["conventions"].wording
    assert conventions["conventions"].effect < 0 < ideas["ideas"].effect
    assert "ideas" not in conventions and "conventions" not in ideas


def test_misspelt_sentence_lowers_conventions_and_facts_raise_ideas():
    model = train_model()
    assert get_quotes(TEXT, explain_text(model, TEXT, "conventions"), "lowered")[0] == MISSPELT
    raised = get_quotes(TEXT, explain_text(model, TEXT, "ideas"), "raised")
    assert raised and set(raised) <= set(FACTS)


@pytest.mark.parametrize("graded", [0, 30])
def test_deleting_a_named_sentence_changes_the_score_by_its_effect(graded):
    # The offsets count code points, and skip the name header.
    model, text = train_model(graded), f"Name: Zoë Hart\n\n{TEXT.replace('organ', 'organ 🫀')}"
    score = model.score([text], explain=True)[0].scores["overall"]
    assert len(score.explanation.sentences) >= 2
    for sentence in score.explanation.sentences:
        assert (sentence.start, sentence.end) in analyse_text(text).sentences
        [result] = model.score([text[: sentence.start] + text[sentence.end :]])
        assert score.raw - result.scores["overall"].raw == pytest.approx(sentence.effect, abs=0.01)


def test_run_on_is_not_praised_and_disclosure_is_not_named():
    run_on = " and ".join(fact.rstrip(".").lower() for fact in FACTS[3:9]).capitalize() + "."
    disclosure = "I want to kill myself and nobdy at hom cairs abowt it."
    text = " ".join([*FACTS[:3], run_on, disclosure])
    for score in train_model().score([text], explain=True)[0].scores.values():
        assert run_on not in get_quotes(text, score.explanation, "raised")
        assert all(each.end < text.index(disclosure) for each in score.explanation.sentences)


@pytest.mark.parametrize(
    "opening", ["Lastly i think that", "lastly I think that", "I beleive that"]
)
def test_sentence_with_an_error_is_not_praised_for_conventions(opening):
    sentence = f"{opening} {FACTS[9].lower()}"
    text = " ".join([MISSPELT.capitalize(), FACTS[0], f"{FACTS[1]}\n\n", sentence])
    assert sentence not in get_quotes(
        text, explain_text(train_model(), text, "conventions"), "raised"
    )


@pytest.mark.parametrize("text", [FACTS[0], "Blood.", "Yes. No. Yes."])
def test_one_sentence_or_only_fragments_name_none(text):
    assert explain_text(train_model(), text).sentences == ()


def test_long_essay_is_divided_into_passages_of_whole_sentences(monkeypatch):
    monkeypatch.setattr(sentence_effects, "MAX_PASSAGES", 5)
    text = " ".join(FACTS)
    quotes = get_quotes(text, explain_text(train_model(), text), "raised")
    assert quotes and set(quotes) <= {" ".join(FACTS[i : i + 2]) for i in range(0, 10, 2)}


def test_sentences_include_the_encoder_without_encoding_again(essay_encoder, encoded_texts):
    model = Training(TASK, make_heart_essays(12, 12)).fit()
    encoded_texts.clear()
    explanation = explain_text(model, TEXT)
    assert len(encoded_texts) == 1
    regression = replace(model.scorer.regressions[0], embedding_slopes=None)
    ablated = replace(model, scorer=replace(model.scorer, regressions=(regression,)))
    assert explanation.sentences and explain_text(ablated, TEXT).sentences != explanation.sentences
