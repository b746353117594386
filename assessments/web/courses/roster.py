"""Views for a course's classes and students."""

from collections import defaultdict

from django.contrib import messages
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from assessments.courses import permissions as course_permissions
from assessments.courses.models import ClassGroup, Course, Enrolment, JoinRequest, Role
from assessments.courses.services import courses, rosters
from assessments.web.accounts.people import render_code_slips
from assessments.web.courses.forms import ClassNameForm, RosterForm, StudentForm, UserNameForm
from assessments.web.fields import read_upload
from assessments.web.responses import (
    capture_form_errors,
    get_cleaned_data,
    get_form_kwargs,
    get_int_parameter,
)
from assessments.web.rules import (
    declare_action,
    declare_page,
    get_request_user,
    redirect_to_referrer,
)
from corpora.schemas.rosters import MAX_ROSTER_BYTES, read_roster
from scoring.errors import InputError


@declare_page(course=course_permissions.get_managed_courses_for)
def list_students(request: HttpRequest, course: Course) -> HttpResponse:
    enrolments = list(course.get_student_enrolments())
    by_class = defaultdict(list)
    for enrolment in enrolments:
        by_class[enrolment.group_id].append(enrolment)
    classes: list[tuple[ClassGroup | None, list[Enrolment]]]
    classes = [(group, by_class[group.pk]) for group in course.groups.all()]
    if by_class[None]:
        classes.append((None, by_class[None]))
    names = {enrolment.name.casefold() for enrolment in enrolments}
    join_requests = JoinRequest.objects.filter(group__course=course).select_related("user", "group")
    context = {
        "course": course,
        "classes": classes,
        "requests": [
            (join_request, join_request.user.get_full_name().casefold() in names)
            for join_request in join_requests
        ],
        "join_url": request.build_absolute_uri(reverse("join")),
    }
    return render(request, "courses/students.html", context)


@declare_page(course=course_permissions.get_managed_courses_for)
def add_students(request: HttpRequest, course: Course) -> HttpResponse:
    form = RosterForm(
        course, initial={"group": request.GET.get("class")}, **get_form_kwargs(request)
    )
    if form.is_valid():
        cleaned_data = form.cleaned_data
        with capture_form_errors(form):
            pasted_file = "The list", cleaned_data["names"].encode()
            name, content = (
                read_upload(cleaned_data["file"], MAX_ROSTER_BYTES)
                if cleaned_data["file"]
                else pasted_file
            )
            roster_entries = read_roster(name, content)
            previous_count = course.get_student_enrolments().count()
            rosters.enrol_students(
                course, roster_entries, cleaned_data.get("group"), get_request_user(request)
            )
            added_count = course.get_student_enrolments().count() - previous_count
            existing_count = len(roster_entries) - added_count
            suffix = f" {existing_count:,} were on the roster already." if existing_count else ""
            messages.success(
                request, f"Added {added_count:,} student{pluralize(added_count)}.{suffix}"
            )
            return redirect("students", course.pk)
    context = {"course": course, "form": form}
    return render(request, "courses/add_students.html", context)


@declare_action(course=course_permissions.get_managed_courses_for)
def issue_initial_codes(request: HttpRequest, course: Course) -> HttpResponse:
    """Render sign-in codes for the students of one class who have no usable password."""
    enrolments = course.get_student_enrolments().filter(
        group=get_int_parameter(request.POST, "class"),
        user__in=course_permissions.get_managed_accounts_for(request.user),
        user__password__startswith=UNUSABLE_PASSWORD_PREFIX,
    )
    if not enrolments:
        raise InputError("Everyone here has a password. To reset one, open the student's page.")
    return render_code_slips(request, [enrolment.user for enrolment in enrolments])


@declare_action(course=course_permissions.get_managed_courses_for)
def add_class(request: HttpRequest, course: Course) -> HttpResponse:
    courses.save_class(
        ClassGroup(course=course), get_cleaned_data(ClassNameForm(request.POST))["name"]
    )
    return redirect_to_referrer(request)


@declare_action(group=course_permissions.get_managed_classes_for)
def update_class(request: HttpRequest, group: ClassGroup) -> HttpResponse:
    match request.POST.get("do"):
        case "open":
            courses.create_join_code(group)
        case "close":
            courses.revoke_join_code(group)
        case "delete":
            courses.delete_class(group)
        case _:
            courses.save_class(group, get_cleaned_data(ClassNameForm(request.POST))["name"])
    return redirect_to_referrer(request)


@declare_page(enrolment=course_permissions.get_managed_students_for)
def edit_student(request: HttpRequest, enrolment: Enrolment) -> HttpResponse:
    account, course = enrolment.user, enrolment.course
    context = {"course": course, "enrolment": enrolment, "name": enrolment.name, "tab": "students"}
    form = StudentForm(enrolment, **get_form_kwargs(request))
    # Only an administrator may edit an account that is also in another teacher's course.
    can_edit_account = course_permissions.get_managed_accounts_for(request.user).contains(account)
    name_form = (
        UserNameForm(instance=account, **get_form_kwargs(request)) if can_edit_account else None
    )
    if form.is_valid() and (name_form is None or name_form.is_valid()):
        with capture_form_errors(form):
            courses.save_student(enrolment)
            if name_form:
                account.save(update_fields=name_form.fields)
            messages.success(request, f"Saved {enrolment.name}.")
            return redirect("students", course.pk)
    essays = account.submissions.filter(prompt__course=course, replacement=None)
    context |= {"form": form, "name_form": name_form, "essays": essays.select_related("prompt")}
    return render(request, "courses/student.html", context)


@declare_action(enrolment=course_permissions.get_managed_enrolments_for)
def remove_enrolment(request: HttpRequest, enrolment: Enrolment) -> HttpResponse:
    courses.delete_enrolment(enrolment)
    messages.success(request, f"{enrolment.name} is no longer in {enrolment.course}.")
    if enrolment.user == request.user:
        return redirect("home")
    tab = "students" if enrolment.role == Role.STUDENT else "course-settings"
    return redirect(tab, enrolment.course_id)
