"""Grades of record as a table: a plain one, or one that Moodle or Canvas imports."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import F

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.source_files import SourceFile
from assessments.grading.models import Grade
from assessments.grading.selectors.grade_records import filter_graded_essays
from assessments.grading.selectors.grading_states import GradingState, get_max_points
from assessments.grading.selectors.release_policy import ReleaseSummary
from corpora.schemas import gradebooks
from corpora.schemas.rosters import RosterStudent, split_name
from corpora.tables.writer import Cell
from scoring.errors import InputError

MACHINE_NOTICE = "A machine scored this essay. You can ask your teacher to read it."
PLATFORMS = {
    "moodle": gradebooks.build_moodle_gradebook,
    "canvas": gradebooks.build_canvas_gradebook,
}


def get_gradebook_maximum(prompt: Prompt) -> float:
    """Return the one maximum that the platform gradebooks of all classes of `prompt` use.

    It is the rubric's, unless no grade was released on that. Then it is the largest released.
    """
    essay_ids = filter_graded_essays(prompt.submissions.all()).values("pk")
    scored = Grade.objects.exclude_withdrawn().filter(submission__in=essay_ids, code="")
    maxima = set(scored.order_by().values_list("out_of", flat=True).distinct())
    present = get_max_points(list(prompt.traits.all()))
    return present if present in maxima else max(maxima, default=present)


def build_platform_gradebook(
    platform: str, prompt: Prompt, summary: ReleaseSummary, maximum: float
) -> gradebooks.Gradebook:
    """Return the grades of `summary`, scaled proportionally to `maximum`.

    `platform` is a key of PLATFORMS. A code gets no row. Raises InputError if a grade cannot be
    converted, or the platform can identify no student.
    """
    entries = []
    # An essay that was typed or pasted has no file, but one that it replaced may have the ids.
    files = SourceFile.objects.filter(submission__prompt=prompt).exclude(moodle_id="", canvas_id="")
    latest_files = {
        file.student_id: file
        for file in files.annotate(student_id=F("submission__student")).order_by("pk")
    }
    # A feedback column erases the platform's own comments, so the notice alone does not add one.
    has_comments = any(state.grade and state.grade.comment for state in summary.released)
    # Students without points are included, so that duplicate names are detected.
    for grading_state in (*summary.graded, *(grading_state for grading_state, _ in summary.held)):
        grade, essay = grading_state.grade, grading_state.essay
        file = latest_files.get(essay.student_id) if essay.student_id else _get_file(grading_state)
        points = _scale_points(grade, maximum) if grade else None
        comment, moodle_id = grade.comment if grade else "", file.moodle_id if file else ""
        if has_comments and grade and not grade.reviewed:
            comment = f"{comment}\n{MACHINE_NOTICE}".lstrip()
        entries.append(
            gradebooks.GradebookEntry(
                _build_student(grading_state, file), points, comment, moodle_id
            )
        )
    entries += (
        gradebooks.GradebookEntry(enrolment.roster_entry, None) for enrolment in summary.missing
    )
    return PLATFORMS[platform](prompt.title, maximum, entries)


def _scale_points(grade: Grade, maximum: float) -> float | None:
    if grade.points is None or grade.out_of == maximum:
        return grade.points
    if min(grade.out_of, maximum) <= 0:
        raise InputError(
            f"A grade out of {grade.out_of:g} cannot be converted to one out of {maximum:g}. "
            "Release all grades on the same rubric, or use the spreadsheet."
        )
    return grade.points * maximum / grade.out_of


def build_plain_gradebook(
    prompt: Prompt, summary: ReleaseSummary
) -> tuple[list[str], Iterator[list[Cell]]]:
    """Return a header and a row per student. The last column explains a missing grade."""
    traits = {trait.pk: trait for trait in prompt.traits.all()}
    columns = _get_trait_columns(list(traits.values()), summary)
    header = ["Student", "Student number", "Class", "Grade", "Points", "Out of", *columns.values()]
    no_grade: list[Cell] = [None] * (len(columns) + 4)

    def get_student_cells(student: RosterStudent) -> list[Cell]:
        return [student.name, student.number, student.group]

    def generate_rows() -> Iterator[list[Cell]]:
        for grading_state in summary.graded:
            if (grade := grading_state.grade) is None:
                yield [
                    *get_student_cells(_build_student(grading_state)),
                    *no_grade,
                    "Not released yet",
                ]
                continue
            notes = [] if grade.reviewed else ["Scored by the machine alone."]
            if grading_state.outdated_reasons:
                notes += ["Out of date.", *grading_state.outdated_reasons]
            yield [
                *get_student_cells(_build_student(grading_state)),
                *(grade.label, grade.points, None if grade.code else grade.out_of),
                *(_format_mark(grade.get_mark(pk), traits.get(pk)) for pk in columns),
                grade.comment,
                " ".join(["Released.", *notes]) if notes else "Released",
            ]
        for grading_state, reasons in summary.held:
            yield [
                *get_student_cells(_build_student(grading_state)),
                *no_grade,
                f"Held back. {' '.join(reasons)}",
            ]
        for enrolment in summary.missing:
            yield [*get_student_cells(enrolment.roster_entry), *no_grade, "Not handed in"]

    return [*header, "Comment", "State"], generate_rows()


def _get_trait_columns(rubric: Sequence[Trait], summary: ReleaseSummary) -> dict[int, str]:
    """Return headings by trait id, including removed traits that a grade was released on."""
    columns = {
        trait.pk: trait.name if trait.weight == 1 else f"{trait.name} (×{trait.weight:g})"
        for trait in rubric
    }
    for grading_state in summary.released:
        for mark in grading_state.grade.marks if grading_state.grade else ():
            columns.setdefault(mark["trait_id"], f"{mark['trait']} (removed)")
    return columns if len(columns) > 1 else {}


def _format_mark(mark: dict[str, Any] | None, trait: Trait | None) -> Cell:
    """Return the score as a number, or its label if it is a letter or on an earlier scale."""
    if mark is None:
        return None
    is_rescaled = trait is not None and trait.maximum != mark["maximum"]
    is_letter = mark["notation"] == Trait.Notation.LETTERS
    cell: Cell = mark["label"] if is_rescaled or is_letter else mark["value"]
    return cell


def _get_file(grading_state: GradingState) -> SourceFile | None:
    return getattr(grading_state.essay, "source_file", None)


def _build_student(grading_state: GradingState, file: SourceFile | None = None) -> RosterStudent:
    """Return the student's identifiers from the enrolment, or else the name and source file."""
    student = (
        grading_state.enrolment.roster_entry
        if grading_state.enrolment
        else RosterStudent(*split_name(grading_state.name))
    )
    file = file or _get_file(grading_state)
    return replace(student, canvas_id=student.canvas_id or (file.canvas_id if file else ""))
