"""The progress pages of a course, a class and a student."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from assessments.assignments.models.prompts import Trait
from assessments.courses import permissions as course_permissions
from assessments.courses.models import ClassGroup, Course, Enrolment, Role
from assessments.drafts.permissions import is_student
from assessments.grading.selectors.course_grades import load_course_grades
from assessments.grading.selectors.progress import (
    MeanScore,
    RubricProgress,
    build_progress,
    convert_to_scale,
    get_machine_intervals,
)
from assessments.web.progress import charts
from assessments.web.responses import get_int_parameter
from assessments.web.rules import declare_page, get_request_user


def get_selected_students(
    request: HttpRequest, course: Course
) -> tuple[ClassGroup | None, QuerySet[Enrolment]]:
    """Return the class in the `class` query parameter, if any, and its or the course's students."""
    students = course.get_student_enrolments()
    if (group_id := get_int_parameter(request.GET, "class")) is None:
        return None, students
    group = get_object_or_404(course.groups, pk=group_id)
    return group, students.filter(group=group)


@declare_page(course=course_permissions.get_managed_courses_for)
def show_course_progress(request: HttpRequest, course: Course) -> HttpResponse:
    group, students = get_selected_students(request, course)
    course_grades = load_course_grades(course, students)
    rubrics, groups = build_progress(course_grades), list(course.groups.all())
    context: dict[str, Any] = {
        "course": course,
        "group": group,
        "groups": groups,
        "rubrics": rubrics,
    }
    if rubrics:
        rubric_id = get_int_parameter(request.GET, "rubric")
        progress = next((entry for entry in rubrics if entry.rubric.pk == rubric_id), rubrics[0])
        enrolments = course_grades.enrolments
        context |= {
            "progress": progress,
            "focus_traits": progress.get_class_focus(),
            "slipping_students": progress.get_slipping_students(enrolments),
            "series": [_build_class_series(progress, trait) for trait in progress.traits.values()],
            "class_rows": _compare_classes(progress, groups, enrolments),
        }
    return render(request, "progress/course.html", context)


def _format_mean(trait: Trait, mean: MeanScore) -> dict[str, Any]:
    def format_fraction(fraction: float) -> str:
        score = convert_to_scale(fraction, trait)
        in_points = trait.notation == Trait.Notation.POINTS
        return f"{score:.1f}" if in_points else trait.format_score(round(score, 1))

    estimate = mean.estimate
    value, low, high = (
        None if fraction is None else format_fraction(fraction)
        for fraction in (estimate.value, estimate.low, estimate.high)
    )
    return mean._asdict() | {"value": value, "low": low, "high": high}


def _build_class_series(progress: RubricProgress, trait: Trait) -> dict[str, Any]:
    means = progress.get_means(trait)
    return {
        "trait": trait,
        "means": [_format_mean(trait, mean) for mean in means],
        "chart": charts.build_class_chart(trait, list(progress.scores), means),
    }


def _compare_classes(
    progress: RubricProgress, groups: list[ClassGroup], enrolments: list[Enrolment]
) -> list[tuple[ClassGroup, list[dict[str, Any] | None]]]:
    """Return each class's latest mean of each trait, or [] if under two classes have scores."""
    rows = []
    for group in groups:
        student_ids = {row.user_id for row in enrolments if row.group_id == group.pk}
        cells = [
            _format_mean(trait, means[-1])
            if (means := progress.get_means(trait, student_ids))
            else None
            for trait in progress.traits.values()
        ]
        if any(cells):
            rows.append((group, cells))
    return rows if len(rows) > 1 else []


@declare_page(enrolment=course_permissions.get_managed_students_for)
def show_student_progress(request: HttpRequest, enrolment: Enrolment) -> HttpResponse:
    classmates = enrolment.course.get_student_enrolments().filter(group=enrolment.group)
    context = {
        "course": enrolment.course,
        "tab": "progress",
        "enrolment": enrolment,
        "sections": _build_student_sections(enrolment, classmates, with_class_means=True),
    }
    return render(request, "progress/student.html", context)


@declare_page(is_student)
def show_own_progress(request: HttpRequest) -> HttpResponse:
    enrolments = get_request_user(request).enrolments.filter(role=Role.STUDENT)
    sections = [
        section
        for enrolment in enrolments.select_related("course").order_by("-course")
        for section in _build_student_sections(
            enrolment, enrolments.filter(pk=enrolment.pk), with_class_means=False
        )
    ]
    return render(request, "progress/own.html", {"sections": sections})


def _build_student_sections(
    enrolment: Enrolment, students: QuerySet[Enrolment], *, with_class_means: bool
) -> list[dict[str, Any]]:
    """Return a section for each rubric on which `enrolment`, one of `students`, has a score."""
    course_grades, student_id = load_course_grades(enrolment.course, students), enrolment.user_id
    intervals = get_machine_intervals(
        [grade.submission_id for key, grade in course_grades.grades.items() if key[0] == student_id]
    )
    sections = []
    for progress in build_progress(course_grades):
        series = []
        for trait in progress.traits.values():
            points = {
                prompt: charts.StudentPoint(
                    score, None if score.is_read else intervals.get((score.essay_id, trait.uid))
                )
                for prompt, score in progress.get_student_scores(trait, student_id).items()
            }
            if points:
                means = progress.get_means(trait) if with_class_means else []
                chart = charts.build_student_chart(trait, list(progress.scores), points, means)
                series.append({"trait": trait, "points": points.items(), "chart": chart})
        if series:
            sections.append(
                {
                    "course": enrolment.course,
                    "progress": progress,
                    "series": series,
                    "focus": progress.get_student_focus(student_id),
                }
            )
    return sections
