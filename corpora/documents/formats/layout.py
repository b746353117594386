"""Heuristic reconstruction of paragraphs from the positioned lines of a PDF."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from corpora.documents.formats.text_builder import PLAIN_STYLE, TextBuilder, TextStyle

BREAK_HYPHEN = "\x02"

_CONCEALED_STYLE = TextStyle(is_concealed=True)
_PAGE_NUMBER = re.compile(r"\W*(?:page |p\. ?|seite |página )?#(?: ?(?:/|of|sur|von|de) ?#)?\W*")
_SENTENCE_END = re.compile(r"[.!?:…][\"'”’»)\]]*$")
# The Symbol and Wingdings fonts encode their bullets in the private use area.
_BULLET = re.compile("[•◦▪●○■\uf020-\uf0ff]")
_LIST_NUMBER = re.compile(r"\d{1,2}[.)]")
# Lines whose left edges are within this many points belong to the same column.
_COLUMN_WIDTH = 60


class PdfWord(NamedTuple):
    """A word with its position and font size, in points."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    hidden: bool


@dataclass(frozen=True, slots=True)
class PdfLine:
    """Consecutive words that share a baseline."""

    words: list[PdfWord]
    page: int
    in_margin: bool
    # The remaining fields describe the visible words.
    text: str
    left: float
    right: float
    baseline: float
    size: float

    @classmethod
    def from_words(cls, words: list[PdfWord], page: int, in_margin: bool) -> PdfLine:
        visible_words = [word for word in words if not word.hidden]
        median_word = sorted(visible_words or words, key=lambda word: word.size)[
            len(visible_words) // 2
        ]
        text = " ".join(word.text for word in visible_words)
        left, right = words[0].left, words[-1].right
        return cls(
            words, page, in_margin, text, left, right, median_word.baseline, median_word.size
        )


def write_paragraphs(lines: list[PdfLine], builder: TextBuilder) -> None:
    """Join `lines` into paragraphs, without headers and footers, and write them to `builder`."""
    lines = _remove_headers_and_footers(lines)
    if not lines:
        return
    layout = _PageLayout.from_lines([line for line in lines if line.text] or lines)
    vocabulary = set(map(_normalize_word, {word.text for line in lines for word in line.words}))
    previous_line: PdfLine | None = None
    for line, next_line in pairwise([*lines, None]):
        assert line is not None
        if previous_line and line.text and layout.is_paragraph_start(previous_line, line):
            builder.end_paragraph(layout.get_heading_level(previous_line))
        for word in line.words[bool(_BULLET.fullmatch(line.words[0].text)) :]:
            text = f"{word.text} "
            if word.text.endswith((BREAK_HYPHEN, "\xad")):
                next_word = next_line.words[0].text if next_line else ""
                text = _resolve_hyphen(word.text[:-1], next_word, vocabulary)
            builder.write_text(text, _CONCEALED_STYLE if word.hidden else PLAIN_STYLE)
        previous_line = line if line.text else previous_line
    builder.end_paragraph(layout.get_heading_level(previous_line) if previous_line else 0)


def _normalize_word(word: str) -> str:
    return word.strip(".,;:!?\"'“”‘’()").casefold()


def _resolve_hyphen(prefix: str, suffix: str, vocabulary: set[str]) -> str:
    """Return `prefix` with a hyphen for a compound (well-known), or without (know-ledge)."""
    from wordfreq import zipf_frequency

    prefix_key, suffix_key = _normalize_word(prefix), _normalize_word(suffix)
    if prefix_key + suffix_key in vocabulary:
        return prefix
    if (
        f"{prefix_key}-{suffix_key}" in vocabulary
        or "-" in prefix_key + suffix_key
        or not suffix[:1].islower()
    ):
        return f"{prefix}-"
    # Two frequent English words whose concatenation is not a word form a compound.
    prefix_frequency, suffix_frequency, joined_frequency = (
        zipf_frequency(word, "en", "small")
        for word in (prefix_key, suffix_key, prefix_key + suffix_key)
    )
    is_compound = (
        not joined_frequency
        and min(prefix_frequency, suffix_frequency) > 4
        and min(len(prefix_key), len(suffix_key)) > 2
    )
    return f"{prefix}-" if is_compound else prefix


def _remove_headers_and_footers(lines: list[PdfLine]) -> list[PdfLine]:
    """Remove page numbers, and margin lines that repeat on several pages."""
    patterns = [
        re.sub(r"\d+", "#", line.text.casefold()) if line.in_margin else "" for line in lines
    ]
    pages_by_pattern = defaultdict(set)
    for line, pattern in zip(lines, patterns, strict=True):
        pages_by_pattern[pattern, round(line.baseline)].add(line.page)
    return [
        line
        for line, pattern in zip(lines, patterns, strict=True)
        if not pattern
        or not (
            _PAGE_NUMBER.fullmatch(pattern)
            or len(pages_by_pattern[pattern, round(line.baseline)]) > 1
        )
    ]


@dataclass(frozen=True)
class _PageLayout:
    """The typographic metrics of a document's body text, in points."""

    font_size: float
    line_spacing: float
    # The maximum right edge of the lines, keyed by left edge in units of _COLUMN_WIDTH.
    right_edges: dict[int, float]
    is_justified: bool
    # If True, a short line alone is weaker evidence of a paragraph break.
    has_paragraph_spacing: bool

    @classmethod
    def from_lines(cls, lines: list[PdfLine]) -> _PageLayout:
        font_size = median(word.size for line in lines for word in line.words)
        baseline_gaps = [
            (upper, upper.baseline - lower.baseline)
            for upper, lower in pairwise(lines)
            if upper.page == lower.page
        ]
        # A line that ends in mid-sentence is nearly always followed by one of the same paragraph.
        mid_sentence_gaps = [
            baseline_gap
            for upper, baseline_gap in baseline_gaps
            if baseline_gap > 0 and not _SENTENCE_END.search(upper.text)
        ]
        gap_counts = Counter(
            round(baseline_gap) for baseline_gap in mid_sentence_gaps
        ).most_common()
        line_spacing = min(
            (gap for gap, count in gap_counts if 2 * count >= gap_counts[0][1]),
            default=1.2 * font_size,
        )
        right_edges: dict[int, float] = defaultdict(float)
        for line in lines:
            column = int(line.left // _COLUMN_WIDTH)
            for adjacent_column in (column - 1, column, column + 1):
                right_edges[adjacent_column] = max(right_edges[adjacent_column], line.right)
        full_line_count = sum(
            right_edges[int(line.left // _COLUMN_WIDTH)] - line.right < 1 for line in lines
        )
        is_justified = len(lines) > 5 and 2 * full_line_count > len(lines)
        has_paragraph_spacing = any(
            baseline_gap > 1.2 * line_spacing and _SENTENCE_END.search(upper.text)
            for upper, baseline_gap in baseline_gaps
        )
        return cls(font_size, line_spacing, dict(right_edges), is_justified, has_paragraph_spacing)

    def get_heading_level(self, line: PdfLine) -> int:
        return (
            0 if line.size < 1.12 * self.font_size else 1 if line.size > 1.7 * self.font_size else 2
        )

    def is_paragraph_start(self, previous: PdfLine, line: PdfLine) -> bool:
        if abs(line.size - previous.size) > 0.1 * self.font_size or _BULLET.match(line.text):
            return True
        ends_sentence = bool(_SENTENCE_END.search(previous.text))
        baseline_gap = previous.baseline - line.baseline
        same_column = previous.page == line.page and baseline_gap > 0
        if same_column and baseline_gap > 1.2 * self.line_spacing * max(
            line.size / self.font_size, 1
        ):
            return True
        if line.text[0].islower() and not ends_sentence:
            return False
        indent = line.left - previous.left if same_column or previous.page != line.page else 0
        if abs(indent) > _COLUMN_WIDTH and same_column:
            return True
        if ends_sentence and (
            line.size < indent < _COLUMN_WIDTH or _LIST_NUMBER.fullmatch(line.words[0].text)
        ):
            return True
        # The line break is a hard one if the next word would have fitted with a wide margin.
        right_edge = self.right_edges[int(previous.left // _COLUMN_WIDTH)]
        if ends_sentence and self.is_justified:
            return right_edge - previous.right > line.size
        spare_width = right_edge - previous.right - (line.words[0].right - line.left)
        return spare_width > (0.1 if ends_sentence and not self.has_paragraph_spacing else 0.25) * (
            right_edge - previous.left
        )
