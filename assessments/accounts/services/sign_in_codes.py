"""Issuing sign-in codes for invitations, rosters and password resets."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import get_random_string

from assessments import jobs
from assessments.accounts.models.sign_in_codes import MAIL_CODE, SignInCode

# Excludes visually ambiguous characters, such as 0 and O.
CODE_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
CODE_LIFETIME = timedelta(days=14)
RESET_LIFETIME = timedelta(hours=2)
MIN_EMAIL_INTERVAL = timedelta(minutes=5)


def generate_code(group_count: int) -> str:
    return "-".join(get_random_string(4, CODE_ALPHABET) for _ in range(group_count))


def normalize_code(raw_code: str) -> str:
    """Return `raw_code` in canonical form: upper case, in hyphenated groups of four."""
    characters = "".join(character for character in raw_code.upper() if character in CODE_ALPHABET)
    return "-".join(characters[start : start + 4] for start in range(0, len(characters), 4))


def compute_digest(code: str) -> str:
    return hashlib.sha256(normalize_code(code).encode()).hexdigest()


@transaction.atomic
def issue_codes(
    users: Sequence[User], issued_by: User | None, lifetime: timedelta = CODE_LIFETIME
) -> dict[User, str]:
    """Return a new code for each of `users`, and delete their earlier codes from `issued_by`.

    An existing password stays valid until the code is redeemed.
    """
    now = timezone.now()
    is_superseded = Q(user__in=users, issued_by=issued_by)
    SignInCode.objects.filter(is_superseded | Q(expires_at__lt=now)).delete()
    codes = {user: generate_code(3) for user in users}
    SignInCode.objects.bulk_create(
        SignInCode(
            user=user, digest=compute_digest(code), issued_by=issued_by, expires_at=now + lifetime
        )
        for user, code in codes.items()
    )
    return codes


def request_sign_in_email(username_or_address: str) -> None:
    """Queue an email with a sign-in link for each matching account, if EMAIL_URL is set.

    Nothing is returned, so that a caller cannot reveal whether an account exists.
    """
    if not settings.EMAIL_URL:
        return
    matches_user = Q(username__iexact=username_or_address) | Q(email__iexact=username_or_address)
    recent_codes = SignInCode.objects.filter(
        issued_by=None, created_at__gt=timezone.now() - MIN_EMAIL_INTERVAL
    )
    users = User.objects.filter(matches_user, is_active=True).exclude(email="")
    for user in users.exclude(sign_in_codes__in=recent_codes):
        jobs.request_job(MAIL_CODE, user)
