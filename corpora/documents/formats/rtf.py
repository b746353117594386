"""Text extraction from Rich Text Format.

The control word tables come from striprtf. Its converter keeps deleted and hidden text and drops
underlining, so this module tracks the groups itself.
"""

import codecs
import re
from dataclasses import dataclass, field, replace
from itertools import count

from striprtf.striprtf import charset_map, destinations, specialchars

from corpora.documents.formats.text_builder import (
    MIN_LEGIBLE_FONT_SIZE,
    PLAIN_STYLE,
    TextBuilder,
    TextStyle,
)
from corpora.errors import create_damaged_error

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?|(?P<bytes>(?:\\'[0-9a-fA-F]{2})++)"
    rb"|\\(?P<symbol>.)|(?P<brace>[{}])|(?P<text>[^\\{}]+)",
    re.DOTALL,
)
_PARAGRAPH_BREAK_WORDS = frozenset({"par", "sect", "page", "cell", "nestcell", "row", "\n", "\r"})
# List bullets and numbers count as formatting, as in the other formats.
_SKIPPED_DESTINATIONS = (destinations | {"listtext", "pntext"}) - {"field", "fldrslt"}
_UNDERLINE_WORDS = frozenset({"ul", "uld", "uldash", "uldb", "ulth", "ulw", "ulwave"})
_BACKGROUND_WORDS = frozenset({"cb", "cbpat", "chcbpat", "highlight"})
_MAX_GROUP_DEPTH = 500


@dataclass(frozen=True)
class _GroupState:
    style: TextStyle = PLAIN_STYLE
    # The control word that opened a group which is not body text.
    destination: str = ""
    is_deleted: bool = False
    in_field: bool = False
    font: int = 0
    heading_level: int = 0
    # The number of fallback characters that follow each \u, for readers without Unicode.
    fallback_length: int = 1


@dataclass
class _RtfParser:
    builder: TextBuilder
    group: _GroupState = field(default_factory=_GroupState)
    encoding: str = "cp1252"
    font_encodings: dict[int, str] = field(default_factory=dict)
    # The RGB channels of each entry in the colour table.
    colours: list[list[int]] = field(default_factory=lambda: [[]])
    skip_count: int = 0
    high_surrogate: str = ""

    def write_text(self, text: str) -> None:
        if not self.group.destination and not self.group.is_deleted:
            style = self.group.style
            self.builder.write_text(
                text, replace(style, is_underlined=False) if self.group.in_field else style
            )

    def write_bytes(self, data: bytes) -> None:
        if self.group.destination == "colortbl":
            self.colours += [[] for _ in range(min(data.count(b";"), 10))]
        elif not self.group.destination:
            data, self.skip_count = data[self.skip_count :], max(self.skip_count - len(data), 0)
            encoding = self.font_encodings.get(self.group.font, self.encoding)
            self.write_text(data.decode(encoding, "replace"))

    def handle_control_word(self, word: str, number: int | None) -> None:
        group = self.group
        self.builder.has_images |= word == "pict"
        if word == "f":
            self.group = replace(group, font=number or 0)
        elif group.destination:
            if word in ("red", "green", "blue") and group.destination == "colortbl":
                self.colours[-1].append(number or 0)
            elif word == "fcharset" and number and _is_encoding(charset_map.get(number, "")):
                self.font_encodings[group.font] = charset_map[number]
        elif word == "*" or word in _SKIPPED_DESTINATIONS:
            self.group = replace(group, destination=word)
        elif word in _PARAGRAPH_BREAK_WORDS:
            if not group.is_deleted:
                self.builder.end_paragraph(group.heading_level)
        elif word in specialchars:
            self.write_text("-" if word == "_" else specialchars[word])
        elif word == "u" and number is not None:
            self._write_code_unit(chr(number % 0x10000))
        elif word == "ansicpg" and _is_encoding(f"cp{number}"):
            self.encoding = f"cp{number}"
        else:
            self.group = self._apply_formatting(group, word, number)

    def _write_code_unit(self, code_unit: str) -> None:
        """Write a UTF-16 `code_unit`, buffering a high surrogate until its pair is complete."""
        if "\ud800" <= code_unit < "\udc00":
            self.high_surrogate = code_unit
        else:
            pair, self.high_surrogate = self.high_surrogate + code_unit, ""
            self.write_text(pair.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
        self.skip_count = self.group.fallback_length

    def _apply_formatting(self, group: _GroupState, word: str, number: int | None) -> _GroupState:
        is_enabled, style = number != 0, group.style
        match word:
            case "uc":
                return replace(group, fallback_length=max(number or 0, 0))
            case "deleted":
                return replace(group, is_deleted=is_enabled)
            case "fldrslt":
                return replace(group, in_field=True)
            case "outlinelevel":
                level = (number or 0) + 1
                return replace(group, heading_level=level if 1 <= level <= 6 else 0)
            case "pard":
                return replace(group, heading_level=0)
            case "plain":
                return replace(
                    group, style=TextStyle(has_background=style.has_background), is_deleted=False
                )
            case "v":
                style = replace(style, is_concealed=is_enabled)
            case "fs":
                style = replace(style, is_tiny=(number or 24) < 2 * MIN_LEGIBLE_FONT_SIZE)
            case "cf":
                style = replace(style, is_white=min(self._get_colour(number), default=0) >= 0xF0)
            case _ if word in _BACKGROUND_WORDS:
                style = replace(
                    style, has_background=min(self._get_colour(number), default=0xFF) < 0xF0
                )
            case _ if word in _UNDERLINE_WORDS or word == "ulnone":
                style = replace(style, is_underlined=is_enabled and word != "ulnone")
            case _:
                return group
        return replace(group, style=style)

    def _get_colour(self, index: int | None) -> list[int]:
        return self.colours[index] if index and 0 < index < len(self.colours) else []


def _is_encoding(name: str) -> bool:
    try:
        codecs.lookup(name)
    except LookupError:
        return False
    return True


def extract_text(name: str, data: bytes, builder: TextBuilder) -> None:
    """Write the body text of the RTF file `data` to `builder`."""
    parser = _RtfParser(builder)
    group_stack: list[_GroupState] = []
    offset = data.index(b"{")
    for token_count in count():
        builder.check_formatting(token_count)
        token = _TOKEN.match(data, offset)
        if token is None or len(group_stack) > _MAX_GROUP_DEPTH:
            raise create_damaged_error(name)
        offset = token.end()
        if token["brace"] == b"{":
            group_stack.append(parser.group)
        elif token["brace"] and len(group_stack) == 1:
            builder.end_paragraph(parser.group.heading_level)
            return
        elif token["brace"]:
            parser.group, parser.skip_count = group_stack.pop(), 0
        elif token["word"] == b"bin":
            offset += max(int(token["number"] or 0), 0)
        elif token["word"] or token["symbol"]:
            number = int(token["number"]) if token["number"] else None
            parser.handle_control_word((token["word"] or token["symbol"]).decode("latin-1"), number)
        elif token["bytes"]:
            parser.write_bytes(bytes.fromhex(token["bytes"].replace(b"\\'", b"").decode()))
        else:
            parser.write_bytes(token["text"].translate(None, b"\r\n"))
