"""Binding of the storage directory to its database, through an installation id in both.

The sweeper deletes every stored file that no row references. With the wrong database that is
every file, so a mismatched database and storage directory must never be used together.
"""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable
from uuid import uuid4

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.models import FileField

from assessments.core.models.installation import Installation

MARKER_NAME = "installation.json"


class StorageMismatchError(Exception):
    """The storage directory does not belong to the database."""


@runtime_checkable
class StoredFileOwner(Protocol):
    """A model whose rows name stored files outside any `FileField`."""

    @classmethod
    def list_stored_names(cls) -> set[str]: ...


@dataclass(frozen=True)
class StorageMarker:
    installation_id: str
    database_vendor: str


def bind_storage() -> None:
    """Check that storage belongs to the database, and record the id in whichever lacks it.

    Raises:
        StorageMismatchError: They do not match. Nothing is changed.
    """
    if not is_bound():
        check_storage(get_sqlite_path(), connection.vendor)
        marker = read_marker()
        defaults = {"identifier": marker.installation_id} if marker else {}
        installation, _ = Installation.objects.get_or_create(defaults=defaults)
        write_marker(str(installation.identifier))


def rebind_storage() -> None:
    """Assign a new id to the database and storage without a check, unbinding other databases."""
    installation, _ = Installation.objects.update_or_create(defaults={"identifier": uuid4()})
    write_marker(str(installation.identifier))


def is_bound() -> bool:
    marker = read_marker()
    return marker is not None and marker.installation_id == _get_database_id()


def check_storage(sqlite_path: Path | None, database_vendor: str) -> None:
    """Raise `StorageMismatchError` unless the default database's rows match storage.

    `sqlite_path` and `database_vendor` describe the origin of the rows, which during a move is
    another database. If either side has no id, as in release 0.1.0 and its backups, the stored
    file names are compared with the referenced ones.
    """
    if is_bound():
        return
    marker = read_marker()
    if marker and marker.database_vendor != database_vendor:
        raise _build_error(f"It belongs to a {marker.database_vendor} database.")
    if marker and _get_database_id():
        raise _build_error("It belongs to another installation's database.")
    stored_names, referenced_names = list_stored_files(), list_referenced_files()
    shared_count = len(stored_names & referenced_names)
    is_default_layout = (
        sqlite_path is not None
        and sqlite_path.resolve().parent == Path(settings.DATA_DIR) == _get_root().parent
    )
    if not stored_names and not referenced_names:
        if marker and not is_default_layout:
            raise _build_error("It belongs to another installation's database.")
    elif not stored_names:
        raise _build_error(f"It is empty, and the database names {len(referenced_names):,} files.")
    # A small overlap is inconclusive: two installations that load the demo build the same files.
    elif shared_count <= (0 if is_default_layout else len(stored_names) / 2):
        raise _build_error(
            f"It holds {len(stored_names):,} files, of which the database names {shared_count:,}."
        )


def list_stored_files() -> set[str]:
    root = _get_root()
    return {
        Path(directory, name).relative_to(root).as_posix()
        for directory, _, names in root.walk()
        for name in names
        # The application writes only in subdirectories, and no hidden file.
        if directory != root and not name.startswith(".")
    }


def list_referenced_files() -> set[str]:
    names = {
        name
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, FileField)
        for name in model._base_manager.values_list(field.name, flat=True)
        if name
    }
    for model in apps.get_models():
        if issubclass(model, StoredFileOwner):
            names |= model.list_stored_names()
    return names


def get_sqlite_path() -> Path | None:
    """Return the default database's file, or None if it is not SQLite."""
    return Path(connection.settings_dict["NAME"]) if connection.vendor == "sqlite" else None


def read_marker() -> StorageMarker | None:
    """Return storage's marker, or None if the marker file is missing or corrupt."""
    try:
        return StorageMarker(**json.loads((_get_root() / MARKER_NAME).read_text()))
    except FileNotFoundError, ValueError, TypeError:
        return None


def write_marker(installation_id: str) -> None:
    root = _get_root()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial_path = root / f".{MARKER_NAME}.{uuid4().hex}"
    with partial_path.open("w") as file:
        json.dump(asdict(StorageMarker(installation_id, connection.vendor)), file)
        file.flush()
        os.fsync(file.fileno())
    partial_path.replace(root / MARKER_NAME)


def _get_root() -> Path:
    return Path(settings.MEDIA_ROOT)


def _get_database_id() -> str | None:
    installation = Installation.objects.first()
    return str(installation.identifier) if installation else None


def _build_error(reason: str) -> StorageMismatchError:
    return StorageMismatchError(
        f"The storage directory {_get_root()} does not match the database "
        f"{connection.settings_dict['NAME']}. {reason} No stored file was changed.\n"
        "Check DATABASE_URL, DATA_DIR and STORAGE_DIR. To take an installation from SQLite to "
        "PostgreSQL, run move_to_postgresql. To use this pair anyway, run adopt_storage."
    )
