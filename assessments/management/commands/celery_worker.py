"""The `celery_worker` command, which runs one worker for one queue."""

import logging
import os
import signal
import warnings
from typing import Any

from celery import platforms
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.core.management import BaseCommand, CommandParser

from assessments import jobs
from assessments.jobs.kinds import JOB_KINDS
from assessments.jobs.queues import get_celery_app
from assessments.jobs.supervisor import format_worker_name
from scoring.embeddings.encoder import EncoderUnavailableError

logger = logging.getLogger(__name__)

# By queue: the polling interval of the embedded broker in seconds, and the nice increment.
WORKER_OPTIONS = {"training": (0.2, 5), "analysis": (1.0, 15), "mail": (1.0, 0)}
INTERACTIVE_WORKER_OPTIONS = (0.05, 0)


class Command(BaseCommand):
    help = "Run one Celery worker. `start` runs these, and replaces any that dies."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("queue", choices=jobs.QUEUES)

    def handle(self, *args: Any, queue: str, **options: Any) -> None:
        # On Linux, this terminates the worker even if `start` receives SIGKILL.
        platforms.set_pdeathsig("SIGKILL")
        # Until Celery installs its handler, SIGINT needs no cleanup and should print no traceback.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        polling_interval, niceness = WORKER_OPTIONS.get(queue, INTERACTIVE_WORKER_OPTIONS)
        os.nice(niceness)
        if not settings.REDIS_URL:
            from kombu.transport.sqlalchemy import Transport

            # As a transport option, this would be passed to SQLAlchemy, which rejects it.
            Transport.polling_interval = polling_interval
        for kind in (JOB_KINDS[name] for name in jobs.QUEUES[queue]):
            if kind.warm_up:
                try:
                    kind.warm_up()
                except EncoderUnavailableError as error:
                    logger.warning("Jobs that need the encoder will wait. %s", error)
        logging.captureWarnings(True)
        # The warning is about running as root, which `start` logs once for all workers.
        warnings.simplefilter("ignore", SecurityWarning)
        name = format_worker_name(queue, os.getpid())
        standalone_flags = ("--without-gossip", "--without-mingle", "--without-heartbeat")
        get_celery_app().worker_main(
            ["--quiet", "worker", "-Q", queue, "-n", name, *standalone_flags]
        )
