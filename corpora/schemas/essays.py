"""Parsing of essay tables, with optional scores and ratings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean

from corpora.errors import FileError
from corpora.limits import check_length
from corpora.schemas.columns import ColumnMapping
from corpora.schemas.labels import fold_label
from corpora.schemas.score_cells import ScoreCode, ScoreOrCode, read_score_cells
from corpora.tables.headings import fold_text
from corpora.tables.reader import Table, TableRow, normalize_cell, quote_cell
from scoring.errors import InputError
from scoring.psychometrics.resolution import ResolutionRule
from scoring.scale import Scale
from scoring.task import Markup

MAX_ID_CHARACTERS = 200

_SUMMARY_WORDS = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average"})


@dataclass(frozen=True, slots=True)
class ParsedRating:
    """One rater's score or code for one trait."""

    trait: str
    rater: str
    mark: ScoreOrCode


@dataclass(frozen=True, slots=True)
class EssayRow:
    """An essay read from a table row or a document."""

    id: str
    # Unchanged from the file, so that offsets also apply to the user's copy.
    text: str
    # The origin, for error messages, such as 'essays.csv, row 7'.
    location: str
    prompt: str = ""
    student: str = ""
    # The resolved score or code of each trait that has one in the file.
    scores: Mapping[str, ScoreOrCode] = field(default_factory=dict)
    ratings: tuple[ParsedRating, ...] = ()
    # Set only for an essay read from a document. If `error` is set, `text` is empty.
    markup: Markup = field(default_factory=Markup)
    error: FileError | None = None
    # The cells of the optional columns. `school_years.parse_school_year` reads `year`.
    grader: str = ""
    year: str = ""

    def get_ratings(self, trait: str) -> tuple[float, ...]:
        """Return the numeric ratings of `trait`, excluding codes."""
        marks = (rating.mark for rating in self.ratings if rating.trait == trait)
        return tuple(mark for mark in marks if not isinstance(mark, str))

    def resolve_score(self, trait: str, rule: ResolutionRule) -> float | None:
        return rule.resolve_score(self.scores.get(trait), self.get_ratings(trait))

    def get_code(self, trait: str) -> ScoreCode | None:
        mark = self.scores.get(trait)
        return mark if isinstance(mark, str) else None


def read_essays(
    table: Table, columns: ColumnMapping, labels: Mapping[str, Mapping[str, float]] | None = None
) -> list[EssayRow]:
    """Validate and parse every row. `labels` maps each trait's letter grades to values.

    Ids must be unique within a prompt. Without an id column, the student's name is the id.
    """
    if columns.text is None:
        raise table.create_missing_column_error("text")
    if columns.id is None and not columns.student:
        raise table.create_missing_column_error("id")
    id_columns = columns.student if columns.id is None else (columns.id,)
    table = drop_summary_rows(table, columns.text)
    if not table.rows:
        raise InputError(f"{table.name}: the table has a header but no essays.")

    def read_trait_marks(trait: str, column: int) -> list[ScoreOrCode | None]:
        return read_score_cells(table, column, (labels or {}).get(trait))

    scores = {trait: read_trait_marks(trait, column) for trait, column in columns.scores.items()}
    ratings = [
        (column, read_trait_marks(column.trait, column.column)) for column in columns.ratings
    ]
    # Prompt names are case-insensitive, and keep their first spelling.
    prompts: dict[str, str] = {}
    rows_by_id: dict[tuple[str, str], TableRow] = {}
    essays = []
    for index, row in enumerate(table.rows):
        location, essay_id = table.format_location(row), _join_cells(row, id_columns)
        prompt = _join_cells(row, [columns.prompt])
        prompt = prompts.setdefault(get_prompt_key(prompt), prompt)
        if not essay_id:
            raise InputError(
                f"{location}: the {quote_cell(table.header[id_columns[0]])} cell is empty."
            )
        if len(essay_id) > MAX_ID_CHARACTERS:
            raise InputError(f"{location}: the id has over {MAX_ID_CHARACTERS} characters.")
        if (first_row := rows_by_id.setdefault((prompt, essay_id), row)) is not row:
            raise InputError(
                f"{location}: duplicate id {quote_cell(essay_id)}, already used in "
                f"{first_row.label}."
            )
        check_length(location, row.cells[columns.text])
        essays.append(
            EssayRow(
                id=essay_id,
                text=row.cells[columns.text],
                location=location,
                prompt=prompt,
                student=_join_cells(row, columns.student),
                scores={
                    trait: mark
                    for trait, column_marks in scores.items()
                    if (mark := column_marks[index]) is not None
                },
                ratings=tuple(
                    ParsedRating(
                        column.trait, _join_cells(row, [column.rater_column]) or column.rater, mark
                    )
                    for column, column_marks in ratings
                    if (mark := column_marks[index]) is not None
                ),
                grader=_join_cells(row, [columns.grader]),
                year=_join_cells(row, [columns.year]),
            )
        )
    return essays


def get_prompt_key(name: str) -> str:
    return fold_label(name)


def _join_cells(row: TableRow, columns: Iterable[int | None]) -> str:
    return normalize_cell(" ".join(row.cells[column] for column in columns if column is not None))


def drop_summary_rows(table: Table, text_column: int | None = None) -> Table:
    """Return `table` without trailing rows of totals and averages."""
    rows = list(table.rows)
    while rows:
        text_cells = [cell for cell in rows[-1].cells if any(map(str.isalpha, cell))]
        if len(text_cells) != 1 or fold_text(text_cells[0]) not in _SUMMARY_WORDS:
            break
        # A short answer may itself be "mean", but its row then has an id.
        is_in_text_column = text_column is not None and text_cells[0] == rows[-1].cells[text_column]
        if is_in_text_column and (text_column == 0 or rows[-1].cells[0].strip()):
            break
        rows.pop()
    return replace(table, rows=tuple(rows))


def check_scale(
    essays: Iterable[EssayRow], trait: str, scale: Scale, rater_scale: Scale | None = None
) -> None:
    """Raise `InputError` for a score outside `scale` or a rating that is not on `rater_scale`.

    A resolved score may lie between scale points, because it may be a mean.
    """
    for essay in essays:
        score = essay.scores.get(trait)
        if isinstance(score, float) and not scale.is_in_range(score):
            raise _create_scale_error(essay, trait, "score", score, scale)
        for rating in essay.get_ratings(trait):
            if rater_scale and not rater_scale.has_point(rating):
                raise _create_scale_error(essay, trait, "rating", rating, rater_scale)


def _create_scale_error(
    essay: EssayRow, trait: str, noun: str, value: float, scale: Scale
) -> InputError:
    description = noun if trait == "score" else f"{trait} {noun}"
    return InputError(
        f"{essay.location} (id {quote_cell(essay.id)}): the {description} {value:g} "
        f"is off the scale of {scale}."
    )


def has_summed_scores(essays: Iterable[EssayRow], trait: str) -> bool:
    """Return True if resolved scores are closer to the sums of the ratings than to their means."""
    error_difference = 0.0
    for essay in essays:
        score, ratings = essay.scores.get(trait), essay.get_ratings(trait)
        if isinstance(score, float) and len(ratings) > 1:
            error_difference += abs(score - fmean(ratings)) - abs(score - sum(ratings))
    return error_difference > 0
