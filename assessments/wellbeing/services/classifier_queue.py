"""The queue of texts for the wellbeing classifier, which runs only in a worker."""

from collections.abc import Iterable
from functools import partial

from django.db import transaction

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.jobs.models import Job
from assessments.wellbeing.models import CLASSIFIER_JOB_KIND, QueuedText
from scoring.integrity import revisions

# The saves of this many seconds share one job.
DRAFT_DELAY_SECONDS = 3


def enqueue_texts(rows: Iterable[QueuedText], delay_seconds: float = 0) -> None:
    """Save `rows`, and request their job once the transaction has committed."""
    saved = QueuedText.objects.bulk_create(rows, 500)
    for priority in {row.priority for row in saved}:
        # Every writer shares the job's row, so it is not locked in their transactions.
        transaction.on_commit(partial(request_classification, priority, delay_seconds), robust=True)


def enqueue_draft(prompt: Prompt, student_id: int | None, text: str) -> None:
    """Queue `text`. It replaces the writer's last queued draft, if it has all of its sentences."""
    last = QueuedText.objects.filter(prompt=prompt, student=student_id).last()
    if last and not last.submission_id and not revisions.find_new_sentences(last.text, [text]):
        last.delete()
    if text.strip():
        row = QueuedText(prompt=prompt, student_id=student_id, text=text)
        enqueue_texts([row], DRAFT_DELAY_SECONDS)


def request_classification(priority: int, delay_seconds: float = 0) -> None:
    """Ensure that a job is pending for the queued texts of `priority`, which is its subject id."""
    subject = QueuedText(pk=priority)
    job = jobs.filter_jobs_by_subject(CLASSIFIER_JOB_KIND, subject)
    if not job.filter(state=Job.State.PENDING).exists():
        jobs.request_job(CLASSIFIER_JOB_KIND, subject, delay=delay_seconds, priority=priority)


def request_missed_classification() -> None:
    """Request a job for texts whose job failed, or was lost as a process ended after its commit."""
    for priority in QueuedText.objects.order_by().values_list("priority", flat=True).distinct():
        request_classification(priority)
