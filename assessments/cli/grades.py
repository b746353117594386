"""Loading of graded essays and their rubric as training data."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from assessments.cli.command import FileCommand
from assessments.cli.inputs import open_essays, read_members
from corpora.errors import FileError
from corpora.limits import read_bytes
from corpora.schemas.columns import ColumnMapping, guess_columns
from corpora.schemas.essays import EssayRow, check_scale, read_essays
from corpora.schemas.letters import LetterScale, parse_scale
from corpora.schemas.rubric_tables import read_rubric_table
from corpora.schemas.rubrics import (
    Rubric,
    get_letter_values,
    get_trait_columns,
    infer_letter_scales,
    infer_resolution_rules,
)
from corpora.tables.grids import MAX_GRID_BYTES
from corpora.tables.reader import TABLE_SUFFIXES, Table, quote_cell, read_table
from scoring.errors import InputError
from scoring.psychometrics.resolution import ResolutionRule
from scoring.scale import Scale
from scoring.task import Essay, Task, Trait

DEFAULT_TRAIT = "score"
PERCENT_SCALE = Scale(0, 100)


def add_rubric_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the rubric").add_argument
    add(
        "--scale",
        metavar="MIN:MAX[:STEP]",
        help="Or letters from the lowest, such as F,D,C,B,A. By default the grades set it.",
    )
    add(
        "--trait",
        action="append",
        default=[],
        metavar="NAME[=SCALE]",
        help="A column of grades to learn, in place of score. Repeats.",
    )
    add(
        "--rubric",
        type=Path,
        metavar="TABLE",
        help="A grid of traits and levels, which gives the traits with their scales and kinds.",
    )


def read_rubric(options: Namespace) -> tuple[Rubric, dict[str, str]]:
    """Return the scale of each trait, and the kind of each that declares one."""
    if options.rubric:
        if options.trait or options.scale:
            raise InputError("--rubric gives the traits and scales. Leave out --trait and --scale.")
        data = read_bytes(options.rubric, MAX_GRID_BYTES)
        traits = read_rubric_table(str(options.rubric), data).traits
        kinds = {trait.name: trait.kind for trait in traits if trait.kind}
        return {trait.name: trait.scale for trait in traits}, kinds
    rubric: dict[str, Scale | LetterScale | None] = {}
    for argument in options.trait or [DEFAULT_TRAIT]:
        name, _, trait_scale = (part.strip() for part in argument.partition("="))
        if not name or name.casefold() in map(str.casefold, rubric):
            raise InputError(f'--trait "{argument}": each trait needs a name of its own.')
        scale = trait_scale or options.scale
        rubric[name] = None if scale is None else parse_scale(scale)
    return rubric, {}


def apply_trait_kinds(task: Task, kinds: Mapping[str, str]) -> Task:
    traits = (replace(trait, kind=kinds.get(trait.name, trait.kind)) for trait in task.traits)
    return replace(task, traits=tuple(traits))


@dataclass(frozen=True)
class GradedEssays:
    """The essays and the rubric of a graded table."""

    # The file name, for messages.
    name: str
    essays: list[EssayRow]
    # Includes the letter scales inferred from the table.
    rubric: Rubric


def load_grades(
    command: FileCommand, path: Path, rubric: Rubric, documents: Sequence[EssayRow] = ()
) -> GradedEssays:
    """Load a graded table, or a directory or zip file with documents and one table of scores.

    A table without a text column is joined to `documents` by id.
    """
    traits = list(rubric)
    table = open_essays(path, traits)
    if not isinstance(table, Table):
        tables = [member for member in table if member.name.lower().endswith(TABLE_SUFFIXES)]
        if len(tables) != 1:
            raise InputError(
                f"{path}: graded documents need one table beside them, with a row of id and score "
                "for each. The id is the file's name."
            )
        documents = read_members(
            command, path, [member for member in table if member not in tables]
        )
        table = read_table(str(path / tables[0].name), tables[0].load_bytes(), traits)
    if all(table.find_column([name]) is not None for name in ("raw", "low", "high", "provisional")):
        raise InputError(
            f"{table.name}: these are the machine's own scores, which it must not learn from. "
            "Give a table with only the grades that people gave."
        )
    columns = guess_columns(table, traits)
    for name in traits:
        if not get_trait_columns(columns, name):
            raise table.create_missing_column_error(name)
    unscaled_traits = [name for name in traits if not rubric[name]]
    rubric = infer_letter_scales(table, columns, rubric)
    for letters in filter(None, map(rubric.get, unscaled_traits)):
        command.add_message(
            f"The letters in {table.name} are read as {letters}, from lowest to highest."
        )
    labels = get_letter_values(rubric)
    if columns.text is None and documents:
        essays = _join_documents(table, columns, labels, documents)
    else:
        essays = read_essays(table, columns, labels)
    for name in traits:
        if not any(
            isinstance(row.scores.get(name), float) or row.get_ratings(name) for row in essays
        ):
            raise InputError(
                f"{table.name}: no essay has a grade in the column {quote_cell(name)}."
            )
    return GradedEssays(table.name, essays, rubric)


def _join_documents(
    table: Table,
    columns: ColumnMapping,
    labels: Mapping[str, Mapping[str, float]],
    documents: Sequence[EssayRow],
) -> list[EssayRow]:
    rows = tuple(replace(row, cells=(*row.cells, "")) for row in table.rows)
    padded_table = Table(table.name, (*table.header, "text"), rows)
    by_id = {document.id.casefold(): document for document in documents}
    essays: dict[str, EssayRow] = {}
    for row in read_essays(padded_table, replace(columns, text=len(table.header)), labels):
        id_key = row.id.casefold()
        document = by_id.get(id_key) or by_id.get(PurePosixPath(id_key).stem)
        if document is None:
            raise InputError(
                f'{row.location}: there is no "text" column, and no document has the id '
                f"{quote_cell(row.id)}. One has the id {quote_cell(documents[0].id)}."
            )
        if document.id in essays:
            raise InputError(f"{row.location}: duplicate id {quote_cell(document.id)}.")
        if document.error and document.error.reason != "empty" and (row.scores or row.ratings):
            raise FileError(document.location, document.error.reason, document.error.cause)
        essays[document.id] = replace(
            row, id=document.id, text=document.text, markup=document.markup
        )
    return list(essays.values())


@dataclass(frozen=True)
class TrainingData:
    """The traits and essays on which one model is trained."""

    traits: tuple[Trait, ...]
    essays: list[Essay]
    # The row of each essay, as `build_training_data` returns them.
    rows: list[EssayRow] = field(default_factory=list)


def build_training_data(
    command: FileCommand, label: str, rows: Sequence[EssayRow], rubric: Rubric
) -> TrainingData:
    """Resolve the scores of `rows`. `label` names the file, and any prompt, in messages."""
    rules = infer_resolution_rules(label, rows, rubric)
    for name, rule in rules.items():
        check_scale(rows, name, rule.scale)
        if not rubric[name]:
            trait_suffix = "" if name == DEFAULT_TRAIT else f" of {name}"
            command.add_message(
                f"{label}: the grades set the scale{trait_suffix}, {rule.scale}. See --scale."
            )
    traits_with_valid_ratings = [
        name for name in rubric if _validate_ratings(command, rows, name, rules[name])
    ]
    # Ids may repeat across prompts that share one model.
    is_pooled = len({row.id for row in rows}) < len(rows)
    essays, used_rows = [], []
    for row in rows:
        resolved = {name: row.resolve_score(name, rule) for name, rule in rules.items()}
        scores = {name: score for name, score in resolved.items() if score is not None}
        ratings = {
            name: row.get_ratings(name)
            for name in traits_with_valid_ratings
            if name in scores and row.get_ratings(name)
        }
        # An essay with codes instead of scores is excluded from training.
        if scores or not (row.scores or row.ratings):
            essay_id = f"{row.prompt}/{row.id}" if is_pooled else row.id
            essays.append(Essay(essay_id, row.text, scores, ratings, row.markup))
            used_rows.append(row)
    traits = tuple(Trait(name, rule.scale) for name, rule in rules.items())
    return TrainingData(traits, essays, used_rows)


def get_numeric_scale(scale: Scale | LetterScale) -> Scale:
    return scale.scale if isinstance(scale, LetterScale) else scale


def _validate_ratings(
    command: FileCommand, rows: Iterable[EssayRow], trait: str, rule: ResolutionRule
) -> bool:
    """Return True if all ratings of `trait` are within the rater scale.

    Raise `InputError` for an out-of-range rating of an essay that has no resolved score.
    """
    is_valid = True
    for row in rows:
        invalid_ratings = [
            rating for rating in row.get_ratings(trait) if not rule.rater_scale.is_in_range(rating)
        ]
        if invalid_ratings and trait not in row.scores:
            check_scale([row], trait, rule.scale, rule.rater_scale)
        if invalid_ratings and is_valid:
            is_valid = False
            command.add_message(
                f"{row.location}: the rating {invalid_ratings[0]:g} is off the scale of "
                f"{rule.rater_scale}, "
                "so the model learns from the resolved scores alone."
            )
    return is_valid
