"""Reading and writing whole files in STORAGE_DIR."""

from contextlib import suppress
from uuid import uuid4

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from scoring.errors import StoredFormatError

MISSING_FILE_MESSAGE = (
    "Its file is not in storage. STORAGE_DIR must be the same directory on every machine."
)


class Storage(FileSystemStorage):
    """File storage that deletes the partial file of a failed write, to free a full disk."""

    def _save(self, name: str, content: File[bytes]) -> str:
        try:
            return str(super()._save(name, content))  # type: ignore[misc]
        except OSError:
            with suppress(OSError):
                self.delete(name)
            raise


def write_file(directory: str, suffix: str, content: bytes) -> str:
    """Return the new file's name. No name is reused, so it can serve as a cache key."""
    return default_storage.save(f"{directory}/{uuid4().hex}{suffix}", ContentFile(content))


def read_file(file_name: str) -> bytes:
    """Raise StoredFormatError if the file does not exist."""
    try:
        with default_storage.open(file_name) as file:
            return bytes(file.read())
    except FileNotFoundError:
        raise StoredFormatError(MISSING_FILE_MESSAGE) from None
