"""Job execution and periodic maintenance."""

import faulthandler
import logging
import time
import traceback
from collections.abc import Iterable
from datetime import timedelta
from operator import itemgetter

from django.db import Error
from django.db.models.functions import Now

from assessments import jobs
from assessments.core import signals
from assessments.core.file_deletion import delete_pending_files
from assessments.core.outages import identify_outage
from assessments.core.storage_faults import Outage
from assessments.jobs.kinds import JOB_KINDS
from assessments.jobs.models import Worker
from assessments.jobs.queues import prune_broker
from scoring.errors import InputError

logger = logging.getLogger(__name__)

MIN_DEFERRAL_SECONDS = 5
MAX_DEFERRAL_SECONDS = 60
DEFERRAL_RETRY_SECONDS = 0.5
LEASE_LOST_MESSAGE = "The lease on %s was lost, so its result was discarded"


def claim_next_lease(kinds: Iterable[str], worker: str, **filters: object) -> jobs.Lease | None:
    """Lease the most urgent due job that matches `filters`. The order of `kinds` breaks ties."""
    queues = [jobs.get_due_jobs(kind).filter(**filters) for kind in kinds]
    heads = [(due_jobs.values_list("priority", flat=True).first(), due_jobs) for due_jobs in queues]
    nonempty = [(priority, due_jobs) for priority, due_jobs in heads if priority is not None]
    leases = (
        jobs.claim_jobs(due_jobs, worker) for _, due_jobs in sorted(nonempty, key=itemgetter(0))
    )
    return next(filter(None, leases), None)


def execute_lease(lease: jobs.Lease, *, exit_if_hung: bool = False) -> None:
    """Run the handler of `lease`, and record the outcome.

    With `exit_if_hung`, the process exits if the handler exceeds the timeout of its kind.
    """
    kind = JOB_KINDS[lease.job.kind]
    if exit_if_hung:
        faulthandler.dump_traceback_later(kind.timeout_seconds, exit=True)
    start_time = time.monotonic()
    # Separate fields in a JSON log record.
    log_fields = {"job": str(lease.job), "prompt": lease.job.prompt_id, "batch": len(lease.jobs)}
    try:
        with lease.keep_alive():
            kind.handler(lease)
        seconds = round(time.monotonic() - start_time, 3)
        logger.info("%s took %g s", lease.job, seconds, extra={**log_fields, "seconds": seconds})
    except jobs.LeaseLostError:
        logger.info(LEASE_LOST_MESSAGE, lease.job, extra=log_fields)
    except InputError as error:
        lease.fail_permanently(str(error))
    except Exception as error:
        # Whatever revoked the lease may also have deleted the rows and files that the handler read.
        if lease.is_lost():
            logger.info(LEASE_LOST_MESSAGE, lease.job, extra=log_fields)
            return
        if outage := identify_outage(error):
            _defer_lease(lease, outage, time.monotonic() - start_time, is_worker=exit_if_hung)
            return
        # An exception's message may contain essay text, so only its type and traceback are logged.
        error_name, stack_trace = (
            type(error).__name__,
            "".join(traceback.format_tb(error.__traceback__)),
        )
        logger.error(
            "%s failed with %s\n%s",
            lease.job,
            error_name,
            stack_trace,
            extra={**log_fields, "error": error_name},
        )
        lease.fail_attempt(
            f"An unexpected {error_name} stopped this. The worker's log shows where."
        )
    except BaseException:
        lease.release_jobs()
        raise
    finally:
        if exit_if_hung:
            faulthandler.cancel_dump_traceback_later()


def _defer_lease(
    lease: jobs.Lease, outage: Outage, elapsed_seconds: float, *, is_worker: bool
) -> None:
    """Requeue the jobs, with a delay proportional to `elapsed_seconds` within fixed bounds."""
    logger.warning("%s is deferred. %s", lease.job, outage.message)
    delay_seconds = min(max(MIN_DEFERRAL_SECONDS, 4 * elapsed_seconds), MAX_DEFERRAL_SECONDS)
    while True:
        try:
            lease.defer(outage, delay_seconds)
            return
        except Error as error:
            # A worker waits for a writable database, because an expired lease uses an attempt.
            if not (is_worker and identify_outage(error)):
                raise
            faulthandler.cancel_dump_traceback_later()
            time.sleep(DEFERRAL_RETRY_SECONDS)


def run_due_jobs(kinds: Iterable[str] = JOB_KINDS, **filters: object) -> int:
    """Run due jobs in this process until none remains, and return the number of batches."""
    batch_count = 0
    while lease := claim_next_lease(kinds, "in process", **filters):
        execute_lease(lease)
        batch_count += 1
    return batch_count


def sweep_jobs() -> None:
    """Expire leases, retry pending file deletions, and resend lost wake-up messages."""
    jobs.expire_leases()
    delete_pending_files()
    # A worker polls for jobs at start-up, so a queue without a live worker needs no message.
    for queue in jobs.get_live_queues() & jobs.QUEUES.keys():
        if any(jobs.get_due_jobs(kind).exists() for kind in jobs.QUEUES[queue]):
            jobs.wake_worker(queue)


def run_maintenance() -> None:
    """Delete stale heartbeats and delivered messages, and send `maintenance_started`."""
    Worker.objects.filter(seen_at__lt=Now() - timedelta(hours=1)).delete()
    signals.maintenance_started.send(None)
    prune_broker()
