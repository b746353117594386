"""Parsing of XLSX workbooks into rows of strings."""

import io
import re
from collections.abc import Sequence

import python_calamine as calamine
from lxml.etree import XMLSyntaxError

from corpora import archives, limits
from corpora.errors import create_damaged_error, create_locked_error
from corpora.tables.number_formats import format_number, parse_column_letters, read_formats
from scoring.errors import InputError

# A cell with content. A cell with only formatting has a self-closing tag.
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["']([A-Z]+)(\d{1,9})["'][^<>/]*>""")


def read_sheets(name: str, data: bytes) -> dict[str, list[list[str]]]:
    """Return the rows of each visible, non-empty sheet, by sheet title."""
    if archives.has_office_password(data):
        raise create_locked_error(name)
    parts = _read_parts(name, data)
    _check_cell_count(name, parts)
    sheets = {}
    try:
        formats = read_formats(parts)
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in workbook.sheets_metadata:
            if sheet.visible != calamine.SheetVisibleEnum.Visible:
                continue
            worksheet = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            values = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
            rows = _format_rows(values, formats.get(sheet.name, {}))
            if any(cell.strip() for row in rows for cell in row):
                sheets[sheet.name] = rows
    except (calamine.CalamineError, XMLSyntaxError) as error:
        raise create_damaged_error(name) from error
    return sheets


def _format_rows(
    values: Sequence[Sequence[object]], codes: dict[tuple[int, int], str]
) -> list[list[str]]:
    return [
        [_format_cell(cell, codes.get((row, column))) for column, cell in enumerate(cells)]
        for row, cells in enumerate(values)
    ]


def _format_cell(cell: object, number_format: str | None) -> str:
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, float):
        return format_number(cell, number_format)
    return str(cell).replace("\0", " ")


def _read_parts(name: str, data: bytes) -> dict[str, bytes]:
    archive = archives.open_zip(name, data) if data.startswith(archives.ZIP_SIGNATURE) else None
    if archive is None or "xl/workbook.xml" not in archive.namelist():
        raise InputError(f"{name}: this kind of table is not read. Save it as XLSX or CSV.")
    members = [member for member in archive.infolist() if "/media/" not in member.filename]
    size = sum(member.file_size for member in members)
    archives.check_unpacked_size(name, size, limits.MAX_TABLE_BYTES)
    return {
        member.filename: archives.read_member(name, archive, member, limits.MAX_TABLE_BYTES)
        for member in members
    }


def _check_cell_count(name: str, parts: dict[str, bytes]) -> None:
    """Raise `InputError` if the cell ranges, which calamine allocates in full, are too large."""
    cell_count = 0
    for xml in parts.values():
        last_column, last_row = b"", 0
        for cell in _FILLED_CELL.finditer(xml):
            last_column = max(last_column, cell[1][:4].rjust(4))
            last_row = max(last_row, int(cell[2]))
        cell_count += parse_column_letters(last_column.strip()) * last_row
    if cell_count > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"{name}: the sheets span more than {limits.MAX_SHEET_CELLS:,} cells. "
            "Delete any stray cell far from the table."
        )
