"""The reviews that a user has saved in this session, which they can undo in reverse order."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.grading.models import GRADE_FORM_KEY
from assessments.grading.selectors.calibration import get_grade_version
from assessments.grading.services.grading_drafts import DraftStore
from assessments.grading.services.review_undo import undo_review
from assessments.web.responses import get_int_parameter
from assessments.web.rules import declare_action, get_request_user
from scoring.errors import InputError

# Its value lists [essay id, grade version before the review, grade version after], oldest first.
SESSION_KEY = "saved_reviews"
MAX_SAVED_REVIEWS = 50


def get_class_query(request: HttpRequest) -> str:
    """Return the query string that preserves the `class` parameter, or ""."""
    group_id = get_int_parameter(request.GET, "class")
    return f"?class={group_id}" if group_id else ""


def record_review(request: HttpRequest, essay: Submission, previous_version: str | None) -> None:
    """Record the review of `essay`. A `previous_version` of None makes it a barrier to undo."""
    entry = [essay.pk, previous_version, get_grade_version(essay)]
    entries = [*request.session.get(SESSION_KEY, ()), entry]
    request.session[SESSION_KEY] = [] if previous_version is None else entries[-MAX_SAVED_REVIEWS:]


def get_last_review(request: HttpRequest, prompt: Prompt) -> dict[str, Any] | None:
    """Return the `essay` and grade `version` of the last review, if it is of `prompt`."""
    if not (entries := request.session.get(SESSION_KEY)):
        return None
    essay_id, _, version = entries[-1]
    essay = prompt.submissions.filter(pk=essay_id).select_related("student").defer("text").first()
    return {"essay": essay, "version": version} if essay else None


@declare_action(essay=access.get_managed_submissions_for)
def undo_last_review(request: HttpRequest, essay: Submission) -> HttpResponse:
    teacher, version = get_request_user(request), request.POST.get("version", "")
    entries = request.session.get(SESSION_KEY, [])
    entry = next((row for row in entries if (row[0], row[2]) == (essay.pk, version)), None)
    if entry is None:
        raise InputError("That review can no longer be undone.")
    request.session[SESSION_KEY] = [row for row in entries if row != entry]
    with transaction.atomic():
        review = undo_review(essay, teacher, previous_version=entry[1], version=version)
        store = DraftStore(essay, teacher, GRADE_FORM_KEY, get_grade_version(essay), True)
        store.restore_comment(review.comment)
    messages.info(request, "Your review of this essay is undone.")
    return redirect(reverse("essay", args=[essay.pk]) + get_class_query(request))
