"""Tests of the statistics of scores across assignments."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from scoring.psychometrics.progress import estimate_mean, find_declines, find_weak_traits


def generate_assignments(rng, shifts=(0, 0, 0), student_count=28):
    abilities = [rng.gauss(0.55, 0.12) for _ in range(student_count)]
    return [
        {student: ability + shift + rng.gauss(0, 0.06) for student, ability in enumerate(abilities)}
        for shift in shifts
    ]


def test_mean_has_student_interval():
    estimate = estimate_mean([1, 2, 3])
    assert (estimate.value, estimate.high) == approx((2, 2 + 4.3027 / 3**0.5), abs=1e-3)
    assert estimate_mean([1, 2]).low is None


def test_only_a_consistently_lower_trait_is_weak():
    [ideas, style, spelling] = generate_assignments(random.Random(0), (0, -0.1, 0))
    essays = [{"ideas": ideas[n], "style": style[n], "spelling": spelling[n]} for n in ideas]
    assert find_weak_traits(essays) == ["style"]
    assert find_weak_traits(essays[:5]) == []
    assert find_weak_traits([{"ideas": 0.1, "style": 0.1, "spelling": 0.1}] * 28) == []


def test_decline_is_found_and_a_hard_assignment_is_nobodys():
    false_count = 0
    for seed in range(20):
        assignments = generate_assignments(random.Random(seed), (0, 0, -0.2))
        assignments[-1][7] -= 0.4
        declines = find_declines(assignments)
        assert (declines[0].student, declines[0].assignment_index) == (7, 2)
        false_count += len(declines) - 1
    assert false_count / (20 * 27) < 0.03


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(st.integers(0, 11), st.floats(0, 1), min_size=7), max_size=5))
def test_reported_decline_is_a_fall_in_the_students_own_score(assignments):
    for student, index, earlier_mean, latest in find_declines(assignments):
        assert latest == assignments[index][student] < earlier_mean
        assert sum(student in scores for scores in assignments[:index]) >= 2
