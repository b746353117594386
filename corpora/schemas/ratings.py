"""Parsing of long-format rating tables: essay id, rater and a score per trait in each row."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from corpora.limits import check_length
from corpora.schemas.columns import guess_columns
from corpora.schemas.essays import MAX_ID_CHARACTERS, EssayRow, ParsedRating, drop_summary_rows
from corpora.schemas.score_cells import ScoreOrCode, read_score_cells
from corpora.tables.headings import HEADINGS_BY_ROLE, count_known_headings, get_heading_key
from corpora.tables.reader import Table, TableRow, normalize_cell, quote_cell
from scoring.errors import InputError

MACHINE_HEADINGS = (
    "machine",
    "machine score",
    "system",
    "system score",
    "sc",
    "predicted",
    "prediction",
)
TIME_HEADINGS = ("time", "timestamp", "rated at", "date", "order", "sequence")
DURATION_HEADINGS = ("seconds", "duration")
# Far above any real scale, and far below the value whose square overflows.
MAX_SCORE_MAGNITUDE = 1e9
MIN_DISAGREEMENT_COUNT = 20

_NUMBER = re.compile(r"-?\d{1,9}(?:[.,]\d+)?", re.ASCII)

# The value of each letter grade, by trait.
LetterValues = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True, slots=True)
class RatingRow:
    # The index in `Table.rows`.
    index: int
    prompt: str
    id: str
    rater: str
    marks: Mapping[str, ScoreOrCode]


def is_rating_table(table: Table) -> bool:
    """Return True if `table` has rater and id columns, and no text column or a repeated id."""
    columns = guess_columns(table)
    if table.find_column(HEADINGS_BY_ROLE["rater"]) is None or columns.id is None:
        return False
    ids = {(_get_cell(row, columns.prompt), _get_cell(row, columns.id)) for row in table.rows}
    return columns.text is None or len(ids) < len(table.rows)


def detect_traits(table: Table) -> tuple[str, ...]:
    """Return "Overall", if present, and the headings of unassigned columns with similar scores."""
    table, overall = drop_summary_rows(table), table.find_column(HEADINGS_BY_ROLE["score"])
    other_roles = {
        get_heading_key(name) for name in (*MACHINE_HEADINGS, *TIME_HEADINGS, *DURATION_HEADINGS)
    }
    scores_by_heading = {
        heading: scores
        for column, heading in enumerate(table.header)
        # "Content" is both a trait name and a text heading, but only a trait has numeric cells.
        if get_heading_key(heading) == "content" or not count_known_headings([heading])
        if get_heading_key(heading) not in other_roles
        and (scores := _collect_distinct_scores(table, column))
    }
    if overall is None:
        return tuple(scores_by_heading)
    # A word count or an age is also numeric, but has another range or is the same for all raters of
    # an essay.
    max_score = max(_collect_distinct_scores(table, overall), default=0)
    raters_disagree = _count_disagreements(table, overall) >= MIN_DISAGREEMENT_COUNT
    return (
        "Overall",
        *(
            name
            for name, trait_scores in scores_by_heading.items()
            if max(trait_scores) <= 2 * max_score
            and (not raters_disagree or _count_disagreements(table, table.header.index(name)))
        ),
    )


def _collect_distinct_scores(table: Table, column: int) -> set[float]:
    """Return the distinct scores in `column`, or an empty set unless most cells are numeric.

    A non-numeric cell in such a column is rejected later, when the trait is parsed.
    """
    cells = [cell for row in table.rows if (cell := _get_cell(row, column))]
    numeric_cells = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    scores = {float(cell.replace(",", ".")) for cell in set(numeric_cells)}
    return scores if len(scores) > 1 and 2 * len(numeric_cells) > len(cells) else set()


def _count_disagreements(table: Table, column: int) -> int:
    columns = guess_columns(table)
    distinct_ratings = {
        (_get_cell(row, columns.prompt), _get_cell(row, columns.id), _get_cell(row, column))
        for row in table.rows
    }
    return len(distinct_ratings) - len({rating[:2] for rating in distinct_ratings})


def iter_rating_rows(
    table: Table, traits: Sequence[str], labels: LetterValues | None = None
) -> Iterator[RatingRow]:
    """Yield the rows of `table` that have at least one score or code, in table order."""
    table = drop_summary_rows(table)
    columns, rater = guess_columns(table, traits), table.find_column(HEADINGS_BY_ROLE["rater"])
    if columns.id is None or rater is None:
        raise table.create_missing_column_error("id" if columns.id is None else "rater")
    if not columns.scores:
        raise table.create_missing_column_error(
            traits[0] if traits and traits[0] != "Overall" else "score"
        )
    marks = {
        trait: read_score_cells(table, column, (labels or {}).get(trait))
        for trait, column in columns.scores.items()
    }
    # Rater and prompt names are case-insensitive, and keep their first spelling.
    prompts: dict[str, str] = {}
    raters: dict[str, str] = {}
    for index, row in enumerate(table.rows):
        row_marks = {
            trait: mark
            for trait, column_marks in marks.items()
            if (mark := column_marks[index]) is not None
        }
        if not row_marks:
            continue
        if any(
            isinstance(mark, float) and abs(mark) > MAX_SCORE_MAGNITUDE
            for mark in row_marks.values()
        ):
            raise InputError(f"{table.format_location(row)}: a number is too large to be a score.")
        for column in (columns.id, rater):
            if not 0 < len(_get_cell(row, column)) <= MAX_ID_CHARACTERS:
                raise InputError(
                    f"{table.format_location(row)}: the {quote_cell(table.header[column])} "
                    f"cell must have from "
                    f"1 to {MAX_ID_CHARACTERS} characters."
                )
        prompt = _get_cell(row, columns.prompt)
        prompt = prompts.setdefault(prompt.casefold(), prompt)
        name = raters.setdefault(_get_cell(row, rater).casefold(), _get_cell(row, rater))
        yield RatingRow(index, prompt, _get_cell(row, columns.id), name, row_marks)
    if not prompts:
        raise InputError(f"{table.name}: the table has no ratings.")


def read_rated_essays(
    table: Table, traits: Sequence[str], labels: LetterValues | None = None
) -> list[EssayRow]:
    """Return one essay per prompt and id. Its text may be in any of its rows, or absent."""
    groups: dict[tuple[str, str], list[RatingRow]] = {}
    for rating_row in iter_rating_rows(table, traits, labels):
        groups.setdefault((rating_row.prompt, rating_row.id), []).append(rating_row)
    text_column, essays = guess_columns(table, traits).text, []
    for (prompt, essay_id), essay_ratings in groups.items():
        rows = [table.rows[rating_row.index] for rating_row in essay_ratings]
        location = table.format_location(rows[0])
        cells = [] if text_column is None else [row.cells[text_column] for row in rows]
        texts = list(dict.fromkeys(cell for cell in cells if cell.strip())) or [""]
        if len(texts) > 1:
            raise InputError(
                f"{location}: the id {quote_cell(essay_id)} is used for two different texts."
            )
        check_length(location, texts[0])
        ratings = (
            ParsedRating(trait, rating_row.rater, mark)
            for rating_row in essay_ratings
            for trait, mark in rating_row.marks.items()
        )
        essays.append(EssayRow(essay_id, texts[0], location, prompt, ratings=tuple(ratings)))
    return essays


def read_times(table: Table) -> list[float | None]:
    """Return the POSIX timestamp or sequence number of each row, or None if it has none."""
    column = table.find_column(TIME_HEADINGS)
    times: list[float | None] = []
    for row in table.rows:
        cell = _get_cell(row, column)
        if not cell or re.fullmatch(r"\d{1,18}(?:\.\d+)?", cell, re.ASCII):
            times.append(float(cell) if cell else None)
            continue
        try:
            rated_at = datetime.fromisoformat(cell)
        except ValueError:
            raise InputError(
                f"{table.format_location(row)}: {quote_cell(cell)} is not a time. Write it "
                f"as 2025-06-30 14:05 "
                "or as a number, or use --in-order if the rows are in order of time."
            ) from None
        times.append(rated_at.replace(tzinfo=rated_at.tzinfo or UTC).timestamp())
    return times


def _get_cell(row: TableRow, column: int | None) -> str:
    return "" if column is None else normalize_cell(row.cells[column])
