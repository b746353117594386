"""Removal of deleted rows from the database's files. Each step returns True on success."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.db import OperationalError, connection

from assessments.privacy.services.erasure.columns import list_text_fields

# Other connections queue behind a statement that waits for a lock, so the wait is short.
LOCK_TIMEOUT_MILLISECONDS = 500


def get_transaction_id() -> int | None:
    if connection.vendor != "postgresql":
        return None
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_current_xact_id()::text")
        return int(cursor.fetchone()[0])


def vacuum_database(transaction_id: int | None) -> bool:
    """Rewrite the tables, which drops stale copies of rows from their pages' free space."""
    if connection.vendor == "postgresql":
        return not _has_older_snapshot(transaction_id) and _vacuum_postgresql()
    try:
        with _set_sqlite_timeout(), connection.cursor() as cursor:
            cursor.execute("VACUUM")
    except OperationalError:
        return False
    return True


def truncate_wal() -> bool:
    """Empty SQLite's write-ahead log. An open read transaction prevents it."""
    if connection.vendor != "sqlite":
        return True
    with _set_sqlite_timeout():
        is_busy = _run_pragma("wal_checkpoint(TRUNCATE)")
    return not is_busy


@contextmanager
def _set_sqlite_timeout() -> Iterator[None]:
    previous = _run_pragma("busy_timeout")
    _run_pragma(f"busy_timeout = {LOCK_TIMEOUT_MILLISECONDS}")
    try:
        yield
    finally:
        _run_pragma(f"busy_timeout = {previous}")


def _run_pragma(pragma: str) -> int:
    """Return the result's first column. The cursor is closed, since an open one blocks VACUUM."""
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {pragma}")
        return int(cursor.fetchone()[0])


def _has_older_snapshot(transaction_id: int | None) -> bool:
    """Return True if a snapshot or replication slot predates `transaction_id`.

    VACUUM keeps a deleted row for as long as one of them can still see it.
    """
    if transaction_id is None:
        return False
    with connection.cursor() as cursor:
        cursor.execute(
            """
            SELECT age(%s::text::xid8::xid) BETWEEN 0 AND max(age(horizon)) FROM (
                SELECT backend_xmin AS horizon FROM pg_stat_activity
                WHERE (datname = current_database() OR datname IS NULL)
                    AND backend_type IS DISTINCT FROM 'autovacuum worker'
                UNION ALL SELECT xmin FROM pg_replication_slots
            ) AS horizons
            """,
            [transaction_id],
        )
        return bool(cursor.fetchone()[0])


def _vacuum_postgresql() -> bool:
    tables = [model._meta.db_table for model in apps.get_models() if list_text_fields(model)]
    names = list(map(connection.ops.quote_name, tables))
    query = "SELECT pg_relation_filenode(name::regclass) FROM unnest(%s::text[]) AS name"
    with connection.cursor() as cursor:
        cursor.execute(query, [names])
        old_files = set(cursor.fetchall())
        cursor.execute(f"SET lock_timeout = {LOCK_TIMEOUT_MILLISECONDS}")
        try:
            # ANALYZE replaces the planner's statistics, which hold sampled values.
            cursor.execute(f"VACUUM (FULL, ANALYZE) {', '.join(names)}")
        except OperationalError:
            return False
        finally:
            cursor.execute("RESET lock_timeout")
        # VACUUM only warns about a table that the role does not own.
        cursor.execute(query, [names])
        return old_files.isdisjoint(cursor.fetchall())
