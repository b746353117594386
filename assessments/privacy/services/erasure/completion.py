"""The steps of an erasure that follow its commit. The sweeper repeats them until they succeed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from pathlib import Path

from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import Min
from django.utils import timezone

from assessments.assignments.models.rubrics import Rubric
from assessments.automated_scoring.services import retirement
from assessments.core import database_snapshots
from assessments.core.file_deletion import delete_pending_files, schedule_file_deletion
from assessments.imports.models import PENDING_DIRECTORY, Upload
from assessments.jobs.models import Job
from assessments.privacy.models import Erasure
from assessments.privacy.services.erasure import compaction, log
from corpora.models import StoredSpace

POLL_SECONDS = 0.25
# A request stores an uploaded file before its row, so a newer one may not be an orphan.
UPLOAD_GRACE_PERIOD = timedelta(minutes=1)
UPLOAD_DIRECTORIES = ("uploads/", f"{PENDING_DIRECTORY}/")


class ErasureStep(StrEnum):
    LOG = "log"
    FILES = "files"
    ORPHANS = "orphans"
    SNAPSHOTS = "snapshots"
    VACUUM = "vacuum"
    WAL = "wal"


PENDING_REASONS = {
    ErasureStep.LOG: "The erasure log could not be written to DATA_DIR.",
    ErasureStep.FILES: "Some files could not be deleted. Check that the storage is writable.",
    ErasureStep.ORPHANS: "Files that a running job or upload may still need have not been deleted.",
    ErasureStep.SNAPSHOTS: "The database copy in DATA_DIR/before-upgrade could not be deleted.",
    ErasureStep.VACUUM: (
        "The database has not been compacted yet. It must be idle, with free disk space."
    ),
    ErasureStep.WAL: "The write-ahead log has not been emptied yet. An open reader prevents that.",
}
POSTGRESQL_RETENTION_NOTE = (
    "PostgreSQL keeps the deleted rows in its write-ahead log until it recycles the segments, "
    "and in any WAL archive or standby."
)


@dataclass(frozen=True)
class ErasureOutcome:
    # The reasons why the erasures are incomplete. Empty once they are complete.
    pending_reasons: list[str]
    # Descriptions of the copies that an erasure cannot delete, such as backups.
    retention_notes: list[str]


def create_erasure(
    actor: User | None, essay_count: int, version_count: int, entry: log.LogEntry | None = None
) -> Erasure:
    """Record an erasure in its transaction. Without `entry`, it is only a deletion of essays."""
    return Erasure.objects.create(
        erased_by=actor,
        essays=essay_count,
        retired_versions=version_count,
        log_id=entry.id if entry else None,
        log_entry=entry.to_json() if entry else None,
        pending_steps=list(ErasureStep) if entry else [ErasureStep.FILES, ErasureStep.WAL],
        is_pending=True,
        transaction_id=compaction.get_transaction_id(),
    )


def create_withdrawal(actor: User | None, entry: log.LogEntry) -> Erasure:
    """Record the withdrawal of consent in `entry`. It deletes no text, so nothing is compacted."""
    return Erasure.objects.create(
        erased_by=actor,
        essays=0,
        retired_versions=0,
        log_id=entry.id,
        log_entry=entry.to_json(),
        pending_steps=[ErasureStep.LOG, ErasureStep.FILES],
        is_pending=True,
    )


def log_withdrawal(rubric: Rubric, teacher: User) -> None:
    """Log that `teacher` has stopped pooling `rubric`, so that a restore repeats it."""
    entry = log.LogEntry()
    rows = {"rubric": rubric, "teacher": teacher}
    entry.withdrawal = {name: (row.pk, entry.hash_row(row)) for name, row in rows.items()}
    create_withdrawal(teacher, entry)
    complete_on_commit()


def complete_on_commit() -> None:
    """Try the quick steps once, after the current transaction commits.

    VACUUM is left to the sweeper, so that many erasures in a row rewrite the tables only once.
    """
    transaction.on_commit(_run_quick_steps, robust=True)


def _run_quick_steps() -> None:
    _run_pending_steps(skipped=ErasureStep.VACUUM)
    log.distribute_log()


def complete_erasures(timeout: float = 0) -> ErasureOutcome:
    """Run every erasure's pending steps, for up to `timeout` seconds. Call it in autocommit."""
    deadline = time.monotonic() + timeout
    while (steps := _run_pending_steps()) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    return ErasureOutcome(
        [PENDING_REASONS[step] for step in steps], _list_retention_notes(log.distribute_log())
    )


def resume_erasures() -> None:
    """Run pending steps, and bring the log up to date on this machine and in the backups."""
    _run_pending_steps()
    _run_step(log.write_local_log)
    log.distribute_log()


def list_pending_reasons() -> list[str]:
    steps = _merge_steps(list(Erasure.objects.filter(is_pending=True)))
    return [PENDING_REASONS[step] for step in steps]


def _list_retention_notes(failed_paths: Sequence[Path]) -> list[str]:
    notes = ["Backups keep the data until you delete them. A restore erases it again."]
    if failed_paths:
        notes.append(
            f"The erasure log could not be copied to {', '.join(map(str, failed_paths))}. "
            f"Keep {log.get_local_directory()} for any restore."
        )
    if connection.vendor == "postgresql":
        notes.append(POSTGRESQL_RETENTION_NOTE)
    return notes


def _merge_steps(erasures: Sequence[Erasure]) -> list[ErasureStep]:
    return [
        step for step in ErasureStep if any(step in erasure.pending_steps for erasure in erasures)
    ]


def _run_pending_steps(skipped: ErasureStep | None = None) -> list[ErasureStep]:
    """Run each step once for all pending erasures, and return the steps that failed."""
    erasures = list(Erasure.objects.filter(is_pending=True).order_by("pk").defer("log_entry"))
    steps = _merge_steps(erasures)
    if not steps or connection.in_atomic_block:
        return steps
    latest = erasures[-1]
    transaction_id = max(
        filter(None, (erasure.transaction_id for erasure in erasures)), default=None
    )
    actions: dict[ErasureStep, Callable[[], bool | None]] = {
        ErasureStep.LOG: log.write_local_log,
        ErasureStep.FILES: lambda: delete_pending_files() == 0,
        ErasureStep.ORPHANS: lambda: _delete_orphaned_files(latest),
        ErasureStep.SNAPSHOTS: database_snapshots.delete_snapshots,
        ErasureStep.VACUUM: lambda: compaction.vacuum_database(transaction_id),
        ErasureStep.WAL: compaction.truncate_wal,
    }
    failed = [step for step in steps if step == skipped or not _run_step(actions[step])]
    if (
        ErasureStep.VACUUM in failed
        and ErasureStep.WAL not in failed
        and connection.vendor == "sqlite"
    ):
        # SQLite's VACUUM writes to the write-ahead log, so a checkpoint must follow it.
        failed.append(ErasureStep.WAL)
    for erasure in erasures:
        if (
            remaining := [step for step in erasure.pending_steps if step in failed]
        ) != erasure.pending_steps:
            Erasure.objects.filter(pk=erasure.pk, is_pending=True).update(
                pending_steps=remaining, is_pending=bool(remaining)
            )
    return failed


def _run_step(action: Callable[[], bool | None]) -> bool:
    try:
        return action() is not False
    except OSError:
        return False


def _delete_orphaned_files(erasure: Erasure) -> bool:
    """Delete the files without a row that predate `erasure`. Return False if one must wait."""
    now = timezone.now()
    running = Job.objects.filter(state=Job.State.RUNNING)
    cutoff = running.aggregate(oldest=Min("started_at"))["oldest"] or now
    unused_spaces = StoredSpace.objects.filter(versions=None, created_at__lte=erasure.created_at)
    retirement.delete_unused_spaces(unused_spaces.filter(created_at__lt=cutoff))
    is_done = not unused_spaces.exists()
    for name in (*retirement.list_orphaned_files(), *_list_orphaned_uploads()):
        modified_at = default_storage.get_modified_time(name)
        if modified_at > erasure.created_at:
            continue
        is_upload = name.startswith(UPLOAD_DIRECTORIES)
        if modified_at < (min(cutoff, now - UPLOAD_GRACE_PERIOD) if is_upload else cutoff):
            schedule_file_deletion([name])
        else:
            is_done = False
    return delete_pending_files() == 0 and is_done


def _list_orphaned_uploads() -> set[str]:
    if not default_storage.exists(PENDING_DIRECTORY):
        return set()
    names = {
        f"{PENDING_DIRECTORY}/{name}" for name in default_storage.listdir(PENDING_DIRECTORY)[1]
    }
    file_lists = Upload.objects.values_list("files", flat=True)
    return names - {stored_name for files in file_lists for _, stored_name in files}
