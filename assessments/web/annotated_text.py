"""The layout of an essay's text with its released inline comments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import itemgetter

from assessments.grading.selectors.annotations import ReleasedAnnotation


@dataclass(frozen=True)
class NumberedComment:
    number: int
    start: int
    end: int
    quote: str
    text: str


@dataclass(frozen=True)
class TextRun:
    text: str
    is_marked: bool
    # The comments whose passage ends with this run.
    numbers: list[int]


@dataclass(frozen=True)
class TextBlock:
    """Whole lines of the text, and the comments that end in the last of them."""

    runs: list[TextRun]
    comments: list[NumberedComment] = field(default_factory=list)


def build_text_blocks(text: str, annotations: Sequence[ReleasedAnnotation]) -> list[TextBlock]:
    """Split `text` after each paragraph in which a comment ends. Passages may overlap.

    Comments on the whole essay come first, in a block without text.
    """
    comments = [
        NumberedComment(
            number, row["start"], row["end"], text[row["start"] : row["end"]], row["text"]
        )
        for number, row in enumerate(sorted(annotations, key=itemgetter("end")), 1)
    ]
    # The offset after the line feed that ends each comment's paragraph.
    block_ends = [
        comment.end and (text.find("\n", comment.end - 1) + 1 or len(text)) for comment in comments
    ]
    boundaries = {offset for comment in comments for offset in (comment.start, comment.end)}
    blocks = []
    for start, end in pairwise([0, *sorted({*block_ends, len(text)})]):
        offsets = sorted({start, end, *(offset for offset in boundaries if start < offset < end)})
        runs = [
            TextRun(
                text[run_start:run_end],
                any(comment.start <= run_start < comment.end for comment in comments),
                [comment.number for comment in comments if comment.end == run_end],
            )
            for run_start, run_end in pairwise(offsets)
        ]
        pairs = zip(comments, block_ends, strict=True)
        blocks.append(
            TextBlock(runs, [comment for comment, block_end in pairs if block_end == end])
        )
    return blocks
