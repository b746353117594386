"""Execution of I/O-bound jobs in threads of the sweeper, which needs no worker process."""

import logging
import os
import threading
from contextlib import ExitStack

from django.db import Error, connection

from assessments.jobs import runner
from assessments.jobs.kinds import JOB_KINDS
from assessments.jobs.leases import Lease
from assessments.jobs.supervisor import format_worker_name

logger = logging.getLogger(__name__)

MAX_THREADS = 16

_thread_slots = threading.BoundedSemaphore(MAX_THREADS)
# A kind's `is_ready` may depend on its running jobs, so this process claims one job at a time.
_claim_lock = threading.Lock()


def dispatch_jobs() -> list[threading.Thread]:
    """Start a thread for each due job of the kinds without a queue, and return the new threads."""
    threads: list[threading.Thread] = []
    while _thread_slots.acquire(blocking=False):
        with ExitStack() as cleanup:
            cleanup.callback(_thread_slots.release)
            if (lease := _claim_lease()) is None:
                break
            threads.append(threading.Thread(target=_run_leases, args=(lease,), daemon=True))
            threads[-1].start()
            # The thread now owns the slot.
            cleanup.pop_all()
    return threads


def _claim_lease() -> Lease | None:
    kinds = [name for name, kind in JOB_KINDS.items() if kind.queue is None]
    with _claim_lock:
        return runner.claim_next_lease(kinds, format_worker_name("sweeper", os.getpid()))


def _run_leases(lease: Lease | None) -> None:
    """Run `lease`, and then further jobs until none is due."""
    try:
        while lease:
            runner.execute_lease(lease)
            lease = _claim_lease()
    except Error as error:
        # The lease expires, and its job is requeued.
        logger.warning("The database failed: %s", type(error).__name__)
    finally:
        _thread_slots.release()
        connection.close()
