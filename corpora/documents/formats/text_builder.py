"""Incremental assembly of a document's text, shared by the format readers."""

import re
from dataclasses import dataclass, field

from corpora.errors import FileError
from corpora.limits import MAX_FORMATTING_SHARE, MAX_PARAGRAPH_SHARE, create_too_long_error

# In points. Text with a smaller font size counts as hidden.
MIN_LEGIBLE_FONT_SIZE = 3.0

_WORD = re.compile(r"\S+")
_HEX_COLOUR = re.compile(r"#?([0-9a-f]{6}|[0-9a-f]{3})")
_NONPRINTING_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\xad\ud800-\udfff\ufffc]")
_MARKUP_SPACE = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\n\f]")
_SPACES = re.compile(r"[^\S\n\xa0\u202f]{2,}|[^\S \n\xa0\u202f]")


def collapse_whitespace(text: str) -> str:
    """Replace each run of whitespace in `text` with one space, as HTML and OpenDocument do."""
    return text if _is_normalized(text) else _MARKUP_SPACE.sub(" ", text)


def _is_normalized(text: str) -> bool:
    """Return True if `text` needs no cleaning. This fast path avoids the regular expressions."""
    return text.isprintable() and "  " not in text and "\ufffc" not in text


def is_white(colour: str) -> bool:
    """Return True if the CSS or Office `colour` is white or nearly white."""
    colour = colour.strip().lower()
    if match := _HEX_COLOUR.fullmatch(colour):
        return all(digit == "f" for digit in match[1][:: len(match[1]) // 3])
    channels = [int(number) for number in re.findall(r"\d{1,3}", colour)[:3]]
    return colour == "white" or (colour.startswith("rgb") and min(channels, default=0) >= 0xF0)


def is_coloured(fill: str | None) -> bool:
    """Return True if white text would be visible on the background `fill`."""
    fill = (fill or "").strip().lower()
    return fill not in ("", "auto", "none", "transparent", "inherit") and not is_white(fill)


@dataclass(frozen=True)
class TextStyle:
    """The formatting that determines whether a run of text is underlined or hidden."""

    is_underlined: bool = False
    is_concealed: bool = False
    is_tiny: bool = False
    is_white: bool = False
    has_background: bool = False

    @property
    def is_hidden(self) -> bool:
        return self.is_concealed or self.is_tiny or (self.is_white and not self.has_background)


PLAIN_STYLE = TextStyle()


@dataclass
class TextBuilder:
    """An accumulator of a document's paragraphs, hidden passages and underlined word count."""

    name: str
    max_characters: int
    mark_headings: bool
    paragraphs: list[str] = field(default_factory=list)
    # None if the format does not record underlining.
    underlined_word_count: int | None = 0
    has_images: bool = False
    _hidden_runs: list[list[str]] = field(default_factory=list)
    _in_hidden: bool = False
    _runs: list[tuple[str, bool]] = field(default_factory=list)
    _length: int = 0
    _paragraph_count: int = 0

    @property
    def hidden_passages(self) -> tuple[str, ...]:
        passages = (
            " ".join(_NONPRINTING_CHARACTERS.sub("", "".join(run)).split())
            for run in self._hidden_runs
        )
        return tuple(passage for passage in passages if any(map(str.isalnum, passage)))

    def check_formatting(self, tag_count: int) -> None:
        """Raise `FileError` if `tag_count` or the paragraph count exceeds its limit.

        A small file can contain enough empty markup to take minutes to parse.
        """
        max_characters = self.max_characters
        if (
            tag_count > MAX_FORMATTING_SHARE * max_characters
            or self._paragraph_count > MAX_PARAGRAPH_SHARE * max_characters
        ):
            cause = "the file has too much formatting. Paste its text into a new document."
            raise FileError(self.name, "too_large", cause)

    def write_text(self, text: str | None, style: TextStyle = PLAIN_STYLE) -> None:
        if not text:
            return
        self._length += len(text.strip())
        if self._length > self.max_characters:
            raise create_too_long_error(self.name, self.max_characters)
        if text.isspace():
            # Whitespace is kept even in a hidden style, and does not end a hidden passage.
            self._runs.append((text, False))
            if self._in_hidden:
                self._hidden_runs[-1].append(text)
            return
        if not style.is_hidden:
            self._runs.append((text, style.is_underlined))
        elif self._in_hidden:
            self._hidden_runs[-1].append(text)
        else:
            self._hidden_runs.append([text])
        if style.is_hidden and not style.is_concealed:
            # White or tiny text still occupies space, so it separates the adjacent words.
            self._runs.append((" ", False))
        self._in_hidden = style.is_hidden

    def end_paragraph(self, heading_level: int = 0) -> None:
        self._paragraph_count += 1
        self.check_formatting(0)
        text = "".join(run for run, _ in self._runs)
        if self.underlined_word_count is not None and any(
            is_underlined for _, is_underlined in self._runs
        ):
            mask = "".join("._"[is_underlined] * len(run) for run, is_underlined in self._runs)
            words = (word for word in _WORD.finditer(text) if any(map(str.isalnum, word[0])))
            self.underlined_word_count += sum(
                "_" in mask[word.start() : word.end()] for word in words
            )
        self._runs.clear()
        self._in_hidden = False
        if not _is_normalized(text):
            lines = _SPACES.sub(" ", _NONPRINTING_CHARACTERS.sub("", text)).split("\n")
            text = re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in lines))
        text = text.strip()
        if text and heading_level and self.mark_headings:
            text = f"{'#' * min(heading_level, 6)} {' '.join(text.split())}"
        if text:
            self.paragraphs.append(text)
