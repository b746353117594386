"""Account creation. Most accounts have no password until a sign-in code is redeemed."""

from collections import Counter
from collections.abc import Sequence

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils.crypto import get_random_string
from django.utils.text import slugify

from assessments.accounts.models.sign_in_codes import Staff
from assessments.accounts.services import sign_in_codes
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import check_text
from scoring.errors import InputError

ADMIN_NAME = "admin"
# Excludes visually ambiguous characters, such as 0 and O.
PASSWORD_ALPHABET = "abcdefghjkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789"


def generate_password(length: int = 20) -> str:
    return get_random_string(length, PASSWORD_ALPHABET)


def reset_admin_password(username: str | None = None) -> tuple[User, str]:
    """Set a generated password on a superuser, and return the user and the password.

    If `username` is None, use the first superuser, or create one if none exists.
    """
    administrators = User.objects.filter(is_superuser=True).order_by("pk")
    user = (administrators.filter(username=username) if username else administrators).first()
    if user is None and username:
        raise InputError(f'There is no administrator called "{username}".')
    if user is None:
        # An existing regular account with this username must not become a superuser.
        name = ADMIN_NAME
        while User.objects.filter(username__iexact=name).exists():
            name = f"{ADMIN_NAME}-{generate_password(4).lower()}"
        user = User(username=name, is_superuser=True, is_staff=True)
    password = generate_password()
    user.is_active = True
    user.set_password(password)
    user.save()
    return user, password


def create_users(users: Sequence[User]) -> Sequence[User]:
    """Insert `users` with unique usernames derived from their names: ana.diaz, ana.diaz2."""
    used_usernames = {name.lower() for name in User.objects.values_list("username", flat=True)}
    collision_counts: Counter[str] = Counter()
    for user in users:
        check_text("A name", f"{user.first_name}{user.last_name}{user.email}", 600)
        name_parts = (slugify(name)[:30] for name in (user.first_name, user.last_name))
        user.username = stem = ".".join(filter(None, name_parts)) or "user"
        while user.username in used_usernames:
            collision_counts[stem] += 1
            user.username = f"{stem}{collision_counts[stem] + 1}"
        used_usernames.add(user.username)
        user.password = user.password or make_password(None)
    try:
        with transaction.atomic():
            return User.objects.bulk_create(users)
    except IntegrityError:
        raise RefusedError(
            Refusal.USERNAME_TAKEN, "Someone took the same username at this moment. Try again."
        ) from None


@transaction.atomic
def invite_staff_member(first_name: str, last_name: str, email: str, role: str) -> User:
    """Create an account with the staff `role`, and email its sign-in link if that is possible."""
    if email and (
        existing_user := User.objects.filter(email__iexact=email, staff__isnull=False).first()
    ):
        raise RefusedError(
            Refusal.EMAIL_TAKEN,
            f"{email} already has an account, with the username {existing_user.username}.",
        )
    [user] = create_users([User(first_name=first_name, last_name=last_name, email=email)])
    Staff.objects.create(user=user, role=role)
    sign_in_codes.request_sign_in_email(user.username)
    return user


def set_user_active(user: User, is_active: bool, actor: User) -> None:
    """Set `user.is_active`. An inactive user keeps all records, but cannot authenticate."""
    if user == actor:
        raise RefusedError(Refusal.OWN_ACCOUNT, "You cannot close your own account.")
    user.is_active = is_active
    user.save(update_fields=["is_active"])
