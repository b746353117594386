"""Tests of letter grade scales."""

import pytest

from corpora.schemas.columns import guess_columns
from corpora.schemas.essays import read_essays
from corpora.schemas.letters import guess_letter_scale, parse_scale
from corpora.schemas.rubrics import infer_resolution_rule
from corpora.tables.reader import read_table
from scoring.errors import InputError
from scoring.scale import Scale


def build_table(header, *marks):
    rows = "".join(f"{number};Words;{mark}\n" for number, mark in enumerate(marks))
    return read_table("a.csv", f"id;text;{header}\n{rows}".encode())


@pytest.mark.parametrize(
    ("marks", "lowest", "values"),
    [
        (["a", "C", "", "off topic"], "F", [4, 2, None, "off_topic"]),
        (["E", "B"], "F", [1, 4]),
        (["B +", "B\N{EN DASH}", "F"], "F", [9, 7, 0]),
        (["A2", "C1"], "A1", [1, 4]),
    ],
)
def test_standard_letter_scale_is_inferred(marks, lowest, values):
    graded_table = build_table("grade", *marks)
    letters = guess_letter_scale(graded_table, [2])
    essays = read_essays(graded_table, guess_columns(graded_table), {"score": letters.values})
    assert (letters.get_name(0), [essay.scores.get("score") for essay in essays]) == (
        lowest,
        values,
    )


@pytest.mark.parametrize("marks", [["3", "4"], ["3", "B"], ["E", "S", "N"]])
def test_numeric_or_unknown_grades_infer_no_letter_scale(marks):
    assert guess_letter_scale(build_table("grade", *marks), [2]) is None


def test_named_scale_is_parsed_in_ascending_order():
    assert parse_scale("A,B,C") == parse_scale("C, B, A")
    assert parse_scale("weak,fair,good").values == {"weak": 0, "fair": 1, "good": 2}
    assert parse_scale("0:1,5:0,5") == Scale(0, 1.5, 0.5)
    with pytest.raises(InputError, match="each grade once"):
        parse_scale("A,a")


def test_single_rating_is_doubled_if_scores_are_sums():
    graded_table = build_table("score;rater1;rater2", "2;1;1", "11;5;6", ";4;", "blank;3;3")
    essays = read_essays(graded_table, guess_columns(graded_table))
    rule = infer_resolution_rule(essays, "score", Scale(2, 12), None)
    assert (rule.rater_scale, rule.method) == (Scale(1, 6), "sum")
    assert [essay.resolve_score("score", rule) for essay in essays] == [2, 11, 8, None]
