"""Withdrawing a learner's texts from batches and versions, and deleting expired texts."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assessments import jobs
from assessments.jobs.models import Job
from assessments.short_texts.models import (
    PREDICT_BATCH,
    SORT_SHORT_TEXTS,
    TRAIN_SHORT_TEXTS,
    ShortTextResponse,
    ShortTextTask,
    ShortTextVersion,
    TextBatch,
)
from assessments.short_texts.services import tasks

BATCH_RETENTION = timedelta(days=1)


def remove_from_batches(learner: str, among: QuerySet[ShortTextTask]) -> None:
    """Cancel each pending batch of the tasks in `among` that contains a text of `learner`."""
    for batch in TextBatch.objects.filter(version__task__in=among, order__isnull=False):
        if any(entry["learner"] == learner for entry in (batch.order or {})["texts"]):
            ShortTextTask.lock(batch.version.task_id)
            TextBatch.objects.filter(pk=batch.pk).update(order=None)
            jobs.release_jobs(jobs.filter_jobs_by_subject(PREDICT_BATCH, batch))


def retire_versions(task_id: int) -> int:
    """Retire every version of a task, request a new one, and return the number retired."""
    task = ShortTextTask.lock(task_id)
    versions = task.versions.exclude(file="")
    version_count = versions.update(is_outdated=True)
    tasks.retire_versions(versions)
    jobs.release_jobs(jobs.filter_jobs_by_subject(TRAIN_SHORT_TEXTS, task))
    jobs.request_job(TRAIN_SHORT_TEXTS, task)
    return version_count


def delete_expired() -> None:
    """Delete expired texts and batches, and jobs whose subject no longer exists."""
    now = timezone.now()
    if (expired := ShortTextResponse.objects.filter(expires_at__lte=now)).exists():
        tasks.delete_texts(expired)
    # If training has failed, outdated versions are retired without waiting for a successor.
    failed = Job.objects.filter(kind=TRAIN_SHORT_TEXTS, state=Job.State.FAILED).values("subject_id")
    with transaction.atomic():
        tasks.retire_versions(ShortTextVersion.objects.filter(is_outdated=True, task__in=failed))
    TextBatch.objects.filter(created_at__lt=now - BATCH_RETENTION).delete()
    for kinds, model in (
        ([PREDICT_BATCH], TextBatch),
        ([TRAIN_SHORT_TEXTS, SORT_SHORT_TEXTS], ShortTextTask),
    ):
        subject_ids = model.objects.values_list("pk", flat=True)
        Job.objects.filter(kind__in=kinds).exclude(subject_id__in=subject_ids).delete()
