"""A rubric's model, learnt on other prompts, as the prior of a new prompt."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring import rubric_training
from scoring.errors import InputError
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.model import Model
from scoring.rubric_training import RubricTraining, sample_essay_ids
from scoring.scale import Scale
from scoring.settings import Settings
from scoring.task import Essay, PooledPrompt, Task, Trait
from scoring.training import Training
from tests.support.heart_essays import generate_essay_text

# Grades are a level from 1 to 6 plus a shift, and leave room on both sides.
SCALE = Scale(0, 12)
TASK = Task((Trait("overall", SCALE),), prompt="Explain how the heart works.")
LEVELS = (1, 2, 3, 4, 5, 6) * 4


def make_essays(prefix, levels=LEVELS, shift=None, grader=""):
    """Return essays of `levels`, graded as level + `shift`, or ungraded if `shift` is None."""
    return tuple(
        Essay(
            f"{prefix}-{index}",
            generate_essay_text(level, f"{prefix}{index}"),
            {} if shift is None else {"overall": level + shift},
            grader=grader,
        )
        for index, level in enumerate(levels)
    )


def make_prompt(key, shift=2, grader="", school_year=None):
    task = replace(TASK, school_year=school_year)
    return PooledPrompt(key, task, make_essays(key, shift=shift, grader=grader))


@cache
def fit_rubric():
    return RubricTraining(TASK, [make_prompt("first"), make_prompt("second")]).fit()


def score_essays(model, essays, **options):
    return [r.scores["overall"] for r in model.score([e.text for e in essays], **options)]


def compute_mean_shift(model):
    """Return the mean of expected grade - level, on essays that no model has seen."""
    scores = score_essays(model, make_essays("unseen"))
    return np.mean([score.expected for score in scores]) - np.mean(LEVELS)


def test_first_essay_of_a_new_prompt_is_scored_on_the_rubrics_standard():
    model = Training(TASK, make_essays("new", [3]), rubric=fit_rubric()).fit()
    scores = score_essays(model, make_essays("unseen"))

    errors = [score.raw - (level + 2) for score, level in zip(scores, LEVELS, strict=True)]
    assert np.abs(errors).mean() < 0.7
    assert sum(s.low <= level + 2 <= s.high for s, level in zip(scores, LEVELS, strict=True)) >= 21
    assert model.rubric.essay_count == 48


def test_score_without_own_grades_does_not_depend_on_the_class():
    weak, strong = make_essays("weak", [1, 2] * 5), make_essays("strong", [5, 6] * 5)
    in_weak_class, in_strong_class = (
        [s.raw for s in score_essays(Training(TASK, c, rubric=fit_rubric()).fit(), weak + strong)]
        for c in (weak, strong)
    )
    assert in_weak_class == pytest.approx(in_strong_class, abs=1e-3)
    assert np.mean(in_weak_class[:10]) == pytest.approx(3.5, abs=0.6)
    assert np.mean(in_weak_class[10:]) == pytest.approx(7.5, abs=0.6)


def test_prompt_moves_to_its_own_standard_as_its_grades_arrive():
    prompt_essays = make_essays("own", shift=5)
    shifts = [
        compute_mean_shift(Training(TASK, prompt_essays[:count], rubric=fit_rubric()).fit())
        for count in (1, 6, 24)
    ]
    assert 2 < shifts[0] < 3.5
    assert shifts[1:] == pytest.approx([5, 5], abs=0.5)


def test_scores_are_on_the_standard_of_the_prompts_grader():
    prompts = [
        make_prompt(f"{grader}{index}", shift, grader)
        for grader, shift in (("severe", 1), ("lenient", 4))
        for index in range(2)
    ]
    shifts = {}
    for grader in ("severe", "newcomer", "lenient"):
        task = replace(TASK, grader=grader)
        rubric = RubricTraining(task, prompts).fit()
        shifts[grader] = compute_mean_shift(Training(task, make_essays("new"), rubric=rubric).fit())
    assert shifts == pytest.approx({"severe": 1, "newcomer": 2.5, "lenient": 4}, abs=0.5)


def test_same_text_scores_lower_in_a_year_that_is_graded_more_strictly():
    prompts = [make_prompt(f"year{year}", 12 - year, school_year=year) for year in (7, 8, 10, 11)]
    shifts = []
    for year in (7, 9, 11):
        task = replace(TASK, school_year=year)
        rubric = RubricTraining(task, prompts).fit()
        shifts.append(compute_mean_shift(Training(task, make_essays("new"), rubric=rubric).fit()))
    assert shifts == pytest.approx([5, 3, 1], abs=0.5)


def test_severity_within_a_prompt_is_not_mistaken_for_quality():
    # The severe grader has more of the strong essays, which hides the difference between levels.
    severe = make_essays("a", (2, 3, 4, 5, 5, 6, 6, 6) * 3, 0, "severe")
    lenient = make_essays("b", (1, 1, 1, 2, 2, 3, 4, 5) * 3, 3, "lenient")

    def compute_slope(essays):
        scores = score_essays(Training(TASK, essays).fit(), make_essays("unseen"))
        return np.polyfit(LEVELS, [score.expected for score in scores], 1)[0]

    anonymous = [replace(essay, grader="") for essay in severe + lenient]
    assert compute_slope(anonymous) + 0.15 < compute_slope(severe + lenient) < 1


def test_explanation_is_additive_and_names_only_the_prompts_own_essays():
    prompt_essays = make_essays("own", LEVELS[:6], shift=2)
    model = Training(TASK, prompt_essays, rubric=fit_rubric()).fit()
    scores = score_essays(model, make_essays("unseen"), explain=True)

    for score in [*scores, *model.held_out_scores["overall"].values()]:
        explanation = score.explanation
        assert explanation.typical + sum(explanation.shares.values()) == pytest.approx(
            score.raw, abs=1e-3
        )
        assert {essay.id for essay in explanation.nearest} <= {essay.id for essay in prompt_essays}
    # The rubric's part is in the shares, so the typical score is about the same for every essay.
    assert np.ptp([score.explanation.typical for score in scores]) < 0.05


def test_held_out_score_ignores_the_essays_own_grade():
    prompt_essays = make_essays("own", shift=2)
    changed = (replace(prompt_essays[0], scores={"overall": 5}), *prompt_essays[1:])
    before, after = (
        Training(TASK, essays, rubric=fit_rubric()).fit().held_out_scores["overall"]["own-0"]
        for essays in (prompt_essays, changed)
    )
    assert after.expected == pytest.approx(before.expected, abs=0.3)


def test_stored_models_give_the_same_scores_and_hold_no_id_or_grader():
    plan = RubricTraining(TASK, [make_prompt("earlier", grader="grader-key")])
    packed = plan.fit().to_bytes()
    training = Training(TASK, make_essays("own", [1, 6], 2), rubric=RubricModel.from_bytes(packed))
    model, unseen = training.fit(), make_essays("unseen")

    assert sorted(plan.essay_ids) == sorted(("earlier", f"earlier-{n}") for n in range(24))
    assert b"earlier" not in model.to_bytes() and b"grader-key" not in model.to_bytes()
    assert score_essays(Model.from_bytes(model.to_bytes()), unseen) == score_essays(model, unseen)


def test_fingerprints_change_with_exactly_the_inputs():
    prompt = make_prompt("first")
    fingerprint = RubricTraining(TASK, [prompt]).fingerprint
    reordered = replace(prompt, essays=(*prompt.essays[::-1], *make_essays("ungraded")))
    assert RubricTraining(replace(TASK, prompt="Describe the lungs."), [reordered]).fingerprint == (
        fingerprint
    )
    for task, other in (
        (TASK, make_prompt("first", shift=3)),
        (TASK, make_prompt("first", grader="other")),
        (TASK, replace(prompt, essays=prompt.essays[1:])),
        (replace(TASK, grader="other"), prompt),
        (replace(TASK, school_year=9), prompt),
    ):
        assert RubricTraining(task, [other]).fingerprint != fingerprint
    prompt_essays = make_essays("own")
    assert (
        Training(TASK, prompt_essays, rubric=fit_rubric()).fingerprint
        != Training(TASK, prompt_essays).fingerprint
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"language": "de"},
        {"kind": "short"},
        {"traits": (Trait("overall", Scale(0, 20)),)},
    ],
)
def test_prompt_in_another_language_kind_or_scale_teaches_nothing(changes):
    plan = RubricTraining(TASK, [replace(make_prompt("other"), task=replace(TASK, **changes))])
    assert (plan.essay_ids, plan.fit()) == ((), None)


def test_single_methods_stand_alone():
    method, prompt_essays = Settings(method="peg"), make_essays("own", shift=2)
    assert RubricTraining(TASK, [make_prompt("first")], method).fit() is None
    assert Training(TASK, prompt_essays, method, fit_rubric()).fit().rubric is None


def test_trait_without_pooled_grades_is_learnt_from_the_prompt_alone():
    task = replace(TASK, traits=(*TASK.traits, Trait("spelling", Scale(1, 4))))
    rubric, prompt_essays = RubricTraining(task, [make_prompt("first")]).fit(), make_essays("own")
    pooled, alone = (
        Training(task, prompt_essays, rubric=r).fit().score([prompt_essays[0].text])
        for r in (rubric, None)
    )
    assert pooled[0].scores["spelling"] == alone[0].scores["spelling"]
    assert pooled[0].scores["overall"] != alone[0].scores["overall"]


@pytest.mark.parametrize("levels", [[3], [3, 3, 3, 3, 3, 3]])
def test_pool_of_few_or_identical_grades_still_ranks_essays(levels):
    prompt = PooledPrompt("few", TASK, make_essays("few", levels, 2))
    prompt_essays = make_essays("own", [4] * 6, 2)
    model = Training(TASK, prompt_essays, rubric=RubricTraining(TASK, [prompt]).fit()).fit()
    weak, strong = score_essays(model, make_essays("unseen", [1, 6]))
    assert weak.raw < 6 < strong.raw


def test_invalid_inputs_are_rejected():
    with pytest.raises(InputError, match='"first" is used by 2 prompts'):
        RubricTraining(TASK, [make_prompt("first"), make_prompt("first")])
    with pytest.raises(InputError, match="off the scale"):
        RubricTraining(TASK, [make_prompt("first", shift=10)])
    with pytest.raises(InputError, match="another language, encoder or set of scales"):
        Training(replace(TASK, language="de"), make_essays("own"), rubric=fit_rubric())


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.integers(0, 900), max_size=8), st.integers(0, 70))
def test_sample_is_capped_stable_and_prefers_the_first_prompts(sizes, class_count):
    ids = {f"p{n}": [*map(str, range(size))] for n, size in enumerate(sizes + [28] * class_count)}
    sample = sample_essay_ids(ids)

    total = sum(map(len, ids.values()))
    assert sum(map(len, sample.values())) == min(total, rubric_training.MAX_POOLED_ESSAYS)
    assert list(sample) == [key for key in ids if ids[key]][: len(sample)]
    assert sample_essay_ids(sample) == sample
    shuffled = {key: random.Random(0).sample(value, len(value)) for key, value in ids.items()}
    assert sample_essay_ids(shuffled) == sample
