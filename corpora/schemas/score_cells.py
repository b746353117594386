"""Parsing of score cells, and inference of a scale from scores."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Literal

from corpora.tables.headings import fold_text
from corpora.tables.reader import Table, quote_cell
from scoring.errors import InputError
from scoring.scale import Scale

ScoreCode = Literal["blank", "unreadable", "off_topic", "other_language"]
ScoreOrCode = float | ScoreCode

_CODES: dict[str, ScoreCode] = {
    **dict.fromkeys(("blank", "empty", "bl", "noresponse", "nr"), "blank"),
    **dict.fromkeys(("unreadable", "illegible", "il", "unscorable"), "unreadable"),
    **dict.fromkeys(("offtopic", "offtask", "offprompt", "ot", "horssujet"), "off_topic"),
    **dict.fromkeys(("otherlanguage", "foreignlanguage", "ol"), "other_language"),
}
_NOT_GRADED = frozenset(
    {"", "na", "nan", "null", "none", "ungraded", "notgraded", "absent", "missing", "excused", "ex"}
)
_NUMBER = re.compile(
    r"(?P<value>[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)"
    r"(?: ?(?P<whole>%|(?:/|out of) ?\d+)| ?(?:points?|pts?|marks?))?",
    re.ASCII,
)
_MINUS = re.compile(" ?[-\N{MINUS SIGN}\N{EN DASH}]")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_MAX_SCORE_CHARACTERS = 40
_STANDARD_STEPS = (1, 0.5, 0.25, 0.2, 0.125, 0.1)


def read_score_cells(
    table: Table, column: int, labels: Mapping[str, float] | None = None
) -> list[ScoreOrCode | None]:
    """Return the score or code in `column` of each row, or None if it is ungraded.

    `labels` maps letter grades to values. Raise `InputError` for an invalid or ambiguous cell.
    """
    values_by_label = {
        normalize_score_cell(label): value for label, value in (labels or {}).items()
    }
    marks_by_cell: dict[str, ScoreOrCode | None] = {}
    denominators: set[str] = set()
    for row in table.rows:
        cell = row.cells[column]
        if cell in marks_by_cell:
            continue
        normalized = normalize_score_cell(cell[: _MAX_SCORE_CHARACTERS + 1])
        number = _NUMBER.fullmatch(normalized) if len(cell) <= _MAX_SCORE_CHARACTERS else None
        location = (
            f"{table.format_location(row)}: {quote_cell(cell)} in column "
            f"{quote_cell(table.header[column])}"
        )
        if normalized in values_by_label:
            marks_by_cell[cell] = values_by_label[normalized]
        elif number and math.isfinite(value := float(number["value"].replace(",", "."))):
            marks_by_cell[cell] = value
            if number["whole"]:
                denominators.add(fold_text(number["whole"]).removeprefix("outof") or "100")
            if len(denominators) > 1:
                raise InputError(f"{location} is out of another total than the scores above it.")
        elif fold_text(normalized) in _CODES:
            marks_by_cell[cell] = _CODES[fold_text(normalized)]
        elif fold_text(normalized) in _NOT_GRADED:
            marks_by_cell[cell] = None
        else:
            expected = f"one of {', '.join(labels)}" if labels else "a number"
            raise InputError(
                f'{location} is not a score. Write {expected}, "blank", "unreadable" or '
                '"off topic", '
                "or leave the cell empty."
            )
    if any(isinstance(mark, float) and mark >= 100 for mark in marks_by_cell.values()):
        _reject_ambiguous_commas(table, column)
    if any("%" in cell for cell in marks_by_cell):
        _reject_ambiguous_fractions(table, column, marks_by_cell)
    return [marks_by_cell[row.cells[column]] for row in table.rows]


def is_letter_grade(cell: str) -> bool:
    """Return True if `cell` is a grade such as "B+": not a number, a code or an ungraded marker."""
    normalized = normalize_score_cell(cell[: _MAX_SCORE_CHARACTERS + 1])
    return not (
        _NUMBER.fullmatch(normalized)
        or fold_text(normalized) in _CODES
        or fold_text(normalized) in _NOT_GRADED
    )


def normalize_score_cell(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell.replace("½", ".5")).replace(" .5", ".5")
    return " ".join(_MINUS.sub("-", text).casefold().split()).replace(" +", "+")


def _reject_ambiguous_commas(table: Table, column: int) -> None:
    for row in table.rows:
        if _THOUSANDS.fullmatch(cell := row.cells[column].strip()):
            raise InputError(
                f"{table.format_location(row)}: {quote_cell(cell)} could be "
                f"{cell.replace(',', '')} or "
                f"{cell.replace(',', '.')}. Write it as one of those."
            )


def _reject_ambiguous_fractions(
    table: Table, column: int, marks_by_cell: Mapping[str, ScoreOrCode | None]
) -> None:
    """Raise `InputError` for a value such as 0.85 among percentages, which may mean 85%."""
    for row in table.rows:
        mark = marks_by_cell[cell := row.cells[column]]
        if isinstance(mark, float) and 0 < mark < 1 and "%" not in cell:
            raise InputError(
                f"{table.format_location(row)}: {quote_cell(cell)} could be {mark:g}% or "
                f"{100 * mark:g}%. "
                "Write it as one of those."
            )


def infer_scale(scores: Collection[float]) -> Scale:
    """Return the scale from min to max of `scores`, with the largest standard step that fits all.

    If no standard step fits, the scores are continuous and the scale has at least 100 points. Raise
    `InputError` if all scores are equal.
    """
    distinct_scores = set(scores)
    low, high = min(distinct_scores), max(distinct_scores)
    if low == high:
        raise InputError(
            f"Every graded essay has the same score, {low:g}. A model needs at least two "
            "different scores to learn from."
        )
    fine_step = 10.0 ** math.floor(math.log10(high - low) - 2)
    for step in _STANDARD_STEPS:
        on_grid = all(abs(score / step - round(score / step)) < 1e-6 for score in distinct_scores)
        if on_grid and step >= fine_step / 10 and high - low > step / 2:
            return Scale(low, high, step)
    bounds = (
        math.floor(low / fine_step + 1e-9) * fine_step,
        math.ceil(high / fine_step - 1e-9) * fine_step,
    )
    return Scale(min(low, round(bounds[0], 9)), max(high, round(bounds[1], 9)), fine_step)
