"""Inference of column roles from the header of an essay table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from corpora.tables.headings import HEADINGS_BY_ROLE, get_heading_key
from corpora.tables.reader import Table

_RATER_WORDS = "rater|marker|grader|scorer|reader|human|judge|teacher|examiner|correcteur"
_SCORE_WORDS = "score|mark|grade|rating|note"
_YEAR_HEADINGS = ("schoolyear", "yeargroup", "yearlevel", "gradelevel", "year", "jahrgangsstufe")
_RATER_NUMBERS = {"first": "1", "1st": "1", "second": "2", "2nd": "2", "third": "3", "3rd": "3"} | {
    letter: str(number) for number, letter in enumerate("abcd", 1)
}
_RATER_HEADING = re.compile(
    rf"(?:(?P<ordinal>first|1st|second|2nd|third|3rd)(?P<noun>{_RATER_WORDS}|{_SCORE_WORDS})"
    rf"|(?P<word>{_RATER_WORDS}|{_SCORE_WORDS}|r|h)(?P<number>\d{{1,2}}|(?<=\w{{5}})[a-d]))"
    rf"(?P<rest>{_SCORE_WORDS}|domain1|name|id)?"
)


@dataclass(frozen=True)
class RatingColumn:
    """A column of one rater's ratings of one trait."""

    trait: str
    column: int
    # The column that names the rater of each row. If None, `rater` applies to all rows.
    rater_column: int | None = None
    rater: str = ""


@dataclass(frozen=True)
class ColumnMapping:
    """The header index of each column role."""

    id: int | None = None
    text: int | None = None
    prompt: int | None = None
    # The columns that identify the student: a full name, first and last names, or an email.
    student: tuple[int, ...] = ()
    # The resolved score of each trait.
    scores: Mapping[str, int] = field(default_factory=dict)
    ratings: tuple[RatingColumn, ...] = ()
    # The columns that name each essay's grader, and the writer's school year.
    grader: int | None = None
    year: int | None = None


def guess_columns(
    table: Table, traits: Sequence[str] = ("score",), overrides: Mapping[str, str] | None = None
) -> ColumnMapping:
    """Infer the column roles from the headings of `table`.

    `overrides` maps "id", "text", "prompt" or a trait to a heading. A trait is matched by name. The
    first trait also matches "score" and its synonyms.
    """
    overridden_columns = {
        role: table.require_column(heading) for role, heading in (overrides or {}).items()
    }
    used_columns: set[int | None] = set(overridden_columns.values())

    def assign_column(role: str, names: Sequence[str]) -> int | None:
        column = (
            overridden_columns[role]
            if role in overridden_columns
            else table.find_column(names, used_columns)
        )
        used_columns.add(column)
        return column

    # Assign traits first, because "content" is both a trait name and a text heading.
    scores = {trait: assign_column(trait, [trait, f"{trait} score"]) for trait in traits}
    text = assign_column("text", HEADINGS_BY_ROLE["text"])
    prompt = assign_column("prompt", HEADINGS_BY_ROLE["prompt"])
    id_column = assign_column("id", HEADINGS_BY_ROLE["id"])
    if traits and scores[traits[0]] is None and (len(traits) == 1 or _is_overall(traits[0])):
        scores[traits[0]] = assign_column(traits[0], HEADINGS_BY_ROLE["score"])
    student = _find_student_columns(table, used_columns)
    if id_column is None:
        id_column = table.find_column(HEADINGS_BY_ROLE["student_id"], used_columns)
    if id_column is None and not student:
        id_column = table.find_column([*HEADINGS_BY_ROLE["row_number"], "essay"], used_columns)
    score_columns = {trait: column for trait, column in scores.items() if column is not None}
    ratings = _find_rating_columns(table, traits, used_columns)
    if (
        not ratings
        and (rater := table.find_column(HEADINGS_BY_ROLE["rater"], used_columns)) is not None
    ):
        ratings = [RatingColumn(trait, column, rater) for trait, column in score_columns.items()]
    grader = table.find_column([*HEADINGS_BY_ROLE["rater"], "teacher"], used_columns)
    year = table.find_column(_YEAR_HEADINGS, used_columns)
    return ColumnMapping(
        id_column, text, prompt, student, score_columns, tuple(ratings), grader, year
    )


def find_longest_column(table: Table) -> int:
    """Return the index of the column with the most text in the first 200 rows.

    This is the fallback for the text column, as in a form export whose heading is the question.
    """
    sample = table.rows[:200]
    return max(range(len(table.header)), key=lambda i: sum(len(row.cells[i]) for row in sample))


def _is_overall(trait: str) -> bool:
    return get_heading_key(trait) in HEADINGS_BY_ROLE["score"]


def _find_student_columns(table: Table, used_columns: set[int | None]) -> tuple[int, ...]:
    first, last = (
        table.find_column(HEADINGS_BY_ROLE[role], used_columns)
        for role in ("first_name", "last_name")
    )
    if first is not None and last is not None:
        return first, last
    # Next to "Vorname", "Name" is the surname.
    if first is not None and (last := table.find_column(["name"], used_columns)) is not None:
        return first, last
    for role in ("student", "email", "username", "student_id", "last_name", "first_name"):
        if (column := table.find_column(HEADINGS_BY_ROLE[role], used_columns)) is not None:
            return (column,)
    return ()


def _find_rating_columns(
    table: Table, traits: Sequence[str], used_columns: set[int | None]
) -> list[RatingColumn]:
    """Match headings such as "rater1", "ideas rater 2", "style 1" and the pair "rater1, score1"."""
    score_columns: dict[tuple[str, str], int] = {}
    ambiguous_columns: dict[str, int] = {}
    name_columns: dict[str, int] = {}
    for index, heading in enumerate(table.header):
        if index in used_columns or not traits:
            continue
        trait, key = _split_trait(get_heading_key(heading), traits)
        match = _RATER_HEADING.fullmatch(f"score{key}" if trait and key.isdigit() else key)
        if not match:
            continue
        rater_number = match["ordinal"] or match["number"]
        rater_number = _RATER_NUMBERS.get(rater_number, rater_number)
        if match["rest"] in ("name", "id"):
            name_columns[rater_number] = index
        elif trait or match["rest"] or re.fullmatch(_SCORE_WORDS, match["noun"] or match["word"]):
            score_columns[trait or traits[0], rater_number] = index
        else:
            ambiguous_columns[rater_number] = index
    for rater_number, index in ambiguous_columns.items():
        # "rater1" holds scores, unless other columns do, in which case it holds the rater's name.
        has_scores = any(rater_number == number for _, number in score_columns)
        if (traits[0], rater_number) in score_columns or (
            has_scores and not _is_score_column(table, index)
        ):
            name_columns[rater_number] = index
        elif _is_score_column(table, index):
            score_columns[traits[0], rater_number] = index
    return [
        RatingColumn(trait, index, name_columns.get(rater_number), f"Rater {rater_number}")
        for (trait, rater_number), index in sorted(score_columns.items(), key=lambda item: item[1])
    ]


def _split_trait(key: str, traits: Sequence[str]) -> tuple[str | None, str]:
    for trait in sorted(traits, key=len, reverse=True):
        trait_key = get_heading_key(trait)
        for remainder in (key.removeprefix(trait_key), key.removesuffix(trait_key)):
            if remainder != key and (remainder.isdigit() or _RATER_HEADING.fullmatch(remainder)):
                return trait, remainder
    return None, key


def _is_score_column(table: Table, column: int) -> bool:
    """Return True if at least half of the non-empty cells are short or start with a non-letter."""
    cells = [cell for row in table.rows if (cell := row.cells[column].strip())]
    return 2 * sum(len(cell) <= 2 or not cell[0].isalpha() for cell in cells) >= len(cells)
