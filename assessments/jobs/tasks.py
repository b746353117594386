"""The Celery task, and the worker's lifecycle hooks."""

import logging
import os
import threading
import time
from typing import Any

from celery import shared_task
from celery import signals as celery_signals
from django.db import Error, close_old_connections, connection

from assessments import jobs
from assessments.core import signals
from assessments.core.outages import identify_outage
from assessments.jobs import runner
from assessments.jobs.queues import WAKE_TASK
from assessments.jobs.status import HEARTBEAT_SECONDS, deregister_worker, record_heartbeat

logger = logging.getLogger(__name__)

# After this long the task returns, so that the worker consumes its queued wake-up messages.
TIME_SLICE_SECONDS = 10
# At shutdown, the time that a running job has to finish before it is requeued.
GRACE_SECONDS = 3

stop_event = threading.Event()
# Serializes jobs between the Celery task and the polling thread.
job_lock = threading.Lock()


@shared_task(name=WAKE_TASK, bind=True)
def process_queue(task: Any, queue: str) -> None:
    deadline = time.monotonic() + TIME_SLICE_SECONDS
    while _run_next_job(task.request.hostname, queue):
        if time.monotonic() > deadline:
            jobs.wake_worker(queue)
            return


def _run_next_job(hostname: str, queue: str) -> bool:
    """Run the next due batch of `queue`. Return False if there is none or the database failed."""
    with job_lock:
        if stop_event.is_set():
            return False
        try:
            if lease := runner.claim_next_lease(jobs.QUEUES[queue], hostname):
                runner.execute_lease(lease, exit_if_hung=True)
            close_old_connections()
        except Error as error:
            # The sweeper expires any remaining lease once the database is available.
            outage = identify_outage(error)
            cause = outage.message if outage else type(error).__name__
            logger.warning("The database failed: %s", cause)
            connection.close()
            return False
        return lease is not None


@celery_signals.worker_init.connect
def start_background_threads(sender: Any, **_: Any) -> None:
    """Start the heartbeat and polling threads.

    This runs before Celery connects, so a worker also starts while the broker is down.
    """
    (queue,) = sender.app.amqp.queues.consume_from
    for target in (_send_heartbeats, _poll_jobs):
        threading.Thread(target=target, args=(sender.hostname, queue), daemon=True).start()


def _poll_jobs(hostname: str, queue: str) -> None:
    """Poll `queue` for due jobs, so that a broker outage only adds latency."""
    while not stop_event.is_set():
        if not _run_next_job(hostname, queue):
            stop_event.wait(HEARTBEAT_SECONDS)


def _send_heartbeats(hostname: str, queue: str) -> None:
    while not stop_event.is_set():
        try:
            record_heartbeat(hostname, queue)
            signals.worker_heartbeat_recorded.send(None)
        except Error as error:
            logger.warning("Could not record a heartbeat: %s", error)
            connection.close()
        stop_event.wait(HEARTBEAT_SECONDS)


@celery_signals.worker_shutting_down.connect
def start_graceful_shutdown(sender: str, **_: Any) -> None:
    if not stop_event.is_set():
        stop_event.set()
        timer = threading.Timer(GRACE_SECONDS, _force_exit, args=(sender,))
        timer.daemon = True
        timer.start()


def _force_exit(hostname: str) -> None:
    try:
        deregister_worker(hostname)
    finally:
        # Celery would wait for the running task, and training can take minutes.
        os._exit(0)


@celery_signals.worker_shutdown.connect
def handle_worker_shutdown(sender: Any, **_: Any) -> None:
    deregister_worker(sender.hostname)
