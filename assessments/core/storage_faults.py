"""Detection of a full disk and read-only storage from file and database errors."""

import errno
import shutil
import sqlite3
import tempfile
import time
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from django.conf import settings

# With less free space than this, a typical model or SQLite checkpoint cannot be written.
MIN_FREE_BYTES = 1024 * 1024
RECENT_FAULT_SECONDS = 15


@dataclass(frozen=True)
class Outage:
    # The API's problem code.
    code: str
    http_status: HTTPStatus
    # Shown to users, so it contains no path and no student text.
    message: str
    # What is unavailable: "files", "database" or "model".
    resource: str = "files"

    @property
    def job_error_code(self) -> str:
        """The value of `Job.error_code`. Unlike `code`, it tells files from the database."""
        return f"{self.resource}.{self.code}"


DISK_FULL = Outage(
    "disk_full",
    HTTPStatus.INSUFFICIENT_STORAGE,
    "The disk is full. An administrator must free some space.",
)
READ_ONLY = Outage(
    "storage_read_only",
    HTTPStatus.SERVICE_UNAVAILABLE,
    "Storage is read-only. An administrator must make DATA_DIR and STORAGE_DIR writable.",
)
DATABASE_FULL = Outage(
    "disk_full",
    HTTPStatus.INSUFFICIENT_STORAGE,
    "The database's disk is full. An administrator must free some space.",
    resource="database",
)
DATABASE_READ_ONLY = Outage(
    "storage_read_only",
    HTTPStatus.SERVICE_UNAVAILABLE,
    "The database is read-only. An administrator must make it writable.",
    resource="database",
)
FAULTS = (DISK_FULL, READ_ONLY, DATABASE_FULL, DATABASE_READ_ONLY)

_BY_ERRNO = {errno.ENOSPC: DISK_FULL, errno.EDQUOT: DISK_FULL, errno.EROFS: READ_ONLY}
_BY_SQLITE_CODE = {sqlite3.SQLITE_FULL: DATABASE_FULL, sqlite3.SQLITE_READONLY: DATABASE_READ_ONLY}
# disk_full and read_only_sql_transaction, in PostgreSQL's table of error codes.
_BY_SQLSTATE = {"53100": DATABASE_FULL, "25006": DATABASE_READ_ONLY}

# The `time.monotonic` value at which this process last encountered each fault.
_last_seen: dict[Outage, float] = {}


def classify_error(error: BaseException | None) -> Outage | None:
    """Return the fault that caused `error`, or None if it has another cause.

    The exception chain is searched, because Django wraps database errors.
    """
    while error is not None:
        if fault := _classify_single_error(error):
            _last_seen[fault] = time.monotonic()
            return fault
        error = error.__cause__ or error.__context__
    return None


def get_recent_database_fault() -> Outage | None:
    """Return a database fault that this process saw in the last `RECENT_FAULT_SECONDS`, if any."""
    for fault in (DATABASE_FULL, DATABASE_READ_ONLY):
        if fault in _last_seen and time.monotonic() - _last_seen[fault] < RECENT_FAULT_SECONDS:
            return fault
    return None


def probe_directories() -> Outage | None:
    """Return the fault that a write to DATA_DIR or STORAGE_DIR would currently cause, if any."""
    for directory in _get_directories():
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=directory, buffering=0) as file:
                file.write(b"probe")
            if shutil.disk_usage(directory).free < MIN_FREE_BYTES:
                return DISK_FULL
        except OSError as error:
            return _BY_ERRNO.get(error.errno or 0, READ_ONLY)
    return None


def _classify_single_error(error: BaseException) -> Outage | None:
    if isinstance(error, PermissionError):
        path = Path(str(error.filename))
        return READ_ONLY if any(map(path.is_relative_to, _get_directories())) else None
    if isinstance(error, OSError):
        return _BY_ERRNO.get(error.errno or 0)
    if isinstance(error, sqlite3.Error):
        # The low byte of an extended result code is its primary code.
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        # SQLite reports only these if it cannot create or extend its WAL index.
        if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            return probe_directories()
        return _BY_SQLITE_CODE.get(code)
    return _BY_SQLSTATE.get(getattr(error, "pgcode", ""))


def _get_directories() -> list[Path]:
    """Return no directory for a file command, which runs without the site's settings."""
    if not (settings.configured and hasattr(settings, "DATA_DIR")):
        return []
    return [Path(settings.DATA_DIR), Path(settings.MEDIA_ROOT)]
