"""Ordinal scales of letters or words, such as F to A, mapped to integers from 0."""

from collections.abc import Iterable
from dataclasses import dataclass

from corpora.schemas.score_cells import is_letter_grade, normalize_score_cell
from corpora.tables.reader import Table
from scoring.errors import InputError
from scoring.scale import Scale

# Each is in ascending order. The first that contains all of a table's grades is used.
_STANDARD_SCALES = [
    standard_scale.split()
    for standard_scale in (
        "F D C B A",
        "F E D C B A",
        "F D- D D+ C- C C+ B- B B+ A- A A+",
        "F E- E E+ D- D D+ C- C C+ B- B B+ A- A A+",
        "U G F E D C B A A*",
        "A1 A2 B1 B2 C1 C2",
        "A1 A1+ A2 A2+ B1 B1+ B2 B2+ C1 C1+ C2",
    )
]


@dataclass(frozen=True)
class LetterScale:
    """An ordinal scale of named grades. The value of a grade is its index in `names`."""

    # In ascending order.
    names: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> LetterScale:
        """Parse `text`, such as "F,D,C,B,A". A standard scale may also be in descending order."""
        names = tuple(name.strip() for name in text.split(","))
        if (
            len(names) < 2
            or not all(names)
            or len(set(map(normalize_score_cell, names))) < len(names)
        ):
            raise InputError(
                f'"{text}" is not a scale. Write MIN:MAX or MIN:MAX:STEP, such as 0:5:0.5, '
                "or each grade once from lowest to highest, such as F,D,C,B,A."
            )
        standard_scale = find_standard_scale(names) or []
        indexes = (
            [standard_scale.index(normalize_score_cell(name).upper()) for name in names]
            if standard_scale
            else []
        )
        is_descending = bool(indexes) and indexes == sorted(indexes, reverse=True)
        return cls(names[::-1] if is_descending else names)

    @property
    def scale(self) -> Scale:
        return Scale(0, len(self.names) - 1)

    @property
    def values(self) -> dict[str, float]:
        return {name: float(index) for index, name in enumerate(self.names)}

    def get_name(self, point: float) -> str:
        return self.names[round(point)]

    def __str__(self) -> str:
        return ", ".join(self.names)


def parse_scale(text: str) -> Scale | LetterScale:
    is_numeric = ":" in text or not any(map(str.isalpha, text))
    return Scale.parse(text) if is_numeric else LetterScale.parse(text)


def guess_letter_scale(table: Table, columns: Iterable[int]) -> LetterScale | None:
    """Return the standard scale of the grades in `columns`, or None if unknown or numeric."""
    cells = {row.cells[column] for column in columns for row in table.rows}
    grades = [cell for cell in cells if is_letter_grade(cell)]
    has_numbers = any(cell.strip()[:1].isdigit() for cell in cells)
    standard_scale = find_standard_scale(grades) if grades and not has_numbers else None
    return LetterScale(tuple(standard_scale)) if standard_scale else None


def find_standard_scale(grades: Iterable[str]) -> list[str] | None:
    normalized_grades = {normalize_score_cell(grade).upper() for grade in grades}
    return next(
        (
            standard_scale
            for standard_scale in _STANDARD_SCALES
            if normalized_grades.issubset(standard_scale)
        ),
        None,
    )
