"""Tests of `--shared-rubric`, in `grade` and in `import_essays`."""

from statistics import fmean

import pytest
from django.core.management import CommandError

from assessments.assignments.models.prompts import Prompt
from corpora.schemas.school_years import parse_school_year
from scoring.errors import InputError
from tests.support.commands import call_in_process, get_rows_in_process, write_csv
from tests.support.pool_builders import generate_unique_text, get_source_counts

HEADER = ["id", "prompt", "text", "score"]
GRADE = ("grade", "new.csv", "--graded", "graded.csv", "--shared-rubric")


def build_rows(prompt, qualities, offset=0):
    """Return rows of `HEADER`. Every prompt uses the same ids."""
    return [
        [f"e{index}", prompt, generate_unique_text(quality, f"{prompt} {index}"), quality + offset]
        for index, quality in enumerate(qualities)
    ]


def get_raw_scores(*options):
    return [float(row["raw"]) for row in get_rows_in_process(*GRADE, *options)]


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graded = build_rows("A", [1, 2, 3, 4, 5, 6]) + build_rows("B", [1, 2, 3, 4, 5, 6])
    write_csv(tmp_path / "graded.csv", HEADER, graded)


@pytest.mark.parametrize("has_prompt_column", [True, False])
def test_weak_and_strong_classes_are_scored_on_one_standard(tmp_path, has_prompt_column):
    means = []
    for qualities in ([1, 2, 1], [5, 6, 6]):
        rows = [row[:3] if has_prompt_column else row[:3:2] for row in build_rows("C", qualities)]
        write_csv(tmp_path / "new.csv", HEADER[:3] if has_prompt_column else HEADER[:3:2], rows)
        means.append(fmean(get_raw_scores()))
    assert means == [pytest.approx(4 / 3, abs=1), pytest.approx(17 / 3, abs=1)]
    assert "12 grades on 2 other prompts, and 0 on this one" in call_in_process(*GRADE)[1]


def test_own_grades_adapt_a_prompt_and_never_score_themselves(tmp_path):
    own = build_rows("C", [1, 2, 3, 4], offset=2)
    write_csv(tmp_path / "new.csv", HEADER[:3], [row[:3] for row in own])
    before = get_raw_scores()
    others = build_rows("A", [1, 2, 3, 4, 5, 6] * 2)
    write_csv(tmp_path / "graded.csv", HEADER, others + own)
    assert fmean(get_raw_scores()) > fmean(before) + 0.5

    write_csv(tmp_path / "new.csv", HEADER[:3], [[row[0], "D", row[2]] for row in own])
    assert "12 grades on 1 other prompt, and 0 on this one" in call_in_process(*GRADE)[1]


@pytest.mark.parametrize(
    ("heading", "harsh", "lenient"),
    [("Grader", "Ms Ash", "Mr Birch"), ("Year group", "Year 11", "7")],
)
def test_grader_and_year_columns_select_the_standard(tmp_path, heading, harsh, lenient):
    graded = [
        [*row, value]
        for prompts, value, offset in (("ABC", harsh, 0), ("DEF", lenient, 3))
        for prompt in prompts
        for row in build_rows(prompt, [1, 3, 4, 6], offset)
    ]
    write_csv(tmp_path / "graded.csv", [*HEADER, heading], graded)
    text = generate_unique_text(3, "new")
    rows = [["e1", "G", text, harsh], ["e1", "H", text, lenient]]
    write_csv(tmp_path / "new.csv", [*HEADER[:3], heading], rows)
    harsh_score, lenient_score = get_raw_scores()
    assert lenient_score > harsh_score + 1


def test_unusable_options_and_tables_are_refused(tmp_path):
    write_csv(tmp_path / "new.csv", [*HEADER[:3], "year"], [["e1", "C", "Bees fly.", "soon"]])
    write_csv(tmp_path / "prompts.csv", ["prompt", "scale"], [["A", "1:6"], ["C", "0:10"]])
    for arguments, message in (
        (("grade", "new.csv", "--shared-rubric"), "needs --graded"),
        ((*GRADE, "--method", "peg"), "combined"),
        ((*GRADE, "--kind", "short"), "combined"),
        ((*GRADE, "--prompts", "prompts.csv"), "needs one scale"),
        (GRADE, 'new.csv, row 2: the school year "soon"'),
    ):
        with pytest.raises(CommandError, match=message):
            call_in_process(*arguments)


def test_school_years_are_read_as_people_write_them():
    cells = {"8": 8, "8.0": 8, "Year 10": 10, "7th grade": 7, "9b": 9, "K": 0}
    cells |= dict.fromkeys(["", "N/A", "2026", "2026-27"])
    assert {cell: parse_school_year(cell, "row 2") for cell in cells} == cells
    for cell in ("21", "-3", "7.5", "7-8"):
        with pytest.raises(InputError, match="row 2"):
            parse_school_year(cell, "row 2")


def test_import_puts_the_new_prompts_on_one_rubric(db, tmp_path):
    ungraded = [[*row[:3], ""] for row in build_rows("C", [2, 5])]
    rows = build_rows("A", [1, 2, 3, 4]) + build_rows("B", [3, 4, 5, 6]) + ungraded
    write_csv(tmp_path / "all.csv", HEADER, rows)
    call_in_process("import_essays", "all.csv", "--shared-rubric")
    first, second, third = Prompt.objects.all()
    assert first.rubric == second.rubric == third.rubric
    assert (third.traits.get().minimum, first.traits.get().maximum) == (1, 6)
    assert get_source_counts(third) == {first: 4, second: 4}
