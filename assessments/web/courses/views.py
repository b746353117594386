"""Views for the home page and for one course."""

from django.contrib import messages
from django.db import transaction
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.assignments.models.batches import build_published_filter
from assessments.assignments.permissions import access
from assessments.courses import permissions as course_permissions
from assessments.courses.models import Course, Role
from assessments.courses.services import courses
from assessments.grading.selectors import exports
from assessments.grading.selectors.course_overview import annotate_counts
from assessments.privacy.services import deletion
from assessments.web import navigation
from assessments.web.courses.colleagues import build_colleague_context
from assessments.web.courses.forms import CourseForm, NewCourseForm
from assessments.web.responses import (
    build_table_response,
    capture_form_errors,
    get_form_kwargs,
    paginate_rows,
)
from assessments.web.rules import (
    declare_action,
    declare_page,
    get_request_user,
)

MAX_RECENT_PROMPTS = 8


@declare_page()
def show_home(request: HttpRequest) -> HttpResponse:
    user = get_request_user(request)
    is_teacher = course_permissions.can_create_courses(user)
    if not is_teacher and not user.join_requests.exists():
        landings = (
            entry for entry in navigation.build_entries(request, "site") if entry.is_landing_page
        )
        if landing := next(landings, None):
            return redirect(landing.url)
    return _render_course_list(request, is_teacher)


@declare_page(course_permissions.can_create_courses)
def list_courses(request: HttpRequest) -> HttpResponse:
    return _render_course_list(request, is_teacher=True)


def _render_course_list(request: HttpRequest, is_teacher: bool) -> HttpResponse:
    user = get_request_user(request)
    visible_courses = course_permissions.get_visible_courses(user).annotate(
        prompt_count=Count("prompts", distinct=True, filter=build_published_filter("prompts__"))
    )
    recent_prompts = annotate_counts(access.get_managed_prompts_for(user).select_related("course"))
    context = {
        "page": paginate_rows(request, visible_courses.order_by("name", "pk")),
        "recent_prompts": recent_prompts[:MAX_RECENT_PROMPTS],
        "is_teacher": is_teacher,
        "join_requests": user.join_requests.select_related("group__course"),
    }
    return render(request, "courses/home.html", context)


@declare_page(course_permissions.can_create_courses)
def create_course(request: HttpRequest) -> HttpResponse:
    form = NewCourseForm(**get_form_kwargs(request))
    if form.is_valid():
        with capture_form_errors(form), transaction.atomic():
            names = form.cleaned_data.pop("classes").splitlines()
            course = courses.create_course(owner=get_request_user(request), **form.cleaned_data)
            for name in filter(str.strip, names):
                courses.get_or_create_class(course, name)
            return redirect("course", course.pk)
    return render(request, "courses/new.html", {"form": form})


@declare_page(course=course_permissions.get_visible_courses)
def show_course(request: HttpRequest, course: Course) -> HttpResponse:
    prompts = access.get_visible_prompts(request.user).filter(course=course)
    can_manage = course_permissions.can_manage_course(request.user, course)
    annotated_prompts = annotate_counts(prompts).prefetch_related("class_assignments__group")
    context = {
        "course": course,
        "can_manage": can_manage,
        "has_students": course.enrolments.filter(role=Role.STUDENT).exists(),
        "page": paginate_rows(
            request, annotated_prompts if can_manage else prompts.order_by("-pk")
        ),
    }
    return render(request, "courses/course.html", context)


@declare_page(course=course_permissions.get_managed_courses_for)
def edit_course_settings(request: HttpRequest, course: Course) -> HttpResponse:
    form = CourseForm(instance=Course.objects.get(pk=course.pk), **get_form_kwargs(request))
    if form.is_valid():
        form.save()
        messages.success(request, "The course is saved.")
        return redirect("course-settings", course.pk)
    context = build_colleague_context(request, course) | {"form": form}
    return render(request, "courses/settings.html", context)


@declare_action(course=course_permissions.get_managed_courses_for)
def delete_course(request: HttpRequest, course: Course) -> HttpResponse:
    deletion.delete_course(course)
    messages.success(request, f'"{course.name}" is deleted.')
    return redirect("home")


@declare_page(course=course_permissions.get_managed_courses_for)
def export_scores(request: HttpRequest, course: Course) -> HttpResponse:
    return build_table_response(
        f"{course.name} scores", *exports.build_score_table(course.prompts.all())
    )
