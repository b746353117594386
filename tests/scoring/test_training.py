"""Tests of training the default model, from zero grades to multiple blocks."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from scoring.errors import InputError
from scoring.estimators.essay import fitting
from scoring.model import Model
from scoring.psychometrics.agreement import compute_pearson_r, compute_qwk
from scoring.scale import Scale
from scoring.task import MAX_TEXT_CHARACTERS, Essay, Task, Trait
from scoring.training import MAX_UNGRADED_ESSAYS, Training
from tests.support.heart_essays import FACTS, SCALE, TASK, generate_essay_text, make_heart_essays

LEVELS = [1 + number % 6 for number in range(120)]
UNSEEN_TEXTS = [generate_essay_text(level, 1000 + index) for index, level in enumerate(LEVELS)]


@cache
def train_model(essay_count, graded=None):
    return Training(TASK, make_heart_essays(essay_count, graded)).fit()


def score_texts(model, texts=UNSEEN_TEXTS, trait="overall", explain=False):
    return [result.scores[trait] for result in model.score(texts, explain)]


def simulate_rating(level, generator):
    return SCALE.round_to_point(level + generator.gauss(0, 0.8))


@pytest.mark.parametrize(("graded_count", "min_qwk"), [(0, 0.7), (1, 0.5), (5, 0.8), (30, 0.9)])
def test_model_reaches_minimum_qwk_at_each_grade_count(graded_count, min_qwk):
    scores = score_texts(train_model(60, graded_count))
    assert compute_qwk(LEVELS, [score.score for score in scores]) > min_qwk
    assert {score.provisional for score in scores} == {graded_count < 25}


def test_interval_width_decreases_with_grade_count():
    widths = [
        np.mean([score.high - score.low for score in score_texts(train_model(60, graded_count))])
        for graded_count in (0, 5, 30)
    ]
    assert widths == sorted(set(widths), reverse=True)


def test_inverted_grades_override_prior_ranking():
    inverted_essays = [
        Essay(essay.id, essay.text, {"overall": 7 - essay.scores["overall"]})
        for essay in make_heart_essays(60)
    ]
    scores = score_texts(Training(TASK, inverted_essays).fit())
    assert compute_qwk([7 - level for level in LEVELS], [score.score for score in scores]) > 0.8


def test_interval_coverage_and_doubt_are_calibrated_on_noisy_ratings():
    generator = random.Random(0)
    noisy = [
        Essay(
            essay.id, essay.text, {"overall": simulate_rating(essay.scores["overall"], generator)}
        )
        for essay in make_heart_essays(150)
    ]
    scores = score_texts(Training(TASK, noisy).fit()) * 10
    human = np.array([simulate_rating(level, generator) for level in LEVELS * 10])
    point, low, high, doubt = np.array(
        [(score.score, score.low, score.high, score.doubt) for score in scores]
    ).T
    assert 0.86 < np.mean((low <= human) & (human <= high)) < 0.95
    assert doubt.mean() == pytest.approx(np.mean(np.abs(human - point) > 1), abs=0.04)


def test_held_out_scores_do_not_leak_grades():
    generator = random.Random(1)
    randomly_graded = [
        Essay(essay.id, essay.text, {"overall": generator.randint(1, 6)})
        for essay in make_heart_essays(150)
    ]
    model = Training(TASK, randomly_graded).fit()
    grades = [essay.scores["overall"] for essay in randomly_graded]
    held_out = [model.held_out_scores["overall"][essay.id].raw for essay in randomly_graded]
    in_sample = [
        score.raw for score in score_texts(model, [essay.text for essay in randomly_graded])
    ]
    assert compute_pearson_r(grades, held_out) < 0.2 < compute_pearson_r(grades, in_sample)


@pytest.mark.parametrize("graded", [0, 30])
def test_explanation_shares_sum_to_raw_score(graded):
    model = train_model(60, graded)
    scores = score_texts(model, explain=True)
    assert [replace(score, explanation=None) for score in scores] == score_texts(model)
    for score in [*scores, *model.held_out_scores["overall"].values()]:
        explanation = score.explanation
        assert explanation.typical + sum(explanation.shares.values()) == pytest.approx(
            score.raw, abs=1e-3
        )
    assert np.ptp([score.explanation.typical for score in scores]) < 0.05


def test_misspellings_lower_mechanics_share():
    clean = " ".join(FACTS[:6])
    misspelt = clean.replace("blood", "blud").replace("heart", "hart").lower().replace(",", "")
    clean_explanation, misspelt_explanation = (
        score.explanation
        for score in score_texts(train_model(60, 0), [clean, misspelt], explain=True)
    )
    assert misspelt_explanation.shares["mechanics"] < clean_explanation.shares["mechanics"]
    assert clean_explanation.reasons and all(
        reason.wording.endswith("than most essays") for reason in clean_explanation.reasons
    )


def test_neighbours_are_graded_and_exclude_held_out_essay():
    model, graded = (
        train_model(60, 30),
        {essay.id: essay for essay in make_heart_essays(60, 30) if essay.scores},
    )
    nearest = score_texts(model, [graded["e7"].text], explain=True)[0].explanation.nearest
    assert (nearest[0].id, nearest[0].score) == ("e7", graded["e7"].scores["overall"])
    assert set(model.held_out_scores["overall"]) == set(graded)
    for essay_id, score in model.held_out_scores["overall"].items():
        assert {neighbour.id for neighbour in score.explanation.nearest} <= set(graded) - {essay_id}


def test_next_to_grade_is_ungraded_and_covers_score_range():
    levels = {essay.id: essay.scores["overall"] for essay in make_heart_essays(60)}
    selected_levels = [levels[essay_id] for essay_id in train_model(60, 0).next_to_grade[:6]]
    assert min(selected_levels) <= 2 and max(selected_levels) >= 5
    assert not set(train_model(60, 30).next_to_grade) & {f"e{index}" for index in range(30)}


def test_traits_are_fitted_to_separate_grades_and_scales():
    task = replace(TASK, traits=(*TASK.traits, Trait("valves", Scale(0, 100, 5))))
    two_trait_essays = [
        replace(essay, scores={**essay.scores, "valves": 80 if "Valves" in essay.text else 20})
        if index % 4
        else essay
        for index, essay in enumerate(make_heart_essays(100))
    ]
    model = Training(task, two_trait_essays).fit()
    valves = [score.score for score in score_texts(model, trait="valves")]
    assert compute_pearson_r(["Valves" in text for text in UNSEEN_TEXTS], valves) > 0.9
    assert compute_qwk(LEVELS, [score.score for score in score_texts(model)]) > 0.9
    assert len(model.held_out_scores["valves"]) == 75


def test_multi_block_fit_approximates_single_block_fit(monkeypatch):
    single_block_scores = [score.raw for score in score_texts(train_model(120))]
    monkeypatch.setattr(fitting, "MAX_SINGLE_BLOCK_SIZE", 45)
    monkeypatch.setattr(fitting, "MAX_MULTI_BLOCK_SIZE", 45)
    model = Model.from_bytes(Training(TASK, make_heart_essays(120)).fit().to_bytes())
    multi_block_scores = [score.raw for score in score_texts(model)]
    assert (
        multi_block_scores != single_block_scores
        and compute_qwk(single_block_scores, multi_block_scores) > 0.99
    )
    assert len(model.held_out_scores["overall"]) == 120


def test_ungraded_essays_are_included_only_below_grade_threshold():
    assert len(Training(TASK, make_heart_essays(800, 99)).essay_ids) == 99 + MAX_UNGRADED_ESSAYS
    training = Training(TASK, make_heart_essays(150, 100))
    assert training.fingerprint == Training(TASK, make_heart_essays(100)).fingerprint


def test_new_grade_changes_model_fingerprint_but_not_space_fingerprint():
    before, after = (
        Training(TASK, make_heart_essays(60, 5)),
        Training(TASK, make_heart_essays(60, 6)),
    )
    assert before.fingerprint != after.fingerprint
    assert before.space_fingerprint == after.space_fingerprint
    assert after.fit(before.build_space()).to_bytes() == after.fit().to_bytes()


def test_reference_only_model_separates_high_and_low_quality_essays():
    high_score, low_score = score_texts(
        Training(TASK, []).fit(), [generate_essay_text(6, 0), generate_essay_text(1, 0)]
    )
    assert high_score.score >= 5 and low_score.score <= 3 and high_score.provisional


@pytest.mark.parametrize(
    ("invalid_essays", "message"),
    [
        ([], "no essay or model answer"),
        ([Essay("a", " ", {"overall": 1})], "no essay or model answer"),
        ([Essay("a", "One."), Essay("a", "Two.")], 'id "a" is used by 2'),
        ([Essay("a", "One.", {"overall": 7})], "score 7, off the scale of 1 to 6"),
        ([Essay("a", "One.", {"voice": 1})], '"voice", which is no trait'),
        ([Essay(n, n, {"overall": 3}) for n in "abc"], "All 3 graded essays have the same score"),
        ([Essay("a", "x" * (MAX_TEXT_CHARACTERS + 1))], "the limit is 200,000"),
    ],
)
def test_training_rejects_invalid_essays_with_specific_message(invalid_essays, message):
    with pytest.raises(InputError, match=message):
        Training(Task(TASK.traits), invalid_essays)


def test_training_accepts_few_identical_grades_among_ungraded_essays():
    training_essays = [
        essay if essay.id in ("e4", "e10", "e16") else Essay(essay.id, essay.text)
        for essay in make_heart_essays(60)
    ]
    assert [essay.scores["overall"] for essay in training_essays if essay.scores] == [3, 3, 3]
    assert len({score.score for score in score_texts(Training(TASK, training_essays).fit())}) > 2
