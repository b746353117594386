"""Tests of scale parsing, validation and rounding."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.errors import InputError
from scoring.scale import Scale

SCALES = st.builds(
    lambda start, steps, step: Scale(start, start + steps * step, step),
    st.integers(-50, 50),
    st.integers(1, 200),
    st.sampled_from([0.01, 0.1, 0.25, 1 / 3, 0.5, 1, 2, 5]),
)


@pytest.mark.parametrize(
    ("text", "expected_points"),
    [
        ("1:4", (1, 2, 3, 4)),
        (" 0 : 1 : 0,5 ", (0, 0.5, 1)),
        ("-2:2:2", (-2, 0, 2)),
        ("0:0.3:0.1", (0, 0.1, 0.2, 0.3)),
    ],
)
def test_parse_accepts_minimum_maximum_and_step(text, expected_points):
    assert Scale.parse(text).points == expected_points


@pytest.mark.parametrize("text", ["0:1:0.33", "1:6:0.33", "0:4:0.333", "0:10:0.33"])
def test_parse_accepts_thirds_rounded_to_two_decimals(text):
    scale = Scale.parse(text)
    assert scale.size == 3 * (scale.maximum - scale.minimum) + 1
    assert all(
        map(scale.has_point, (scale.minimum + 0.33, scale.maximum - 0.33, scale.maximum - 1))
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1-6", "is not a scale"),
        ("1:2:3:4", "is not a scale"),
        ("A:F", "is not a scale"),
        ("6:1", "maximum must be above"),
        ("1:6:0", "step must be above zero"),
        ("1:6:2", "Steps of 2 do not lead from 1 to 6"),
        ("0:1:5", "do not lead"),
        ("0:inf", "finite"),
        ("nan:1", "finite"),
        ("0:1:1e-9", "at most 10,001 points"),
        ("-1e308:1e308", "at most 10,001 points"),
    ],
)
def test_parse_rejects_invalid_scale_with_specific_message(text, message):
    with pytest.raises(InputError, match=message):
        Scale.parse(text)


def test_round_to_point_rounds_half_up_and_clips():
    assert [*map(Scale(1, 6).round_to_point, (2.5, 3.5, 3.49, -7, 99))] == [3, 4, 3, 1, 6]
    assert Scale(0, 1, 0.1).round_to_point(0.35) == 0.4


def test_value_between_points_is_in_range_but_not_a_point():
    scale = Scale(1, 6)
    assert (scale.is_in_range(3.5), scale.has_point(3.5)) == (True, False)
    assert not any(
        check(value) for check in (scale.is_in_range, scale.has_point) for value in (0, math.nan)
    )


def test_str_formats_range_and_step():
    assert [str(Scale(1, 6)), str(Scale(0, 5, 0.5))] == ["1 to 6", "0 to 5 in steps of 0.5"]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(SCALES, st.floats(-2000, 2000))
def test_round_to_point_minimises_distance(scale, value):
    point = scale.round_to_point(value)
    assert scale.has_point(point)
    assert scale.round_to_point(point) == point
    assert abs(point - value) <= min(abs(other - value) for other in scale.points) + 1e-6
