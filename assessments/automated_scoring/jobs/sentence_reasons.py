"""The job that adds sentences to the explanations that rescoring stored without them.

Finding the sentences takes about ten times as long as scoring, and the verdict on a new version
waits for the scores.
"""

from itertools import batched

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.scores import SENTENCE_JOB_KIND, MachineScore
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.services.machine_scores import score_submissions
from assessments.core.outages import ModelRebuildingError
from assessments.jobs.models import Job

# Other jobs of the queue wait for at most one batch.
BATCH_SIZE = 5
MAX_ESSAYS_PER_RUN = 2000


def run_sentence_job(lease: jobs.Lease) -> None:
    """Complete the active version's explanations. Requeue the job if scoring becomes due."""
    prompt = lease.get_subject(Prompt.objects.select_related("active_version"))
    version = prompt.active_version
    incomplete = MachineScore.objects.filter(
        version=version, is_current=True, explanation__has_key="shares"
    ).exclude(explanation__has_key="sentences")
    essay_ids = sorted(set(incomplete.values_list("submission", flat=True)))
    for batch_ids in batched(essay_ids[:MAX_ESSAYS_PER_RUN], BATCH_SIZE, strict=False):
        if version is None or jobs.get_due_jobs(Job.Kind.SCORE).exists():
            lease.release_jobs()
            return
        try:
            _store_sentences(lease, version, batch_ids)
        except ModelRebuildingError:
            lease.release_jobs()
            return
    with lease.complete_jobs():
        if len(essay_ids) > MAX_ESSAYS_PER_RUN:
            jobs.request_job(SENTENCE_JOB_KIND, prompt)


def _store_sentences(lease: jobs.Lease, version: ModelVersion, essay_ids: tuple[int, ...]) -> None:
    rows, _ = score_submissions(version, list(Submission.objects.filter(pk__in=essay_ids)))
    sentences = {
        (row.submission_id, row.trait_id): row.explanation["sentences"]
        for row in rows
        if row.explanation
    }
    with lease.lock_jobs():
        # Read under the lock, as an erasure may have changed or removed an explanation.
        stored = version.scores.filter(submission__in=essay_ids, explanation__has_key="shares")
        for pk, essay_id, trait_id, explanation in list(
            stored.select_for_update().values_list("pk", "submission", "trait", "explanation")
        ):
            completed = {
                **(explanation or {}),
                "sentences": sentences.get((essay_id, trait_id), []),
            }
            version.scores.filter(pk=pk).update(explanation=completed)
