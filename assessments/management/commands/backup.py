"""The `backup` command, which copies the database, the stored files and the secret key."""

import os
import shutil
import sqlite3
import subprocess
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from assessments.core import database_snapshots, storage_binding
from assessments.integrations.services.endpoints import BACKUP_MARKER_NAME
from assessments.management import database
from assessments.privacy.services.erasure import log as erasure_log


class Command(BaseCommand):
    help = "Copy the database, the stored models and the secret key, while the server runs."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "output_directory", type=Path, help="a new directory, laid out as a DATA_DIR"
        )

    def handle(self, *args: Any, output_directory: Path, **options: Any) -> None:
        if output_directory.exists():
            raise CommandError(f"{output_directory} is already there. Name a new directory.")
        if output_directory.resolve().is_relative_to(settings.MEDIA_ROOT):
            raise CommandError(f"{output_directory} is inside the storage that is to be copied.")
        _check_installation_exists()
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A backup made before an upgrade must not migrate the database.
        if has_current_schema := database.has_current_schema():
            database.prepare_database()
        # Write to a temporary name, and rename once the backup is complete.
        partial_directory = output_directory.with_name(
            f"{output_directory.name}.partial-{os.getpid()}"
        )
        try:
            partial_directory.mkdir(mode=0o700, parents=True)
            # Copy the database first, because each file is written before the row that references
            # it.
            if connection.vendor == "postgresql":
                _dump_postgres(partial_directory)
            else:
                database_snapshots.copy_sqlite_database(partial_directory / "secondreader.sqlite3")
            if settings.MEDIA_ROOT.exists():
                shutil.copytree(settings.MEDIA_ROOT, partial_directory / "storage")
            if _has_secret_key():
                (partial_directory / "secret-key").write_text(settings.SECRET_KEY)
            if has_current_schema:
                erasure_log.write_local_log()
            (partial_directory / BACKUP_MARKER_NAME).touch()
            erasure_log.register_backup(partial_directory, output_directory)
            partial_directory.rename(output_directory)
        except (OSError, sqlite3.Error, subprocess.CalledProcessError) as error:
            shutil.rmtree(partial_directory, ignore_errors=True)
            raise CommandError(f"No backup was made: {error}") from error
        self.stdout.write(
            f"Backed up to {output_directory}. It holds students' work, so keep it private."
        )


def _check_installation_exists() -> None:
    """Raise CommandError where there is nothing to back up. This creates no file."""
    sqlite_path = storage_binding.get_sqlite_path()
    # Connecting would create a missing SQLite file, and write a header into an empty one.
    if sqlite_path and not (sqlite_path.is_file() and sqlite_path.stat().st_size):
        reason = f"there is no database at {sqlite_path}"
    elif settings.DATABASE_URL and not _has_secret_key():
        reason = "it has no secret-key, and SECRET_KEY is not set"
    else:
        database.connect_database()
        if MigrationRecorder(connection).applied_migrations():
            return
        reason = f"the database {connection.settings_dict['NAME']} has no SecondReader tables"
    raise CommandError(
        f"{settings.DATA_DIR} holds no installation: {reason}. No backup was made. "
        "Set DATA_DIR and DATABASE_URL as they are set for the server."
    )


def _has_secret_key() -> bool:
    return bool(os.environ.get("SECRET_KEY")) or (settings.DATA_DIR / "secret-key").exists()


def _dump_postgres(output_directory: Path) -> None:
    # As in `dbshell`, pass the password in the environment, where `ps` does not show it.
    (_, *connection_arguments), password_environment = connection.client.settings_to_cmd_args_env(
        connection.settings_dict, []
    )
    command = [
        "pg_dump",
        "--format=custom",
        f"--file={output_directory / 'database.dump'}",
        *connection_arguments,
    ]
    subprocess.run(command, env=os.environ | (password_environment or {}), check=True)
