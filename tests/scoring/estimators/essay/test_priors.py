"""Scores before any grade, and from so few grades that the prior matters."""

import random
from dataclasses import replace
from itertools import starmap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.estimators.essay.priors import REFERENCE_FEATURES
from scoring.features.encoder_quality.extractor import QUALITY_FEATURES
from scoring.features.peg.extractor import PROXIES
from scoring.numerics.grade_distribution import clip_residuals
from scoring.rubric_training import RubricTraining
from scoring.scale import Scale
from scoring.settings import Settings
from scoring.task import Essay, PooledPrompt, Task, Trait
from scoring.training import Training
from scoring.trait_kinds import TRAIT_KINDS
from tests.support.heart_essays import FACTS, SCALE, TASK, generate_essay_text

LEVELS = (1, 2, 3, 4, 5, 6) * 2
TEXTS = [generate_essay_text(level, 1000 + index) for index, level in enumerate(LEVELS)]


def score_without_grades(task, texts):
    essays = [Essay(str(index), text) for index, text in enumerate(texts)]
    return [result.scores for result in Training(task, essays).fit().score(texts)]


def test_reference_table_names_real_features_and_every_kind():
    assert REFERENCE_FEATURES.keys() <= {*PROXIES, *(spec.name for spec in QUALITY_FEATURES)}
    assert {len(row.weights) for row in REFERENCE_FEATURES.values()} == {len(TRAIT_KINDS)}


def test_weak_class_scores_below_strong_class_without_grades():
    weak, strong = (
        [generate_essay_text(level, seed) for seed in range(6) for level in levels]
        for levels in ((1, 2), (5, 6))
    )
    weak_mean, strong_mean = (
        np.mean([scores["overall"].raw for scores in score_without_grades(TASK, texts)])
        for texts in (weak, strong)
    )
    assert strong_mean - weak_mean > 1


@pytest.mark.parametrize("classmates", [[], TEXTS], ids=["alone", "in_a_class"])
def test_traits_differ_by_kind_without_grades(classmates):
    task = Task((Trait("Ideas", SCALE), Trait("Conventions", SCALE)), sources=TASK.sources)
    careless = " ".join(FACTS).lower().replace("oo", "u").replace("th", "d").replace(", ", " ,")
    careful = " ".join(FACTS[:2])
    careless_scores, careful_scores = (
        score_without_grades(task, [text, *classmates])[0] for text in (careless, careful)
    )
    assert careless_scores["Ideas"].raw > careless_scores["Conventions"].raw + 1
    assert careful_scores["Ideas"].raw < careful_scores["Conventions"].raw


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    levels=st.lists(st.integers(1, 6), min_size=2, max_size=5),
    stray_fraction=st.sampled_from([0, 1]),
    scale=st.sampled_from([Scale(0, 3), Scale(1, 6), Scale(0, 60), Scale(0, 100)]),
    method=st.sampled_from(["combined", "combined", "peg"]),
    has_pool=st.booleans(),
    seed=st.integers(0, 100),
)
def test_one_stray_grade_among_up_to_five_never_reverses_the_ranking(
    levels, stray_fraction, scale, method, has_pool, seed
):
    task, generator = Task((Trait("overall", scale),), TASK.prompt), random.Random(seed)

    def convert_fraction(fraction):
        return scale.round_to_point(scale.minimum + fraction * (scale.maximum - scale.minimum))

    def make_essay(index, level):
        # The honest grades use the middle of the scale, so the stray one is far from them.
        grade = convert_fraction(0.25 + level / 12)
        return Essay(str(index), generate_essay_text(level, generator.random()), {"overall": grade})

    # The stray grade is the maximum for the weakest essay, or the minimum for the best.
    ordered_levels = sorted(levels, reverse=not stray_fraction)
    stray, *essays = starmap(make_essay, enumerate(ordered_levels))
    essays.append(replace(stray, scores={"overall": convert_fraction(stray_fraction)}))
    pool = [PooledPrompt("other", task, tuple(essays))] if has_pool else []
    rubric = RubricTraining(task, pool).fit()
    prompt_essays = [Essay("new", TEXTS[0])] if has_pool and method == "combined" else essays
    results = Training(task, prompt_essays, Settings(method=method), rubric).fit().score(TEXTS)

    assert np.corrcoef(LEVELS, [result.scores["overall"].raw for result in results])[0, 1] > 0.4


def test_clip_residuals_moves_only_the_stray_grade():
    expected = np.arange(5.0)
    assert clip_residuals(expected, np.array([2.0, 3, 4, 5, -20]), 1).tolist() == pytest.approx(
        [2, 3, 4, 5, 4.4]
    )


def test_grades_that_agree_with_one_another_can_reverse_the_prior():
    levels = LEVELS * 3
    essays = [
        Essay(str(index), generate_essay_text(level, index), {"overall": 7 - level})
        for index, level in enumerate(levels)
    ]
    results = Training(TASK, essays).fit().score(TEXTS)
    assert np.corrcoef(LEVELS, [result.scores["overall"].raw for result in results])[0, 1] < -0.9
