"""Celery configuration. Jobs are database rows, and a message only notifies a worker."""

import os
from typing import Any

from celery import Celery, signals
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# `start` has run Django's checks; repeating them in each worker would load every view.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("secondreader", include=["assessments.jobs.tasks"])
app.conf.update(
    task_ignore_result=True,
    # The sweeper resends lost messages, so a request need not wait for an unavailable broker.
    task_publish_retry=False,
    broker_connection_timeout=1,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # One process per worker. SQLite locks do not survive a fork, and `start` already restarts a
    # worker that exits.
    worker_pool="solo",
    worker_concurrency=1,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
)


@signals.setup_logging.connect
def preserve_django_logging(**_: Any) -> None:
    """Do nothing. Celery skips its logging setup if this signal has a receiver."""


if settings.REDIS_URL:
    app.conf.broker_url = settings.REDIS_URL
    app.conf.broker_transport_options = {
        "max_retries": 0,
        "socket_timeout": 1,
        "socket_connect_timeout": 1,
        # If enabled, an acknowledgement timeout permanently occupies the only prefetch slot.
        "ack_emulation": False,
    }
else:
    from sqlalchemy import Engine, event

    app.conf.broker_url = f"sqla+sqlite:///{settings.DATA_DIR / 'broker.sqlite3'}"
    app.conf.broker_transport_options = {"max_retries": 0, "connect_args": {"timeout": 1}}

    @event.listens_for(Engine, "connect")
    def configure_broker_connection(connection: Any, _: Any) -> None:
        # Messages may safely be lost in a power failure, so commits need no fsync.
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=NORMAL")
