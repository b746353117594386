"""Receivers of `assessments.core.signals`."""

from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.grading.models import Grade
from assessments.suggestions import selectors, services

RECENT_PERIOD = timedelta(hours=1)
# A larger prompt is not graded essay by essay. The workspace requests its suggestions on demand.
MAX_ESSAY_COUNT = 200


def precompute_suggestions(**_: object) -> None:
    """Request suggestions for recent, unreleased essays that did not arrive through the API."""
    recent = Submission.objects.filter(
        ~Exists(Grade.objects.filter(submission=OuterRef("pk"))),
        created_at__gte=timezone.now() - RECENT_PERIOD,
        suggestion_set=None,
    ).exclude(origin=Submission.Origin.API)
    for prompt in Prompt.objects.filter(pk__in=recent.values("prompt")):
        essays = selectors.get_eligible_essays(prompt)
        if essays.count() <= MAX_ESSAY_COUNT and (
            essay_ids := list(essays.filter(pk__in=recent).values_list("pk", flat=True))
        ):
            services.request_suggestions(prompt, essay_ids)
