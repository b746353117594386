"""Short-answer scorers fitted to graded answers, and groups of equivalent answers."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from scoring.errors import InputError
from scoring.estimators.short_answer import regression
from scoring.estimators.short_answer.grouping import group_answers
from scoring.estimators.short_answer.model import ShortAnswerEstimator
from scoring.estimators.short_answer.question import GradedAnswer, Question
from scoring.estimators.short_answer.scorer import ShortAnswerScorer
from scoring.estimators.short_answer.training import fit_blends, fit_scorer
from scoring.estimators.short_answer.trees import fit_trees
from scoring.model import Model
from scoring.scale import Scale
from scoring.settings import Settings
from scoring.task import Essay, Task, Trait
from scoring.training import Training

SCALE = Scale(0, 2)
REFERENCE = "A seed needs water and warmth."
SCORES_BY_PHRASE = {
    "water and warmth": 2,
    "some warmth and also water": 2,
    "water": 1,
    "warmth": 1,
    "music": 0,
    "a plastic pot": 0,
}
GRADED = [
    GradedAnswer(f"{opening} {need}", f"{opening} {need}.", score)
    for opening, (need, score) in product(
        ("Seeds must have", "It wants", "You give it", "I think it takes", "They require"),
        SCORES_BY_PHRASE.items(),
    )
]


@pytest.fixture(scope="module")
def graded_scorer():
    return fit_scorer(Question(scale=SCALE), GRADED)


def test_scorer_fits_without_a_reference(graded_scorer):
    predictions = {
        phrase: graded_scorer.predict(f"The seed has to have {phrase}")
        for phrase in SCORES_BY_PHRASE
    }
    assert {
        phrase: prediction.score.score for phrase, prediction in predictions.items()
    } == SCORES_BY_PHRASE
    assert not predictions["water"].provisional
    assert {idea.text: idea.found for idea in predictions["water"].ideas}["water"]
    assert not {idea.text: idea.found for idea in predictions["water"].ideas}["warmth"]


def test_negated_exemplar_is_flagged_without_a_reference(graded_scorer):
    prediction = graded_scorer.predict("Seeds must not have water and warmth.")
    assert prediction.score.score < 2
    assert [flag.kind for flag in prediction.flags] == ["negated"]


def test_long_exemplar_is_excluded_from_contradiction_detection():
    rest = (
        "The heat should be steady through the day and the night, and the rain should be "
        "fresh and given a little at a time, so that the soil stays moist."
    )
    best = [GradedAnswer("best", f"Seeds must have water and warmth. {rest}", 2)]
    best += [example for example in GRADED if example.grade < 2]
    answer = f"Seeds must not have water and warmth. {rest}"
    assert fit_scorer(Question(scale=SCALE), best).predict(answer).flags == ()
    question = Question(references=(best[0].text,), scale=SCALE)
    assert [flag.kind for flag in fit_scorer(question).predict(answer).flags] == ["negated"]


def test_interval_spans_a_binary_scale_without_grades():
    fitted = fit_scorer(Question(references=(REFERENCE,), scale=Scale(0, 1)))
    score = fitted.predict("A seed is small.").score
    assert (score.low, score.high) == (0, 1)


def test_scorer_is_invariant_to_order_and_serialization(graded_scorer):
    shuffled = fit_scorer(Question(scale=SCALE), random.Random(1).sample(GRADED, len(GRADED)))
    assert shuffled.to_bytes() == graded_scorer.to_bytes()
    assert ShortAnswerScorer.from_bytes(graded_scorer.to_bytes()).predict(
        "just watter"
    ) == graded_scorer.predict("just watter")


def test_held_out_prediction_excludes_its_own_grade():
    mislabelled = GradedAnswer("slip", "It is in need of music.", 2)
    fitted = fit_scorer(Question(scale=SCALE), [*GRADED, mislabelled])
    assert fitted.held_out["slip"].score.score == 0
    assert fitted.predict("it is in need of MUSIC").score.score == 2


def test_graded_answers_extend_the_reference():
    question, answer = Question(references=(REFERENCE,), scale=SCALE), "Give it rain in spring"
    extra = [
        GradedAnswer(text, text, 2) for text in ("Rain in spring", "Spring rain", "spring and rain")
    ]
    assert fit_scorer(question).predict(answer).score.score < 2
    assert fit_scorer(question, GRADED + extra).predict(answer).score.score == 2


def test_identical_grades_do_not_give_every_answer_full_credit():
    fitted = fit_scorer(Question(references=(REFERENCE,), scale=SCALE), GRADED[:2])
    assert fitted.predict("My uncle drives a bus.").score.score == 0
    with pytest.raises(InputError, match="two different grades"):
        fit_scorer(Question(scale=SCALE), GRADED[:2])


def test_keyword_flag_is_waived_after_lists_get_full_credit():
    question = Question(references=("The heart pumps blood to the lungs.",), scale=SCALE)
    lists = ("heart, pump, blood, lungs", "blood, heart, lungs, pump", "pumps, lungs, heart, blood")
    answer = "lungs, blood, pump, heart"
    assert fit_scorer(question).predict(answer).score.score < 2
    fitted = fit_scorer(question, [GradedAnswer(text, text, 2) for text in lists])
    assert (fitted.predict(answer).score.score, fitted.predict(answer).flags) == (2, ())


def test_scorer_predicts_labels():
    labels = ("right", "partly", "wrong")
    graded = [
        GradedAnswer(example.id, example.text, labels[2 - example.grade]) for example in GRADED
    ]
    fitted = fit_scorer(Question(labels=labels), graded)
    assert [fitted.predict(f"It asks for {phrase}").label for phrase in SCORES_BY_PHRASE] == [
        labels[2 - score] for score in SCORES_BY_PHRASE.values()
    ]


@pytest.mark.parametrize("grade", [3, "good", float("nan")])
def test_invalid_grade_error_names_the_answer(grade):
    with pytest.raises(InputError, match=r'Answer "x" needs a score from 0 to 2'):
        fit_scorer(Question(scale=SCALE), [*GRADED, GradedAnswer("x", "Water.", grade)])


def test_large_set_trains_trees_and_no_network(monkeypatch):
    monkeypatch.setattr(regression, "MIN_ENSEMBLE_ANSWERS", len(GRADED))
    fitted = ShortAnswerScorer.from_bytes(fit_scorer(Question(scale=SCALE), GRADED).to_bytes())
    assert [example.network for example in fitted.regression.ensembles] == [
        None
    ] * regression.FOLD_COUNT
    assert (
        fitted.predict("Only water and warmth").score.raw
        > fitted.predict("Only music").score.raw + 1
    )


def test_blends_share_one_fit_and_weight_only_their_own_components(monkeypatch):
    monkeypatch.setattr(regression, "MIN_ENSEMBLE_ANSWERS", len(GRADED))
    blends = [("process",), ("process", "trees")]
    alone, blended = (
        example.regression for example in fit_blends(Question(scale=SCALE), GRADED, blends)
    )
    assert alone.ensembles is blended.ensembles
    assert alone.blend_weights.tolist() == [1, 0, 0]
    assert (blended.blend_weights > 0).tolist() == [True, False, True]


def test_trees_fit_a_feature_interaction():
    features = np.random.default_rng(0).random((300, 12)) > 0.5
    targets = (features[:, :1] & ~features[:, 1:2]).astype(np.float32)
    trees = fit_trees(features, np.arange(12), targets, seed=0)
    assert [round(trees.predict(row)[0]) for row in features] == targets[:, 0].tolist()


def test_second_rating_shrinks_an_outlier_score():
    def predict_raw_score(*ratings):
        outlier = GradedAnswer("stray", "It is in need of music.", 2, ratings)
        others = [replace(example, ratings=(example.grade, example.grade)) for example in GRADED]
        return (
            fit_scorer(Question(scale=SCALE), [*others, outlier])
            .predict("In need of music")
            .score.raw
        )

    assert predict_raw_score(2, 0) < predict_raw_score(2, 2)


def test_groups_separate_contradictory_answers(graded_scorer):
    texts = [
        *("Foxes eat rabbits.", "foxes eat rabbits", "The fox eats the rabbit."),
        *("Rabbits eat foxes.", "Foxes do not eat rabbits.", "Grass is green.", "idk", "dunno"),
    ]
    groups = group_answers(texts, graded_scorer.preprocessor)
    assert [sorted(group.members) for group in groups[:2]] == [[0, 1, 2], [6, 7]]
    assert groups[1].unscorable == "no_answer"
    assert sorted(group.members for group in groups[2:]) == [(3,), (4,), (5,)]


def test_essay_interface_matches_the_scorer(graded_scorer):
    task = Task((Trait("score", SCALE),), kind="short")
    essays = [Essay(example.id, example.text, {"score": example.grade}) for example in GRADED]
    assert ShortAnswerEstimator.is_applicable(task, essays, Settings())
    assert not ShortAnswerEstimator.is_applicable(task, essays[:2], Settings())
    model = Training(task, [*essays, Essay("new", "Sunshine.")]).fit()
    scored, declined = Model.from_bytes(model.to_bytes()).score(["Warmth alone", "idk"])
    assert scored.scores["score"] == graded_scorer.predict("Warmth alone").score
    assert (declined.code, declined.flags[0].kind) == ("blank", "no_answer")
    assert (model.next_to_grade, len(model.held_out_scores["score"])) == (("new",), len(GRADED))
