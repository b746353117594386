"""Parsing of CSV and TSV text with a known separator."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain

from corpora import limits
from scoring.errors import InputError

# A chunk of whole lines, of about 250,000 characters.
_CHUNK = re.compile(r"(?s).{1,250000}[^\r\n]*+(?:\r\n?|\n)?")
# Above both the chunk size and the number of commas in a source of maximum length.
_MAX_ROW_SEPARATORS = 500_000

csv.field_size_limit(limits.MAX_TABLE_BYTES)


class QuotingError(InputError):
    """An unclosed or misplaced quotation mark in delimited text."""


def parse_rows(
    name: str, text: str, separator: str, skip_initial_space: bool, is_quoted: bool
) -> Iterator[list[str]]:
    """Yield the cells of each row in `text`. Raise `QuotingError` for malformed quoting."""
    row_count = 0

    def iter_chunks() -> Iterator[io.StringIO]:
        """Yield `text` in chunks, and reject an overly wide row before `csv` buffers it.

        Chunking bounds memory, because `StringIO` stores four bytes per character.
        """
        row_index = separator_count = 0
        for chunk in _CHUNK.finditer(text):
            separator_count = chunk[0].count(separator) + (
                separator_count if row_index == row_count else 0
            )
            row_index = row_count
            if separator_count > _MAX_ROW_SEPARATORS:
                raise create_too_wide_error(name)
            yield io.StringIO(chunk[0], newline="")

    reader = csv.reader(
        chain.from_iterable(iter_chunks()),
        delimiter=separator,
        skipinitialspace=skip_initial_space,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        # Otherwise an unclosed quotation mark would merge all later rows into one cell.
        strict=True,
    )
    try:
        for cells in reader:
            row_count += 1
            yield cells
    except csv.Error as error:
        raise QuotingError(
            f"{name}, row {row_count + 1}: a quotation mark is unclosed or out of place. "
            'Inside a quoted cell, write each one twice ("").'
        ) from error


def create_too_wide_error(name: str) -> InputError:
    return InputError(f"{name}: the table has over {limits.MAX_TABLE_COLUMNS:,} columns.")
