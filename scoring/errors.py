"""Exceptions that callers are expected to display or handle."""


class InputError(ValueError):
    """Invalid input. The message names the cause and is safe to display to a user."""


class StoredFormatError(Exception):
    """A stored space or model whose file is missing or corrupt."""


class IncompatibleArchiveError(Exception):
    """An intact archive that this release cannot read. It must not be rebuilt or overwritten."""


class NewerFormatError(IncompatibleArchiveError):
    """An archive that a later release wrote."""


class ArchiveSchemaError(IncompatibleArchiveError):
    """An archive whose classes or fields, after every upgrade, differ from the code's."""
