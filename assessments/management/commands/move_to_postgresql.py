"""The `move_to_postgresql` command, which copies the SQLite database to PostgreSQL."""

import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError, connection, connections, transaction
from django.db.utils import ConnectionHandler

from assessments.core import storage_binding
from assessments.jobs import supervisor
from assessments.management import database
from assessments.management.table_copy import copy_tables

SOURCE_ALIAS = "move_source"
# Migrating fills these, so a database with rows in no other table counts as empty.
SCHEMA_TABLES = {"auth_permission", "django_content_type", "django_migrations"}


class Command(BaseCommand):
    help = "Copy the SQLite database into the empty PostgreSQL database that DATABASE_URL names."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--source", type=Path, metavar="FILE", help="by default, the database in DATA_DIR"
        )

    def handle(self, *args: Any, source: Path | None, **options: Any) -> None:
        if connection.vendor != "postgresql":
            raise CommandError("Set DATABASE_URL to the empty PostgreSQL database to move to.")
        source_path = source or settings.DATA_DIR / "secondreader.sqlite3"
        if not source_path.is_file():
            raise CommandError(f"There is no database at {source_path}. Set DATA_DIR or --source.")
        try:
            with database.lock_installation():
                _check_target_is_empty()
                with _open_source(source_path):
                    database.apply_migrations()
                    with transaction.atomic():
                        row_counts = copy_tables(SOURCE_ALIAS)
                        storage_binding.check_storage(source_path, "sqlite")
                    # With the old id, a start without DATABASE_URL would sweep the new files.
                    storage_binding.rebind_storage()
        except (DatabaseError, sqlite3.Error, storage_binding.StorageMismatchError) as error:
            # Further lines of a database error can quote a row.
            raise CommandError(f"The move failed: {str(error).splitlines()[0]}") from None
        self.stdout.write(
            f"Moved and verified {sum(row_counts.values()):,} rows in {len(row_counts)} tables. "
            "Keep DATABASE_URL set from now on.\n"
            f"{source_path} is unchanged and no longer used. Erasure does not reach it, so delete "
            "it once the installation runs on PostgreSQL."
        )


def _check_target_is_empty() -> None:
    with connection.cursor() as cursor:
        for table in sorted(set(connection.introspection.table_names()) - SCHEMA_TABLES):
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchone():
                raise CommandError(
                    f"The database {connection.settings_dict['NAME']} is not empty: {table} has "
                    "rows. Nothing was moved."
                )


@contextmanager
def _open_source(source_path: Path) -> Iterator[None]:
    """Lock the source against every other process, and serve a migrated copy as SOURCE_ALIAS."""
    with (
        closing(sqlite3.connect(source_path, timeout=1, isolation_level=None)) as source,
        tempfile.TemporaryDirectory(prefix="move-", dir=settings.DATA_DIR) as directory,
    ):
        _lock_source(source, source_path)
        copy_path = Path(directory) / "secondreader.sqlite3"
        with closing(sqlite3.connect(copy_path)) as copy:
            source.backup(copy)
        _migrate_copy(copy_path)
        copy_settings = {"ENGINE": "django.db.backends.sqlite3", "NAME": copy_path}
        connections[SOURCE_ALIAS] = ConnectionHandler({"default": copy_settings})["default"]
        try:
            yield
        finally:
            connections[SOURCE_ALIAS].close()
            del connections[SOURCE_ALIAS]


def _lock_source(source: sqlite3.Connection, source_path: Path) -> None:
    try:
        # In this mode the lock outlasts the transaction, and any open connection prevents it.
        source.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise CommandError(f"{source_path} is in use. Stop SecondReader first.") from None
    if not source.execute("SELECT 1 FROM sqlite_master WHERE name LIKE 'assessments%'").fetchone():
        raise CommandError(f"{source_path} is not a SecondReader database.")


def _migrate_copy(copy_path: Path) -> None:
    """Migrate `copy_path` in a subprocess, because data migrations use the default connection."""
    environment = supervisor.build_child_environment() | {
        "DATA_DIR": str(copy_path.parent),
        "DATABASE_URL": "",
        "STORAGE_DIR": str(settings.MEDIA_ROOT),
    }
    command = [*supervisor.MANAGE_COMMAND, "migrate", "--skip-checks", "--verbosity=0"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise CommandError(f"The source cannot be upgraded: {result.stderr.strip()}")
