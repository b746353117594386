"""CSV and XLSX output, with protection against formula injection."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

Cell = str | float | bool | None

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(?:\.\d+)?")


def iter_csv_lines(
    header: Sequence[str],
    rows: Iterable[Sequence[Cell]],
    *,
    bom: bool = False,
    separator: str = ",",
) -> Iterator[str]:
    """Yield one CSV line per row, for streaming. Excel needs `bom` to detect UTF-8."""
    buffer = io.StringIO("\ufeff" if bom else "", newline="")
    buffer.seek(0, io.SEEK_END)
    writer = csv.writer(buffer, delimiter=separator)
    for row in chain([header], rows):
        writer.writerow([_format_csv_cell(cell) for cell in row])
        # `csv` quotes a lone CR or LF only if its line terminator contains both.
        yield buffer.getvalue().removesuffix("\r\n") + "\n"
        buffer.seek(0)
        buffer.truncate()


def _format_csv_cell(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, str):
        is_formula = _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell)
        return f"'{cell}" if is_formula else cell
    # Adding zero turns -0.0 into 0.0.
    return f"{cell + 0:.12g}"


def build_xlsx(
    header: Sequence[str], rows: Iterable[Sequence[Cell]], title: str = "Scores"
) -> bytes:
    import xlsxwriter

    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet(title)
        for row_index, row in enumerate(chain([header], rows)):
            for column, cell in enumerate(row):
                # `write` would interpret some strings as formulas or links.
                write = sheet.write_string if isinstance(cell, str) else sheet.write
                write(row_index, column, cell)
        sheet.set_row(0, None, workbook.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        sheet.autofit(300)
    return output.getvalue()
