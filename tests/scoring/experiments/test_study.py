"""Tests of the parameter study, its factors and its charts."""

import json
from dataclasses import asdict, replace
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest

from assessments.cli.study_charts import render_study_svg, render_study_text
from scoring.errors import InputError
from scoring.experiments.factors import FACTORS, apply_level, parse_levels
from scoring.experiments.study import run_study
from scoring.settings import Settings
from scoring.task import Essay, Task, Trait
from tests.support.heart_essays import SCALE, TASK, make_heart_essays

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@cache
def get_default_study():
    fractions = []
    study = run_study(
        TASK, make_heart_essays(30), progress=lambda fraction, step: fractions.append(fraction)
    )
    return study, fractions


def get_curve_points(study, factor):
    (curve,) = (curve for curve in study.curves if curve.factor == factor)
    return {point.value: point for point in curve.points}


def test_every_factor_has_curve_that_includes_baseline():
    study, fractions = get_default_study()
    json.dumps(asdict(study), allow_nan=False)
    assert [curve.factor for curve in study.curves] == list(FACTORS)
    assert study.baseline.qwk > 0.7
    for curve in study.curves:
        current = [point.qwk for point in curve.points if point.is_current]
        assert current == ([] if curve.factor in ("k", "cutoff") else [study.baseline.qwk])
        assert len({point.r for point in curve.points}) > 1
    assert fractions == sorted(fractions)
    assert fractions[0] == 0 < fractions[-1] < 1


def test_infeasible_levels_have_no_statistics():
    study, _ = get_default_study()
    assert list(get_curve_points(study, "training_essays")) == [5, 10, 20, 24]
    infeasible_point = get_curve_points(study, "k")[300]
    assert infeasible_point.qwk is None
    assert "give only" in infeasible_point.note


def test_study_detects_effect_of_dropping_stop_words():
    generator = np.random.default_rng(0)
    nouns = ["dogs", "cats", "birds", "fish", "mice", "frogs", "bees", "goats"]
    training_essays = [
        Essay(
            str(index),
            f"{' '.join(generator.permutation(nouns)[:4])} {word} run.",
            {"overall": grade},
        )
        for index, (word, grade) in enumerate([("never", 1), ("also", 6)] * 30)
    ]
    curve_points = get_curve_points(
        run_study(Task(TASK.traits), training_essays, vary={"drop_stop_words": ()}),
        "drop_stop_words",
    )
    assert curve_points[False].qwk > 0.6 > 0.3 > curve_points[True].qwk


def test_study_ignores_essay_order_and_ungraded_essays():
    vary = {"neighbours": (5, 1)}
    study = run_study(TASK, make_heart_essays(20), vary=vary)
    assert study == run_study(TASK, make_heart_essays(30, graded=20)[::-1], vary=vary)
    assert list(get_curve_points(study, "neighbours")) == [1, 5]


def test_study_varies_only_factors_applicable_to_method():
    task = replace(TASK, traits=(*TASK.traits, Trait("unmarked", SCALE)))
    study = run_study(task, make_heart_essays(10), Settings(method="peg"))
    assert [curve.factor for curve in study.curves] == ["training_essays"]
    assert study.baseline.qwk > 0


@pytest.mark.parametrize(
    ("count", "method", "vary", "message"),
    [
        (9, "nearest", None, "at least 10 graded essays, and there are 9"),
        (10, "nearest", {"colour": ()}, '"colour" cannot be varied'),
        (10, "nearest", {"k": (0,)}, "k must be a whole number"),
        (10, "expert", {"cutoff": ()}, "cutoff plays no part in the expert method"),
        (10, "notions", None, "needs notions"),
    ],
)
def test_invalid_study_raises_input_error_with_specific_message(count, method, vary, message):
    with pytest.raises(InputError, match=message):
        run_study(Task(TASK.traits), make_heart_essays(count), Settings(method=method), vary)


@pytest.mark.parametrize(
    ("factor", "text", "levels"),
    [
        ("k", "10, 50,10", (10, 50)),
        ("stemming", "On,off", (True, False)),
        ("cutoff", "0.5 1", (0.5, 1.0)),
        ("terms", "phrases", ("phrases",)),
        ("k", "", ()),
    ],
)
def test_parse_levels_returns_distinct_typed_values(factor, text, levels):
    assert parse_levels(factor, text) == levels


@pytest.mark.parametrize(
    ("factor", "text", "message"),
    [
        ("k", "ten", "whole numbers"),
        ("stemming", "maybe", "on or off"),
        ("cutoff", "nan", "from -1 to 1"),
        ("terms", "letters", "Use one of: words"),
        ("training_essays", "1", "2 or more"),
        ("k", ",".join(map(str, range(1, 30))), "at most 20 levels"),
    ],
)
def test_parse_levels_rejects_invalid_values(factor, text, message):
    with pytest.raises(InputError, match=message):
        parse_levels(factor, text)


def test_apply_level_resets_conflicting_settings():
    assert apply_level(Settings(cutoff=0.5), "neighbours", 3) == Settings(neighbours=3)
    assert apply_level(Settings(cutoff=0.5), "similarity", "dot") == Settings(similarity="dot")
    assert apply_level(Settings(similarity="dot"), "cutoff", 0.5) == Settings(cutoff=0.5)


def test_text_and_svg_charts_include_every_point():
    study, _ = get_default_study()
    plotted_points = [
        point for curve in study.curves for point in curve.points if point.qwk is not None
    ]
    lines = render_study_text(study).splitlines()
    for point in plotted_points:
        assert any(point.label in line and f"{point.qwk:.3f}" in line for line in lines)
    circles = ElementTree.fromstring(render_study_svg(study)).findall(".//{*}circle/{*}title")
    assert [circle.text for circle in circles] == [
        f"{point.label}: {point.qwk:.3f}" for point in plotted_points
    ]
