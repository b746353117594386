"""The options of a table import, and the traits and columns that they select."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.rubrics import Rubric as LibraryRubric
from assessments.assignments.selectors.rubrics import build_traits
from assessments.assignments.services.rubrics import MAX_TRAITS
from corpora.schemas import ratings as long_form
from corpora.schemas.columns import ColumnMapping, guess_columns
from corpora.schemas.letters import parse_scale
from corpora.schemas.rubrics import Rubric, infer_letter_scales
from corpora.tables.reader import Table
from scoring.errors import InputError


@dataclass(frozen=True)
class ImportOptions:
    """The options of a table import. The field names are stored as JSON keys."""

    # If None, each value of the "prompt" column selects or creates a prompt of the course.
    prompt_id: int | None = None
    # If True, rows may repeat stored essays in order to add ratings to them.
    add_ratings: bool = False
    # Headings for "id", "text", "prompt", "student" or a trait, which override inference. An empty
    # heading means that the table has no such column.
    columns: dict[str, str] = field(default_factory=dict)

    # The remaining fields describe new prompts. A scale is MIN:MAX[:STEP] or F,D,C,B,A, and is
    # inferred if empty.
    title: str = ""
    scale: str = ""
    rater_scale: str = ""
    # By trait name: its scale, or an empty string to use `scale`.
    traits: dict[str, str] = field(default_factory=dict)
    text: str = ""
    language: str = "en"
    kind: str = "essay"
    method: str = "combined"
    # Pairs of title and text.
    sources: tuple[tuple[str, str], ...] = ()
    references: tuple[str, ...] = ()
    # If True, the new prompts share one rubric, whose scales are inferred from all their scores.
    shared_rubric: bool = False
    # A rubric of the library, in place of `scale`, `rater_scale` and `traits`.
    rubric_id: int | None = None


def get_trait_names(options: ImportOptions) -> tuple[str, ...]:
    if options.prompt_id is not None:
        traits = Trait.objects.filter(prompt=options.prompt_id)
        return tuple(traits.values_list("name", flat=True))
    if options.rubric_id is not None:
        return tuple(trait.name for trait in load_library_traits(options.rubric_id))
    if len(options.traits) > MAX_TRAITS:
        raise InputError(f"A rubric has at most {MAX_TRAITS} traits.")
    return tuple(options.traits) or ("Overall",)


def load_library_traits(rubric_id: int) -> list[Trait]:
    if (row := LibraryRubric.objects.filter(pk=rubric_id).first()) is None:
        raise InputError(f"There is no rubric number {rubric_id}.")
    return build_traits(row.definition)


def resolve_columns(
    table: Table, traits: Sequence[str], overrides: Mapping[str, str]
) -> ColumnMapping:
    """Infer the columns of `table`, and apply `overrides` (see `ImportOptions.columns`)."""
    explicit_headings = {
        role: heading for role, heading in overrides.items() if heading and role != "student"
    }
    absent_roles = {role for role, heading in overrides.items() if not heading}
    columns = guess_columns(table, traits, explicit_headings)
    if "student" in overrides:
        student = () if "student" in absent_roles else (table.require_column(overrides["student"]),)
        columns = replace(columns, student=student)
    return replace(
        columns,
        id=None if "id" in absent_roles else columns.id,
        prompt=None if "prompt" in absent_roles else columns.prompt,
        scores={
            trait: column for trait, column in columns.scores.items() if trait not in absent_roles
        },
        ratings=tuple(column for column in columns.ratings if column.trait not in absent_roles),
    )


def infer_rubric(table: Table, options: ImportOptions) -> Rubric:
    names = get_trait_names(options)
    if not options.traits and long_form.is_rating_table(table):
        names = long_form.detect_traits(table)[:MAX_TRAITS] or names
    columns = resolve_columns(table, names, options.columns)
    specifications = {name: options.traits.get(name) or options.scale for name in names}
    rubric = {name: parse_scale(text) if text else None for name, text in specifications.items()}
    return infer_letter_scales(table, columns, rubric)
