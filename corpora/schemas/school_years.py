"""Parsing of a cell that gives the writers' school year."""

import re
import unicodedata

from corpora.tables.headings import fold_text
from corpora.tables.reader import quote_cell
from scoring.errors import InputError

MAX_SCHOOL_YEAR = 20

_YEAR_ZERO_NAMES = frozenset({"k", "kindergarten", "r", "reception"})
_MISSING_NAMES = frozenset({"", "na", "nan", "none", "null", "unknown"})
# One number between optional words, as in "8", "8.0", "Year 8", "8th grade" and "8b".
_YEAR_PATTERN = re.compile(r"[^\d-]*(\d{1,2})(?:[.,]0+)?\D*")
_CALENDAR_YEAR_PATTERN = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def is_calendar_year(cell: str) -> bool:
    """Return True if `cell` holds a year of the calendar, such as "2026" or "2026-27"."""
    return _CALENDAR_YEAR_PATTERN.search(cell) is not None


def parse_school_year(cell: str, location: str) -> int | None:
    """Return the year group in `cell`, or None if it is missing or is a calendar year.

    Raise InputError, prefixed with `location`, for any other value.
    """
    if fold_text(cell) in _MISSING_NAMES or is_calendar_year(cell):
        return None
    if fold_text(cell) in _YEAR_ZERO_NAMES:
        return 0
    match = _YEAR_PATTERN.fullmatch(unicodedata.normalize("NFKC", cell))
    if match is None or int(match[1]) > MAX_SCHOOL_YEAR:
        raise InputError(
            f"{location}: the school year {quote_cell(cell)} is not a number from 0 to "
            f"{MAX_SCHOOL_YEAR}."
        )
    return int(match[1])
