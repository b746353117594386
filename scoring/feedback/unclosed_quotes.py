"""Quotation marks that have no partner in their paragraph."""

import re
from collections.abc import Iterator

from scoring.feedback.results import Finding
from scoring.text.analysis import Analysis

# Single quotes are not checked, because they are also apostrophes.
_QUOTE = re.compile('["“”„«»]')
UNCLOSED_MESSAGE = "This quotation is opened but never closed. Add a quotation mark where it ends."
UNOPENED_MESSAGE = "This quotation mark has no partner. Add one where the quotation begins."


def generate_findings(analysis: Analysis, weight: float) -> Iterator[Finding]:
    """Yield at most one finding for each paragraph that has an odd number of quotation marks."""
    text, paragraphs = analysis.text, analysis.paragraphs
    for index, (start, end) in enumerate(paragraphs):
        offset, is_opening = _find_unpaired_mark(text, start, end)
        # Speech that continues is reopened in the next paragraph, and closed only in the last.
        is_continued = index + 1 < len(paragraphs) and _QUOTE.match(text, paragraphs[index + 1][0])
        if offset is not None and not (is_opening and is_continued):
            message = UNCLOSED_MESSAGE if is_opening else UNOPENED_MESSAGE
            yield Finding("unclosed-quotation", weight, message, offset, offset + 1)


def _find_unpaired_mark(text: str, start: int, end: int) -> tuple[int | None, bool]:
    """Return the offset of the first unpaired mark, or None, and whether it opens a quotation."""
    # (offset, whether its position is that of an opening mark)
    marks: list[tuple[int, bool]] = []
    for match in _QUOTE.finditer(text, start, end):
        before = text[match.start() - 1] if match.start() > start else " "
        # After a digit and outside a quotation, it is the symbol for inches.
        if not before.isdigit() or len(marks) % 2:
            marks.append((match.start(), before.isspace() or before in "([—–"))
    if len(marks) % 2 == 0:
        return None, False
    for first, second in zip(marks[::2], marks[1::2], strict=False):
        if not first[1] or second[1]:
            return first
    return marks[-1]
