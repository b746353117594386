"""Tests of `grade --report`, the column `human_score`, and validity checks with few grades."""

import json
from pathlib import Path

import pytest
from django.core.management import CommandError

from tests.support import demo_files
from tests.support.commands import call_in_process, get_rows_in_process, write_csv

OFF_TOPIC = (
    "Volcanoes form where molten rock rises through cracks in the crust of the planet. When "
    "pressure builds inside the magma chamber, an eruption throws ash and lava over the slopes. "
    "Geologists measure tremors and gases near the crater to predict the next explosion. The "
    "basalt cools into columns, and the minerals later enrich the soil of the island. Tourists "
    "climb the summit at dawn to photograph the glowing vents, although the sulphur stings."
)


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = demo_files.get_text_rows([*demo_files.GRADED_IDS, *demo_files.UNGRADED_IDS])
    write_csv(tmp_path / "class.csv", ["id", "text"], rows)


def write_grades(count):
    rows = demo_files.get_graded_rows(list(demo_files.GRADED_IDS)[:count])
    write_csv(Path("graded.csv"), ["id", "text", "score"], rows)
    return {key: score for key, _, score in rows}


def read_report():
    return json.loads(Path("report.json").read_text("utf-8"))


def test_report_and_human_scores():
    expected = write_grades(12)
    rows = get_rows_in_process(
        "grade", "class.csv", "--graded", "graded.csv", "--report", "report.json"
    )
    assert {row["id"]: float(row["human_score"]) for row in rows if row["human_score"]} == expected
    report = read_report()
    assert (report["graded_count"], report["verdict"]) == (12, "too_few")
    assert 0 < report["qwk_low"] < report["qwk"] < report["qwk_high"] < 1
    assert report["ungraded_count"] == sum(not (r["human_score"] or r["flags"]) for r in rows)
    assert report["prompts"][0]["traits"]["score"]["qwk"] == report["qwk"]


@pytest.mark.parametrize("text", ["Bees carry pollen between the flowers of an orchard.", " "])
def test_report_without_grades_has_no_figure(text):
    write_csv(Path("one.csv"), ["id", "text"], [("a", text)])
    call_in_process("grade", "one.csv", "--report", "report.json")
    keys = ("qwk", "qwk_low", "qwk_high", "graded_count", "verdict")
    assert [read_report()[key] for key in keys] == [None, None, None, 0, "too_few"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--report", "class.csv"], "one of the inputs"),
        (["--report", "missing/report.json"], "no directory"),
        (["--report", "out.json", "-o", "out.json"], "different files"),
    ],
)
def test_report_path_is_checked_before_grading(arguments, expected):
    with pytest.raises(CommandError, match=expected):
        call_in_process("grade", "class.csv", *arguments)


def test_validity_checks_use_the_new_essays_when_few_are_graded():
    write_grades(5)
    rows = [*demo_files.get_text_rows(list(demo_files.GRADED_IDS)[5:35]), ("odd", OFF_TOPIC)]
    write_csv(Path("new.csv"), ["id", "text"], rows)
    output, messages = call_in_process("grade", "new.csv", "--graded", "graded.csv")
    assert "off_topic" in output.splitlines()[-1] and "fixed validity" not in messages

    write_csv(Path("new.csv"), ["id", "text"], rows[-1:])
    _, messages = call_in_process("grade", "new.csv", "--graded", "graded.csv")
    assert "only the fixed validity checks ran" in messages
