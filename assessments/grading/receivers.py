"""Receivers of `assessments.core.signals`."""

from collections.abc import Sequence

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.grading.models import RegradeRequest
from assessments.grading.services import regrade_requests


def move_regrade_requests(
    prompt: Prompt, links: Sequence[tuple[Submission, Submission]], **_: object
) -> None:
    open_requests = RegradeRequest.objects.filter(submission__prompt=prompt, answered_at=None)
    requested_ids = set(open_requests.values_list("submission", flat=True))
    for new, old in links:
        if old.pk in requested_ids:
            regrade_requests.move_open_request(old, new)
            requested_ids.add(new.pk)
