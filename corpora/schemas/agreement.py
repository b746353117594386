"""Parsing of agreement tables: a row per essay, with a machine score and human scores."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from corpora.schemas.essays import drop_summary_rows
from corpora.schemas.labels import canonicalize_subgroups
from corpora.schemas.ratings import MACHINE_HEADINGS, MAX_SCORE_MAGNITUDE
from corpora.schemas.score_cells import infer_scale, read_score_cells
from corpora.tables.headings import get_heading_key
from corpora.tables.reader import Table, quote_cell
from scoring.errors import InputError
from scoring.scale import Scale

EXPECTED_HEADINGS = (
    *MACHINE_HEADINGS,
    "human",
    "human1",
    "human2",
    "rater1",
    "rater2",
    "h1",
    "h2",
    "subgroup",
)
MAX_GROUPS = 200

_HUMAN_HEADING = re.compile(
    r"(?:human|rater|reader|marker|sc|h|r)(?:score)?(\d{1,3})(?:score)?|human(?:score)?"
)


@dataclass(frozen=True)
class ScoreTable:
    """The scores and subgroups of the essays that have both a machine and a human score."""

    machine: list[float]
    # A row per essay and a column per rater, with None for a missing score.
    humans: list[list[float | None]]
    # By column heading, the subgroup of each essay, or "".
    subgroups: dict[str, list[str]]
    # The number of rows without a machine score or without any human score.
    excluded_count: int


def read_scores(table: Table, subgroups: list[str], scale: Scale | None = None) -> ScoreTable:
    """Parse `table`. `subgroups` lists column headings, and defaults to "subgroup" or "group"."""
    table = drop_summary_rows(table)
    column = table.find_column(MACHINE_HEADINGS)
    if column is None:
        raise table.create_missing_column_error("machine")
    machine = read_numbers(table, column)
    humans = [
        read_numbers(table, table_column, scale) for table_column in _find_human_columns(table)
    ]
    rows = [list(row) for row in zip(*humans, strict=True)]
    scores_by_index = {
        index: score
        for index, score in enumerate(machine)
        if score is not None and any(rating is not None for rating in rows[index])
    }
    if not scores_by_index:
        raise InputError(f"{table.name}: no row has both the machine's score and a person's.")
    columns: list[int | None] = [table.require_column(name) for name in subgroups]
    columns = columns or [table.find_column(["subgroup", "group"])]
    labels = {
        table.header[table_column]: canonicalize_subgroups(
            table.rows[index].cells[table_column] for index in scores_by_index
        )
        for table_column in columns
        if table_column is not None
    }
    for heading, groups in labels.items():
        if len(set(groups)) > MAX_GROUPS:
            raise InputError(f"{table.name}: {quote_cell(heading)} has over {MAX_GROUPS} groups.")
    return ScoreTable(
        list(scores_by_index.values()),
        [rows[index] for index in scores_by_index],
        labels,
        len(rows) - len(scores_by_index),
    )


def _find_human_columns(table: Table) -> list[int]:
    columns_by_rater: dict[int, int] = {}
    for column, heading in enumerate(table.header):
        match = _HUMAN_HEADING.fullmatch(get_heading_key(heading))
        if (
            match
            and (other_column := columns_by_rater.setdefault(int(match[1] or 1), column)) != column
        ):
            raise InputError(
                f"{table.name}: the columns {quote_cell(table.header[other_column])} and "
                f"{quote_cell(heading)} "
                "could be the same reader. Rename one of them."
            )
    if 1 not in columns_by_rater:
        raise table.create_missing_column_error("human1")
    return [columns_by_rater[rater_number] for rater_number in sorted(columns_by_rater)]


def read_numbers(table: Table, column: int, scale: Scale | None = None) -> list[float | None]:
    """Return the number in `column` of each row, or None for an empty cell or a code.

    Raise `InputError` for a value that is outside `scale` or too large to be a score.
    """
    values = [mark if isinstance(mark, float) else None for mark in read_score_cells(table, column)]
    for row, value in zip(table.rows, values, strict=True):
        if value is not None and (
            abs(value) > MAX_SCORE_MAGNITUDE or (scale and not scale.is_in_range(value))
        ):
            reason = f"off the scale of {scale}" if scale else "too large to be a score"
            raise InputError(
                f"{table.format_location(row)}: {value:g} in column "
                f"{quote_cell(table.header[column])} is {reason}."
            )
    return values


def infer_statistics_scale(scores: Iterable[float]) -> Scale:
    """Infer a scale from `scores`. Constant scores, which training rejects, are accepted."""
    distinct_scores = set(scores)
    return infer_scale(
        distinct_scores
        if len(distinct_scores) > 1
        else {*distinct_scores, min(distinct_scores) + 1}
    )
