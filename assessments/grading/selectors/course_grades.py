"""Students' grades of record for all assignments of a course, in a fixed number of queries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.courses.models import Course, Enrolment
from assessments.grading.models import Grade
from assessments.grading.selectors.grade_records import find_outdated_grades, get_grades_of_record
from corpora.tables.writer import Cell


class GradebookCell(NamedTuple):
    prompt: Prompt
    # The student's current essay, if any.
    essay_id: int | None
    grade: Grade | None
    is_outdated: bool
    # Why there is no grade, or "".
    status: str


@dataclass(frozen=True)
class GradebookRow:
    enrolment: Enrolment
    cells: list[GradebookCell]

    @property
    def mean_fraction(self) -> float | None:
        """The mean of points / maximum. A code or a missing essay is left out, not a zero."""
        grades = (cell.grade for cell in self.cells if cell.grade)
        fractions = [
            grade.points / grade.out_of
            for grade in grades
            if grade.points is not None and grade.out_of > 0
        ]
        return fmean(fractions) if fractions else None


@dataclass(frozen=True)
class CourseGrades:
    # In chronological order.
    prompts: list[Prompt]
    enrolments: list[Enrolment]
    essays: QuerySet[Submission]
    # Both are keyed by (student id, prompt id).
    essay_ids: dict[tuple[int, int], int]
    grades: dict[tuple[int, int], Grade]


def load_course_grades(course: Course, enrolments: QuerySet[Enrolment]) -> CourseGrades:
    """Return the grades of `enrolments`, which must be students of `course`."""
    prompts = course.prompts.select_related("rubric").defer("text", "rubric__definition")
    essays = Submission.objects.filter(
        prompt__course=course, student__in=enrolments.values("user"), replacement=None
    )
    essay_ids = {
        (student_id, prompt_id): essay_id
        for essay_id, student_id, prompt_id in essays.values_list("pk", "student", "prompt")
    }
    grades = get_grades_of_record(essays.values("pk"), ("inputs", "comment", "annotations"))
    return CourseGrades(
        list(
            prompts.prefetch_related("traits", "class_assignments").order_by(
                Coalesce("due_at", "created_at"), "pk"
            )
        ),
        list(enrolments),
        essays,
        essay_ids,
        {key: grades[essay_id] for key, essay_id in essay_ids.items() if essay_id in grades},
    )


def build_gradebook_rows(course_grades: CourseGrades) -> list[GradebookRow]:
    outdated_ids, now = find_outdated_grades(course_grades.essays.values("pk")), timezone.now()
    class_due_dates = {
        prompt.pk: {row.group_id: row.due_at for row in prompt.class_assignments.all()}
        for prompt in course_grades.prompts
    }
    extensions = Prompt.objects.filter(pk__in=class_due_dates, works__extended_to__gt=now)
    extended_keys = set(extensions.values_list("works__student", "pk"))

    def build_cell(enrolment: Enrolment, prompt: Prompt) -> GradebookCell:
        key, due_dates = (enrolment.user_id, prompt.pk), class_due_dates[prompt.pk]
        essay_id, grade = course_grades.essay_ids.get(key), course_grades.grades.get(key)
        due_at = due_dates.get(enrolment.group_id or 0) or prompt.due_at
        if essay_id:
            status = "" if grade else "Not released"
        elif due_dates and enrolment.group_id not in due_dates:
            status = "Not set"
        else:
            is_overdue = due_at and due_at < now and key not in extended_keys
            status = "Overdue" if is_overdue else "Not handed in"
        return GradebookCell(prompt, essay_id, grade, essay_id in outdated_ids, status)

    return [
        GradebookRow(enrolment, [build_cell(enrolment, prompt) for prompt in course_grades.prompts])
        for enrolment in course_grades.enrolments
    ]


def build_gradebook_table(course_grades: CourseGrades) -> tuple[list[str], Iterator[list[Cell]]]:
    """Return a header and a row for each student, with a column of points for each assignment.

    An assignment whose grades have different maxima gets their labels instead.
    """
    maxima: dict[int, set[float]] = {prompt.pk: set() for prompt in course_grades.prompts}
    for (_, prompt_id), grade in course_grades.grades.items():
        maxima[prompt_id].add(grade.out_of)
    titles = [
        f"{prompt.title} (of {min(maxima[prompt.pk]):g})"
        if len(maxima[prompt.pk]) == 1
        else prompt.title
        for prompt in course_grades.prompts
    ]

    def format_cell(cell: GradebookCell) -> Cell:
        if cell.grade is None:
            return None
        has_comparable_points = cell.grade.points is not None and len(maxima[cell.prompt.pk]) == 1
        return cell.grade.points if has_comparable_points else cell.grade.label

    def format_row(row: GradebookRow) -> list[Cell]:
        student, mean = row.enrolment.roster_entry, row.mean_fraction
        unread = (cell for cell in row.cells if cell.grade and not cell.grade.reviewed)
        return [
            *(student.name, student.number, student.group),
            *map(format_cell, row.cells),
            None if mean is None else round(100 * mean, 1),
            "; ".join(cell.prompt.title for cell in unread),
            "; ".join(cell.prompt.title for cell in row.cells if cell.is_outdated),
        ]

    notes: Sequence[str] = ("Mean (%)", "Scored by the machine alone", "Out of date")
    header = ["Student", "Student number", "Class", *titles, *notes]
    return header, map(format_row, build_gradebook_rows(course_grades))
