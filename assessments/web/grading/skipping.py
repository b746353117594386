"""The essays that a user has skipped in this session. Calibrate and Review offer them last."""

from django.http import HttpRequest

from assessments.assignments.models.submissions import Submission

MAX_SKIPPED_IDS = 200


def get_skipped_ids(request: HttpRequest) -> list[int]:
    """Return the primary keys of the skipped essays, least recently skipped first."""
    return request.session.get("skipped", [])


def skip_essay(request: HttpRequest, essay: Submission) -> None:
    other_ids = [pk for pk in get_skipped_ids(request) if pk != essay.pk]
    request.session["skipped"] = [*other_ids, essay.pk][-MAX_SKIPPED_IDS:]
