"""Keeping regrade requests on each writer's current submission."""

from assessments.assignments.models.submissions import Submission


def move_open_request(source: Submission, target: Submission) -> None:
    """Move an unanswered regrade request, because teachers' queues list only current essays."""
    if not target.regrade_requests.filter(answered_at=None).exists():
        source.regrade_requests.filter(answered_at=None).update(submission=target)
