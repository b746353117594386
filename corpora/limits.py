"""Input size limits of the file readers, each well above a school's typical input."""

from pathlib import Path

from corpora.errors import FileError
from scoring.task import MAX_TEXT_CHARACTERS

MEGABYTE = 1024 * 1024

MAX_TABLE_BYTES = 200 * MEGABYTE
MAX_TABLE_ROWS = 500_000
MAX_TABLE_COLUMNS = 1_000
MAX_SHEET_CELLS = 10_000_000
MAX_DOCUMENT_BYTES = 50 * MEGABYTE
# One XML part of a DOCX or ODT file.
MAX_MARKUP_BYTES = 30 * MEGABYTE
# Per character of the text limit: tags or control words, and paragraphs (including empty ones).
MAX_FORMATTING_SHARE = 3
MAX_PARAGRAPH_SHARE = 0.2
# Characters of CSS in one file, for each character that the text may have.
MAX_CSS_SHARE = 10
# One <style> element or style attribute, whose tokens are all in memory at once.
MAX_STYLE_SHEET_CHARACTERS = 1_000_000
MAX_PDF_PAGES = 1_000
MAX_ZIP_BYTES = 500 * MEGABYTE
MAX_UNPACKED_BYTES = 1024 * MEGABYTE
MAX_FILES = 5_000
# A source may be a textbook. Essays are limited to MAX_TEXT_CHARACTERS.
MAX_SOURCE_CHARACTERS = 5_000_000


def check_size(name: str, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        cause = f"the file is larger than the limit of {max_bytes // MEGABYTE} MB."
        raise FileError(name, "too_large", cause)


def check_length(location: str, text: str, max_characters: int = MAX_TEXT_CHARACTERS) -> None:
    if len(text) > max_characters:
        raise create_too_long_error(location, max_characters)


def create_too_long_error(location: str, max_characters: int) -> FileError:
    return FileError(
        location, "too_large", f"the text is over the limit of {max_characters:,} characters."
    )


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the contents of `path`. Raise `FileError` if it is unreadable or over `max_bytes`."""
    try:
        check_size(str(path), path.stat().st_size, max_bytes)
        with path.open("rb") as file:
            # A pipe has no size in `stat`, so limit the read too.
            data = file.read(max_bytes + 1)
    except OSError as error:
        cause = f"{(error.strerror or 'cannot be read').lower()}."
        raise FileError(str(path), "damaged", cause) from error
    check_size(str(path), len(data), max_bytes)
    return data
