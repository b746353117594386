"""Accounts, and the single-use codes with which their owners set a password."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypedDict

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.urls import reverse
from django.utils import timezone
from rest_framework import exceptions, serializers

from assessments.accounts.models.sign_in_codes import Staff
from assessments.accounts.models.tokens import Scope
from assessments.accounts.permissions import is_administrator
from assessments.accounts.services import accounts, sign_in_codes
from assessments.api.classes import ClassFilterSerializer, find_students
from assessments.api.enrolments import MAX_EMAIL_CHARACTERS, PersonNameSerializer
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import StrictSerializer, build_name_field
from assessments.courses.permissions import get_managed_accounts_for, get_managed_courses_for
from corpora.schemas.rosters import MAX_FIELD_CHARACTERS


class StaffInvitationSerializer(PersonNameSerializer):
    email = serializers.EmailField(max_length=MAX_EMAIL_CHARACTERS, allow_blank=True, default="")
    role = serializers.ChoiceField(Staff.ROLES)


class AccountChangeSerializer(StrictSerializer):
    first_name = serializers.CharField(max_length=MAX_FIELD_CHARACTERS, required=False)
    last_name = serializers.CharField(
        max_length=MAX_FIELD_CHARACTERS, allow_blank=True, required=False
    )
    is_active = serializers.BooleanField(
        required=False, help_text="False closes the account. Only an administrator may set it."
    )


class AccountFilterSerializer(StrictSerializer):
    username = build_name_field(required=False)


class AccountBody(TypedDict):
    id: int
    username: str
    first_name: str
    last_name: str
    is_active: bool
    has_password: bool


class SignInCodeBody(TypedDict):
    account: int
    username: str
    code: str
    # The page on which the code sets a password.
    url: str
    expires_at: datetime


class SignInCodesBody(TypedDict):
    results: list[SignInCodeBody]


def _serialize_account(user: User) -> AccountBody:
    return {
        "id": user.pk,
        "username": user.username,
        "first_name": user.first_name,
        "last_name": user.last_name,
        "is_active": user.is_active,
        "has_password": user.has_usable_password(),
    }


@declare_operation(Scope.ACCOUNTS, {200: AccountBody}, query=AccountFilterSerializer, is_paged=True)
def list_accounts(call: ApiCall) -> Reply:
    """List the accounts that you may change.

    For a teacher, these are students who are in no other teacher's course, and invited raters who
    have never signed in.
    """
    users = get_managed_accounts_for(call.user).filter(**call.query)
    return call.paginate(users, lambda rows: list(map(_serialize_account, rows)))


@declare_operation(
    Scope.ACCOUNTS,
    {201: AccountBody},
    has_permission=is_administrator,
    body=StaffInvitationSerializer,
    example={"first_name": "Sam", "last_name": "Okafor", "role": "teacher"},
)
def invite_staff_member(call: ApiCall) -> Reply:
    """Create a teacher's or a rater's account. Only an administrator may."""
    return 201, _serialize_account(accounts.invite_staff_member(**call.data))


@declare_operation(
    Scope.ACCOUNTS,
    {200: AccountBody},
    get_queryset=get_managed_accounts_for,
    body=AccountChangeSerializer,
    example={"last_name": "Díaz"},
)
def change_account(call: ApiCall) -> Reply:
    """Change an account's name, or close or reopen it. Its username stays."""
    if "is_active" in call.data:
        if not is_administrator(call.user):
            raise exceptions.PermissionDenied("Only an administrator may set is_active.")
        is_active = call.data.pop("is_active")
        if is_active != call.instance.is_active:
            accounts.set_user_active(call.instance, is_active, call.user)
    for name, value in call.data.items():
        setattr(call.instance, name, value)
    call.instance.save(update_fields=call.data)
    return 200, _serialize_account(call.instance)


def _issue_codes(call: ApiCall, users: Sequence[User]) -> list[SignInCodeBody]:
    page_url = call.request.build_absolute_uri(reverse("welcome"))
    expires_at = timezone.now() + sign_in_codes.CODE_LIFETIME
    return [
        {
            "account": user.pk,
            "username": user.username,
            "code": code,
            "url": f"{page_url}?code={code}",
            "expires_at": expires_at,
        }
        for user, code in sign_in_codes.issue_codes(users, call.user).items()
    ]


@declare_operation(
    Scope.ACCOUNTS,
    {200: SignInCodeBody},
    get_queryset=get_managed_accounts_for,
    quotes_request=True,
)
def issue_sign_in_code(call: ApiCall) -> Reply:
    """Issue a code that sets or resets an account's password, in place of your earlier one.

    Only its hash is stored, so a repeat with the same Idempotency-Key also issues a new code.
    """
    return 200, _issue_codes(call, [call.instance])[0]


@declare_operation(
    Scope.ACCOUNTS,
    {200: SignInCodesBody},
    get_queryset=get_managed_courses_for,
    query=ClassFilterSerializer,
    quotes_request=True,
)
def issue_sign_in_codes(call: ApiCall) -> Reply:
    """Issue a code for each student who has no password, in place of your earlier ones.

    Only hashes are stored, so a repeat with the same Idempotency-Key also issues new codes.
    """
    students = find_students(call.instance, call.query.get("class_id")).filter(
        user__in=get_managed_accounts_for(call.user),
        user__password__startswith=UNUSABLE_PASSWORD_PREFIX,
    )
    return 200, {"results": _issue_codes(call, [student.user for student in students])}
