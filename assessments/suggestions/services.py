"""Requesting and dropping suggestions."""

from collections.abc import Sequence

from django.db import transaction

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.jobs.models import Job
from assessments.suggestions.models import SUGGESTION_JOB_KIND, SuggestionSet
from assessments.suggestions.selectors import compute_fingerprints


def request_suggestions(
    prompt: Prompt, essay_ids: Sequence[int], priority: Job.Priority = Job.Priority.BULK
) -> None:
    """Queue a job for each of `essay_ids` whose suggestions are missing or stale, in order."""
    fingerprints = compute_fingerprints(prompt, essay_ids)
    stored = SuggestionSet.objects.filter(submission__in=essay_ids)
    stored_fingerprints = dict(stored.values_list("submission", "fingerprint"))
    if stale_ids := [pk for pk in fingerprints if fingerprints[pk] != stored_fingerprints.get(pk)]:
        with transaction.atomic():
            Prompt.lock_row(prompt.pk)
            essays = prompt.submissions.filter(pk__in=stale_ids).only("prompt")
            for essay in sorted(essays, key=lambda row: essay_ids.index(row.pk)):
                defaults = {"fingerprint": fingerprints[essay.pk], "items": None}
                SuggestionSet.objects.update_or_create(submission=essay, defaults=defaults)
                jobs.request_job(SUGGESTION_JOB_KIND, essay, priority=priority)
    queued = Job.objects.filter(
        kind=SUGGESTION_JOB_KIND,
        subject_id__in=essay_ids,
        state=Job.State.PENDING,
        priority__gt=priority,
    )
    if queued.exists():
        queued.update(priority=priority)


@transaction.atomic
def set_dropped(essay: Submission, key: str, is_dropped: bool) -> None:
    """Drop or restore the suggestion `key` of `essay`. An unknown key is ignored."""
    Prompt.lock_row(essay.prompt_id)
    if stored := SuggestionSet.objects.filter(submission=essay).first():
        keys = set(stored.dropped_keys) - {key}
        if is_dropped and any(item["key"] == key for item in stored.items or ()):
            keys.add(key)
        stored.dropped_keys = sorted(keys)
        stored.save(update_fields=["dropped_keys"])
