"""The course gradebook, with a column for each assignment."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from assessments.courses import permissions as course_permissions
from assessments.courses.models import Course
from assessments.grading.selectors.course_grades import (
    GradebookRow,
    build_gradebook_rows,
    build_gradebook_table,
    load_course_grades,
)
from assessments.web.progress.views import get_selected_students
from assessments.web.responses import build_table_response, paginate_rows
from assessments.web.rules import declare_page


@declare_page(course=course_permissions.get_managed_courses_for)
def show_gradebook(request: HttpRequest, course: Course) -> HttpResponse:
    group, students = get_selected_students(request, course)
    course_grades, sort_key = load_course_grades(course, students), request.GET.get("sort", "")
    context = {
        "course": course,
        "group": group,
        "groups": course.groups.all(),
        "prompts": course_grades.prompts,
        "columns": [
            _build_column("Student", "", sort_key),
            *(
                _build_column(prompt.title, str(prompt.pk), sort_key)
                for prompt in course_grades.prompts
            ),
            _build_column("Mean", "mean", sort_key),
        ],
        "page": paginate_rows(request, _sort_rows(build_gradebook_rows(course_grades), sort_key)),
    }
    return render(request, "progress/gradebook.html", context)


def _build_column(label: str, column: str, sort_key: str) -> dict[str, str | None]:
    """Return a heading, with its aria-sort value and the sort key that its link selects."""
    is_ascending = sort_key == column
    return {
        "label": label,
        "order": {column: "ascending", f"-{column}": "descending"}.get(sort_key),
        "next_sort_key": (f"-{column}" if is_ascending else column) if column else None,
    }


def _sort_rows(rows: list[GradebookRow], sort_key: str) -> list[GradebookRow]:
    """Sort by "mean" or a prompt's id, descending after a "-". Rows with no value come last."""
    column, sign = sort_key.removeprefix("-"), -1 if sort_key.startswith("-") else 1

    def get_sort_key(row: GradebookRow) -> tuple[bool, float]:
        cells = [cell for cell in row.cells if column in ("mean", str(cell.prompt.pk))]
        value = GradebookRow(row.enrolment, cells).mean_fraction
        return value is None, sign * (value or 0)

    return sorted(rows, key=get_sort_key)


@declare_page(course=course_permissions.get_managed_courses_for)
def download_gradebook(request: HttpRequest, course: Course) -> HttpResponse:
    group, students = get_selected_students(request, course)
    return build_table_response(
        f"{course.name} {group or ''} gradebook",
        *build_gradebook_table(load_course_grades(course, students)),
        xlsx=request.GET.get("as") == "xlsx",
        bom=True,
    )
