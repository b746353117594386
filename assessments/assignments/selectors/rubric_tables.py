"""Conversion between traits and the rubric tables that people import and export."""

from collections.abc import Sequence

from assessments.assignments.models.prompts import Trait
from corpora.schemas.letters import LetterScale
from corpora.schemas.rubric_tables import ATTRIBUTE_HEADINGS, PERCENT, RubricTable
from corpora.tables.writer import Cell

# An export has these columns only if a trait has a value for them.
_OPTIONAL_ATTRIBUTES = ("guidance", "rater_scale", "resolution")


def build_table_traits(table: RubricTable) -> list[Trait]:
    """Return the traits of `table`, unsaved and not validated."""
    traits = []
    for row in table.traits:
        trait = Trait(
            name=row.name,
            weight=row.weight,
            kind=row.kind,
            is_mechanics=row.is_mechanics,
            resolution=row.resolution,
        )
        is_named_overall = row.name.casefold() == "overall" and len(table.traits) > 1
        trait.is_overall = is_named_overall if row.is_overall is None else row.is_overall
        if isinstance(row.scale, LetterScale):
            trait.set_letter_scale(row.scale.names)
        else:
            trait.notation = Trait.Notation.PERCENT if row.is_percent else Trait.Notation.POINTS
            trait.minimum, trait.maximum = row.scale.minimum, row.scale.maximum
            trait.step = row.scale.step
        if rater_scale := row.rater_scale:
            trait.rater_minimum, trait.rater_maximum = rater_scale.minimum, rater_scale.maximum
            trait.rater_step = rater_scale.step
        trait.set_levels(row.guidance, row.levels)
        traits.append(trait)
    return traits


def build_rubric_table(traits: Sequence[Trait]) -> tuple[list[str], list[list[Cell]]]:
    """Return the header and a row for each trait, in a layout that `read_rubric_table` reads."""
    scores_by_heading: dict[str, float] = {}
    descriptor_rows = []
    for trait in traits:
        descriptors = {}
        for level in trait.levels:
            heading = f"{trait.format_level(level)}: {level.label}".removesuffix(": ")
            scores_by_heading[heading] = level.minimum
            descriptors[heading] = level.descriptor or level.label
        descriptor_rows.append(descriptors)
    headings = sorted(scores_by_heading, key=scores_by_heading.__getitem__)
    attribute_rows = [_get_attribute_cells(trait) for trait in traits]
    names = [
        name
        for name in ATTRIBUTE_HEADINGS
        if name not in _OPTIONAL_ATTRIBUTES or any(cells[name] for cells in attribute_rows)
    ]
    rows: list[list[Cell]] = [
        [trait.name, *map(descriptors.get, headings), *map(attributes.get, names)]
        for trait, descriptors, attributes in zip(
            traits, descriptor_rows, attribute_rows, strict=True
        )
    ]
    return ["Trait", *headings, *(ATTRIBUTE_HEADINGS[name][0] for name in names)], rows


def _get_attribute_cells(trait: Trait) -> dict[str, Cell]:
    is_percent = trait.notation == Trait.Notation.PERCENT
    return {
        "weight": trait.weight,
        "kind": trait.kind,
        "scale": PERCENT if is_percent else ", ".join(trait.letters) or str(trait.scale),
        "guidance": trait.guidance,
        "is_overall": "yes" if trait.is_overall else "no",
        "is_mechanics": "yes" if trait.is_mechanics else "no",
        "rater_scale": "" if trait.rater_minimum is None else str(trait.rater_scale),
        "resolution": "" if trait.resolution == Trait.Resolution.MEAN else trait.resolution,
    }
