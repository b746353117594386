"""Reads of stored suggestions. Nothing here generates feedback."""

from collections.abc import Collection
from typing import Literal, TypedDict

from django.db.models import QuerySet

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.drafts.selectors.feedback_config import (
    build_feedback_config,
    get_mechanics_exempt_ids,
)
from assessments.jobs.models import Job
from assessments.suggestions.models import SUGGESTION_JOB_KIND, SuggestionSet


class Suggestion(TypedDict):
    # Identifies the finding, also after the suggestions are recomputed.
    key: str
    critic: str
    start: int
    end: int
    text: str


class SuggestionResult(TypedDict):
    status: Literal["pending", "done", "failed"]
    suggestions: list[Suggestion]
    dropped_keys: list[str]


def get_eligible_essays(prompt: Prompt) -> QuerySet[Submission]:
    """Return the current essays with a text, except those exempt from machine scoring."""
    essays = prompt.submissions.filter(code="", replacement=None)
    return essays.exclude(student__in=prompt.get_exempt_student_ids())


def compute_fingerprints(prompt: Prompt, essay_ids: Collection[int]) -> dict[int, str]:
    """Map each eligible one of `essay_ids` to a digest of the inputs of its feedback."""
    # Imported on first use, because it loads the numeric libraries.
    from scoring.archive import hash_values

    config_hash = hash_values(build_feedback_config(prompt)[0])
    exempt_ids = get_mechanics_exempt_ids(prompt)
    alerted_ids = set(prompt.alerts.exclude(student=None).values_list("student", flat=True))
    essays = get_eligible_essays(prompt).filter(pk__in=essay_ids)
    return {
        essay_id: hash_values(config_hash, student_id in exempt_ids, student_id in alerted_ids)
        for essay_id, student_id in essays.values_list("pk", "student")
    }


def get_suggestions(essay: Submission) -> SuggestionResult:
    """Return the stored suggestions. Call `services.request_suggestions` first."""
    is_eligible = get_eligible_essays(essay.prompt).filter(pk=essay.pk).exists()
    stored = SuggestionSet.objects.filter(submission=essay).first() if is_eligible else None
    if stored is None:
        return {"status": "done", "suggestions": [], "dropped_keys": []}
    if stored.items is not None:
        return {"status": "done", "suggestions": stored.items, "dropped_keys": stored.dropped_keys}
    job = jobs.filter_jobs_by_subject(SUGGESTION_JOB_KIND, essay)
    has_failed = job.filter(state=Job.State.FAILED).exists()
    return {"status": "failed" if has_failed else "pending", "suggestions": [], "dropped_keys": []}
