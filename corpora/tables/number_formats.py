"""Parsing of the XLSX percentage and zero-padding formats, which calamine does not report.

Excel stores 85% as 0.85, and an id displayed as 007 as 7.
"""

import re
from collections.abc import Mapping

from lxml import etree

PERCENT = "%"

_BUILT_IN_FORMATS = {"9": PERCENT, "10": PERCENT}
_PERCENT_CODE = re.compile(r"[0#.,]+(?:\\? )?%")
_PADDED_CODE = re.compile(r"0{2,30}")

# By sheet title and zero-based (row, column): PERCENT or a string of zeros.
NumberFormats = dict[str, dict[tuple[int, int], str]]


def read_formats(parts: Mapping[str, bytes]) -> NumberFormats:
    """Return the number formats in `parts`, the workbook's zip members by name.

    Raise lxml's `XMLSyntaxError` for malformed XML.
    """
    styles = _read_style_formats(parts.get("xl/styles.xml"))
    if not styles:
        return {}
    targets = {
        relationship.get("Id"): f"xl/{relationship.get('Target', '').removeprefix('/xl/')}"
        for relationship in _parse_xml(parts.get("xl/_rels/workbook.xml.rels"))
    }
    formats: NumberFormats = {}
    for sheet in _parse_xml(parts["xl/workbook.xml"]).iterfind("{*}sheets/{*}sheet"):
        relationship = next(
            (str(value) for key, value in sheet.items() if str(key).endswith("}id")), None
        )
        sheet_formats = formats.setdefault(sheet.get("name", ""), {})
        for cell in re.finditer(
            rb"<(?:\w+:)?c\s[^<>]*>", parts.get(targets.get(relationship, ""), b"")
        ):
            style = re.search(rb"""\ss=["'](\d+)""", cell[0])
            reference = re.search(rb"""\sr=["']([A-Z]{1,3})(\d{1,9})""", cell[0])
            if style and reference and style[1] in styles:
                sheet_formats[int(reference[2]) - 1, parse_column_letters(reference[1]) - 1] = (
                    styles[style[1]]
                )
    return formats


def parse_column_letters(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number


def format_number(value: float, code: str | None) -> str:
    # Excel has 15 significant digits, and stores the id 1 as 1.0.
    if code == PERCENT:
        return f"{100 * value:.13g}%"
    text = f"{value:.15g}"
    return text.zfill(len(code)) if code and text.isdigit() else text


def _read_style_formats(xml: bytes | None) -> dict[bytes, str]:
    root, codes = _parse_xml(xml), dict(_BUILT_IN_FORMATS)
    for number_format in root.iterfind("{*}numFmts/{*}numFmt"):
        code = number_format.get("formatCode", "")
        if _PERCENT_CODE.fullmatch(code) or _PADDED_CODE.fullmatch(code):
            codes[number_format.get("numFmtId", "")] = PERCENT if code.endswith(PERCENT) else code
    return {
        str(index).encode(): codes[format_id]
        for index, style in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
        if (format_id := style.get("numFmtId", "0")) in codes
    }


def _parse_xml(xml: bytes | None) -> etree._Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(xml or b"<missing/>", parser)
