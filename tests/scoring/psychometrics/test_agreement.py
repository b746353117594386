"""Tests of agreement, true-score and fairness statistics, and of the acceptance gates."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from scoring.psychometrics.agreement import compute_agreement, compute_pearson_r, compute_qwk
from scoring.psychometrics.evaluation import evaluate_scores
from scoring.psychometrics.gates import check_gates
from scoring.psychometrics.true_scores import compute_spearman_brown
from scoring.scale import Scale

SCALE = Scale(1, 6)


def simulate_scores(essay_count, seed=0, read_count=2, machine_error=0.4):
    """Return machine scores (essay_count,) and ratings (essay_count, read_count).

    They are unrounded, so the population statistics are known. The rating error variance is 0.25.
    """
    generator = np.random.default_rng(seed)
    true_scores = generator.normal(3.5, 1, essay_count)
    return true_scores + generator.normal(0, machine_error, essay_count), true_scores[
        :, None
    ] + generator.normal(0, 0.5, (essay_count, read_count))


def test_agreement_statistics_equal_their_definitions():
    result = compute_agreement([1, 2, 3, 4], [1, 3, 3, 6], SCALE)
    # The means are 2.5 and 3.25, the variances 1.25 and 3.1875, and the covariance 1.875.
    assert result.qwk.value == approx(0.75)
    assert result.r.value == approx(1.875 / (1.25 * 3.1875) ** 0.5)
    assert result.smd.value == approx(0.75 / (5 / 3) ** 0.5)
    assert (result.rmse.value, result.r2.value) == approx((1.25**0.5, 0))
    assert (result.exact.value, result.adjacent.value) == (50, 75)
    assert result.kappa.value == approx((1 / 2 - 3 / 16) / (13 / 16))


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=2, max_size=40))
def test_qwk_equals_weighted_kappa_and_is_affine_invariant(pairs):
    first, second = np.array(pairs).T
    expected_disagreement = np.mean((first[:, None] - second) ** 2)
    kappa = (
        approx(1 - np.mean((first - second) ** 2) / expected_disagreement, abs=1e-9)
        if expected_disagreement
        else None
    )
    assert compute_qwk(first, second) == kappa
    assert compute_qwk(second * 10 + 1e6, first * 10 + 1e6) == kappa


def test_undefined_estimate_has_reason():
    assert compute_pearson_r([1, 2, 3], [3.536] * 3) is None
    result = evaluate_scores([3.536] * 3, [1, 2, 3], SCALE)
    assert result.continuous.r.why == "The machine scores do not vary."
    assert result.degradation_rounded["qwk"].why == "No essay was read twice."
    assert "read twice" in result.true_score.prmse.why


def iterate_estimates(tree):
    if isinstance(tree, dict) and "why" in tree:
        yield tree
    elif isinstance(tree, dict | tuple):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from iterate_estimates(child)


READ = st.none() | st.integers(1, 3)


@pytest.mark.filterwarnings("error")
@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(1, 3), READ, READ, st.sampled_from("ab")), max_size=14))
def test_arbitrary_scores_give_valid_serialisable_evaluation(rows):
    humans = np.array([row[1:3] for row in rows], dtype=float).reshape(-1, 2)
    groups = {"group": [row[3] for row in rows]}
    result = evaluate_scores(
        [row[0] for row in rows], humans, SCALE, subgroups=groups, min_group_size=1
    )
    json.dumps([asdict(result), asdict(check_gates(result))], allow_nan=False)
    for estimate in iterate_estimates(asdict(result)):
        assert estimate["value"] is not None or estimate["why"]
        assert (
            estimate["low"] is None
            or estimate["low"] - 1e-9 <= estimate["value"] <= estimate["high"] + 1e-9
        )


def test_confidence_intervals_have_95_percent_coverage():
    r = 1 / (1.16 * 1.25) ** 0.5
    true_values, is_covered = (2 / 2.41, r, 0, 1 - 0.16, r - 0.8), []
    for seed in range(150):
        result = evaluate_scores(*simulate_scores(150, seed), SCALE)
        agreement = result.continuous
        reported = (
            agreement.qwk,
            agreement.r,
            agreement.smd,
            result.true_score.prmse,
            result.degradation_continuous["r"],
        )
        is_covered.append(
            [
                estimate.low <= true_value <= estimate.high
                for estimate, true_value in zip(reported, true_values, strict=True)
            ]
        )
    assert np.mean(is_covered, axis=0) == approx([0.95] * 5, abs=0.045)


def test_prmse_is_unbiased_with_unequal_read_counts():
    machine, humans = simulate_scores(20_000, read_count=3)
    humans[2000:, 1:], humans[1000:, 2] = np.nan, np.nan
    result = evaluate_scores(machine, humans, SCALE).true_score
    assert (result.prmse.value, result.error_variance.value) == approx((0.84, 0.25), abs=0.02)


def test_panel_correlations_match_spearman_brown():
    assert compute_spearman_brown(0.5, 2) == approx(2 / 3)
    for panel in evaluate_scores(*simulate_scores(5000, read_count=6), SCALE).panels:
        reliability = 1 / (1 + 0.25 / panel.size)
        assert (panel.with_panel.value, panel.reliability.value) == approx(
            [reliability] * 2, abs=0.01
        )
        assert panel.with_machine.value == approx((reliability / 1.16) ** 0.5, abs=0.01)


def test_fairness_detects_group_bias_and_suppresses_small_group():
    machine, humans = simulate_scores(3000)
    labels = np.array(["down"] * 1000 + ["rest"] * 1981 + [""] * 10 + ["few"] * 9)
    machine -= 0.3 * (labels == "down")
    (result,) = evaluate_scores(
        machine, humans, SCALE, subgroups={"group": labels.tolist()}
    ).fairness
    assert ([group.name for group in result.groups], result.hidden_groups) == (["down", "rest"], 1)
    assert result.groups[0].dsm.value == approx(-0.2 / 1.08, abs=0.04)
    has_label = labels != ""
    r_squared = (
        np.corrcoef((machine - humans[:, 0])[has_label], labels[has_label] == "down")[0, 1] ** 2
    )
    assert result.osd.value == approx(r_squared, abs=0.003)


def get_gate_failures(machine, humans, **options):
    """Return the overall gate state, and the names of the failed gates."""
    report = check_gates(evaluate_scores(machine, humans, Scale(-5, 12, 0.1), **options))
    return report.state, {gate.name for gate in report.gates if gate.state == "fail"}


def test_each_gate_fails_only_on_its_criterion():
    machine, humans = simulate_scores(4000)
    assert get_gate_failures(machine, humans) == ("pass", set())
    assert get_gate_failures(machine + 0.25, humans) == ("fail", {"smd"})
    noisy, _ = simulate_scores(4000, machine_error=1)
    assert get_gate_failures(noisy, humans[:, 0]) == ("fail", {"qwk", "r"})
    assert get_gate_failures(machine, humans[:, [0, 0]]) == (
        "fail",
        {"degradation_qwk", "degradation_r"},
    )
    groups = {"group": ["a"] * 400 + ["b"] * 3600}
    machine[:400] -= 0.3
    assert get_gate_failures(machine, humans, subgroups=groups) == ("fail", {"subgroup"})


def test_small_sample_passes_only_with_confidence_margin():
    human = np.arange(120) % 6 + 1.0
    noisy = human + np.where(np.arange(120) % 12 < 6, 1.5, -1.5)
    assert get_gate_failures(human[:29], human[:29])[0] == "too_few"
    assert get_gate_failures(human[:30], human[:30])[0] == "pass"
    assert get_gate_failures(noisy[:48], human[:48])[0] == "too_few"
    assert get_gate_failures(noisy, human)[0] == "pass"
