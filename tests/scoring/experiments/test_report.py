"""Tests of the model report and the PEG regression table."""

import json
import math
from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pytest

from scoring.experiments import report as report_module
from scoring.experiments.peg_table import build_peg_table
from scoring.experiments.report import build_report
from scoring.psychometrics.agreement import compute_qwk
from scoring.settings import METHODS, Settings
from scoring.task import Essay, Task, Trait
from scoring.training import Training
from tests.support.heart_essays import SCALE, TASK, make_heart_essays

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def train_and_build_report(task, training_essays, **overrides):
    training = Training(task, training_essays, Settings(**overrides))
    model = training.fit()
    report = build_report(training, model)
    json.dumps(asdict(report), allow_nan=False)
    return report, model


@cache
def get_default_report():
    return train_and_build_report(TASK, make_heart_essays())


def generate_regression_data(count=80):
    generator = np.random.default_rng(0)
    values = generator.normal(size=(count, 3)) @ generator.normal(size=(3, 3))
    return values, values @ [1, -2, 0] + 8 * generator.normal(size=count)


def test_report_compares_model_with_every_method():
    report, model = get_default_report()
    (trait,) = report.traits
    assert [(row.method, row.chosen) for row in trait.methods] == [
        (method, method == "combined") for method in METHODS
    ]
    held_out = [model.held_out_scores["overall"][essay.id].score for essay in make_heart_essays()]
    grades = [essay.scores["overall"] for essay in make_heart_essays()]
    assert trait.methods[0].qwk == pytest.approx(compute_qwk(held_out, grades))
    assert trait.methods[0].exact == pytest.approx(np.mean(np.equal(held_out, grades)))
    assert {row.method for row in trait.methods if row.k is None} == (
        {"length", "readability", "peg", "e-rater", "continuum"}
    )


def test_report_includes_data_summary_and_settings():
    report, _ = get_default_report()
    assert (report.data.essays, report.data.graded, report.data.language) == (60, 60, "English")
    assert report.traits[0].distribution == tuple((score, 10) for score in SCALE.points)
    assert report.traits[0].mean == 3.5
    setting_values = {setting.name: setting.value for setting in report.settings}
    assert (setting_values["k"], setting_values["stemming"]) == ("chosen by cross-validation", "on")


def test_random_grades_give_low_cross_validated_agreement():
    grades = np.random.default_rng(0).integers(1, 7, 150).tolist()
    training_essays = [
        Essay(essay.id, essay.text, {"overall": grade})
        for essay, grade in zip(make_heart_essays(150), grades, strict=True)
    ]
    (trait,) = train_and_build_report(TASK, training_essays)[0].traits
    assert max(row.qwk or 0 for row in trait.methods) < 0.25
    assert trait.peg.multiple_r > 0.25 > trait.peg.cross_validated_r


def test_inapplicable_method_is_skipped_with_reason():
    report, _ = train_and_build_report(Task(TASK.traits), make_heart_essays(12), method="peg", k=4)
    assert [row.method for row in report.traits[0].methods[:2]] == ["peg", "length"]
    reasons = {skipped.method: skipped.reason for skipped in report.left_out}
    assert set(reasons) == {"expert", "sentence-match", "key-sentences", "notions"}
    assert "needs a reference answer or a source" in reasons["expert"]


@pytest.mark.parametrize(("count", "graded"), [(0, 0), (1, 0), (1, 1), (12, 0), (12, 4)])
def test_report_omits_agreement_below_five_grades(count, graded):
    report, _ = train_and_build_report(TASK, make_heart_essays(count, graded))
    assert (report.data.essays, report.data.graded) == (count, graded)
    assert (report.traits[0].methods, report.traits[0].peg) == ((), None)


def test_ungraded_trait_does_not_affect_other_traits():
    task = replace(TASK, traits=(Trait("unmarked", SCALE), *TASK.traits), language="und")
    unmarked, overall = train_and_build_report(task, make_heart_essays(10, 5))[0].traits
    assert (unmarked.graded, unmarked.mean, unmarked.methods) == (0, None, ())
    assert overall.methods
    assert "graded essays, not 5" in overall.peg.note
    assert {row.beta for row in overall.peg.proxies} == {None}


def test_report_subsamples_large_training_set(monkeypatch):
    monkeypatch.setattr(report_module, "MAX_COMPARED_ESSAYS", 30)
    report, _ = train_and_build_report(TASK, make_heart_essays(), method="length")
    assert (report.data.graded, report.data.compared, report.traits[0].graded) == (60, 30, 60)
    assert report.traits[0].methods[0].r > 0.8


def test_report_includes_short_answer_model_agreement():
    training_essays = [*make_heart_essays(12), Essay("shrug", "idk", {"overall": 1})]
    report, model = train_and_build_report(replace(TASK, kind="short"), training_essays)
    held_out, model_row = model.held_out_scores["overall"], report.traits[0].methods[0]
    pairs = [
        (held_out[essay.id].score, essay.scores["overall"])
        for essay in training_essays
        if essay.id in held_out
    ]
    assert model_row.method == "combined"
    assert model_row.qwk == pytest.approx(compute_qwk(*zip(*pairs, strict=True)))


def test_reliability_equals_anova_reliability_of_mean_rating():
    ratings = np.array([essay.ratings["overall"] for essay in make_heart_essays()])
    between = 2 * ratings.mean(axis=1).var(ddof=1)
    within = ratings.var(axis=1, ddof=1).mean()
    assert get_default_report()[0].traits[0].peg.reliability == pytest.approx(1 - within / between)


def test_peg_table_equals_least_squares():
    values, grades = generate_regression_data()
    table = build_peg_table(["commas", "colons", "words"], values, grades, reliability=0.81)
    design = np.column_stack((values, np.ones(len(grades))))
    coefficients, [residual_sum], *_ = np.linalg.lstsq(design, grades)
    r_squared = 1 - residual_sum / (len(grades) * grades.var())
    held_out = np.array(
        [
            row @ np.linalg.lstsq(np.delete(design, index, 0), np.delete(grades, index))[0]
            for index, row in enumerate(design)
        ]
    ).clip(grades.min(), grades.max())
    assert [row.title for row in table.proxies] == ["Commas", "Colons", "Length in words"]
    assert [row.r for row in table.proxies] == pytest.approx(np.corrcoef(values.T, grades)[-1, :3])
    assert [row.beta for row in table.proxies] == pytest.approx(
        coefficients[:-1] * values.std(axis=0) / grades.std(), abs=1e-4
    )
    assert table.multiple_r == pytest.approx(math.sqrt(r_squared))
    assert table.shrunken_r == pytest.approx(math.sqrt(1 - (1 - r_squared) * 79 / 76))
    assert table.corrected_r == pytest.approx(table.shrunken_r / 0.9)
    assert table.cross_validated_r == pytest.approx(np.corrcoef(held_out, grades)[0, 1], abs=1e-3)


def test_peg_table_handles_constant_duplicate_missing_and_sparse_proxies():
    values, grades = generate_regression_data()
    baseline = build_peg_table(["a", "b", "c"], values, grades, None)
    extra = np.column_stack((np.ones(80), np.full(80, np.nan), values[:, 0], np.arange(80) == 0))
    table = build_peg_table(list("abcdefg"), np.hstack((values, extra)), grades, None)
    assert [(row.r, row.beta) for row in table.proxies[3:5]] == [(None, None)] * 2
    assert table.cross_validated_r == pytest.approx(baseline.cross_validated_r, abs=0.01)
    assert table.corrected_r is None
    assert "raters" in table.note
