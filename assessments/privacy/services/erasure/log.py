"""The erasure log, from which a restored database is erased again. It holds no name and no text.

Each entry is one file, so copies of the log merge by union. The log is kept in the database, in
DATA_DIR, in ERASURE_LOG_DIR and in every backup that the installation made.
"""

import hashlib
import json
import os
import tempfile
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Model
from django.utils import timezone
from django.utils.crypto import salted_hmac

from assessments.privacy.models import Erasure
from assessments.privacy.services.erasure.names import Span
from scoring.errors import InputError

DIRECTORY_NAME = "erasures"
# Holds the path and inode that it was written with, so that a copy of DATA_DIR is recognised.
INSTANCE_FILE_NAME = "instance"


@dataclass
class LogEntry:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    erased_at: str = field(default_factory=lambda: timezone.now().isoformat())
    # By model label, then primary key: the result of `hash_row`.
    deleted_rows: dict[str, dict[str, str]] = field(default_factory=dict)
    # By model label, then primary key, then the result of `hash_text`: the masked spans.
    redactions: dict[str, dict[str, dict[str, list[Span]]]] = field(default_factory=dict)
    # `Mention.key` of each mention that the administrator left in place.
    kept_keys: list[str] = field(default_factory=list)
    # For a withdrawal of consent to pool, "rubric" and "teacher" map to (primary key, `hash_row`).
    withdrawal: dict[str, tuple[int, str]] = field(default_factory=dict)

    def hash_row(self, row: Model) -> str:
        """Hash the key and creation time, which a later row with the same key cannot share.

        Neither is personal data, so the entry's id is the key, and a new SECRET_KEY loses nothing.
        """
        created_at = getattr(row, "date_joined" if isinstance(row, User) else "created_at")
        value = f"{row.pk}:{created_at.timestamp():.6f}"
        return salted_hmac("erased row", value, self.id, algorithm="sha256").hexdigest()

    def hash_text(self, text: str) -> str:
        value = text.encode(errors="surrogatepass")
        return salted_hmac(f"erased text {self.id}", value, algorithm="sha256").hexdigest()

    def record_deletion(self, row: Model) -> None:
        self.deleted_rows.setdefault(row._meta.label_lower, {})[str(row.pk)] = self.hash_row(row)

    def record_redaction(self, model: type[Model], pk: int, text: str, spans: list[Span]) -> None:
        rows = self.redactions.setdefault(model._meta.label_lower, {})
        rows.setdefault(str(pk), {})[self.hash_text(text)] = spans

    def to_json(self) -> dict[str, object]:
        return asdict(self)


def get_local_directory() -> Path:
    return Path(settings.DATA_DIR) / DIRECTORY_NAME


def get_external_directory() -> Path:
    """Return this installation's subdirectory of ERASURE_LOG_DIR, which its backups also find."""
    name = salted_hmac("erasure log", "directory", algorithm="sha256").hexdigest()[:16]
    return Path(settings.ERASURE_LOG_DIR) / name


def list_backup_directories() -> list[Path]:
    """Return the log directory of each registered backup, whether or not it is reachable."""
    paths = get_local_directory().glob("*.backup")
    return sorted(Path(os.fsdecode(path.read_bytes())) / DIRECTORY_NAME for path in paths)


def register_backup(partial_directory: Path, final_directory: Path) -> None:
    """Copy the local log into a backup that is being written, and send later entries to it too.

    It reads no table, so it also serves a database that has not been migrated yet.
    """
    location = os.fsencode(final_directory.resolve())
    name = f"{hashlib.sha256(location).hexdigest()[:32]}.backup"
    _write_file(get_local_directory() / name, location)
    _copy_log(get_local_directory(), partial_directory / DIRECTORY_NAME)


def write_local_log() -> None:
    """Write to DATA_DIR each entry that only the database has. Raises OSError."""
    directory = get_local_directory()
    logged = Erasure.objects.exclude(log_id=None)
    existing = {path.stem for path in directory.glob("*.json")}
    for log_id in logged.values_list("log_id", flat=True):
        if str(log_id) not in existing:
            content = json.dumps(logged.get(log_id=log_id).log_entry).encode()
            _write_file(directory / f"{log_id}.json", content)


def distribute_log() -> list[Path]:
    """Copy the local log to its other locations. Return those that could not be written."""
    local_directory = get_local_directory()
    if not any(local_directory.glob("*.json")):
        return []
    failed = []
    for directory in list_backup_directories():
        try:
            # A backup that was deleted or is not mounted must not be created again.
            directory.mkdir(mode=0o700, exist_ok=True)
            _copy_log(local_directory, directory)
        except OSError:
            failed.append(directory.parent)
    try:
        _copy_log(local_directory, get_external_directory())
    except OSError:
        failed.append(Path(settings.ERASURE_LOG_DIR))
    return failed


def collect_log_if_restored() -> None:
    """In a DATA_DIR that is new or a copy, merge in the log's other locations.

    A running installation never reads them, so an erasure in a trial restore does not reach it.
    """
    local_directory = get_local_directory()
    instance_path = local_directory / INSTANCE_FILE_NAME
    with suppress(FileNotFoundError):
        if instance_path.read_bytes() == _describe_instance(instance_path):
            return
    _copy_log(get_external_directory(), local_directory)
    visited: set[Path] = set()
    while unvisited := set(list_backup_directories()) - visited:
        for directory in unvisited:
            _copy_log(directory, local_directory)
        visited |= unvisited
    local_directory.mkdir(mode=0o700, exist_ok=True)
    instance_path.touch()
    instance_path.write_bytes(_describe_instance(instance_path))


def _describe_instance(path: Path) -> bytes:
    return os.fsencode(f"{path.stat().st_ino} {path}")


def read_unapplied_entries() -> list[LogEntry]:
    """Return the local entries that the database has no `Erasure` for, oldest first."""
    paths = {path.stem: path for path in get_local_directory().glob("*.json")}
    if paths:
        for log_id in Erasure.objects.exclude(log_id=None).values_list("log_id", flat=True):
            paths.pop(str(log_id), None)
    entries = []
    for path in paths.values():
        try:
            entries.append(LogEntry(**json.loads(path.read_bytes())))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"The erasure log entry {path} is unreadable ({type(error).__name__}). Replace it "
                "with its copy from a backup, or delete it and repeat that erasure."
            ) from error
    return sorted(entries, key=lambda entry: entry.erased_at)


def _copy_log(source: Path, destination: Path) -> None:
    for path in (*source.glob("*.json"), *source.glob("*.backup")):
        if not (destination / path.name).exists():
            _write_file(destination / path.name, path.read_bytes())


def _write_file(path: Path, content: bytes) -> None:
    """Write `path` atomically and durably."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete_on_close=False) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
        Path(file.name).replace(path)
