"""Tests of the Moodle and Canvas gradebook exports."""

import pytest

from corpora.schemas.gradebooks import (
    GradebookEntry,
    build_canvas_gradebook,
    build_moodle_gradebook,
)
from corpora.schemas.rosters import RosterStudent, read_roster
from corpora.tables.writer import iter_csv_lines
from scoring.errors import InputError

ANA = RosterStudent("Ana", "Diaz", "ana@example.org", "007", canvas_id="101", group="8A")
BO = RosterStudent("Bo", "Li", "bo@example.org")
CY = RosterStudent("Cy", "Roth")


def format_csv(gradebook):
    return "".join(iter_csv_lines(gradebook.header, gradebook.rows))


def test_moodle_export_omits_rows_without_grade_or_identifier():
    gradebook = build_moodle_gradebook(
        "Dams", 6, [GradebookEntry(ANA, 0), GradebookEntry(BO, None), GradebookEntry(CY, 5)]
    )
    assert format_csv(gradebook) == "Email address,Full name,Dams\nana@example.org,Ana Diaz,0\n"
    assert gradebook.excluded_students == (CY,)


def test_moodle_worksheet_needs_only_participant_ids():
    grades = [
        GradebookEntry(ANA, 13 / 3, "Is 2 < 3?\nYes.", "71"),
        GradebookEntry(CY, 5, moodle_id="72"),
    ]
    assert format_csv(build_moodle_gradebook("Dams", 6, grades)) == (
        "Identifier,Full name,Grade,Maximum Grade,Last modified (grade),Feedback comments\n"
        "Participant 71,Ana Diaz,4.33,6,,Is 2 &lt; 3?<br>Yes.\n"
        "Participant 72,Cy Roth,5,6,,\n"
    )


def test_moodle_export_without_identifiers_is_rejected():
    with pytest.raises(InputError, match="Add their email addresses"):
        build_moodle_gradebook("Dams", 6, [GradebookEntry(CY, 5)])


def test_canvas_export_omits_ungraded_and_ambiguous_students():
    grades = [
        GradebookEntry(ANA, 4.5),
        GradebookEntry(BO, None),
        GradebookEntry(CY, 5),
        GradebookEntry(CY, 2),
    ]
    gradebook = build_canvas_gradebook("Final Grade essay", 6, grades)
    assert format_csv(gradebook) == (
        "Student,ID,SIS User ID,SIS Login ID,Section,final grade essay\n"
        "Points Possible,,,,,6\n"
        "Ana Diaz,101,007,ana@example.org,8A,4.5\n"
    )
    assert gradebook.excluded_students == (CY, CY)
    assert [
        student.canvas_id for student in read_roster("a.csv", format_csv(gradebook).encode())
    ] == ["101"]
