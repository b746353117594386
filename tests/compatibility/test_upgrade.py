"""Upgrading, restoring and backing up a released installation, through its commands."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.compatibility.frozen import MINIMAL_INSTALLATION, extract_installation, read_tables
from tests.support.installation import LocalInstallation, wait_until

DATABASE_NAME = "secondreader.sqlite3"


@pytest.fixture
def data_directory(tmp_path):
    return extract_installation(tmp_path / "data", MINIMAL_INSTALLATION)


@pytest.fixture
def site(tmp_path):
    with LocalInstallation(tmp_path, {"ENCODER": "none"}) as installation:
        yield installation


def test_upgrade_snapshot_is_restorable_and_expires(site, data_directory):
    database_path = data_directory / DATABASE_NAME
    frozen_tables = read_tables(database_path)
    process = site.start_process_group("--only", "sweeper")
    wait_until(lambda: "is running" in site.log, "the sweeper")
    site.kill_process_group(process)
    (snapshot_path,) = (data_directory / "before-upgrade").iterdir()
    assert str(snapshot_path) in site.log
    assert read_tables(snapshot_path) == frozen_tables != read_tables(database_path)

    for path in data_directory.glob(f"{DATABASE_NAME}*"):
        path.unlink()
    shutil.copy(snapshot_path, database_path)
    assert "Bees" in site.run_management_command("export_scores", "--list")

    os.utime(snapshot_path, (0, 0))
    site.start_process_group("--only", "sweeper")
    wait_until(lambda: not snapshot_path.exists(), "the copy's deletion")


def test_erasure_deletes_upgrade_snapshot(site, tmp_path):
    data_directory = extract_installation(tmp_path / "data")
    site.run_management_command("migrate", "--skip-checks")
    (snapshot_path,) = (data_directory / "before-upgrade").iterdir()
    assert b"I have not finished" in snapshot_path.read_bytes()
    site.run_management_command("erase_student", "gus", "--yes")
    files = filter(os.path.isfile, data_directory.rglob("*.sqlite3*"))
    assert not [path for path in files if b"I have not finished" in path.read_bytes()]


def test_upgrade_aborts_if_snapshot_fails(site, data_directory):
    frozen_tables = read_tables(data_directory / DATABASE_NAME)
    (data_directory / "before-upgrade").write_text("This file blocks the directory.")
    with pytest.raises(RuntimeError, match="was not upgraded, because no copy"):
        site.run_management_command("export_scores", "--list")
    assert read_tables(data_directory / DATABASE_NAME) == frozen_tables


def test_later_releases_database_is_refused(site, data_directory):
    with closing(sqlite3.connect(data_directory / DATABASE_NAME)) as database, database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) "
            "VALUES ('assessments', '9999_future', '2200-01-01')"
        )
    with pytest.raises(RuntimeError, match=r"later release.*9999_future"):
        site.run_management_command("export_scores", "--list")


def test_start_refuses_an_empty_database_beside_stored_files(site, data_directory):
    (data_directory / DATABASE_NAME).unlink()
    stored_paths = set((data_directory / "storage").rglob("*"))
    assert site.start_process_group().wait(timeout=180) == 1
    assert "holds 3 files, of which the database names 0" in site.log
    assert "password" not in site.log
    assert set((data_directory / "storage").rglob("*")) == stored_paths
    assert not (data_directory / "before-upgrade").exists()


def test_backup_before_an_upgrade_migrates_nothing(site, data_directory, tmp_path):
    frozen_tables = read_tables(data_directory / DATABASE_NAME)
    site.run_management_command("backup", tmp_path / "backup")
    assert read_tables(tmp_path / "backup" / DATABASE_NAME) == frozen_tables
    assert read_tables(data_directory / DATABASE_NAME) == frozen_tables


@pytest.mark.parametrize("existing_names", [None, [], ["secret-key", DATABASE_NAME]])
def test_backup_refuses_a_directory_without_an_installation(site, tmp_path, existing_names):
    if existing_names is not None:
        (tmp_path / "data").mkdir()
        for name in existing_names:
            (tmp_path / "data" / name).write_text("key" if name == "secret-key" else "")
    paths_before = set(tmp_path.rglob("*"))
    with pytest.raises(RuntimeError, match="holds no installation"):
        site.run_management_command("backup", tmp_path / "backup")
    assert set(tmp_path.rglob("*")) == paths_before
