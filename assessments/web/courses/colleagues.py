"""Adding teachers and raters to a course, and inviting raters who have no account."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from assessments.courses import permissions as course_permissions
from assessments.courses.models import Course, Role
from assessments.courses.services import courses
from assessments.web.accounts.people import reject_resubmission, render_new_codes
from assessments.web.courses.forms import ColleagueForm, RaterInvitationForm
from assessments.web.responses import get_cleaned_data
from assessments.web.resubmission import claim_form_id
from assessments.web.rules import declare_action, redirect_to_referrer


def build_colleague_context(
    request: HttpRequest, course: Course, initial_role: Role = Role.TEACHER
) -> dict[str, Any]:
    """Return the context of the template courses/colleagues.html."""
    colleagues = course.enrolments.exclude(role=Role.STUDENT).select_related("user")
    invited = course_permissions.get_managed_accounts_for(request.user).filter(
        pk__in=colleagues.values("user"), last_login=None
    )
    return {
        "course": course,
        "colleagues": colleagues,
        "invited_ids": set(invited.values_list("pk", flat=True)),
        "colleague_form": ColleagueForm(initial={"role": initial_role}),
        "invitation_form": RaterInvitationForm(),
    }


@declare_action(course=course_permissions.get_managed_courses_for)
def add_colleague(request: HttpRequest, course: Course) -> HttpResponse:
    cleaned_data = get_cleaned_data(ColleagueForm(request.POST))
    enrolment = courses.add_colleague(course, cleaned_data["colleague"], cleaned_data["role"])
    messages.success(request, f"{enrolment.name} is now a {enrolment.role} of this course.")
    return redirect_to_referrer(request)


@declare_action(course=course_permissions.get_managed_courses_for)
def invite_rater(request: HttpRequest, course: Course) -> HttpResponse:
    names = get_cleaned_data(RaterInvitationForm(request.POST))
    if not claim_form_id(request):
        return reject_resubmission(request)
    return render_new_codes(request, [courses.invite_rater(course, **names).user])
