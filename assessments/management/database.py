"""Database locking and migration, for commands that may run on a new installation."""

import fcntl
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader

from assessments.core import database_snapshots, storage_binding
from scoring.errors import InputError

logger = logging.getLogger(__name__)

PROJECT_APPS = ("assessments", "corpora")
# An arbitrary key, which no other user of the database may share.
ADVISORY_LOCK_KEY = 0x5EC0_4D


@contextmanager
def prepare_installation() -> Iterator[None]:
    """Apply any migrations, check storage and reapply erasures to a restored database.

    Other starting processes wait until the block ends.
    """
    # Every process imports this module for `prepare_migration`, and this loads most services.
    from assessments.privacy.services.erasure.replay import reapply_erasures

    with lock_installation():
        apply_migrations()
        try:
            storage_binding.bind_storage()
            reapply_erasures()
        except (storage_binding.StorageMismatchError, InputError) as error:
            raise CommandError(error) from error
        except OSError as error:
            raise CommandError(f"DATA_DIR or STORAGE_DIR cannot be used: {error}") from error
        yield


@contextmanager
def lock_installation() -> Iterator[None]:
    with (settings.DATA_DIR / "start.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        connect_database()
        with _hold_advisory_lock():
            yield


def connect_database() -> None:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        raise CommandError(f"The database cannot be reached: {str(error).strip()}") from error


def has_current_schema() -> bool:
    """Return True if exactly the migrations of this release have been applied."""
    loader = MigrationLoader(connection)
    pending_migrations = loader.graph.nodes.keys() - loader.applied_migrations.keys()
    return not pending_migrations and not _list_unknown_migrations(loader)


def apply_migrations() -> None:
    if not has_current_schema():
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def prepare_migration(plan: Sequence[object], **_: object) -> None:
    """Receive `pre_migrate`: refuse a later release's database, and copy an embedded one."""
    loader = MigrationLoader(connection)
    if unknown_names := _list_unknown_migrations(loader):
        raise CommandError(
            f"A later release has migrated this database ({unknown_names[-1]}). Upgrade "
            "SecondReader on this machine, or restore a copy from before that upgrade."
        )
    if plan and loader.applied_migrations and connection.vendor == "sqlite":
        try:
            path = database_snapshots.create_snapshot(len(loader.applied_migrations))
        except (OSError, sqlite3.Error) as error:
            raise CommandError(
                f"The database was not upgraded, because no copy of it could be kept in "
                f"{database_snapshots.get_snapshot_directory()}: {error}"
            ) from error
        logger.warning("Upgrading the database. A copy from before the upgrade is at %s", path)


def _list_unknown_migrations(loader: MigrationLoader) -> list[str]:
    return sorted(
        f"{app_label}.{name}"
        for app_label, name in loader.applied_migrations.keys() - loader.disk_migrations.keys()
        if app_label in PROJECT_APPS
    )


@contextmanager
def _hold_advisory_lock() -> Iterator[None]:
    """Hold a PostgreSQL advisory lock, because other machines do not share the file lock."""
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK_KEY])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK_KEY])


def prepare_database() -> None:
    """Run the startup steps of `prepare_installation`, and release its lock."""
    with prepare_installation():
        pass
