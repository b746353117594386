"""Tests of the standard for rater severity, and of alerts about steadily harsh raters."""

import numpy as np
from pytest import approx

from scoring.psychometrics.rater_standard import CheckRead
from scoring.psychometrics.rater_warnings import collect_rater_warnings, collect_severity_alerts
from scoring.psychometrics.raters import profile_raters
from scoring.psychometrics.reads import RaterRead
from scoring.scale import Scale

SCALE = Scale(0, 10)


def generate_reads(offsets, essay_count=120, seed=0, first_essay=0, is_timed=True):
    rng = np.random.default_rng(seed)
    return [
        RaterRead(
            essay,
            name,
            SCALE.round_to_point(quality + offset + rng.normal(0, 0.5)),
            essay if is_timed else None,
        )
        for essay, quality in enumerate(rng.normal(5.5, 1.2, essay_count), first_essay)
        for name, offset in offsets.items()
    ]


def get_points(pool):
    return {profile.rater: profile.points for profile in pool.raters}


def test_one_harsh_rater_does_not_make_the_others_lenient():
    offsets = {"ann": 0, "bo": 0, "cy": -1.5}
    pool = profile_raters(generate_reads(offsets), SCALE)
    assert get_points(pool) == approx(offsets, abs=0.2)
    warnings = collect_rater_warnings(pool, {})
    assert (warnings["ann"], warnings["bo"]) == ([], [])
    assert collect_severity_alerts(pool) == {
        "cy": f"is steadily harsh: about {-get_points(pool)['cy']:.1f} points below "
        "the median active rater, over 120 essays."
    }


def test_suspended_raters_do_not_set_the_standard():
    offsets = {"ann": 0, "bo": -1.5, "cy": -1.5}
    pool = profile_raters(generate_reads(offsets), SCALE, inactive={"bo", "cy"})
    assert get_points(pool) == approx(offsets, abs=0.2)


def test_check_essays_set_the_standard_against_a_harsh_majority():
    offsets = {"ann": 0, "bo": -1, "cy": -1}
    checks = [
        CheckRead(name, agreed + offset, agreed)
        for name, offset in offsets.items()
        for agreed in range(2, 10)
    ]
    pool = profile_raters(generate_reads(offsets), SCALE, checks=checks)
    assert get_points(pool) == approx(offsets, abs=0.2)
    assert pool.raters[0].severity.low < 0 < pool.raters[0].severity.high
    assert collect_severity_alerts(pool).keys() == {"bo", "cy"}


def test_neither_of_two_raters_is_called_harsh():
    pool = profile_raters(generate_reads({"ann": 0, "bo": -1}), SCALE)
    assert "harsh" not in str(collect_rater_warnings(pool, {}))
    assert "points below the other rater" in collect_severity_alerts(pool)["bo"]


def test_acknowledged_alert_returns_only_if_later_reads_are_harsh():
    offsets = {"ann": 0, "bo": 0, "cy": -1.5}
    excused = generate_reads(offsets, is_timed=False)
    for later_offset, expected in ((0, set()), (-1.5, {"cy"})):
        later = generate_reads(offsets | {"cy": later_offset}, 30, seed=1, first_essay=120)
        pool = profile_raters(excused + later, SCALE)
        assert collect_severity_alerts(pool, acknowledged={"cy"}).keys() == expected


def test_fair_teams_raise_no_alert():
    for seed in range(10):
        reads = generate_reads(dict.fromkeys("abcde", 0), 20, seed)
        assert collect_severity_alerts(profile_raters(reads, SCALE)) == {}
