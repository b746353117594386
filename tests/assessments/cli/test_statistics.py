"""Tests of the `agreement` and `raters` commands and of their input tables."""

import json

import pytest
from pytest import approx

from corpora.schemas import ratings
from corpora.schemas.agreement import EXPECTED_HEADINGS, read_scores
from corpora.schemas.rubrics import infer_resolution_rule
from corpora.tables.reader import read_table
from scoring.errors import InputError
from tests.support.commands import get_command_error, get_command_output, write_csv
from tests.support.simulated_raters import format_rater_name, simulate_session


def parse_table(text):
    return read_table("table.csv", text.encode(), EXPECTED_HEADINGS)


def test_agreement_reports_metrics_and_explains_undefined_ones(tmp_path):
    rows = [(1, 1), (3, 2), (3, 3), (6, 4), (2, "off topic")]
    scores = write_csv(tmp_path / "scores.csv", ["machine", "human1"], rows)
    result = json.loads(get_command_output("agreement", scores, "--json"))
    assert (result["n"], result["qwk"], result["prmse"]) == (4, approx(0.75), None)
    report = get_command_output("agreement", scores)
    assert "too few essays" in report and "It needs essays that were read twice." in report
    message = get_command_error("agreement", scores, "--scale", "1:3")
    assert 'row 5: 4 in column "human1" is off the scale' in message


def test_raters_sorts_by_severity_and_detects_drift(tmp_path):
    session = simulate_session(1, raters=4, essays=700, second_reads=1, shifts={2: (200, 1)})
    rows = [(*rating[:4], session.machine[rating.essay]) for rating in reversed(session.reads)]
    path = write_csv(tmp_path / "ratings.csv", ["id", "rater", "score", "time", "machine"], rows)
    profiles = json.loads(get_command_output("raters", path, "--json"))
    assert (
        profiles[0]["rater"] == format_rater_name(session.true_severity.argmax())
        and profiles[0]["severity"] > 0
    )
    assert sum(profile["n"] for profile in profiles) == 1400
    assert {
        profile["rater"]: round(profile["drift"]) for profile in profiles if profile["drift"]
    } == {format_rater_name(2): 1}
    assert "has drifted up" in get_command_output("raters", path)


def test_rating_table_yields_one_essay_per_id():
    rating_table = parse_table(
        "ID;Marker;Score;Style;Words;Essay\n7;ann;3,5;2;310;Bees.\n"
        "7;bo;off topic;;310;\n8;ann;4;3;95;Wasps.\n"
    )
    assert ratings.is_rating_table(rating_table)
    assert ratings.detect_traits(rating_table) == ("Overall", "Style")
    first, second = ratings.read_rated_essays(rating_table, ("Overall", "Style"))
    assert (first.text, first.scores, second.get_ratings("Style")) == ("Bees.", {}, (3,))
    assert [
        (rating.rater, rating.mark) for rating in first.ratings if rating.trait == "Overall"
    ] == [
        ("ann", 3.5),
        ("bo", "off_topic"),
    ]
    assert not ratings.is_rating_table(parse_table("id,rater,score,text\n1,ann,3,Bees.\n"))


def test_age_column_is_not_a_trait_and_invalid_trait_score_is_rejected():
    rows = [
        f"{n},{name},{n % 3 + k},{5 + n % 2},{k}"
        for n in range(20)
        for k, name in ((1, "ann"), (2, "bo"))
    ]
    rating_table = parse_table("\n".join(["id,rater,score,age,style", *rows, "20,Ann,1,5,l"]))
    assert ratings.detect_traits(rating_table) == ("Overall", "style")
    assert {row.rater for row in ratings.iter_rating_rows(rating_table, ["Overall"])} == {
        "ann",
        "bo",
    }
    with pytest.raises(InputError, match='row 42: "l" in column "style"'):
        ratings.read_rated_essays(rating_table, ("Overall", "style"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,score\n1,3\n", 'no "rater" column'),
        ("id,rater,score\n1,,3\n", 'row 2: the "rater" cell'),
        ("id,rater,score\n1,ann,\n", "no ratings"),
        ("id,rater,score\n1,ann,1e200\n", "too large"),
        ("id,rater,score,text\n1,ann,3,Bees.\n1,bo,3,Wasps.\n", "two different texts"),
    ],
)
def test_invalid_rating_table_error_names_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        ratings.read_rated_essays(parse_table(text), ("Overall",))


def test_score_columns_are_detected_in_any_order_and_spelling():
    rows = "H2,System,Human 1,Subgroup\n,2.5,0,a\n4,3,,A\n1,,1,c\n5,5.5,1,Total\n"
    score_table = read_scores(parse_table(rows), [])
    assert (score_table.machine, score_table.humans) == ([2.5, 3], [[0, None], [None, 4]])
    assert (score_table.subgroups, score_table.excluded_count) == ({"Subgroup": ["a", "a"]}, 1)
    with pytest.raises(InputError, match='no "human1" column'):
        read_scores(parse_table("machine,human2\n1,2\n"), [])


def test_integer_ratings_infer_integer_rater_scale():
    rating_table = parse_table("id,rater,score\n1,ann,1\n1,bo,2\n2,ann,4\n2,bo,5\n")
    rule = infer_resolution_rule(
        ratings.read_rated_essays(rating_table, ["Overall"]), "Overall", None, None
    )
    assert (str(rule.scale), str(rule.rater_scale)) == ("1 to 5 in steps of 0.5", "1 to 5")
