"""Moving a released installation from SQLite to a real PostgreSQL server."""

import sqlite3
from contextlib import closing
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg2
import pytest
from django.conf import settings

from tests.compatibility.frozen import (
    MINIMAL_INSTALLATION,
    assert_same_scores,
    export_all_scores,
    extract_installation,
    read_model_files,
    read_tables,
)
from tests.support.installation import LocalInstallation

pytestmark = [pytest.mark.postgresql, pytest.mark.database]


def run_sql(url, statement):
    """Return the first value that the statement selects, if any."""
    with closing(psycopg2.connect(url)) as database:
        database.autocommit = True
        cursor = database.cursor()
        cursor.execute(statement)
        return cursor.description and cursor.fetchone()[0]


@pytest.fixture
def target_url():
    name = f"test_move_{uuid4().hex}"
    run_sql(settings.DATABASE_URL, f"CREATE DATABASE {name}")
    yield urlsplit(settings.DATABASE_URL)._replace(path=name).geturl()
    run_sql(settings.DATABASE_URL, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def site(tmp_path, target_url):
    return LocalInstallation(tmp_path, {"DATABASE_URL": target_url})


@pytest.fixture
def source_path(tmp_path):
    return extract_installation(tmp_path / "data", MINIMAL_INSTALLATION) / "secondreader.sqlite3"


def edit_source(source_path, statement):
    with closing(sqlite3.connect(source_path)) as source, source:
        source.execute(statement)


def test_every_row_moves_and_the_stored_models_score_as_before(site, target_url, tmp_path):
    data_directory = extract_installation(tmp_path / "data")
    source_path = data_directory / "secondreader.sqlite3"
    source_bytes, model_files = source_path.read_bytes(), read_model_files(data_directory)
    with pytest.raises(RuntimeError, match="move_to_postgresql"):
        site.run_management_command("export_scores", "--list")

    assert "Moved and verified" in site.run_management_command("move_to_postgresql")
    assert source_path.read_bytes() == source_bytes
    assert not list(data_directory.glob("move-*"))
    assert_same_scores(export_all_scores(site), (data_directory / "scores.csv").read_text())
    assert read_model_files(data_directory) == model_files
    with pytest.raises(RuntimeError, match="is not empty"):
        site.run_management_command("move_to_postgresql")

    # The SQLite database no longer matches the storage marker, and is otherwise intact.
    with pytest.raises(RuntimeError, match="belongs to a postgresql database"):
        LocalInstallation(tmp_path).run_management_command("export_scores", "--list")
    for table, columns in read_tables(source_path).items():
        row_count = run_sql(target_url, f'SELECT count(*) FROM "{table}"')
        assert row_count >= len(next(iter(columns.values()))), table


def test_refused_row_moves_nothing_and_a_retry_keeps_the_id_counters(
    site, target_url, source_path, tmp_path
):
    sqlite_site = LocalInstallation(tmp_path)
    sqlite_site.run_management_command("export_scores", "--list")
    marker_path = source_path.parent / "storage" / "installation.json"
    marker = marker_path.read_text()
    rename_writer = "UPDATE assessments_submission SET student_name = {} WHERE id = 2".format
    for name, reason in (("'private' || char(0)", "NUL"), ("printf('private%999s', 'x')", "long")):
        edit_source(source_path, rename_writer(name))
        with pytest.raises(RuntimeError, match=f"2 of assessments_submission: .*{reason}") as error:
            site.run_management_command("move_to_postgresql")
        assert "private" not in str(error.value)
        assert run_sql(target_url, "SELECT count(*) FROM assessments_course") == 0
        assert marker_path.read_text() == marker

    edit_source(source_path, rename_writer("'Ada'"))
    edit_source(source_path, "UPDATE sqlite_sequence SET seq = 500 WHERE name = 'auth_user'")
    site.run_management_command("move_to_postgresql")
    site.run_management_command("reset_admin_password")
    assert run_sql(target_url, "SELECT id FROM auth_user") == 501
    with pytest.raises(RuntimeError, match="belongs to a postgresql database"):
        sqlite_site.run_management_command("export_scores", "--list")


def test_source_that_is_in_use_is_refused(site, source_path):
    with closing(sqlite3.connect(source_path)) as server:
        server.execute("SELECT count(*) FROM auth_user").fetchall()
        with pytest.raises(RuntimeError, match="is in use"):
            site.run_management_command("move_to_postgresql")


def test_another_programs_database_is_refused(site, target_url, source_path):
    run_sql(target_url, "CREATE TABLE invoices AS SELECT 1 AS amount")
    with pytest.raises(RuntimeError, match="invoices has rows"):
        site.run_management_command("move_to_postgresql")
    assert run_sql(target_url, "SELECT to_regclass('django_migrations')") is None


def test_backup_refuses_an_empty_database(site, source_path, tmp_path):
    (source_path.parent / "secret-key").write_text("key")
    with pytest.raises(RuntimeError, match="has no SecondReader tables"):
        site.run_management_command("backup", tmp_path / "backup")
