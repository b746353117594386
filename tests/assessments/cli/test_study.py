"""Tests of the `study` command."""

import json
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError

from corpora.tables.reader import load_table
from tests.support import demo_files
from tests.support.commands import (
    call_in_process,
    get_command_output,
    get_rows_in_process,
    write_csv,
)

HEADER = ["id", "text", "score"]


@pytest.fixture
def graded(tmp_path):
    return write_csv(
        tmp_path / "graded.csv", HEADER, demo_files.get_graded_rows(demo_files.GRADED_IDS)
    )


def test_report_has_one_curve_per_varied_setting(graded):
    report = get_command_output("study", graded, "--vary", "k=2,10", "--vary", "drop-stop-words")
    assert f"cross-validation on {len(demo_files.GRADED_IDS)} essays" in report
    assert "Dimensions (k)" in report and "Stop words dropped" in report
    assert "Stemming" not in report


def test_csv_json_and_svg_outputs_are_consistent(graded, tmp_path):
    study = ["study", graded, "--vary", "k=2,10", "--set", "k=10"]
    points = json.loads(call_in_process(*study, "--json")[0])["curves"][0]["points"]
    assert [(point["value"], point["is_current"]) for point in points] == [(2, False), (10, True)]
    assert all(point["qwk"] > 0.5 for point in points)
    for name in ("out.csv", "out.svg"):
        call_in_process(*study, "-o", tmp_path / name)
    table = load_table(tmp_path / "out.csv")
    qwks = [float(row.cells[table.require_column("qwk")]) for row in table.rows]
    assert qwks == pytest.approx([point["qwk"] for point in points], abs=1e-4)
    assert "Dimensions (k)" in "".join(ElementTree.parse(tmp_path / "out.svg").getroot().itertext())


def test_grade_applies_study_setting(graded):
    narrow, wide = (
        get_rows_in_process(
            "grade", graded, "--graded", graded, "--method", "nearest", "--set", setting
        )
        for setting in ("k=2", "k=20")
    )
    assert [row["raw"] for row in narrow] != [row["raw"] for row in wide]


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (5, "", "few.csv: A study needs at least 10"),
        (12, "--vary colour", "cannot be varied"),
        (12, "--vary k=many", "takes whole numbers"),
        (12, "--set k=1,2", "write NAME=VALUE"),
    ],
)
def test_invalid_input_error_names_cause(tmp_path, count, options, message):
    table_path = write_csv(
        tmp_path / "few.csv", HEADER, demo_files.get_graded_rows(demo_files.GRADED_IDS[:count])
    )
    with pytest.raises(CommandError, match=message):
        call_in_process("study", table_path, *options.split())
