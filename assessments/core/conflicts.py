"""Classification of errors caused by a concurrent deletion of rows that a request uses."""

from django.core.exceptions import ObjectNotUpdated
from django.db import DatabaseError
from django.db.models import ProtectedError, RestrictedError

CONFLICT_MESSAGE = (
    "Something that this request uses was deleted or changed at the same moment, "
    "so nothing was saved."
)
# foreign_key_violation and deadlock_detected.
POSTGRESQL_STATES = frozenset({"23503", "40P01"})


def is_write_conflict(error: Exception) -> bool:
    """Return True if `error` means that a write and a delete of the same rows overlapped."""
    if isinstance(error, ObjectNotUpdated | ProtectedError | RestrictedError):
        return True
    return isinstance(error, DatabaseError) and (
        getattr(error.__cause__, "pgcode", None) in POSTGRESQL_STATES
        or getattr(error.__cause__, "sqlite_errorname", None) == "SQLITE_CONSTRAINT_FOREIGNKEY"
    )
