"""Tracks the essays that a user can grade or correct without having seen the machine's score.

Many pages show machine scores, so a request for any page outside Calibrate ends the blind run.
An ungraded essay is anonymous in Calibrate, so it stays blind until its text has been shown beside
the machine's score or suggestions.
"""

from typing import Any

from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

from assessments.assignments.models.submissions import Submission

SESSION_KEY = "blind_essay_ids"
EXPOSED_SESSION_KEY = "exposed_essay_ids"
MAX_BLIND_IDS = 500
BLIND_ROUTES = frozenset(
    {
        *("calibrate", "essay-calibrate", "undo-calibration"),
        *("calibration-list", "calibration-trust", "workspace-anchors", "workspace-sources"),
        *("essay-comments", "prefetch-suggestions", "comment-bank"),
        # It ends the blindness of its own essay only.
        "essay-suggestions",
    }
)


def is_blind(request: HttpRequest, essay: Submission) -> bool:
    """Return False if `essay` is exposed, or if the user has rated it and since left Calibrate."""
    # A draft from Review outlives the session.
    review_drafts = essay.grading_drafts.filter(user=request.user.pk, saw_machine=True)
    if essay.pk in get_exposed_ids(request) or review_drafts.exists():
        return False
    return (
        essay.pk in request.session.get(SESSION_KEY, ())
        or not essay.ratings.filter(rater=request.user.pk).exists()
    )


def get_exposed_ids(request: HttpRequest) -> list[int]:
    """Return the essays that this session has shown beside the machine's score or suggestions."""
    return list(request.session.get(EXPOSED_SESSION_KEY, ()))


def record_exposure(request: HttpRequest, essay: Submission) -> None:
    if essay.pk not in (essay_ids := get_exposed_ids(request)):
        request.session[EXPOSED_SESSION_KEY] = [*essay_ids, essay.pk][-MAX_BLIND_IDS:]


def record_blind_grade(request: HttpRequest, essay: Submission) -> None:
    essay_ids = [*request.session.get(SESSION_KEY, ()), essay.pk]
    request.session[SESSION_KEY] = essay_ids[-MAX_BLIND_IDS:]


class BlindSessionMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *view_details: Any) -> None:
        route = request.resolver_match.view_name if request.resolver_match else ""
        if route not in BLIND_ROUTES and request.session.session_key:
            request.session.pop(SESSION_KEY, None)
