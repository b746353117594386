"""Queries for submissions whose grade is released and not withdrawn."""

from django.db.models import Exists, OuterRef, QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission


def get_released_ids(prompt: Prompt) -> QuerySet[Submission, int]:
    """Return the ids of the released submissions of `prompt`, which no new version rescores."""
    return _get_released_submissions().filter(prompt=prompt).values_list("pk", flat=True)


def is_released(submission_field: str) -> Exists:
    """Return the condition that the outer query's `submission_field` is a released submission."""
    return Exists(_get_released_submissions().filter(pk=OuterRef(submission_field)))


def _get_released_submissions() -> QuerySet[Submission]:
    return Submission.with_hidden.filter(grades__isnull=False, grades__withdrawn_at=None)
