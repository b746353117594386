"""Instrumentation that runs in every worker, inside the transaction that stores scores."""

import os
import signal
from typing import Any

from django.apps import AppConfig
from django.db import connection

CRASHING_ESSAY_ID = "crasher"
# Unique constraints forbid a second score, and so could mask duplicated work. This table has no
# constraint, and gets one row for each committed result.
COMMIT_LOG_TABLE = "drill_ledger"


class InstrumentationConfig(AppConfig):
    name = "benchmarks.faults"

    def ready(self) -> None:
        from assessments.core import signals

        signals.submissions_scored.connect(log_commit_or_crash)


def log_commit_or_crash(prompt: Any, submission_ids: set[int], **_: object) -> None:
    """Log the scored submissions, or kill this process if they include the crashing essay."""
    if prompt.submissions.filter(pk__in=submission_ids, external_id=CRASHING_ESSAY_ID).exists():
        os.kill(os.getpid(), signal.SIGKILL)
    with connection.cursor() as cursor:
        rows = [(pk, prompt.active_version_id) for pk in submission_ids]
        cursor.executemany(f"INSERT INTO {COMMIT_LOG_TABLE} VALUES (%s, %s)", rows)
