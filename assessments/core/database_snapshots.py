"""Copies of the SQLite database, taken before migrations are applied to it."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

SNAPSHOT_DIRECTORY_NAME = "before-upgrade"
# A snapshot holds rows that are deleted from the database later, so it is not kept indefinitely.
SNAPSHOT_RETENTION = timedelta(days=30)


def get_snapshot_directory() -> Path:
    return Path(settings.DATA_DIR) / SNAPSHOT_DIRECTORY_NAME


def copy_sqlite_database(destination: Path) -> None:
    """Write a consistent copy of the default database, including its write-ahead log."""
    connection.ensure_connection()
    with closing(sqlite3.connect(destination)) as copy:
        connection.connection.backup(copy)


def create_snapshot(applied_migration_count: int) -> Path:
    """Copy the database, and return the copy's path.

    A snapshot replaces only the one of the same `applied_migration_count`. An upgrade that fails
    repeatedly therefore neither fills the disk nor overwrites the copy from before its first try.
    """
    directory = get_snapshot_directory()
    directory.mkdir(mode=0o700, exist_ok=True)
    path = directory / f"secondreader-{applied_migration_count:04}.sqlite3"
    partial_path = path.with_suffix(".partial")
    try:
        partial_path.unlink(missing_ok=True)
        copy_sqlite_database(partial_path)
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)
    return path


def delete_snapshots() -> None:
    """Delete every snapshot. An erasure calls this, since it cannot edit an earlier schema."""
    for path in get_snapshot_directory().glob("*"):
        path.unlink(missing_ok=True)


def delete_expired_snapshots() -> None:
    cutoff = timezone.now() - SNAPSHOT_RETENTION
    for path in get_snapshot_directory().glob("*"):
        if datetime.fromtimestamp(path.stat().st_mtime, UTC) < cutoff:
            path.unlink(missing_ok=True)
