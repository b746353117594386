"""Views for join codes and join requests."""

from django.contrib import messages
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.accounts import permissions as account_permissions
from assessments.accounts.services import accounts
from assessments.courses import permissions as course_permissions
from assessments.courses.models import ClassGroup, Course, JoinRequest
from assessments.courses.services import courses
from assessments.web.accounts.code_redirects import redirect_other_code
from assessments.web.accounts.forms import AccessCodeForm
from assessments.web.accounts.signing_in import start_session
from assessments.web.courses.forms import NewStudentForm
from assessments.web.responses import capture_form_errors, get_form_kwargs
from assessments.web.rules import declare_action, declare_page, redirect_to_referrer


@declare_page(account_permissions.allow_any)
def join_class(request: HttpRequest) -> HttpResponse:
    code_form = AccessCodeForm(request.GET or None)
    code_form.fields["code"].help_text = "Your teacher gives it to the class."
    if code_form.is_valid():
        if response := redirect_other_code(request, code_form.cleaned_data["code"], "join"):
            return response
        with capture_form_errors(code_form, "code"):
            return _handle_join_form(
                request, courses.get_class_by_join_code(code_form.cleaned_data["code"])
            )
    return render(request, "accounts/code.html", {"form": code_form})


def _handle_join_form(request: HttpRequest, group: ClassGroup) -> HttpResponse:
    form = None if request.user.is_authenticated else NewStudentForm(**get_form_kwargs(request))
    if request.method != "POST" or (form and not form.is_valid()):
        return render(request, "courses/join.html", {"group": group, "form": form})
    if isinstance(request.user, User):
        courses.create_join_request(group, request.user)
    elif form:
        cleaned_data = form.cleaned_data
        # Hashing is slow, so it is done before the transaction takes the write lock.
        user = User(first_name=cleaned_data["first_name"], last_name=cleaned_data["last_name"])
        user.set_password(cleaned_data["password1"])
        with transaction.atomic():
            accounts.create_users([user])
            courses.create_join_request(group, user, made_account=True)
        start_session(request, user)
        messages.success(request, f"Your username is {user.username}. You sign in with it.")
    return redirect("home")


@declare_action(join_request=course_permissions.get_visible_join_requests)
def resolve_join_request(request: HttpRequest, join_request: JoinRequest) -> HttpResponse:
    (courses.approve_join_request if "approve" in request.POST else courses.decline_join_request)(
        join_request
    )
    return redirect_to_referrer(request)


def count_join_requests(request: HttpRequest, course: Course) -> int:
    return JoinRequest.objects.filter(group__course=course).count()
