"""Redeeming sign-in codes. A code is valid only while its issuer manages the account."""

from axes.utils import reset as lift_lockout
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from assessments.accounts.models.sign_in_codes import SignInCode
from assessments.accounts.services.sign_in_codes import compute_digest
from assessments.courses import permissions as course_permissions
from scoring.errors import InputError


def get_user_by_code(code: str) -> User:
    """Return the user for whom `code` was issued. Raise `InputError` if it is not valid."""
    sign_in_code = SignInCode.objects.filter(
        digest=compute_digest(code), expires_at__gt=timezone.now(), user__is_active=True
    ).first()
    # The issuer may have lost permission to manage the account since issuing the code.
    if sign_in_code is None or (
        sign_in_code.issued_by
        and not course_permissions.get_managed_accounts_for(sign_in_code.issued_by).contains(
            sign_in_code.user
        )
    ):
        raise InputError("This code is wrong, used or out of date. Ask for a new one.")
    return sign_in_code.user


@transaction.atomic
def redeem_code(code: str, password: str) -> User:
    """Set `password` for the user of `code`, delete that user's codes, and lift any lockout."""
    user = get_user_by_code(code)
    user.set_password(password)
    user.save(update_fields=["password"])
    user.sign_in_codes.all().delete()
    lift_lockout(username=user.username)
    return user
