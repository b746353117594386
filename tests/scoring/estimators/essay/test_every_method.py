"""Contract tests for every scoring method, with and without grades."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.errors import InputError
from scoring.model import Model
from scoring.scale import Scale
from scoring.settings import METHODS, Settings
from scoring.task import Essay, Task, Trait
from scoring.training import Training
from tests.support.heart_essays import (
    FACTS,
    FILLER_SENTENCES,
    SCALE,
    TASK,
    generate_essay_text,
    make_heart_essays,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CLASS_SIZE = 42
UNSEEN_TEXTS = [generate_essay_text(1 + index % 6, seed=1000 + index) for index in range(12)]
EDGE_CASE_TEXTS = {
    "one word": "Heart",
    "one function word": "the",
    "one number": "42",
    "unpunctuated": " ".join(FACTS).lower().replace(".", "").replace(",", "").replace(";", ""),
    "Cyrillic": "Сердце качает кровь по всему телу. В нём четыре камеры.",
    "Chinese": "心脏把血液输送到全身。",
    "Arabic": "القلب يضخ الدم إلى الجسم.",
    "emoji among words": "❤️ the heart 🫀 pumps 🩸",
    "one endless word": "a" * 5000,
    "control characters": "The\x00heart\x1b pumps\ud800 blood\u200b.",
    "repeated": "blood " * 2000,
}
UNSCORABLE_TEXTS = {"": "blank", " \n\t": "blank", "❤️🫀🩸": "unreadable", "?!...": "unreadable"}
TEXTS = st.one_of(
    st.text(max_size=60),
    st.lists(st.sampled_from([*FACTS, *FILLER_SENTENCES, "\n\n", "(", '"', "7", "ß", "🫀"])).map(
        " ".join
    ),
)

parametrize_models = pytest.mark.parametrize(
    ("method", "graded_count"),
    [(method, graded_count) for method in METHODS for graded_count in (0, CLASS_SIZE)],
)


def train_model(method, training_essays, task=TASK):
    return Training(task, training_essays, Settings(method=method)).fit()


@cache
def get_cached_model(method, graded_count):
    return train_model(method, make_heart_essays(CLASS_SIZE, graded_count))


def assert_on_scale(score, scale=SCALE):
    assert all(map(scale.has_point, (score.low, score.score, score.high)))
    assert score.low <= score.score <= score.high
    assert scale.is_in_range(score.raw)
    assert score.score == scale.round_to_point(score.raw)
    assert 0 <= score.doubt <= 1


def assert_scored_or_explained(result, traits=TASK.traits):
    if result.code:
        assert not result.scores
        assert any(flag.reason for flag in result.flags)
        return
    for trait in traits:
        score = result.scores[trait.name]
        assert_on_scale(score, trait.scale)
        total = score.explanation.typical + sum(score.explanation.shares.values())
        assert total == pytest.approx(score.raw, abs=0.01)
        assert all(math.isfinite(reason.effect) for reason in score.explanation.reasons)


@parametrize_models
def test_model_is_independent_of_essay_order(method, graded_count):
    retrained = train_model(method, make_heart_essays(CLASS_SIZE, graded_count)[::-1])
    assert retrained.to_bytes() == get_cached_model(method, graded_count).to_bytes()


@parametrize_models
def test_result_is_independent_of_batch_and_index(method, graded_count):
    model = get_cached_model(method, graded_count)
    batch_results = model.score(UNSEEN_TEXTS, explain=True)
    assert model.score(UNSEEN_TEXTS[::-1], explain=True) == batch_results[::-1]
    assert [model.score([text], explain=True)[0] for text in UNSEEN_TEXTS] == batch_results


@parametrize_models
def test_deserialised_model_gives_identical_results(method, graded_count):
    model = get_cached_model(method, graded_count)
    stored = Model.from_bytes(model.to_bytes())
    assert stored.score(UNSEEN_TEXTS, explain=True) == model.score(UNSEEN_TEXTS, explain=True)
    assert dict(stored.held_out_scores["overall"]) == dict(model.held_out_scores["overall"])
    assert stored.next_to_grade == model.next_to_grade


@parametrize_models
def test_edge_case_text_gets_valid_score_or_code(method, graded_count):
    for result in get_cached_model(method, graded_count).score(
        EDGE_CASE_TEXTS.values(), explain=True
    ):
        assert_scored_or_explained(result)


@parametrize_models
def test_text_without_words_gets_code_and_no_score(method, graded_count):
    results = get_cached_model(method, graded_count).score(UNSCORABLE_TEXTS)
    assert [(result.code, result.scores) for result in results] == [
        (code, {}) for code in UNSCORABLE_TEXTS.values()
    ]


@parametrize_models
def test_scores_increase_with_quality_and_are_provisional_without_grades(method, graded_count):
    scores = [
        result.scores["overall"]
        for result in get_cached_model(method, graded_count).score(UNSEEN_TEXTS)
    ]
    by_level = np.reshape([score.raw for score in scores], (-1, 6))
    assert by_level[:, 4:].mean() > by_level[:, :2].mean() + 0.5
    assert {score.provisional for score in scores} == {not graded_count}


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    method=st.sampled_from(list(METHODS)), graded_count=st.sampled_from([0, CLASS_SIZE]), text=TEXTS
)
def test_arbitrary_text_gets_valid_score_or_code(method, graded_count, text):
    assert_scored_or_explained(
        get_cached_model(method, graded_count).score([text], explain=True)[0]
    )


@st.composite
def generate_small_cohort(draw):
    """Return a task with edge-case scales, and up to eight essays with arbitrary missing grades."""
    scales = draw(
        st.lists(st.sampled_from([SCALE, Scale(0, 1), Scale(-5, 95, 0.5)]), min_size=1, max_size=2)
    )
    traits = tuple(Trait(f"trait {index}", scale) for index, scale in enumerate(scales))
    texts = draw(
        st.lists(st.sampled_from([*UNSEEN_TEXTS[:6], "Heart", "the", "心脏", ""]), max_size=8)
    )
    grades = st.fixed_dictionaries(
        {}, optional={trait.name: st.sampled_from(trait.scale.points) for trait in traits}
    )
    task = replace(draw(st.sampled_from([TASK, Task(())])), traits=traits)
    task = replace(task, language=draw(st.sampled_from(["en", "en", "und"])))
    return task, [Essay(str(index), text, draw(grades)) for index, text in enumerate(texts)]


@settings(max_examples=120, deadline=None, derandomize=True)
@given(method=st.sampled_from(list(METHODS)), cohort=generate_small_cohort())
def test_small_cohort_trains_or_raises_input_error(method, cohort):
    task, training_essays = cohort
    try:
        model = train_model(method, training_essays, task)
    except InputError as error:
        assert any(cause in str(error) for cause in ("same score", "no essay", "needs", "language"))
        return
    for result in model.score(
        [UNSEEN_TEXTS[5], "Heart", *(essay.text for essay in training_essays[:2])], explain=True
    ):
        assert_scored_or_explained(result, task.traits)
    for trait in task.traits:
        for score in model.held_out_scores[trait.name].values():
            assert_on_scale(score, trait.scale)
