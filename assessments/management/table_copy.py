"""Copying every table of a SQLite database into a PostgreSQL database of the same schema."""

import json
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import batched
from typing import Any

from django.apps import apps
from django.core.management import CommandError
from django.db import (
    DEFAULT_DB_ALIAS,
    DataError,
    IntegrityError,
    connection,
    connections,
    transaction,
)
from django.db.models import AutoField, JSONField, Model, TextField
from django.db.models.functions import Cast

CHUNK_SIZE = 200
# The driver raises ValueError for a NUL character in a string.
ROW_ERRORS = (DataError, IntegrityError, ValueError)

type Row = tuple[Any, ...]


def copy_tables(source_alias: str) -> dict[str, int]:
    """Replace the default database's rows with those of `source_alias`, and verify them.

    Call it in a transaction. Returns the row count of each table.
    """
    models = [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    ]
    with connection.cursor() as cursor:
        cursor.execute(f"TRUNCATE {', '.join(map(_quote_table, models))}")
    row_counts = {}
    for model in models:
        _copy_rows(model, source_alias)
        _copy_sequence(model, source_alias)
        row_count, checksum = _compute_checksum(model, source_alias)
        if (row_count, checksum) != _compute_checksum(model, DEFAULT_DB_ALIAS):
            raise CommandError(f"The copy of {model._meta.db_table} differs from its source.")
        row_counts[model._meta.db_table] = row_count
    connection.check_constraints()
    return row_counts


def _quote_table(model: type[Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _read_rows(model: type[Model], alias: str) -> Iterator[Row]:
    """Yield each row in key order. JSON is read as text, so that its null differs from NULL."""
    columns = [
        Cast(field.attname, TextField()) if isinstance(field, JSONField) else field.attname
        for field in model._meta.concrete_fields
    ]
    return (
        model._base_manager.using(alias).order_by("pk").values_list(*columns).iterator(CHUNK_SIZE)
    )


def _copy_rows(model: type[Model], source_alias: str) -> None:
    for rows in batched(_read_rows(model, source_alias), CHUNK_SIZE, strict=False):
        try:
            _insert_rows(model, rows)
        except ROW_ERRORS:
            for row in rows:
                _insert_or_identify_row(model, row)


def _insert_or_identify_row(model: type[Model], row: Row) -> None:
    try:
        _insert_rows(model, [row])
    except ROW_ERRORS as error:
        values = dict(zip(model._meta.concrete_fields, row, strict=True))
        key = ", ".join(str(values[field]) for field in model._meta.pk_fields)
        # The error's further lines quote the row, which may hold a student's text.
        reason = str(error).splitlines()[0]
        raise CommandError(
            f"Nothing was moved. PostgreSQL refuses row {key} of {model._meta.db_table}: {reason}"
        ) from None


@transaction.atomic
def _insert_rows(model: type[Model], rows: Sequence[Row]) -> None:
    """Insert with SQL, because saving through the model would reset `auto_now` fields."""
    fields = model._meta.concrete_fields
    columns = ", ".join(f'"{field.column}"' for field in fields)
    placeholders = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * len(rows))
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {_quote_table(model)} ({columns}) VALUES {placeholders}",
            [value for row in rows for value in row],
        )


def _copy_sequence(model: type[Model], source_alias: str) -> None:
    """Continue from SQLite's counter, so that the id of a deleted row is not used again."""
    key_field = model._meta.pk
    if not isinstance(key_field, AutoField):
        return
    with connections[source_alias].cursor() as cursor:
        cursor.execute(
            "SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table]
        )
        (last_id,) = cursor.fetchone()
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT setval(pg_get_serial_sequence(%s, %s), %s, false)",
            [_quote_table(model), key_field.column, (last_id or 0) + 1],
        )


def _compute_checksum(model: type[Model], alias: str) -> tuple[int, int]:
    """Return the row count, and a checksum of all values that ignores the rows' order."""
    is_json = [isinstance(field, JSONField) for field in model._meta.concrete_fields]
    row_count = checksum = 0
    for row in _read_rows(model, alias):
        values = [
            [_parse_json(value)] if holds_json and value is not None else value
            for value, holds_json in zip(row, is_json, strict=True)
        ]
        encoded = json.dumps(values, sort_keys=True, default=str).encode()
        row_count, checksum = row_count + 1, checksum + int.from_bytes(sha256(encoded).digest())
    return row_count, checksum


def _parse_json(text: str) -> object:
    """jsonb rewrites numbers, such as 1e+20 in full and -0.0 as 0.0, so compare their values."""

    def parse_number(literal: str) -> float:
        return float(literal) + 0.0

    return json.loads(text, parse_float=parse_number, parse_int=parse_number)
