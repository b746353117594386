"""Tests of rater severity, linking, drift detection and warnings."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from scoring.psychometrics.agreement import compute_pearson_r, compute_qwk
from scoring.psychometrics.drift import MIN_SERIES_LENGTH, find_shift
from scoring.psychometrics.halo import estimate_halo
from scoring.psychometrics.rater_standard import CheckRead
from scoring.psychometrics.rater_warnings import collect_rater_warnings
from scoring.psychometrics.raters import profile_raters
from scoring.psychometrics.reads import RaterRead
from tests.support.simulated_raters import SCALE, format_rater_name, simulate_session


def get_severities(pool):
    return np.array([profile.severity.value for profile in pool.raters])


@pytest.mark.parametrize("streamed", [False, True])
def test_severities_are_recovered_under_random_and_nonrandom_assignment(streamed):
    session = simulate_session(1, essays=5000, second_reads=0.6, streamed=streamed)
    pool = profile_raters(session.reads, SCALE)
    assert compute_pearson_r(get_severities(pool), session.true_severity) >= 0.95
    expected_points = np.median(session.true_severity) - session.true_severity
    assert [profile.points for profile in pool.raters] == approx(expected_points, abs=0.12)
    assert (pool.subsets, pool.linking) == (1, "")


def test_severity_standard_errors_are_calibrated_in_logits():
    z_scores = []
    for seed in range(4):
        session = simulate_session(seed, raters=30, essays=1500, second_reads=1, rasch=True)
        pool = profile_raters(session.reads, SCALE)
        expected = session.true_severity - np.median(session.true_severity)
        errors = [profile.standard_error for profile in pool.raters]
        z_scores += list((get_severities(pool) - expected) / errors)
    assert np.std(z_scores) == approx(1, abs=0.15)
    assert np.mean([(profile.infit, profile.outfit) for profile in pool.raters]) == approx(
        1, abs=0.03
    )


def test_machine_scores_link_disconnected_rater_subsets():
    generator = np.random.default_rng(3)
    # The second group is half a point harsher, and its essays half a point better.
    group = np.arange(1600) % 2
    quality = generator.normal(3.3, 0.9, 1600) + 0.5 * group
    reads = [
        RaterRead(essay, f"{group[essay]}-{rater}", float(np.clip(round(latent_score), 1, 6)))
        for essay in range(1600)
        for rater in generator.choice(4, 2, replace=False)
        for latent_score in [quality[essay] - 0.5 * group[essay] + generator.normal(0, 0.5)]
    ]

    def compute_group_difference(pool):
        points = [profile.points for profile in pool.raters]
        return np.mean(points[:4]) - np.mean(points[4:])

    unlinked = profile_raters(reads, SCALE)
    assert (
        compute_group_difference(unlinked) == approx(0, abs=0.1)
        and "share no essay" in unlinked.linking
    )
    linked = profile_raters(reads, SCALE, dict(enumerate(quality + generator.normal(0, 0.6, 1600))))
    assert (
        compute_group_difference(linked) == approx(0.5, abs=0.12)
        and "linked through" in linked.linking
    )
    assert not profile_raters(reads, SCALE, dict(enumerate(generator.random(1600)))).machine_linked


def test_half_point_shift_alerts_only_for_shifted_rater():
    session = simulate_session(4, shifts={3: (350, -0.5)})
    pool = profile_raters(session.reads, SCALE, session.machine)
    assert [profile.rater for profile in pool.raters if profile.drift.alert] == [
        format_rater_name(3)
    ]
    drift = pool.raters[3].drift
    times = [read.time for read in session.reads if read.rater == format_rater_name(3)]
    assert drift.shift.value == approx(-0.5, abs=0.15)
    assert times[325] < drift.since < times[375]
    assert "drifted down" in collect_rater_warnings(pool, {})[format_rater_name(3)][0]


def test_drift_detection_meets_power_and_false_alert_limits():
    generator = np.random.default_rng(5)

    def has_alert(shift, test_lengths):
        values = generator.normal(0, 0.7, 500) + shift * (np.arange(500) >= 200)
        return any(find_shift(values[:n], np.ones(n)).alert for n in test_lengths)

    assert np.mean([has_alert(0.5, range(220, 301, 10)) for _ in range(100)]) >= 0.9
    assert np.mean([has_alert(0, range(MIN_SERIES_LENGTH, 501, 15)) for _ in range(200)]) <= 0.05


def test_each_rater_anomaly_produces_its_warning():
    session = simulate_session(6, raters=8, essays=1200, second_reads=1)
    generator = np.random.default_rng(6)
    distortions = {
        format_rater_name(0): lambda read: read._replace(score=float(generator.integers(1, 7))),
        format_rater_name(1): lambda read: read._replace(score=min(max(read.score, 3.0), 4.0)),
        format_rater_name(2): lambda read: read._replace(seconds=20),
    }
    reads = [
        distortions.get(read.rater, RaterRead._make)(read._replace(seconds=100))
        for read in session.reads
    ]
    second_trait_reads = [
        read
        if read.rater == format_rater_name(3)
        else read._replace(score=read.score + generator.normal())
        for read in reads
    ]
    pool = profile_raters(reads, SCALE, checks=[CheckRead(format_rater_name(4), 2, 4)] * 12)
    warnings = collect_rater_warnings(
        pool, estimate_halo({"ideas": reads, "style": second_trait_reads})
    )
    expected_phrases = ["erratic", "little of the scale", "faster", "traits alike", "check essays"]
    for rater_index, phrase in enumerate(expected_phrases):
        assert [
            rater
            for rater, rater_warnings in warnings.items()
            if phrase in " ".join(rater_warnings)
        ] == [format_rater_name(rater_index)]


def test_pair_and_remark_agreement_use_shared_essays():
    ann, bo, remarks = [1, 2, 3, 4, 5, 6], [2, 2, 4, 3, 6], [1, 3, 3]
    reads = [
        RaterRead(essay, rater, score)
        for rater, scores in (("ann", ann), ("bo", bo), ("ann", remarks))
        for essay, score in enumerate(scores)
    ]
    pool = profile_raters(reads, SCALE, dict(enumerate(ann)))
    human_pair, machine_pair, _ = pool.pairs
    assert (human_pair.n, human_pair.r, human_pair.qwk) == approx(
        (5, compute_pearson_r(ann[:5], bo), compute_qwk(ann[:5], bo))
    )
    assert (machine_pair.second, machine_pair.r) == (None, approx(1))
    assert (pool.raters[0].n, pool.raters[0].remarks.exact.value) == (6, approx(200 / 3))


@pytest.mark.filterwarnings("error")
@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 8), st.sampled_from("abc"), st.integers(1, 4)), max_size=25)
)
def test_arbitrary_ratings_give_valid_serialisable_pool(rows):
    reads = [
        RaterRead(essay, rater, float(score), time)
        for time, (essay, rater, score) in enumerate(rows)
    ]
    pool = profile_raters(reads, SCALE, {0: 2.0, 1: 3.0})
    json.dumps(
        [asdict(pool), collect_rater_warnings(pool, estimate_halo({"a": reads, "b": reads}))],
        allow_nan=False,
    )
    severities = [profile.severity.value or 0 for profile in pool.raters]
    assert np.median(severities or [0]) == approx(0, abs=1e-9)
    assert all(
        profile.severity.value is not None or profile.severity.why for profile in pool.raters
    )
