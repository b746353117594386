"""Telling a class's join code from a person's sign-in code."""

from contextlib import suppress
from typing import Literal

from assessments.courses.services.code_redemption import get_user_by_code
from assessments.courses.services.courses import get_class_by_join_code
from scoring.errors import InputError

CodeKind = Literal["join", "sign_in"]


def identify_code(code: str) -> CodeKind | None:
    """Return the kind of `code`, or None if it is not a valid code of either kind."""
    with suppress(InputError):
        get_class_by_join_code(code)
        return "join"
    with suppress(InputError):
        get_user_by_code(code)
        return "sign_in"
    return None
