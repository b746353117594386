"""Text extraction from HTML, the format in which Moodle exports online text submissions."""

from dataclasses import dataclass, replace

from lxml import etree

from corpora.decoding import decode_text
from corpora.documents.formats.css import CssParser, apply_declarations
from corpora.documents.formats.package import Element
from corpora.documents.formats.text_builder import (
    PLAIN_STYLE,
    TextBuilder,
    TextStyle,
    collapse_whitespace,
)
from corpora.errors import FileError

_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCK_TAGS = {
    *_HEADING_LEVELS,
    *("p", "div", "li", "dt", "dd", "td", "th", "caption", "figcaption", "blockquote", "pre"),
    *("section", "article", "header", "footer", "aside", "main", "address", "center", "hr", "body"),
}
_SKIPPED_TAGS = {"head", "script", "style", "template", "noscript", "nav", "svg", "del", "select"}
_MAX_REDIRECT_PAGE_CHARACTERS = 600


def extract_text(name: str, data: bytes, builder: TextBuilder) -> None:
    extract_html_text(name, decode_text(name, data), builder)


def extract_html_text(name: str, markup: str, builder: TextBuilder) -> None:
    """Write the text of `markup` to `builder`. Raise `FileError` if it is only a redirect."""
    builder.check_formatting(markup.count("<"))
    # huge_tree is needed for large embedded images.
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = etree.fromstring(markup.encode(errors="replace"), parser)
    if root is None:
        return
    css_parser = CssParser(name, builder.max_characters)
    rules = css_parser.parse_sheets(sheet.text or "" for sheet in root.iter("style"))
    try:
        _PageVisitor(builder, css_parser, rules).visit_element(
            root, PLAIN_STYLE, is_preformatted=False, in_link=False
        )
    except RecursionError as error:
        raise FileError(name, "too_large", "the page is nested too deeply.") from error
    builder.end_paragraph()
    # Canvas exports a submitted URL as a redirect page.
    is_redirect = any(meta.get("http-equiv", "").lower() == "refresh" for meta in root.iter("meta"))
    if is_redirect and sum(map(len, builder.paragraphs)) < _MAX_REDIRECT_PAGE_CHARACTERS:
        raise FileError(name, "unsupported", "this is only a link to a page, with no essay in it.")


@dataclass(frozen=True)
class _PageVisitor:
    builder: TextBuilder
    css_parser: CssParser
    rules: dict[str, dict[str, str]]

    def visit_element(
        self, element: Element, style: TextStyle, is_preformatted: bool, in_link: bool
    ) -> None:
        tag = element.tag
        if not isinstance(tag, str) or tag in _SKIPPED_TAGS:
            return
        style = apply_declarations(style, self._compute_declarations(element, tag))
        is_preformatted, in_link = is_preformatted or tag == "pre", in_link or tag == "a"
        if in_link:
            style = replace(style, is_underlined=False)
        self.builder.has_images |= tag == "img"

        def write_text(text: str | None) -> None:
            self.builder.write_text(
                text if is_preformatted else collapse_whitespace(text or ""), style
            )

        if tag in _BLOCK_TAGS:
            self.builder.end_paragraph()
        elif tag == "br":
            self.builder.write_text("\n")
        write_text(element.text)
        for child in element:
            self.visit_element(child, style, is_preformatted, in_link)
            write_text(child.tail)
        if tag in _BLOCK_TAGS:
            self.builder.end_paragraph(_HEADING_LEVELS.get(tag, 0))

    def _compute_declarations(self, element: Element, tag: str) -> dict[str, str]:
        declarations = {"text-decoration": "underline"} if tag == "u" else {}
        for attribute, key in (("color", "color"), ("bgcolor", "background")):
            if value := element.get(attribute):
                declarations[key] = value.lower()
        if element.get("hidden") is not None:
            declarations["display"] = "none"
        classes = [
            f"{prefix}.{name}" for name in element.get("class", "").split() for prefix in ("", tag)
        ]
        for selector in (tag, *classes, f"#{element.get('id')}"):
            declarations |= self.rules.get(selector, {})
        return {**declarations, **self.css_parser.parse_attribute(element.get("style", ""))}
