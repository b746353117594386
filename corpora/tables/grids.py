"""Reading a small table as a grid of cells, for layouts whose header may be a row or a column."""

import re
from collections import Counter
from itertools import zip_longest

from corpora import limits
from corpora.archives import COMPOUND_SIGNATURE, ZIP_SIGNATURE
from corpora.decoding import decode_text
from corpora.tables.delimited import QuotingError, parse_rows
from scoring.errors import InputError

type Grid = list[list[str]]

MAX_GRID_BYTES = 2 * limits.MEGABYTE
MAX_GRID_SIDE = 200

# In descending order of preference, because prose contains commas more often than tabs.
_SEPARATORS = ("\t", "|", ";", ",")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[ \t]*(?=[\r\n])', re.IGNORECASE)
_DIVIDER = re.compile(r":?[-=_]{2,}:?|```\w*|")
# The apostrophe with which the CSV writer and spreadsheets mark a cell as text.
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+\-@])")


def read_grids(name: str, data: bytes) -> list[Grid]:
    """Return a grid for each sheet of a workbook, or the one grid of a delimited file.

    Cells are stripped, and empty rows and columns are removed.
    """
    limits.check_size(name, len(data), MAX_GRID_BYTES)
    if data.startswith((ZIP_SIGNATURE, COMPOUND_SIGNATURE)):
        from corpora.tables.workbooks import read_sheets

        sheets = list(read_sheets(name, data).values())
    else:
        sheets = [_parse_delimited_text(name, decode_text(name, data))]
    if not (grids := list(filter(None, (_compact_grid(name, rows) for rows in sheets)))):
        raise InputError(f"{name}: the table is empty.")
    return grids


def transpose_grid(grid: Grid) -> Grid:
    return [list(column) for column in zip_longest(*grid, fillvalue="")]


def _parse_delimited_text(name: str, text: str) -> Grid:
    """Parse `text` with the separator that gives the largest share of rows one width."""
    separators: tuple[str, ...] = _SEPARATORS
    if match := _SEPARATOR_LINE.match(text):
        separators, text = (match[1],), text[match.end() :]
    candidates, quoting_error = [], None
    for separator in separators:
        try:
            candidates.append(list(parse_rows(name, text, separator, True, is_quoted=True)))
        except QuotingError as error:
            quoting_error = error
            # A cell of unquoted TSV or Markdown may start with a quotation mark.
            if separator in "\t|":
                candidates.append(list(parse_rows(name, text, separator, True, is_quoted=False)))
    best = max(candidates, key=_get_aligned_share, default=[])
    if quoting_error and not _get_aligned_share(best):
        raise quoting_error
    return best


def _get_aligned_share(rows: Grid) -> float:
    """Return the share of non-blank `rows` that have the most common width above one."""
    widths = [len(row) for row in rows if row]
    counts = Counter(width for width in widths if width > 1)
    return max(counts.values()) / len(widths) if counts else 0


def _compact_grid(name: str, rows: Grid) -> Grid:
    cleaned_rows = (list(map(_clean_cell, row)) for row in rows if any(row))
    kept_rows = [row for row in cleaned_rows if not all(map(_DIVIDER.fullmatch, row))]
    columns = sorted({index for row in kept_rows for index, cell in enumerate(row) if cell})
    if max(len(kept_rows), len(columns)) > MAX_GRID_SIDE:
        raise InputError(f"{name}: the table has over {MAX_GRID_SIDE} rows or columns.")
    return [[row[index] if index < len(row) else "" for index in columns] for row in kept_rows]


def _clean_cell(cell: str) -> str:
    text = "\n".join(cell.strip("\ufeff\u200b").strip().splitlines()).replace("\xa0", " ")
    return _FORMULA_GUARD.sub("", text)
