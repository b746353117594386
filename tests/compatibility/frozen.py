"""The installations that earlier releases froze, and comparisons with their results."""

import csv
import io
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

INSTALLATIONS_DIRECTORY = Path(__file__).parent / "installations"
# It holds every stored class, and rows in every table.
COMPLETE_INSTALLATION = INSTALLATIONS_DIRECTORY / "24c199e.zip"
# One prompt, frozen by an earlier commit of the same release.
MINIMAL_INSTALLATION = INSTALLATIONS_DIRECTORY / "0.1.0-minimal.zip"
# The sentence encoder's quantised arithmetic differs between processors.
ENCODER_TOLERANCE = 0.03
TOLERANCE = 1e-3


def extract_installation(data_directory, source=COMPLETE_INSTALLATION):
    with zipfile.ZipFile(source) as installation:
        installation.extractall(data_directory)
    return data_directory


def read_tables(database_path):
    """Return {table: {column: {primary key: value}}}."""
    tables = {}
    with closing(sqlite3.connect(database_path)) as database:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
        for (table,) in database.execute(query).fetchall():
            columns = database.execute(f'PRAGMA table_info("{table}")').fetchall()
            key_indexes = [c[0] for c in sorted(columns, key=lambda column: column[5]) if c[5]]
            rows = database.execute(f'SELECT * FROM "{table}"').fetchall()
            keys = [tuple(row[index] for index in key_indexes) for row in rows]
            tables[table] = {
                name: {key: row[index] for key, row in zip(keys, rows, strict=True)}
                for index, name, *_ in columns
            }
    return tables


def read_model_files(data_directory):
    return {path: path.stat().st_mtime_ns for path in data_directory.glob("storage/**/*.zip")}


def read_scores(text):
    rows = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
    return {(row["prompt"], row["id"], row["trait"]): row for row in rows}


def find_differences(actual, expected, tolerance, path=""):
    """Yield each value of `expected` that `actual` lacks. Added keys are no difference."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, item in expected.items():
            yield from find_differences(actual.get(key, ...), item, tolerance, f"{path}/{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        for index, item in enumerate(expected):
            yield from find_differences(actual[index], item, tolerance, f"{path}/{index}")
    elif actual != (
        pytest.approx(expected, abs=tolerance) if type(expected) is float else expected
    ):
        yield f"{path}: {actual!r}, expected {expected!r}"


def assert_same_scores(actual_text, expected_text):
    actual_rows, expected_rows = read_scores(actual_text), read_scores(expected_text)
    assert actual_rows.keys() == expected_rows.keys()
    assert any(essay_id == "new1" and row["raw"] for (_, essay_id, _), row in expected_rows.items())
    for key, expected in expected_rows.items():
        tolerance = ENCODER_TOLERANCE if key[0] == "short answers" else TOLERANCE
        for row in (expected, actual_rows[key]):
            row["raw"] = row["raw"] and float(row["raw"])
        assert not list(find_differences(actual_rows[key], expected, tolerance)), key


def export_all_scores(site):
    """Score every waiting essay, and return the export of all prompts, the demo's included."""
    listing = site.run_management_command("export_scores", "--list")
    prompt_numbers = [line.split()[0] for line in listing.splitlines()]
    return site.run_management_command("export_scores", *prompt_numbers, "--wait")
