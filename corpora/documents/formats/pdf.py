"""Text extraction from PDF files, which groups positioned characters into words and lines."""

import math
import re
import sys
import threading
import unicodedata
from array import array
from collections.abc import Iterator
from ctypes import c_double, c_int, c_uint
from functools import partial

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from corpora.documents.formats.layout import BREAK_HYPHEN, PdfLine, PdfWord, write_paragraphs
from corpora.documents.formats.text_builder import MIN_LEGIBLE_FONT_SIZE, TextBuilder
from corpora.errors import FileError, create_damaged_error, create_locked_error, create_scan_error
from corpora.limits import MAX_PDF_PAGES, create_too_long_error

# PDFium is not thread-safe, even for different documents.
_PDFIUM_LOCK = threading.Lock()
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# PDFium encodes a line-ending hyphen as BREAK_HYPHEN, with no space after it.
_WORD = re.compile(rf"[^\s{BREAK_HYPHEN}]+{BREAK_HYPHEN}?|{BREAK_HYPHEN}")
# A scanning app may add a watermark of a few words to each page.
_MAX_WATERMARK_WORDS = 12

BoundingBox = tuple[float, float, float, float]


def extract_text(name: str, data: bytes, builder: TextBuilder) -> None:
    builder.underlined_word_count = None
    with _PDFIUM_LOCK:
        try:
            with pdfium.PdfDocument(data) as document:
                lines = _read_pages(name, document, builder)
        except pdfium.PdfiumError as error:
            needs_password = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
            raise (
                create_locked_error(name) if needs_password else create_damaged_error(name)
            ) from error
    write_paragraphs(lines, builder)


def _read_pages(name: str, document: pdfium.PdfDocument, builder: TextBuilder) -> list[PdfLine]:
    if len(document) > MAX_PDF_PAGES:
        raise FileError(name, "too_large", f"the file has over {MAX_PDF_PAGES:,} pages.")
    lines: list[PdfLine] = []
    character_count = scanned_page_count = 0
    for page_index, page in enumerate(document):
        text = page.get_textpage()
        character_count += text.count_chars()
        # The count includes line endings, headers and footers.
        if character_count > 1.2 * builder.max_characters:
            raise create_too_long_error(name, builder.max_characters)
        page_box = page.get_bbox()
        image_boxes, fill_boxes = _find_graphics(page)
        builder.has_images |= bool(image_boxes or fill_boxes)
        scanned_page_count += any(
            _compute_area(box) > _compute_area(page_box) / 3 for box in image_boxes
        )
        lines += _group_lines(
            _extract_words(text, page_box, image_boxes + fill_boxes), page_index, page_box
        )
        page.close()
    if (
        scanned_page_count
        and sum(len(line.words) for line in lines) <= _MAX_WATERMARK_WORDS * scanned_page_count
    ):
        raise create_scan_error(name)
    return lines


def _find_graphics(page: pdfium.PdfPage) -> tuple[list[BoundingBox], list[BoundingBox]]:
    """Return the bounding boxes of the images and of the filled shapes on `page`, largest first."""
    image_boxes, fill_boxes = [], []
    for page_object in page.get_objects(max_depth=4):
        if page_object.type == raw.FPDF_PAGEOBJ_IMAGE:
            image_boxes.append(page_object.get_bounds())
        elif page_object.type == raw.FPDF_PAGEOBJ_SHADING or _is_filled(page_object):
            fill_boxes.append(page_object.get_bounds())
    return sorted(image_boxes, key=_compute_area)[:-200:-1], sorted(fill_boxes, key=_compute_area)[
        :-200:-1
    ]


def _is_filled(page_object: pdfium.PdfObject) -> bool:
    """Return True if `page_object` is a path drawn with a visible fill.

    The fill mode is checked because a stroked page border also has a fill colour.
    """
    if page_object.type != raw.FPDF_PAGEOBJ_PATH:
        return False
    mode, stroked, colour = c_int(), c_int(), [c_uint() for _ in range(4)]
    raw.FPDFPath_GetDrawMode(page_object, mode, stroked)
    has_colour = raw.FPDFPageObj_GetFillColor(page_object, *colour) and not _is_invisible(colour)
    return bool(has_colour and mode.value != raw.FPDF_FILLMODE_NONE)


def _is_invisible(colour: list[c_uint]) -> bool:
    return min(channel.value for channel in colour[:3]) >= 0xF0 or colour[3].value < 0x10


def _compute_area(box: BoundingBox) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _contains_point(box: BoundingBox, x: float, y: float) -> bool:
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def _iter_word_spans(text: pdfium.PdfTextPage) -> Iterator[tuple[int, int, str]]:
    """Yield the first character index, the last character index and the text of each word."""
    code_points = array(
        "I", map(partial(raw.FPDFText_GetUnicode, text.raw), range(text.count_chars()))
    )
    is_valid = max(code_points, default=0) <= sys.maxunicode
    characters = "".join(
        map(chr, code_points if is_valid else (min(c, sys.maxunicode) for c in code_points))
    )
    for match in _WORD.finditer(characters):
        word = match[0]
        if not word.isascii():
            utf16_bytes = word.translate(_LIGATURES).encode("utf-16", "surrogatepass")
            word = utf16_bytes.decode("utf-16", "replace")
        yield match.start(), match.end() - 1, word


def _extract_words(
    text: pdfium.PdfTextPage, page_box: BoundingBox, graphic_boxes: list[BoundingBox]
) -> Iterator[PdfWord]:
    handle = text.raw
    x, y, box = c_double(), c_double(), raw.FS_RECTF()
    # Cache by text object, which has a single style and often holds a whole line.
    styles_by_address: dict[bytes, tuple[float, bool]] = {}
    for first, last, word_text in _iter_word_spans(text):
        raw.FPDFText_GetCharOrigin(handle, first, x, y)
        raw.FPDFText_GetLooseCharBox(handle, last, box)
        address = bytes(raw.FPDFText_GetTextObject(handle, first))
        if address not in styles_by_address:
            styles_by_address[address] = _get_character_style(text, first)
        size, is_invisible = styles_by_address[address]
        point = x.value + size / 4, y.value + size / 4
        # White text on a fill is visible, and invisible text over an image is its OCR layer.
        is_hidden = (
            (
                is_invisible
                and not any(_contains_point(graphic_box, *point) for graphic_box in graphic_boxes)
            )
            or size < MIN_LEGIBLE_FONT_SIZE
            or not _contains_point(page_box, *point)
        )
        yield PdfWord(word_text, x.value, box.right, y.value, size, is_hidden)


def _get_character_style(text: pdfium.PdfTextPage, index: int) -> tuple[float, bool]:
    """Return the font size of character `index` in points, and whether it is white or not drawn."""
    matrix, colour = raw.FS_MATRIX(), [c_uint() for _ in range(4)]
    raw.FPDFText_GetMatrix(text, index, matrix)
    size = abs(raw.FPDFText_GetFontSize(text, index)) * math.hypot(matrix.c, matrix.d)
    mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(text, index))
    is_white = raw.FPDFText_GetFillColor(text, index, *colour) and _is_invisible(colour)
    return size, bool(is_white or mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def _group_lines(words: Iterator[PdfWord], page: int, page_box: BoundingBox) -> list[PdfLine]:
    rows: list[list[PdfWord]] = []
    for word in words:
        previous_word = rows[-1][-1] if rows else word
        # A superscript's offset is below this threshold, and the line spacing is above it.
        if rows and abs(word.baseline - previous_word.baseline) < 0.6 * max(
            word.size, previous_word.size
        ):
            rows[-1].append(word)
        else:
            rows.append([word])
    margin = 0.1 * (page_box[3] - page_box[1])
    return [
        PdfLine.from_words(
            row, page, not page_box[1] + margin < row[0].baseline < page_box[3] - margin
        )
        for row in rows
    ]
