"""Read one file and discard the result. The arguments are KIND, a key of `READERS`, and FILE."""

import sys
from collections.abc import Callable
from pathlib import Path

from corpora.documents.bundles import list_path_members
from corpora.documents.reader import load_document
from corpora.errors import FileError
from corpora.schemas.rosters import read_roster
from corpora.tables.reader import load_table
from scoring.errors import InputError


def _read_zip(path: Path) -> None:
    for document in [member.extract_document() for member in list_path_members(path)]:
        if isinstance(document, FileError):
            raise document


READERS: dict[str, Callable[[Path], object]] = {
    "essay": load_document,
    "source": lambda path: load_document(path, source=True),
    "zip": _read_zip,
    "table": load_table,
    "roster": lambda path: read_roster(path.name, path.read_bytes()),
}

if __name__ == "__main__":
    try:
        READERS[sys.argv[1]](Path(sys.argv[2]))
    except InputError as error:
        sys.exit(f"Error: {error}")
