"""Requesting jobs. Call these functions in the transaction that writes the job's subject."""

from datetime import timedelta
from functools import cache
from typing import Any

from django.db import transaction
from django.db.models import Case, F, Model, Q, QuerySet, Value, When
from django.db.models.functions import Now

from assessments.jobs.kinds import JOB_KINDS
from assessments.jobs.models import Job
from assessments.jobs.queues import wake_worker

MAX_ATTEMPTS = 3
UNLEASED_FIELDS = {"token": None, "leased_until": None, "worker": ""}
RESET_FIELDS = {
    **UNLEASED_FIELDS,
    "state": Job.State.PENDING,
    "again": False,
    "attempts": 0,
    "progress": 0,
    "step": "",
    "error": "",
    "error_code": "",
    "finished_at": None,
}


@cache
def _get_subject_columns() -> dict[object, str]:
    """Return the attribute name of each of `Job`'s foreign keys, by the model that it refers to."""
    return {field.related_model: field.attname for field in Job._meta.fields if field.is_relation}


def filter_jobs_by_subject(kind: str, subject: Model) -> QuerySet[Job]:
    """Return a queryset of the job of `kind` for `subject`. It has at most one row."""
    return Job.objects.filter(kind=kind, subject_id=subject.pk)


def build_job(kind: str, subject: Model, **fields: Any) -> Job:
    """Return an unsaved job of `kind` for `subject`, for bulk insertion."""
    foreign_keys = {name: getattr(subject, name, None) for name in ("prompt_id", "submission_id")}
    if column := _get_subject_columns().get(type(subject)):
        foreign_keys[column] = subject.pk
    return Job(kind=kind, subject_id=subject.pk, **(foreign_keys | fields))


@transaction.atomic
def request_job(kind: str, subject: Model, *, delay: float = 0, **fields: Any) -> None:
    """Ensure that the job of `kind` for `subject` starts at least once more.

    At most one run is in progress and one is pending. `delay` is in seconds. `fields` apply to a
    new row, such as `priority`, or `prompt_id` if `subject` has none.
    """
    # On SQLite, adding even a zero interval yields a timestamp that sorts after the current one.
    due_at = Now() + timedelta(seconds=delay) if delay else Now()
    job = build_job(kind, subject, due_at=due_at, **fields)
    Job.objects.bulk_create([job], ignore_conflicts=True)
    row = filter_jobs_by_subject(kind, subject)
    state = row.select_for_update().values_list("state", flat=True).get()
    if state == Job.State.RUNNING:
        row.update(again=True)
        return
    if state != Job.State.PENDING:
        row.update(**RESET_FIELDS, due_at=due_at)
    if not delay:
        wake_worker(JOB_KINDS[kind].queue)


def request_rescoring(jobs: QuerySet[Job]) -> None:
    """Requeue the scoring `jobs` for a new model, and revoke the leases of running ones."""
    is_done = When(state=Job.State.DONE, then=Value(Job.Priority.RESCORE))
    # A job that has exhausted its attempts is excluded, because it would crash more workers.
    is_retryable = Q(state=Job.State.FAILED, attempts__lt=MAX_ATTEMPTS)
    jobs.filter(Q(state__in=(Job.State.DONE, Job.State.RUNNING)) | is_retryable).update(
        **RESET_FIELDS,
        due_at=Now(),
        priority=Case(is_done, default=F("priority"), output_field=Job.priority.field),
    )
    wake_worker(JOB_KINDS[Job.Kind.SCORE].queue)


@transaction.atomic
def retry_failed_jobs(jobs: QuerySet[Job]) -> int:
    """Requeue the failed ones among `jobs` with their attempts reset, and return their count."""
    failed = Job.objects.filter(pk__in=jobs.values("pk"), state=Job.State.FAILED)
    for queue in {
        JOB_KINDS[kind].queue for kind in failed.values_list("kind", flat=True).distinct()
    }:
        wake_worker(queue)
    return failed.update(**RESET_FIELDS, due_at=Now())
