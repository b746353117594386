"""Selection of due jobs, and wake-up messages to workers."""

import logging
import time
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from assessments.jobs.kinds import JOB_KINDS
from assessments.jobs.models import Job

logger = logging.getLogger(__name__)

WAKE_TASK = "secondreader.work"
# After a failed publish, messages are skipped for this long, so requests do not block on the
# broker.
BROKER_BACKOFF_SECONDS = 5

_backoff_deadline = 0.0


def get_due_jobs(kind: str) -> QuerySet[Job]:
    """Return the runnable jobs of `kind`, in execution order."""
    jobs = Job.objects.filter(state=Job.State.PENDING, kind=kind, due_at__lte=Now())
    return jobs.filter(JOB_KINDS[kind].is_ready()).order_by("priority", "due_at", "pk")


def get_celery_app() -> Any:
    # Loaded on first use: most commands send no message, and Celery is slow to import.
    return import_string(settings.CELERY_APP)


def wake_worker(queue: str | None) -> None:
    """Send a wake-up message to `queue`, if any, after the current transaction commits."""
    if queue:
        transaction.on_commit(lambda: _publish_wake_message(queue))


def _publish_wake_message(queue: str) -> None:
    global _backoff_deadline
    if time.monotonic() < _backoff_deadline:
        return
    try:
        get_celery_app().send_task(WAKE_TASK, args=(queue,), queue=queue, ignore_result=True)
    except Exception as error:
        _backoff_deadline = time.monotonic() + BROKER_BACKOFF_SECONDS
        logger.warning("Could not publish to queue %s. The sweeper will retry: %s", queue, error)


def prune_broker() -> None:
    """Delete delivered messages, which the embedded broker never deletes itself."""
    if settings.REDIS_URL:
        return
    with get_celery_app().connection_for_write() as connection:
        channel = connection.default_channel
        with channel.session as session:
            session.query(channel.message_cls).filter_by(visible=False).delete()
            session.commit()
