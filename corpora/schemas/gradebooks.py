"""Gradebook exports in the import formats of Moodle and Canvas.

Both platforms delete the stored grade if the imported cell is empty, so ungraded students are
omitted.
"""

import html
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from corpora.schemas.rosters import RosterStudent
from corpora.tables.writer import Cell
from scoring.errors import InputError

_MOODLE_IDENTIFIERS = {"email": "Email address", "number": "ID number", "username": "Username"}
_CANVAS_STUDENT_COLUMNS = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")
# Canvas ignores a column whose heading contains one of these (case-sensitive).
_CANVAS_TOTALS = re.compile("(?:Current|Final|Override) (?:Score|Points|Grade)")


@dataclass(frozen=True)
class GradebookEntry:
    student: RosterStudent
    points: float | None
    comment: str = ""
    # The participant number in the name of the file that Moodle exported for this assignment.
    moodle_id: str = ""


@dataclass(frozen=True)
class Gradebook:
    header: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    # Upload instructions for the teacher.
    instructions: str
    # Graded students whom the platform could not identify.
    excluded_students: tuple[RosterStudent, ...] = ()


def build_moodle_gradebook(
    title: str, maximum: float, grades: Sequence[GradebookEntry]
) -> Gradebook:
    """Return a gradebook import, or a grading worksheet if that identifies more students.

    Raise `InputError` if no graded student has an identifier.
    """
    graded = [grade for grade in grades if grade.points is not None]
    grades_by_identifier = {
        field: [grade for grade in graded if getattr(grade.student, field)]
        for field in _MOODLE_IDENTIFIERS
    }
    grades_by_identifier["moodle_id"] = [grade for grade in graded if grade.moodle_id]
    field = max(grades_by_identifier, key=lambda name: len(grades_by_identifier[name]))
    if graded and not grades_by_identifier[field]:
        raise InputError(
            "Moodle cannot tell who these students are. Add their email addresses or ID numbers "
            "to the roster, or bring their work in from Moodle's own download."
        )
    # Moodle assigns a row without an identifier to the student of the previous row.
    identified_grades = grades_by_identifier[field]
    identified_ids = set(map(id, identified_grades))
    excluded_students = tuple(grade.student for grade in graded if id(grade) not in identified_ids)
    rows: list[tuple[Cell, ...]]
    if field == "moodle_id":
        header: tuple[str, ...] = (
            *("Identifier", "Full name", "Grade", "Maximum Grade"),
            *("Last modified (grade)", "Feedback comments"),
        )
        rows = [
            (
                f"Participant {grade.moodle_id}",
                grade.student.name,
                _round_points(grade),
                maximum,
                "",
                _format_comment(grade),
            )
            for grade in identified_grades
        ]
        instructions = (
            'In Moodle, turn on "Offline grading worksheet" under the assignment\'s feedback '
            'types. Then, with Moodle set to English, choose "Upload grading worksheet".'
        )
    else:
        heading = _MOODLE_IDENTIFIERS[field]
        header = (heading, "Full name", title, f"{title} (Feedback)")
        rows = [
            (
                getattr(grade.student, field),
                grade.student.name,
                _round_points(grade),
                _format_comment(grade),
            )
            for grade in identified_grades
        ]
        instructions = (
            f'In Moodle, open Grades, then Import, then CSV file. Map from "{heading}" to the user '
            f'field of that name, and map "{title}" to a grade item whose maximum is {maximum:g}.'
        )
    # An empty comment column would delete the comments stored in Moodle.
    column_count = len(header) if any(grade.comment for grade in identified_grades) else -1
    return Gradebook(
        header[:column_count],
        tuple(row[:column_count] for row in rows),
        instructions,
        excluded_students,
    )


def build_canvas_gradebook(
    title: str, maximum: float, grades: Sequence[GradebookEntry]
) -> Gradebook:
    """Return a Canvas gradebook import, which cannot include comments.

    Canvas matches students by Canvas id, then SIS id, login and name.
    """
    graded = [grade for grade in grades if grade.points is not None]
    name_counts = Counter(grade.student.name for grade in grades)
    rows: list[tuple[Cell, ...]] = [("Points Possible", "", "", "", "", maximum)]
    excluded_students = []
    for grade in graded:
        student = grade.student
        ids = (student.canvas_id, student.number, student.username or student.email)
        # Canvas would assign both grades to the first student with this name.
        if name_counts[student.name] > 1 and not any(ids):
            excluded_students.append(student)
        else:
            rows.append((student.name, *ids, student.group, _round_points(grade)))
    if title in _CANVAS_STUDENT_COLUMNS or _CANVAS_TOTALS.search(title):
        title = title.lower()
    instructions = (
        f'In Canvas, open Grades and choose Import. If no assignment is called "{title}", Canvas '
        f"asks which one is meant. The import sets that assignment's points to {maximum:g}."
    )
    return Gradebook(
        (*_CANVAS_STUDENT_COLUMNS, title), tuple(rows), instructions, tuple(excluded_students)
    )


def _round_points(grade: GradebookEntry) -> float:
    return round(grade.points or 0.0, 2)


def _format_comment(grade: GradebookEntry) -> str:
    """Escape the comment of `grade`, because Moodle renders it as HTML."""
    return "<br>".join(html.escape(grade.comment, quote=False).splitlines())
