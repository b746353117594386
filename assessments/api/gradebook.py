"""A course's gradebook, with a cell for each student and prompt."""

from typing import Literal, TypedDict

from django.http import HttpResponse

from assessments.accounts.models.tokens import Scope
from assessments.api.classes import ClassFilterSerializer, find_students
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.courses.models import Course, Enrolment
from assessments.courses.permissions import get_managed_courses_for
from assessments.grading.selectors.course_grades import (
    GradebookCell,
    build_gradebook_rows,
    build_gradebook_table,
    load_course_grades,
)
from corpora.tables.writer import iter_csv_lines

CellStatus = Literal["released", "not_released", "not_handed_in", "overdue", "not_set"]
# By `GradebookCell.status`.
CELL_STATUSES: dict[str, CellStatus] = {
    "": "released",
    "Not released": "not_released",
    "Not handed in": "not_handed_in",
    "Overdue": "overdue",
    "Not set": "not_set",
}


class GradeTotalBody(TypedDict):
    label: str
    points: float | None
    out_of: float
    code: str
    reviewed: bool
    outdated: bool


class GradebookCellBody(TypedDict):
    prompt: int
    submission: int | None
    status: CellStatus
    grade: GradeTotalBody | None


class GradebookRowBody(TypedDict):
    enrolment: int
    student: str
    student_name: str
    student_number: str
    platform_username: str
    class_id: int | None
    # The mean of points / out_of. A code or a missing essay is left out.
    mean: float | None
    cells: list[GradebookCellBody]


def _serialize_cell(cell: GradebookCell) -> GradebookCellBody:
    total: GradeTotalBody | None = None
    if grade := cell.grade:
        total = {
            "label": grade.label,
            "points": grade.points,
            "out_of": grade.out_of,
            "code": grade.code,
            "reviewed": grade.reviewed,
            "outdated": cell.is_outdated,
        }
    return {
        "prompt": cell.prompt.pk,
        "submission": cell.essay_id,
        "status": CELL_STATUSES[cell.status],
        "grade": total,
    }


def _serialize_rows(course: Course, page: list[Enrolment]) -> list[GradebookRowBody]:
    students = course.get_student_enrolments().filter(pk__in=[row.pk for row in page])
    return [
        {
            "enrolment": row.enrolment.pk,
            "student": row.enrolment.user.username,
            "student_name": row.enrolment.name,
            "student_number": row.enrolment.student_number,
            "platform_username": row.enrolment.platform_username,
            "class_id": row.enrolment.group_id,
            "mean": row.mean_fraction,
            "cells": list(map(_serialize_cell, row.cells)),
        }
        for row in build_gradebook_rows(load_course_grades(course, students.order_by("pk")))
    ]


@declare_operation(
    Scope.GRADEBOOK,
    {200: GradebookRowBody},
    get_queryset=get_managed_courses_for,
    query=ClassFilterSerializer,
    is_paged=True,
)
def list_gradebook_rows(call: ApiCall) -> Reply:
    """List each student's released grades, with the prompts in the order of their due dates."""
    students = find_students(call.instance, call.query.get("class_id"))
    return call.paginate(students, lambda page: _serialize_rows(call.instance, page))


@declare_operation(
    Scope.GRADEBOOK, {200: str}, get_queryset=get_managed_courses_for, query=ClassFilterSerializer
)
def export_gradebook(call: ApiCall) -> Reply:
    """Export a course's gradebook as CSV."""
    students = find_students(call.instance, call.query.get("class_id"))
    lines = iter_csv_lines(*build_gradebook_table(load_course_grades(call.instance, students)))
    return 200, HttpResponse("".join(lines), content_type="text/csv; charset=utf-8")
