"""Redirection of a code that was entered on the page for another kind of code."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from assessments.courses.services.code_kinds import CodeKind, identify_code

URL_NAMES = {"join": "join", "sign_in": "welcome"}
MESSAGES = {
    "join": "That is a code to join a class, so here is the page for it.",
    "sign_in": "That is your own sign-in code, so here is the page for it.",
}


def redirect_other_code(
    request: HttpRequest, code: str, expected_kind: CodeKind | None = None
) -> HttpResponse | None:
    """Return a redirect to the page of `code`, if it is valid and not of `expected_kind`."""
    kind = identify_code(code)
    if kind is None or kind == expected_kind:
        return None
    messages.info(request, MESSAGES[kind])
    return redirect(reverse(URL_NAMES[kind], query={"code": code}))
