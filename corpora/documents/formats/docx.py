"""Text extraction from DOCX files, with all tracked changes accepted."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from corpora.archives import open_zip
from corpora.documents.formats.package import (
    Element,
    StyleDefinition,
    get_attributes,
    get_local_name,
    read_part,
    resolve_style,
)
from corpora.documents.formats.text_builder import (
    MIN_LEGIBLE_FONT_SIZE,
    TextBuilder,
    TextStyle,
    is_coloured,
    is_white,
)
from corpora.errors import create_damaged_error

# A text box is stored twice, the second time in a Fallback element for older programs.
_SKIPPED_TAGS = frozenset({"del", "moveFrom", "Fallback", "pPr", "rPr", "sectPr", "rt"})
_CHARACTERS_BY_TAG = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_FALSE_VALUES = ("0", "false", "off", "none")
_HEADING_STYLE = re.compile(r"heading ([1-9])|title")

Properties = dict[str, str]


def extract_text(name: str, data: bytes, builder: TextBuilder) -> None:
    """Write the body text of the DOCX file `data` to `builder`."""
    archive = open_zip(name, data)
    # Word on the web names the main part document2.xml.
    targets = [
        get_attributes(relation).get("Target", "").lstrip("/")
        for relation in read_part(builder, archive, "_rels/.rels")
        if get_attributes(relation).get("Type", "").endswith("/officeDocument")
    ]
    document = read_part(builder, archive, targets[0] if targets else "word/document.xml")
    if get_local_name(document) != "document":
        raise create_damaged_error(name)
    style_elements = read_part(builder, archive, "word/styles.xml").iterfind("{*}style")
    elements_by_id = {get_attributes(style).get("styleId", ""): style for style in style_elements}

    # Parse styles lazily, because a document uses few of the hundreds that it defines.
    @cache
    def get_style(style_id: str) -> StyleDefinition | None:
        if (style := elements_by_id.get(style_id)) is None:
            return None
        definition = _parse_properties(style)
        formatting = _parse_properties(style.find("{*}pPr")) | _parse_properties(
            style.find("{*}rPr")
        )
        return definition.get("basedOn", ""), definition | formatting

    page_colour = get_attributes(document.find("{*}background")).get("color")
    _BodyVisitor(builder, get_style).visit_children(document, {}, is_coloured(page_colour))
    builder.end_paragraph()


def _parse_properties(element: Element | None) -> Properties:
    properties = {}
    for child in () if element is None else element:
        child_attributes = get_attributes(child)
        properties[get_local_name(child)] = child_attributes.get(
            "fill", child_attributes.get("val", "true")
        )
    return properties


@dataclass(frozen=True)
class _BodyVisitor:
    builder: TextBuilder
    get_style: Callable[[str], StyleDefinition | None]

    def visit_children(self, parent: Element, properties: Properties, has_background: bool) -> None:
        for element in parent:
            tag = get_local_name(element)
            if tag == "p":
                self._visit_paragraph(element, has_background)
            elif tag == "r":
                self._visit_run(element, properties, has_background)
            elif tag == "tc":
                self.visit_children(element, properties, has_background or _is_shaded(element))
            elif tag == "hyperlink":
                self.visit_children(element, properties | {"link": "true"}, has_background)
            elif tag == "txbxContent":
                self.builder.end_paragraph()
                # The shape that contains a text box may have any fill.
                self.visit_children(element, {}, has_background=True)
            elif tag in ("blip", "imagedata"):
                self.builder.has_images = True
            elif tag not in _SKIPPED_TAGS and not _is_placeholder(element):
                self.visit_children(element, properties, has_background)

    def _visit_paragraph(self, paragraph: Element, has_background: bool) -> None:
        direct_properties = _parse_properties(paragraph.find("{*}pPr"))
        properties = (
            resolve_style(self.get_style, direct_properties.get("pStyle", "Normal"))
            | direct_properties
        )
        self.visit_children(
            paragraph, properties, has_background or is_coloured(properties.get("shd"))
        )
        # A deleted paragraph mark joins this paragraph to the next.
        if paragraph.find("{*}pPr/{*}rPr/{*}del") is None:
            heading = _HEADING_STYLE.fullmatch(properties.get("name", "").lower())
            self.builder.end_paragraph(int(heading[1] or 1) if heading else 0)

    def _visit_run(
        self, run: Element, paragraph_properties: Properties, has_background: bool
    ) -> None:
        direct_properties = _parse_properties(run.find("{*}rPr"))
        style = (
            paragraph_properties
            | resolve_style(self.get_style, direct_properties.get("rStyle", ""))
            | direct_properties
        )
        half_points = style.get("sz", "")[:4]
        text_style = TextStyle(
            is_underlined=style.get("u", "none") not in _FALSE_VALUES and "link" not in style,
            is_concealed=style.get("vanish", "0") not in _FALSE_VALUES,
            is_tiny=half_points.isdecimal() and int(half_points) < 2 * MIN_LEGIBLE_FONT_SIZE,
            is_white=is_white(style.get("color", "")),
            has_background=has_background
            or any(is_coloured(style.get(key)) for key in ("shd", "highlight")),
        )
        for element in run:
            tag = get_local_name(element)
            if tag == "t" or tag in _CHARACTERS_BY_TAG:
                self.builder.write_text(_CHARACTERS_BY_TAG.get(tag, element.text), text_style)
            elif tag not in _SKIPPED_TAGS:
                self.visit_children(element, paragraph_properties, has_background)


def _is_shaded(cell: Element) -> bool:
    """Return True if `cell` has a fill, or its table has a style that may define one."""
    fill = _parse_properties(cell.find("{*}tcPr")).get("shd")
    table = next(cell.iterancestors("{*}tbl"), cell)
    # The properties are the first child, and `find` would also scan every row.
    style = _parse_properties(next(iter(table), None)).get("tblStyle", "TableGrid")
    return is_coloured(fill) or style not in ("TableGrid", "TableNormal")


def _is_placeholder(element: Element) -> bool:
    """Return True if `element` is a form field that still shows its placeholder text."""
    return (
        get_local_name(element) == "sdt" and element.find("{*}sdtPr/{*}showingPlcHdr") is not None
    )
