"""Binding of storage to one database, which protects other installations' files from deletion."""

import io
import os

import pytest
from django.core.management import CommandError, call_command

from assessments.automated_scoring.services import retirement
from assessments.core import storage_binding
from assessments.core.file_deletion import delete_pending_files
from assessments.core.models.installation import Installation
from assessments.core.storage_binding import MARKER_NAME, StorageMismatchError
from assessments.management import database
from corpora.models import StoredSpace


@pytest.fixture
def storage(db, settings, tmp_path):
    """An empty storage directory outside DATA_DIR, and a database without an id."""
    settings.MEDIA_ROOT = tmp_path / "storage"
    Installation.objects.all().delete()
    return settings.MEDIA_ROOT


def create_files(storage, stored_names, referenced_names):
    for name in stored_names:
        path = storage / "spaces" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
        os.utime(path, (0, 0))
    for name in referenced_names:
        StoredSpace.objects.create(fingerprint=name, file=f"spaces/{name}", k=1, term_count=1)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def run_adopt_storage(*arguments):
    call_command("adopt_storage", *arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


@pytest.mark.parametrize(
    ("stored_names", "referenced_names", "side_with_id"),
    [
        ("", "", None),
        ("", "", "database"),
        ("abc", "ab", None),
        ("ab", "abc", "database"),
        ("ab", "ab", "storage"),
    ],
)
def test_matching_storage_and_database_are_bound(
    storage, stored_names, referenced_names, side_with_id
):
    create_files(storage, stored_names, referenced_names)
    if side_with_id == "database":
        Installation.objects.create()
    if side_with_id == "storage":
        storage_binding.write_marker(str(Installation().identifier))
    database.prepare_database()
    assert storage_binding.read_marker().installation_id == str(Installation.objects.get())


@pytest.mark.parametrize(
    ("stored_names", "referenced_names", "sides_with_id", "expected_message"),
    [
        ("ab", "", (), "holds 2 files, of which the database names 0"),
        ("ab", "", ("database",), "holds 2 files, of which the database names 0"),
        ("ab", "", ("storage",), "holds 2 files, of which the database names 0"),
        ("abc", "axy", (), "holds 3 files, of which the database names 1"),
        ("", "ab", ("database",), "is empty, and the database names 2 files"),
        ("", "", ("storage",), "another installation"),
        ("abc", "ab", ("database", "storage"), "another installation"),
    ],
)
def test_mismatch_aborts_commands_and_sweeper(
    storage, stored_names, referenced_names, sides_with_id, expected_message
):
    create_files(storage, stored_names, referenced_names)
    if "database" in sides_with_id:
        Installation.objects.create()
    if "storage" in sides_with_id:
        storage_binding.write_marker(str(Installation().identifier))
    files_before = read_files(storage)
    with pytest.raises(CommandError, match=expected_message):
        call_command("export_scores", "--list")
    with pytest.raises(StorageMismatchError, match=expected_message):
        retirement.purge_expired_storage()
    delete_pending_files()
    assert read_files(storage) == files_before
    assert Installation.objects.exists() == ("database" in sides_with_id)


def test_corrupt_marker_is_rewritten_if_files_match(storage):
    create_files(storage, "a", "a")
    database.prepare_database()
    expected = (storage / MARKER_NAME).read_text()
    (storage / MARKER_NAME).write_text(expected[:10])
    database.prepare_database()
    assert (storage / MARKER_NAME).read_text() == expected


def test_adopt_storage_is_dry_run_without_yes_option(storage):
    create_files(storage, "abc", "ax")
    report = run_adopt_storage()
    assert "will delete: 2\n" in report
    assert "built again): 1\n" in report
    assert not storage_binding.is_bound()

    run_adopt_storage("--yes")
    retirement.purge_expired_storage()
    delete_pending_files()
    assert storage_binding.list_stored_files() == {"spaces/a"}
    assert "already belongs" in run_adopt_storage("--yes")
