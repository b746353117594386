"""Text extraction from OpenDocument files, with tracked insertions and without deletions."""

from dataclasses import dataclass, replace

from corpora.archives import open_zip
from corpora.documents.formats.css import apply_declarations
from corpora.documents.formats.package import (
    Element,
    StyleDefinition,
    get_attributes,
    get_local_name,
    read_part,
    resolve_style,
)
from corpora.documents.formats.text_builder import (
    PLAIN_STYLE,
    TextBuilder,
    TextStyle,
    collapse_whitespace,
)
from corpora.errors import create_damaged_error, create_locked_error

_SKIPPED_TAGS = frozenset(
    {"tracked-changes", "annotation", "note", "table-of-content", "desc", "title", "binary-data"}
)
_CHARACTERS_BY_TAG = {"s": " ", "tab": " ", "line-break": "\n"}


def extract_text(name: str, data: bytes, builder: TextBuilder) -> None:
    """Write the body text of the ODT file `data` to `builder`."""
    archive = open_zip(name, data)
    manifest = read_part(builder, archive, "META-INF/manifest.xml")
    if manifest.find(".//{*}encryption-data") is not None:
        raise create_locked_error(name)
    content = read_part(builder, archive, "content.xml")
    body = content.find("{*}body/{*}text")
    if body is None:
        raise create_damaged_error(name)
    shared_styles = read_part(builder, archive, "styles.xml")
    styles = {}
    for root in (shared_styles, content):
        for style in root.iterfind(".//{*}style"):
            style_attributes = get_attributes(style)
            properties = {
                key: value for group in style for key, value in get_attributes(group).items()
            }
            styles[style_attributes.get("name", "")] = (
                style_attributes.get("parent-style-name", ""),
                properties,
            )
    page_properties = get_attributes(shared_styles.find(".//{*}page-layout-properties"))
    _BodyVisitor(builder, styles).visit_element(
        body, apply_declarations(PLAIN_STYLE, page_properties), in_paragraph=False
    )


@dataclass(frozen=True)
class _BodyVisitor:
    builder: TextBuilder
    styles: dict[str, StyleDefinition]

    def visit_element(
        self, element: Element, style: TextStyle, in_paragraph: bool, in_link: bool = False
    ) -> None:
        tag, element_attributes = get_local_name(element), get_attributes(element)
        if tag in _SKIPPED_TAGS:
            return
        style = apply_declarations(
            style, resolve_style(self.styles.get, element_attributes.get("style-name", ""))
        )
        if (
            element_attributes.get("display") == "none"
            or element_attributes.get("is-hidden") == "true"
        ):
            style = replace(style, is_concealed=True)
        if tag == "text-box":
            # The frame that contains a text box may have any fill.
            style = replace(style, has_background=True)
        if in_link := in_link or tag == "a":
            style = replace(style, is_underlined=False)
        self.builder.has_images |= tag == "image"
        if is_paragraph := tag in ("p", "h"):
            self.builder.end_paragraph()
        in_paragraph |= is_paragraph

        def write_text(text: str | None) -> None:
            if text and in_paragraph:
                self.builder.write_text(collapse_whitespace(text), style)

        self.builder.write_text(_CHARACTERS_BY_TAG.get(tag), style)
        write_text(element.text)
        for child in element:
            self.visit_element(child, style, in_paragraph, in_link)
            write_text(child.tail)
        if is_paragraph:
            level = element_attributes.get("outline-level", "1")[:2]
            self.builder.end_paragraph(int(level) if tag == "h" and level.isdecimal() else 0)
