"""The administrator's account list, and the printable page of sign-in codes."""

from collections.abc import Sequence

from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from assessments.accounts import permissions as account_permissions
from assessments.accounts.services import accounts, sign_in_codes
from assessments.courses import permissions as course_permissions
from assessments.web.accounts.forms import InvitationForm
from assessments.web.responses import (
    capture_form_errors,
    get_form_kwargs,
    get_search_terms,
    paginate_rows,
)
from assessments.web.resubmission import claim_form_id
from assessments.web.rules import (
    declare_action,
    declare_page,
    get_request_user,
    redirect_to_referrer,
)

RESUBMISSION_MESSAGE = (
    "No new code was made. Codes are shown only once, and those that you saw still work."
)


@declare_page(account_permissions.is_administrator)
def list_accounts(request: HttpRequest) -> HttpResponse:
    form = InvitationForm(**get_form_kwargs(request))
    if form.is_valid():
        if not claim_form_id(request):
            return reject_resubmission(request)
        with capture_form_errors(form):
            return render_new_codes(request, [accounts.invite_staff_member(**form.cleaned_data)])
    users = course_permissions.get_managed_accounts_for(request.user).select_related("staff")
    if words := get_search_terms(request):
        for word in words:
            matches_name = Q(first_name__icontains=word) | Q(last_name__icontains=word)
            users = users.filter(
                matches_name | Q(username__icontains=word) | Q(email__icontains=word)
            )
    else:
        users = users.filter(Q(staff__isnull=False) | Q(is_superuser=True))
    users_page = paginate_rows(request, users.order_by("last_name", "first_name", "pk"))
    return render(request, "accounts/people.html", {"form": form, "page": users_page})


@declare_action(account=course_permissions.get_managed_accounts_for)
def issue_account_code(request: HttpRequest, account: User) -> HttpResponse:
    return render_code_slips(request, [account])


@declare_action(
    account_permissions.is_administrator, account=course_permissions.get_managed_accounts_for
)
def set_account_active(request: HttpRequest, account: User) -> HttpResponse:
    accounts.set_user_active(account, "open" in request.POST, actor=get_request_user(request))
    return redirect_to_referrer(request)


def render_code_slips(request: HttpRequest, users: Sequence[User]) -> HttpResponse:
    """Issue and render codes for `users`. Only hashes are stored, so each code is shown once."""
    return (
        render_new_codes(request, users) if claim_form_id(request) else reject_resubmission(request)
    )


def reject_resubmission(request: HttpRequest) -> HttpResponse:
    messages.info(request, RESUBMISSION_MESSAGE)
    return redirect_to_referrer(request)


def render_new_codes(request: HttpRequest, users: Sequence[User]) -> HttpResponse:
    context = {
        "codes": sign_in_codes.issue_codes(users, get_request_user(request)),
        "redemption_url": request.build_absolute_uri(reverse("welcome")),
        "days": sign_in_codes.CODE_LIFETIME.days,
        "back": redirect_to_referrer(request).url,
    }
    return render(request, "accounts/slips.html", context)
