"""Permission predicates that depend only on the user's account."""

from django.contrib.auth.models import AnonymousUser, User

RequestUser = User | AnonymousUser


def allow_any(user: RequestUser) -> bool:
    """Return True for every user, including an anonymous one."""
    return True


def is_signed_in(user: RequestUser) -> bool:
    return user.is_active


def is_administrator(user: RequestUser) -> bool:
    """Return True if `user` is an active superuser."""
    return user.is_active and user.is_superuser
