"""Errors for files that cannot be read."""

from typing import Literal

from scoring.errors import InputError

FileErrorReason = Literal[
    "empty", "scan", "locked", "damaged", "unsupported", "too_large", "duplicate", "unmatched"
]


class FileError(InputError):
    """An error that affects a whole file. Import previews show `cause` next to `name`."""

    def __init__(self, name: str, reason: FileErrorReason, cause: str) -> None:
        super().__init__(name, reason, cause)
        self.name, self.reason, self.cause = name, reason, cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


def create_damaged_error(name: str) -> FileError:
    return FileError(name, "damaged", "the file is damaged or incomplete.")


def create_locked_error(name: str) -> FileError:
    return FileError(name, "locked", "the file is locked with a password. Save it without one.")


def create_scan_error(name: str) -> FileError:
    return FileError(name, "scan", "this is a scan or a picture, with no text that can be read.")
