"""Rubric definitions, and selection of the traits that contribute to a grade."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

from assessments.assignments.models.prompts import Prompt, Trait

# The fields that determine the meaning of a score or a grade. `name` is not one of them.
STRUCTURE_FIELDS = (
    *("minimum", "maximum", "step", "notation", "letters", "is_overall", "is_mechanics"),
    *("rater_minimum", "rater_maximum", "rater_step", "resolution", "weight"),
)
# The fields that a trait takes from its rubric, other than `uid`.
DEFINITION_FIELDS = ("name", "description", "kind", "level_descriptors", *STRUCTURE_FIELDS)

type TraitDefinition = dict[str, Any]


def get_counted_traits(rubric: Sequence[Trait]) -> Sequence[Trait]:
    """Return the overall trait of `rubric` if it has one, or else all its traits."""
    return [trait for trait in rubric if trait.is_overall] or rubric


def serialize_definition(trait: Trait) -> TraitDefinition:
    return {"uid": str(trait.uid)} | {name: getattr(trait, name) for name in DEFINITION_FIELDS}


def build_traits(definition: Iterable[Mapping[str, Any]]) -> list[Trait]:
    """Return an unsaved trait for each entry of `definition`. Omitted fields have defaults."""
    traits = [Trait(**deepcopy(dict(entry))) for entry in definition]
    for trait in traits:
        trait.uid = Trait._meta.get_field("uid").to_python(trait.uid)
    return traits


def is_rubric_current(prompt: Prompt) -> bool:
    """Return True if the traits of `prompt` equal the current version of its rubric."""
    return list(map(serialize_definition, prompt.traits.all())) == prompt.rubric.definition


def match_traits(traits: Sequence[Trait], candidates: Sequence[Trait]) -> list[Trait | None]:
    """Return the counterpart of each of `traits` in `candidates`, by uid or else by name."""
    uids = {trait.uid for trait in traits}
    by_uid = {row.uid: row for row in candidates}
    by_name = {row.name.casefold(): row for row in candidates if row.uid not in uids}
    return [
        by_uid.pop(trait.uid, None) or by_name.pop(trait.name.casefold(), None) for trait in traits
    ]


def instantiate_traits(prompt: Prompt, traits: Sequence[Trait]) -> list[Trait]:
    """Return `traits` as rows of `prompt`, unsaved. Reused stored rows keep their scores."""
    stored = list(Trait.objects.filter(prompt=prompt.pk or 0))
    rows = []
    for trait, match in zip(traits, match_traits(traits, stored), strict=True):
        row = match or Trait()
        for name in ("uid", *DEFINITION_FIELDS):
            setattr(row, name, deepcopy(getattr(trait, name)))
        rows.append(row)
    return rows
