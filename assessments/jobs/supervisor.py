"""Supervision of Celery workers as child processes, with restart on exit."""

import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.db import Error, connection

from assessments import jobs
from assessments.jobs.models import Worker
from assessments.jobs.status import deregister_worker

logger = logging.getLogger(__name__)

PACKAGE_ROOT = Path(__file__).resolve().parents[2]
STOP_TIMEOUT_SECONDS = 8
# Limits the CPU use of a worker that crashes at start-up.
MIN_RESTART_INTERVAL_SECONDS = 3
# -P prevents a config.py in the working directory from shadowing the `config` package.
MANAGE_COMMAND = (sys.executable, "-P", "-m", "config")


def build_child_environment() -> dict[str, str]:
    """Return the environment in which MANAGE_COMMAND runs this installation."""
    path = os.pathsep.join(filter(None, [str(PACKAGE_ROOT), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": path, "DATA_DIR": str(settings.DATA_DIR)}


class WorkerProcess:
    def __init__(self, queue: str) -> None:
        self.queue = queue
        self._start_process()

    @property
    def name(self) -> str:
        return format_worker_name(self.queue, self.process.pid)

    def _start_process(self) -> None:
        # Each worker is limited to one BLAS thread. The limit must be set before numpy is imported.
        thread_limits = dict.fromkeys(
            ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
        )
        # The essay encoder runs one text on each thread, so it can use every core.
        thread_limits["ESSAY_ENCODER_THREADS"] = os.environ.get(
            "OMP_NUM_THREADS", str(os.process_cpu_count())
        )
        self.process = subprocess.Popen(
            [*MANAGE_COMMAND, "celery_worker", self.queue],
            env=thread_limits | build_child_environment(),
            stdin=subprocess.DEVNULL,
        )
        self.start_time = time.monotonic()

    def restart_if_exited(self) -> None:
        if (
            self.process.poll() is None
            or time.monotonic() - self.start_time < MIN_RESTART_INTERVAL_SECONDS
        ):
            return
        name, status = self.name, self.process.returncode
        logger.warning("Worker %s exited with status %d and is being restarted", name, status)
        self._start_process()
        try:
            jobs.expire_leases(worker=name)
            Worker.objects.filter(name=name).delete()
        except Error as error:
            logger.warning("Could not expire the leases of worker %s: %s", name, error)
            connection.close()


def format_worker_name(queue: str, pid: int) -> str:
    return f"{queue}.{pid}@{socket.gethostname()}"


def stop_workers(workers: Sequence[WorkerProcess]) -> None:
    """Terminate `workers`, kill those that exceed `STOP_TIMEOUT_SECONDS`, and deregister all."""
    for worker in workers:
        worker.process.terminate()
    deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
    for worker in workers:
        try:
            worker.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            worker.process.kill()
            worker.process.wait()
    for worker in workers:
        deregister_worker(worker.name)
