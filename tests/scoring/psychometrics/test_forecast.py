"""Tests of the forecast for ungraded essays, its gates, and the verdict on acceptance."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.psychometrics import acceptance
from scoring.psychometrics.agreement import compute_pearson_r, compute_qwk
from scoring.psychometrics.evaluation import evaluate_scores
from scoring.psychometrics.forecast import get_close_margin
from scoring.psychometrics.gates import check_forecast_gates, check_gates
from scoring.psychometrics.rubric_evidence import RubricEvidence, ScoreTable
from scoring.scale import Scale

SCALE = Scale(0, 12)


def simulate_scores(generator, count, correlation, *, sd=1.6, bias=0, trait_count=1):
    machine, noise = generator.standard_normal((2, count, trait_count))
    human = correlation * machine + np.sqrt(1 - correlation**2) * noise
    raw = (6 + bias + sd * machine).clip(0, 12)
    return ScoreTable(raw, raw.round(), (6 + sd * human).round().clip(0, 12))


def select_rows(table, rows):
    return ScoreTable(*(values[rows] for values in table))


def build_evidence(graded, ungraded, earlier=(), scale=SCALE):
    trait_count = graded.raw.shape[1]
    hidden = ScoreTable.from_machine_scores(ungraded.raw, ungraded.score)
    return RubricEvidence([scale] * trait_count, [1] * trait_count, graded, hidden, earlier)


def evaluate_class(graded, ungraded, earlier, scale=SCALE):
    return acceptance.evaluate_acceptance(
        build_evidence(graded, ungraded, earlier, scale), graded, 28
    )


def test_forecast_describes_the_rest_when_extreme_essays_were_graded():
    generator, rows = np.random.default_rng(0), []
    for _ in range(150):
        table = simulate_scores(generator, 120, 0.74)
        order = np.argsort(-np.abs(table.raw[:, 0] - 6) - generator.normal(0, 1, 120))
        graded, rest = select_rows(table, order[:40]), select_rows(table, order[40:])
        evidence = build_evidence(graded, rest).total
        qwk, true_qwk = evidence.forecast.qwk, compute_qwk(rest.human[:, 0], rest.score[:, 0])
        is_false_pass = check_forecast_gates(evidence).state == "pass" and true_qwk < 0.7
        rows.append(
            (
                compute_qwk(graded.human[:, 0], graded.score[:, 0]) - true_qwk,
                qwk.value - true_qwk,
                qwk.low <= true_qwk <= qwk.high,
                evidence.forecast.close.value - 100 * np.mean(abs(rest.human - rest.score) <= 1),
                is_false_pass,
            )
        )
    sample_bias, bias, coverage, close_bias, false_pass_rate = np.mean(rows, axis=0)
    assert sample_bias > 0.15 and abs(bias) < 0.03 and abs(close_bias) < 4
    assert coverage >= 0.88 and false_pass_rate <= 0.02


def test_forecast_converges_to_the_statistics_of_a_large_random_sample():
    generator = np.random.default_rng(1)
    graded, rest = (simulate_scores(generator, 8000, 0.8, bias=0.4) for _ in range(2))
    forecast = build_evidence(graded, rest).total.forecast
    raw, score, human = (values[:, 0] for values in rest)
    assert forecast.qwk.value == pytest.approx(compute_qwk(human, score), abs=0.01)
    assert forecast.r.value == pytest.approx(compute_pearson_r(human, raw), abs=0.01)
    assert forecast.smd.value == pytest.approx((score - human).mean() / human.std(), abs=0.03)
    assert forecast.close.value == pytest.approx(100 * np.mean(abs(score - human) <= 1), abs=1.5)


@pytest.mark.parametrize(
    ("graded_count", "correlation", "bias", "expected"),
    [
        (29, 0.97, 0, "too_few"),
        (30, 0.97, 0, "pass"),
        (200, 0.5, 0, "fail"),
        (200, 0.97, 0.7, "fail"),
    ],
)
def test_gate_states(graded_count, correlation, bias, expected):
    generator = np.random.default_rng(2)
    graded, rest = (
        simulate_scores(generator, n, correlation, bias=bias) for n in (graded_count, 90)
    )
    assert check_forecast_gates(build_evidence(graded, rest).total).state == expected


def test_earlier_prompts_narrow_the_interval_but_never_replace_the_spot_check():
    generator = np.random.default_rng(3)
    graded, rest, *earlier = (simulate_scores(generator, n, 0.93) for n in (5, 200, 5000, 5000))
    alone, informed = (build_evidence(graded, rest, tables).total for tables in ((), earlier))
    same_prompt = build_evidence(earlier[0], rest).total
    widths = [item.forecast.r.high - item.forecast.r.low for item in (alone, informed, same_prompt)]
    assert widths[0] > 1.5 * widths[1] > 3 * widths[2]
    unchecked = build_evidence(select_rows(graded, slice(4)), rest, earlier).total
    assert check_forecast_gates(unchecked).state == "too_few"


def test_spot_check_that_contradicts_earlier_prompts_withholds_the_offer():
    generator, counts = np.random.default_rng(4), np.zeros(3)
    for _ in range(60):
        earlier = [simulate_scores(generator, 140, 0.92)]
        for index, (correlation, bias) in enumerate([(0.92, 0), (0.92, 2), (-0.5, 0)]):
            graded, rest = (simulate_scores(generator, n, correlation, bias=bias) for n in (5, 23))
            counts[index] += evaluate_class(graded, rest, earlier).is_offered
    assert counts[0] >= 55 and counts[1] <= 4 and counts[2] <= 12


def test_uninformed_model_is_not_offered_on_a_scale_where_every_score_is_close():
    generator = np.random.default_rng(5)
    graded, rest, earlier = (
        ScoreTable(
            raw := generator.uniform(0, 1, (n, 1)),
            raw.round(),
            generator.integers(0, 2, (n, 1)) * 1.0,
        )
        for n in (5, 23, 140)
    )
    assert evaluate_class(graded, rest, [earlier], Scale(0, 1)).obstacles == ((None, "ranking"),)


def test_total_is_closer_than_its_traits_and_extreme_scores_are_doubtful():
    generator = np.random.default_rng(6)
    graded, rest = (simulate_scores(generator, 400, 0.7, trait_count=4) for _ in range(2))
    total, *traits = acceptance.estimate_close_shares(build_evidence(graded, rest), rest)
    observed = 100 * np.mean(np.abs((rest.score - rest.human).mean(axis=1)) <= 1)
    assert total.value == pytest.approx(observed, abs=4)
    assert total.value > max(trait.value for trait in traits) + 5

    graded, rest = (simulate_scores(generator, 400, 0.7, sd=1.3) for _ in range(2))
    is_doubtful = acceptance.find_doubtful_essays(build_evidence(graded, rest), rest)
    deviations = np.abs(rest.score[:, 0] - 6)
    assert is_doubtful[deviations >= 4].all() and is_doubtful.any()
    assert not is_doubtful[deviations <= 1].any()


def test_subgroup_gate_allows_for_sampling_error():
    generator, groups = np.random.default_rng(7), np.arange(160) % 4

    def count_failures(difference):
        count = 0
        for _ in range(40):
            raw, _, human = (values[:, 0] for values in simulate_scores(generator, 160, 0.85))
            labels = {"Language": [*map(str, groups)]}
            evaluation = evaluate_scores(
                raw - difference * (groups == 0), human, SCALE, subgroups=labels
            )
            gates = check_gates(evaluation).gates
            count += any(gate.name == "subgroup" and gate.state == "fail" for gate in gates)
        return count

    assert count_failures(0) <= 1 and count_failures(1.2) >= 36


@pytest.mark.parametrize(
    ("scale", "expected"),
    [(Scale(0, 3), 1), (Scale(1, 5, 0.5), 0.5), (Scale(0, 14), 1), (Scale(0, 100), 10)],
)
def test_close_margin(scale, expected):
    assert get_close_margin(scale) == expected


score_rows = st.lists(st.tuples(st.floats(0, 12), st.integers(0, 12)), max_size=35)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(score_rows, score_rows, score_rows)
def test_any_scores_give_ordered_finite_figures(graded_rows, ungraded_rows, earlier_rows):
    graded, ungraded, earlier = (
        ScoreTable(cells[:, :1], cells[:, :1].round(), cells[:, 1:])
        for rows in (graded_rows, ungraded_rows, earlier_rows)
        for cells in [np.array(rows, float).reshape(-1, 2)]
    )
    evidence = build_evidence(graded, ungraded, [earlier])
    forecast = evidence.total.forecast
    json.dumps([asdict(forecast), asdict(check_forecast_gates(evidence.total))], allow_nan=False)
    for figure, (low, high) in ((forecast.qwk, (-1, 1)), (forecast.close, (0, 100))):
        assert figure.value is None or low <= figure.low <= figure.value <= figure.high <= high
    if acceptance.evaluate_acceptance(evidence, graded, 28).is_offered:
        assert len(graded_rows) >= 5 and len(graded_rows) + len(earlier_rows) >= 30
