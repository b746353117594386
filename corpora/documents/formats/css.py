"""Parsing of the CSS properties that underline or hide text, which OpenDocument also uses."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import groupby

import tinycss2
from tinycss2.ast import Node

from corpora.documents.formats.text_builder import (
    MIN_LEGIBLE_FONT_SIZE,
    TextStyle,
    is_coloured,
    is_white,
)
from corpora.errors import FileError
from corpora.limits import MAX_CSS_SHARE, MAX_STYLE_SHEET_CHARACTERS

_PROPERTIES = frozenset(
    {
        *("text-decoration", "text-decoration-line", "font-size", "color"),
        *("display", "visibility", "opacity", "background", "background-color", "background-image"),
    }
)
# Embedded fonts and images are most of a large style sheet, and their bytes affect no text.
_BASE64_PAYLOAD = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]+")
_FONT_SIZE = re.compile(r"(\d{0,4}\.?\d{1,9})(pt|px|em|rem|%|)")
# Relative units assume a base font size of 12 points.
_POINTS_PER_UNIT = {"pt": 1.0, "px": 0.75, "em": 12.0, "rem": 12.0, "%": 0.12, "": 1.0}


class CssParser:
    """Parses the style sheets and `style` attributes of one file, within a size limit.

    tinycss2 allocates an object for each token, so the input size bounds its time and memory.
    Both methods raise `FileError` for CSS that exceeds a limit.
    """

    def __init__(self, file_name: str, max_text_characters: int) -> None:
        self._file_name = file_name
        self._remaining_characters = MAX_CSS_SHARE * max_text_characters
        self._attribute_cache: dict[str, dict[str, str]] = {"": {}}

    def parse_sheets(self, sheets: Iterable[str]) -> dict[str, dict[str, str]]:
        """Return the declarations in `sheets` by selector, such as "p", ".c3" or "span.c3".

        At-rules, such as @media, and nested rules are ignored, because they may not apply.
        """
        declarations_by_selector: dict[str, dict[str, str]] = {}
        for sheet in sheets:
            for rule in tinycss2.parse_stylesheet(self._tokenize(sheet)):
                if rule.type != "qualified-rule":
                    continue
                if declarations := self._parse_declarations(rule.content):
                    for selector in self._split_selectors(rule.prelude):
                        declarations_by_selector.setdefault(selector, {}).update(declarations)
        return declarations_by_selector

    def parse_attribute(self, style: str) -> Mapping[str, str]:
        """Return the declarations in the `style` attribute of an element."""
        if style not in self._attribute_cache:
            self._attribute_cache[style] = self._parse_declarations(self._tokenize(style))
        return self._attribute_cache[style]

    def _parse_declarations(self, tokens: list[Node]) -> dict[str, str]:
        return {
            node.lower_name: self._serialize(node.value).lower()
            for node in tinycss2.parse_blocks_contents(tokens)
            if node.type == "declaration" and node.lower_name in _PROPERTIES
        }

    def _split_selectors(self, prelude: list[Node]) -> list[str]:
        """Split `prelude` at top-level commas, but not at those inside :is() or a string."""
        groups = groupby(prelude, lambda token: token.type == "literal" and token.value == ",")
        return [self._serialize(tokens) for is_comma, tokens in groups if not is_comma]

    def _tokenize(self, css: str) -> list[Node]:
        css = _BASE64_PAYLOAD.sub("", css)
        self._remaining_characters -= len(css)
        if self._remaining_characters < 0 or len(css) > MAX_STYLE_SHEET_CHARACTERS:
            raise self._create_limit_error()
        try:
            return tinycss2.parse_component_value_list(css, skip_comments=True)
        except ValueError as error:
            # An integer has more digits than sys.get_int_max_str_digits().
            raise self._create_limit_error() from error

    def _serialize(self, tokens: Iterable[Node]) -> str:
        try:
            return tinycss2.serialize(tokens).strip()
        except RecursionError as error:
            raise self._create_limit_error() from error

    def _create_limit_error(self) -> FileError:
        cause = "the CSS is too large or too deeply nested. Paste the text into a new document."
        return FileError(self._file_name, "too_large", cause)


def apply_declarations(style: TextStyle, declarations: Mapping[str, str]) -> TextStyle:
    """Return `style` updated with the CSS `declarations`."""
    if not declarations:
        return style
    is_underlined, is_tiny, has_white_text = style.is_underlined, style.is_tiny, style.is_white
    if "text-underline-style" in declarations:
        is_underlined = declarations["text-underline-style"] != "none"
    if any(
        "underline" in declarations.get(f"text-decoration{suffix}", "") for suffix in ("", "-line")
    ):
        is_underlined = True
    if size := _FONT_SIZE.fullmatch(declarations.get("font-size", "")):
        is_tiny = float(size[1]) * _POINTS_PER_UNIT[size[2]] < MIN_LEGIBLE_FONT_SIZE
    if "color" in declarations:
        has_white_text = is_white(declarations["color"]) or declarations["color"] == "transparent"
    is_concealed = (
        declarations.get("display") == "none"
        or declarations.get("visibility") == "hidden"
        or declarations.get("opacity") in ("0", "0.0", "0%")
    )
    fill_properties = ("background", "background-color", "background-image", "fill-color")
    return replace(
        style,
        is_underlined=is_underlined,
        is_tiny=is_tiny,
        is_white=has_white_text,
        is_concealed=style.is_concealed or is_concealed,
        has_background=style.has_background
        or any(is_coloured(declarations.get(key)) for key in fill_properties),
    )
