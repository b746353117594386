"""Claiming, renewing and ending job leases. Stored timestamps use the database's clock."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Expression, F, Model, QuerySet
from django.db.models.functions import Now

from assessments.core import signals
from assessments.core.storage_faults import Outage
from assessments.jobs.kinds import JOB_KINDS
from assessments.jobs.models import Job
from assessments.jobs.queues import get_due_jobs, wake_worker
from assessments.jobs.requests import MAX_ATTEMPTS, RESET_FIELDS, UNLEASED_FIELDS

logger = logging.getLogger(__name__)


RETRY_SECONDS = 5
# Within this window after an interactive job, batches are small, to bound interactive latency.
INTERACTIVE_WINDOW = timedelta(seconds=2)
REDUCED_BATCH_SIZE = 5
PROGRESS_INTERVAL_SECONDS = 0.3


class LeaseLostError(Exception):
    """The jobs were requeued, reassigned or deleted. The handler must store no result."""


@dataclass
class Lease:
    """One worker's exclusive claim on `jobs`, identified by `token`."""

    token: uuid.UUID
    # All have the same kind and prompt.
    jobs: list[Job]
    _reported_at: float = 0

    @property
    def job(self) -> Job:
        return self.jobs[0]

    @property
    def _rows(self) -> QuerySet[Job]:
        return Job.objects.filter(token=self.token)

    def is_lost(self) -> bool:
        """Return True if the jobs are known to have been requeued, reassigned or deleted."""
        try:
            return not self._rows.exists()
        except Error:
            return False

    def get_subject[Row: Model](self, rows: QuerySet[Row]) -> Row:
        """Return the job's subject from `rows`.

        If the subject no longer exists, delete the job and raise `LeaseLostError`.
        """
        if (subject_row := rows.filter(pk=self.job.subject_id).first()) is None:
            self._rows.delete()
            raise LeaseLostError
        return subject_row

    @contextmanager
    def keep_alive(self) -> Iterator[None]:
        """Renew the lease from a background thread until the block exits."""
        stop_event = threading.Event()

        def renew_periodically() -> None:
            while not stop_event.wait(settings.JOB_LEASE_SECONDS / 3):
                try:
                    self._rows.update(leased_until=_get_lease_expiry())
                except Error as error:
                    logger.warning("Could not renew the lease on %s: %s", self.job, error)
                finally:
                    connection.close()

        threading.Thread(target=renew_periodically, daemon=True).start()
        try:
            yield
        finally:
            stop_event.set()

    def report_progress(self, fraction: float, step: str) -> None:
        """Store `fraction` and `step`, rate-limited. Raise `LeaseLostError` if not leased."""
        if time.monotonic() - self._reported_at >= PROGRESS_INTERVAL_SECONDS:
            self._reported_at = time.monotonic()
            if not self._rows.update(progress=fraction, step=step[:200]):
                raise LeaseLostError

    @contextmanager
    def lock_jobs(self) -> Iterator[list[Job]]:
        """Open a transaction in which the lease cannot be lost, and yield the jobs still leased."""
        with transaction.atomic():
            if lock := JOB_KINDS[self.job.kind].lock:
                lock(self)
            held_ids = set(self._rows.select_for_update().values_list("pk", flat=True))
            if not held_ids:
                raise LeaseLostError
            yield [job for job in self.jobs if job.pk in held_ids]

    @contextmanager
    def complete_jobs(self) -> Iterator[list[Job]]:
        """Yield the leased jobs, and mark them done in the transaction that stores the result."""
        with self.lock_jobs() as held_jobs:
            yield held_jobs
            self._set_final_state(Job.State.DONE)

    def fail_permanently(self, reason: str) -> None:
        """Mark the jobs as failed with `reason`, without an automatic retry."""
        with transaction.atomic():
            self._set_final_state(Job.State.FAILED, reason)

    def fail_attempt(self, reason: str) -> None:
        """Requeue the jobs with a backoff, or fail them with `reason` if no attempt remains."""
        delay_seconds = RETRY_SECONDS * (self.job.attempts - 1)
        _requeue_or_fail_jobs(self._rows, reason, Now() + timedelta(seconds=delay_seconds))

    @transaction.atomic
    def defer(self, outage: Outage, delay_seconds: float) -> None:
        """Requeue the jobs without using an attempt. `Job.error` describes `outage` meanwhile."""
        fields = {
            "error": outage.message,
            "error_code": outage.job_error_code,
            "due_at": Now() + timedelta(seconds=delay_seconds),
        }
        self._rows.update(**fields)
        self.release_jobs()
        if JOB_KINDS[self.job.kind].batch_size > 1:
            # The prompt's other batches would raise the same error.
            get_due_jobs(self.job.kind).filter(prompt=self.job.prompt_id).update(**fields)

    def reschedule_jobs(self, delay_seconds: float, priority: Job.Priority) -> None:
        """Requeue the jobs with their attempts reset, for a handler that has its own backoff."""
        due_at = Now() + timedelta(seconds=delay_seconds)
        self._rows.update(**RESET_FIELDS, due_at=due_at, priority=priority)

    def delete_jobs(self) -> None:
        """End the jobs without keeping their rows, for a subject that records its own outcome."""
        self._rows.delete()

    def release_jobs(self) -> None:
        release_jobs(self._rows)

    def _set_final_state(self, state: Job.State, error: str = "") -> None:
        if self._rows.filter(again=True).update(**RESET_FIELDS, due_at=Now()):
            wake_worker(JOB_KINDS[self.job.kind].queue)
        if self._rows.filter(again=False).update(
            **UNLEASED_FIELDS, state=state, error=error, progress=1, step="", finished_at=Now()
        ):
            signals.jobs_ended.send(None, ended_jobs=self.jobs, state=state)


def claim_jobs(due_jobs: QuerySet[Job], worker: str) -> Lease | None:
    """Lease the first of `due_jobs` and those that can share its batch. Return None if none is
    free.
    """
    # Reading first prevents an idle worker from acquiring SQLite's write lock.
    while (first_job := due_jobs.first()) is not None:
        batch_size = _get_batch_size(first_job)
        if batch_size > 1:
            candidates = due_jobs.filter(
                prompt=first_job.prompt_id, priority=first_job.priority, attempts=0
            )
        else:
            # A retried job may have caused its batch to fail, so it must not consume others'
            # attempts.
            candidates = due_jobs.filter(pk=first_job.pk)
        token = uuid.uuid4()
        with transaction.atomic():
            unlocked = candidates.select_for_update(skip_locked=True, of=("self",))
            ids = list(unlocked.values_list("pk", flat=True)[:batch_size])
            Job.objects.filter(pk__in=ids, state=Job.State.PENDING).update(
                state=Job.State.RUNNING,
                token=token,
                worker=worker,
                started_at=Now(),
                leased_until=_get_lease_expiry(),
                attempts=F("attempts") + 1,
                again=False,
                error="",
                error_code="",
            )
            jobs = list(Job.objects.filter(token=token).order_by("pk"))
        if jobs:
            return Lease(token, jobs)
        due_jobs = (
            due_jobs.exclude(prompt=first_job.prompt_id)
            if batch_size > 1
            else due_jobs.exclude(pk=first_job.pk)
        )
    return None


def _get_batch_size(first_job: Job) -> int:
    size = 1 if first_job.attempts else JOB_KINDS[first_job.kind].batch_size
    if size == 1 or first_job.priority == Job.Priority.INTERACTIVE:
        return size
    recent_jobs = Job.objects.filter(
        finished_at__gte=Now() - INTERACTIVE_WINDOW, kind=first_job.kind
    )
    return (
        REDUCED_BATCH_SIZE
        if recent_jobs.filter(priority=Job.Priority.INTERACTIVE).exists()
        else size
    )


def release_jobs(jobs: QuerySet[Job]) -> int:
    """Requeue the running ones among `jobs` without consuming an attempt. Return the count."""
    return jobs.filter(state=Job.State.RUNNING).update(
        **UNLEASED_FIELDS, state=Job.State.PENDING, attempts=F("attempts") - 1, progress=0, step=""
    )


def resume_deferred_jobs(jobs: QuerySet[Job]) -> None:
    """Make the deferred ones among `jobs` due now."""
    deferred = jobs.filter(state=Job.State.PENDING).exclude(error="")
    deferred.update(error="", error_code="", due_at=Now())


def expire_leases(worker: str | None = None) -> None:
    """Requeue or fail the jobs whose lease has expired, or all jobs of the dead `worker`."""
    running = Job.objects.filter(state=Job.State.RUNNING)
    expired = running.filter(worker=worker) if worker else running.filter(leased_until__lt=Now())
    if expired.exists():
        _requeue_or_fail_jobs(expired, "The worker stopped while it was doing this.", F("due_at"))


@transaction.atomic
def _requeue_or_fail_jobs(jobs: QuerySet[Job], reason: str, due_at: Expression | F) -> None:
    exhausted = jobs.filter(attempts__gte=MAX_ATTEMPTS)
    failed_jobs = list(exhausted.select_for_update())
    exhausted.update(
        **UNLEASED_FIELDS,
        state=Job.State.FAILED,
        error=f"{reason} It was tried {MAX_ATTEMPTS} times.",
        finished_at=Now(),
    )
    jobs.filter(attempts__lt=MAX_ATTEMPTS).update(
        **UNLEASED_FIELDS, state=Job.State.PENDING, due_at=due_at, progress=0, step=""
    )
    for job in failed_jobs:
        signals.jobs_ended.send(None, ended_jobs=[job], state=Job.State.FAILED)


def _get_lease_expiry() -> Expression:
    return Now() + timedelta(seconds=settings.JOB_LEASE_SECONDS)
