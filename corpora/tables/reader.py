"""Parsing of CSV, TSV and XLSX files into a header and rows of strings."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from corpora import limits
from corpora.archives import COMPOUND_SIGNATURE, ZIP_SIGNATURE
from corpora.decoding import decode_text
from corpora.tables.delimited import QuotingError, create_too_wide_error, parse_rows
from corpora.tables.headings import HEADINGS_BY_ROLE, count_known_headings, get_heading_key
from scoring.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm")

_SEPARATORS = (",", ";", "\t", "|")
_HEADER_SEARCH_ROWS = 30
_HEADER_SEARCH_CHARACTERS = 50_000
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[ \t]*(?=[\r\n])', re.IGNORECASE)
_DIVIDER = re.compile(r"\s*+(?:[-=_]{3,}+\s*+|```\w*+)?")


@dataclass(frozen=True, slots=True)
class TableRow:
    # The spreadsheet row number. A line break inside a cell does not increment it.
    number: int
    cells: tuple[str, ...]
    # Set only if the table combines several sheets.
    sheet: str = ""

    @property
    def label(self) -> str:
        return f'sheet "{self.sheet}", row {self.number}' if self.sheet else f"row {self.number}"


@dataclass(frozen=True)
class Table:
    """A header and rows. Each row has one unmodified cell per heading."""

    name: str
    header: tuple[str, ...]
    rows: tuple[TableRow, ...]

    def format_location(self, row: TableRow) -> str:
        return f"{self.name}, {row.label}"

    def find_column(
        self, names: Iterable[str], excluded_columns: Collection[int | None] = ()
    ) -> int | None:
        """Return the index of the column that matches the earliest of `names`, or None.

        Headings are compared by normalized key, and `excluded_columns` are skipped. Raise
        `InputError` if several columns match equally.
        """
        keys = [get_heading_key(heading) for heading in self.header]
        for name in names:
            key = get_heading_key(name)
            matches = [
                index
                for index, column_key in enumerate(keys)
                if column_key == key and index not in excluded_columns
            ]
            if len(matches) > 1:
                matches = [
                    i for i in matches if self.header[i].casefold() == name.casefold()
                ] or matches
            if len(matches) > 1:
                headings = " and ".join(f'"{self.header[index]}"' for index in matches[:2])
                raise InputError(
                    f'{self.name}: the columns {headings} could both be "{name}". '
                    "Rename one of them."
                )
            if matches:
                return matches[0]
        return None

    def require_column(self, name: str) -> int:
        column = self.find_column([name])
        if column is None:
            raise self.create_missing_column_error(name)
        return column

    def create_missing_column_error(self, name: str) -> InputError:
        headings = ", ".join(quote_cell(heading) for heading in self.header[:20])
        return InputError(f'{self.name}: there is no "{name}" column. The header has {headings}.')


def quote_cell(cell: str) -> str:
    """Quote `cell` for a message, on one line and cut to 40 characters to avoid leaking essays."""
    line = " ".join("".join(c if c.isprintable() else " " for c in cell[:200]).split())
    return f'"{line[:40]}…"' if len(line) > 40 else f'"{line}"'


def normalize_cell(cell: str) -> str:
    """Return `cell` in NFC, with whitespace collapsed and outer zero-width characters removed."""
    return " ".join(unicodedata.normalize("NFC", cell).strip("\ufeff\u200b").split())


def load_table(path: Path, expected: Collection[str] = ()) -> Table:
    return read_table(str(path), limits.read_bytes(path, limits.MAX_TABLE_BYTES), expected)


def read_table(name: str, data: bytes, expected: Collection[str] = ()) -> Table:
    """Parse the table file `data`. `expected` lists extra headings for detecting the header row."""
    limits.check_size(name, len(data), limits.MAX_TABLE_BYTES)
    if data.startswith((ZIP_SIGNATURE, COMPOUND_SIGNATURE)):
        from corpora.tables.workbooks import read_sheets

        return _parse_sheets(name, read_sheets(name, data), expected)
    return _parse_delimited_text(name, decode_text(name, data), expected)


def has_essay_header(name: str, data: bytes) -> bool:
    """Return True if the text file `data` starts with the header of an essay table."""
    if data.startswith((ZIP_SIGNATURE, COMPOUND_SIGNATURE, b"%PDF-")):
        return False
    for line in decode_text(name, data[:_HEADER_SEARCH_CHARACTERS]).splitlines()[
        :_HEADER_SEARCH_ROWS
    ]:
        keys = {get_heading_key(cell) for cell in re.split("[,;\t|]", line)}
        if keys & {*HEADINGS_BY_ROLE["text"]} and keys & {
            *HEADINGS_BY_ROLE["id"],
            *HEADINGS_BY_ROLE["student"],
        }:
            return True
    return False


def _parse_sheets(
    name: str, sheets: dict[str, list[list[str]]], expected: Collection[str]
) -> Table:
    """Concatenate the sheet with the best-scoring header and all sheets with the same header."""
    header_candidates = {title: _find_header(rows, expected) for title, rows in sheets.items()}
    if not header_candidates:
        raise InputError(f"{name}: the file is empty.")
    best_title = max(header_candidates, key=lambda title: header_candidates[title][0])
    columns = {
        title: _get_heading_keys(sheets[title][header_candidates[title][1]])
        for title in header_candidates
    }
    matching_titles = [
        title for title in header_candidates if columns[title] == columns[best_title]
    ]
    for title in header_candidates:
        if (
            title not in matching_titles
            and header_candidates[title][0][0] == header_candidates[best_title][0][0] > 1
        ):
            raise InputError(
                f'{name}: the sheets "{best_title}" and "{title}" hold different tables. '
                "Save the one that you mean as a file of its own."
            )
    tables = [
        _build_table(name, iter(sheets[title]), expected, title if len(matching_titles) > 1 else "")
        for title in matching_titles
    ]
    return Table(name, tables[0].header, tuple(row for table in tables for row in table.rows))


def _parse_delimited_text(name: str, text: str, expected: Collection[str]) -> Table:
    separators: Sequence[str] = _SEPARATORS
    if separator_match := _SEPARATOR_LINE.match(text):
        separators, text = [separator_match[1]], text[separator_match.end() :]

    def score_separator(separator: str) -> tuple[tuple[int, ...], list[str]]:
        sample = io.StringIO(text[:_HEADER_SEARCH_CHARACTERS], newline="")
        rows = list(islice(csv.reader(sample, delimiter=separator), _HEADER_SEARCH_ROWS)) or [[]]
        header_score, index = _find_header(rows, expected)
        return header_score, rows[index]

    separator = max(separators, key=lambda candidate: score_separator(candidate)[0])
    later_headings = [heading for heading in score_separator(separator)[1][1:] if heading]
    # A cell's leading space is padding only if the header has it too, as in "id, text".
    skip_initial_space = bool(later_headings) and all(
        heading[0] == " " for heading in later_headings
    )
    try:
        return _build_table(
            name, parse_rows(name, text, separator, skip_initial_space, is_quoted=True), expected
        )
    except QuotingError:
        if separator != "\t":
            raise
        # Many programs write unquoted TSV, in which a cell may start with a quotation mark.
        return _build_table(
            name, parse_rows(name, text, separator, skip_initial_space, is_quoted=False), expected
        )


def _get_heading_keys(cells: Sequence[str]) -> list[str]:
    return [get_heading_key(cell) for cell in cells if cell.strip()]


def _find_header(
    rows: Sequence[Sequence[str]], expected: Collection[str]
) -> tuple[tuple[int, ...], int]:
    """Return a score for comparing alternative parses, and the index of the header in `rows`."""
    rows = rows[:_HEADER_SEARCH_ROWS]
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    modal_widths = Counter(width for width in widths if width > 1).most_common(1)
    modal_width = modal_widths[0][0] if modal_widths else 1
    known_counts = [count_known_headings(row, expected) for row in rows]
    # One known heading is weak evidence, because a title or an answer may also be "Essay".
    index = max(
        range(len(rows)),
        key=lambda i: (known_counts[i] if known_counts[i] > 1 else 0, widths[i] >= modal_width, -i),
    )
    first_nonempty_index = next((i for i, width in enumerate(widths) if width), 0)
    if known_counts[index] == 0 and known_counts[first_nonempty_index]:
        index = first_nonempty_index
    same_width_count = sum(len(row) == len(rows[index]) > 1 for row in rows[index:])
    return (known_counts[index], same_width_count), index


def _build_table(
    name: str, records: Iterator[list[str]], expected: Collection[str], sheet: str = ""
) -> Table:
    numbered_rows = (
        TableRow(number, tuple(cells), sheet)
        for number, cells in enumerate(records, 1)
        if any(cells) and not all(map(_DIVIDER.fullmatch, filter(None, cells)))
    )
    leading_rows = list(islice(numbered_rows, _HEADER_SEARCH_ROWS))
    if not leading_rows:
        raise InputError(f"{name}: the file is empty.")
    header_index = _find_header([row.cells for row in leading_rows], expected)[1]
    header = leading_rows[header_index].cells
    if len(header) > limits.MAX_TABLE_COLUMNS:
        # A sheet with formatting in every column exports thousands of empty columns.
        width = max(len(_strip_trailing_cells(row.cells)) for row in leading_rows[header_index:])
        if width > limits.MAX_TABLE_COLUMNS:
            raise create_too_wide_error(name)
        header = header[:width]
    max_rows = min(limits.MAX_TABLE_ROWS, limits.MAX_SHEET_CELLS // len(header))
    data_rows = islice(chain(leading_rows[header_index + 1 :], numbered_rows), max_rows + 1)
    body = [_resize_row(name, row, len(header)) for row in data_rows]
    if len(body) > max_rows:
        raise InputError(
            f"{name}: the table has over {max_rows:,} rows. Split it into smaller files."
        )
    kept_columns = [
        index
        for index, heading in enumerate(header)
        if heading.strip() or any(row.cells[index].strip() for row in body)
    ]
    # Concatenated files repeat their header.
    rows = [row for row in body if row.cells != header]
    if len(kept_columns) < len(header):
        rows = [
            TableRow(row.number, tuple(row.cells[index] for index in kept_columns), sheet)
            for row in rows
        ]
    headings = tuple(
        normalize_cell(header[index]) or f"Column {index + 1}" for index in kept_columns
    )
    return Table(name, headings, tuple(rows))


def _resize_row(name: str, row: TableRow, width: int) -> TableRow:
    """Pad or trim `row` to `width` cells. Raise `InputError` if that would discard content."""
    if len(row.cells) == width:
        return row
    if "".join(row.cells[width:]).strip():
        raise InputError(
            f"{name}, {row.label}: the row has {len(row.cells)} cells, but the header has "
            f"{width}. Put quotation marks around a cell that holds the separator."
        )
    return TableRow(row.number, (row.cells + ("",) * width)[:width], row.sheet)


def _strip_trailing_cells(cells: tuple[str, ...]) -> tuple[str, ...]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)]
