"""Searches for marker strings that share no code with the erasure's own search."""

import subprocess
import sys

from django.db import connection

# A subprocess reads the files, because closing a handle here would drop SQLite's locks.
SCAN_FILES = """
import io, pathlib, sys, zipfile

def read_members(content):
    yield content
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        for name in archive.namelist():
            yield from read_members(archive.read(name))

needles = [m.lower().encode(e) for m in sys.argv[2:] for e in ("utf-8", "utf-16-le", "utf-32-le")]
for path in pathlib.Path(sys.argv[1]).rglob("*"):
    parts = [path.name.encode(), *(read_members(path.read_bytes()) if path.is_file() else ())]
    if any(needle in part.lower() for part in parts for needle in needles):
        print(path.relative_to(sys.argv[1]))
"""


def find_files_with(directory, *markers):
    command = [sys.executable, "-S", "-c", SCAN_FILES, directory, *markers]
    return sorted(subprocess.check_output(command, text=True).splitlines())


def find_tables_with(*markers):
    tables = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            content = repr(cursor.fetchall()).lower()
            if any(marker.lower() in content for marker in markers):
                tables.append(table)
    return tables


def find_postgresql_relations_with(*markers):
    """Read every table, index and TOAST file of the schema, including dead rows and free space."""
    with connection.cursor() as cursor:
        cursor.execute("CHECKPOINT")
        cursor.execute(
            "SELECT DISTINCT relname FROM pg_class, unnest(%s::text[]) AS marker"
            " WHERE relnamespace::regnamespace::text IN ('public', 'pg_toast')"
            " AND relkind IN ('r', 'i', 't') AND oid >= 16384"
            " AND position(convert_to(marker, 'UTF8')"
            " IN pg_read_binary_file(pg_relation_filepath(oid))) > 0",
            [[form for marker in markers for form in (marker.lower(), marker.title())]],
        )
        return sorted(name for (name,) in cursor.fetchall())


def find_traces(data_directory, *markers):
    traces = find_tables_with(*markers) + find_files_with(data_directory, *markers)
    if connection.vendor == "postgresql":
        traces += find_postgresql_relations_with(*markers)
    return traces
