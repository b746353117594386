"""Deletion of stored files that survives a crash or read-only storage."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.core.files.storage import default_storage
from django.db import transaction

from assessments.core.models.storage import PendingDeletion


def schedule_file_deletion(file_names: Iterable[str | None]) -> None:
    """Record the files in the current transaction, and delete them once it has committed.

    A file that cannot be deleted stays recorded, and the sweeper retries. Empty names are ignored.
    """
    if rows := [PendingDeletion(file_name=name) for name in file_names if name]:
        PendingDeletion.objects.bulk_create(rows, ignore_conflicts=True)
        transaction.on_commit(delete_pending_files, robust=True)


def delete_pending_files() -> int:
    """Try to delete every recorded file. Return the number that remain in storage."""
    remaining_count = 0
    for pending in PendingDeletion.objects.all():
        try:
            default_storage.delete(pending.file_name)
        except OSError:
            # A read-only file system also refuses to delete a file that does not exist.
            if _may_exist(pending.file_name):
                remaining_count += 1
                continue
        pending.delete()
    return remaining_count


@contextmanager
def delete_files_on_error(*initial_names: str | None) -> Iterator[list[str | None]]:
    """Yield a list of file names, which the block may extend. Delete the files if it raises.

    An erasure may have caused the error, so no file derived from the texts may remain.
    """
    file_names = list(initial_names)
    try:
        yield file_names
    except BaseException:
        for file_name in filter(None, file_names):
            try:
                default_storage.delete(file_name)
            except OSError:
                schedule_file_deletion([file_name])
        raise


def count_pending_deletions() -> int:
    return PendingDeletion.objects.count()


def _may_exist(file_name: str) -> bool:
    """Unlike `Storage.exists`, return True if the file's directory is unreadable."""
    try:
        default_storage.size(file_name)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return True
