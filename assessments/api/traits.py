"""The representation of a trait, which prompts and rubrics share."""

from collections.abc import Sequence
from copy import copy
from dataclasses import asdict
from typing import Any, TypedDict

from rest_framework import serializers

from assessments.api import shared_serializers
from assessments.api.shared_serializers import Json, StrictSerializer, serialize_fields
from assessments.assignments.models.prompts import (
    MAX_DESCRIPTION_CHARACTERS,
    MAX_DESCRIPTOR_CHARACTERS,
    MAX_LEVELS,
    Trait,
)
from assessments.assignments.services import rubrics
from corpora.schemas.rubric_levels import Level
from scoring.errors import InputError

MAX_LETTERS = 100


def _build_optional_float_field(**options: Any) -> serializers.FloatField:
    return serializers.FloatField(required=False, allow_null=True, **options)


class LevelFieldsSerializer(StrictSerializer):
    minimum = serializers.FloatField(help_text="The level's score, or the lowest of its band.")
    maximum = serializers.FloatField(required=False, help_text="Only for a band.")
    label = shared_serializers.build_name_field(default="")  # type: ignore[assignment]
    descriptor = shared_serializers.build_text_field(MAX_DESCRIPTOR_CHARACTERS, default="")


class TraitFieldsSerializer(StrictSerializer):
    id = serializers.UUIDField(required=False, help_text="Identifies a trait that is renamed.")
    name = shared_serializers.build_name_field(
        required=False, help_text="Overall, unless `id` is given."
    )
    is_overall = serializers.BooleanField(
        required=False, help_text="It is the whole grade. True for a new trait named Overall."
    )
    description = shared_serializers.build_text_field(MAX_DESCRIPTION_CHARACTERS, required=False)
    levels = shared_serializers.build_list_field(
        LevelFieldsSerializer, MAX_LEVELS, required=False, help_text="On the raters' scale."
    )
    weight = serializers.FloatField(required=False, help_text="Multiplies its score in the grade.")
    kind = serializers.ChoiceField(Trait.Kind.values, required=False, allow_blank=True)
    minimum = serializers.FloatField()
    maximum = serializers.FloatField()
    step = serializers.FloatField(required=False)
    notation = serializers.ChoiceField(Trait.Notation.values, required=False)
    letters = serializers.ListField(
        child=shared_serializers.build_name_field(),
        max_length=MAX_LETTERS,
        required=False,
        help_text="For the notation `letters`, one for each point, lowest first.",
    )
    is_mechanics = serializers.BooleanField(required=False)
    rater_minimum = _build_optional_float_field(help_text="Only where raters use another scale.")
    rater_maximum = _build_optional_float_field()
    rater_step = _build_optional_float_field()
    resolution = serializers.ChoiceField(Trait.Resolution.values, required=False)


class LevelBody(TypedDict):
    minimum: float
    maximum: float
    label: str
    descriptor: str


class TraitBody(TypedDict):
    id: str
    name: str
    is_overall: bool
    description: str
    levels: list[LevelBody]
    weight: float
    kind: str
    minimum: float
    maximum: float
    step: float
    notation: str
    letters: list[str]
    is_mechanics: bool
    rater_minimum: float | None
    rater_maximum: float | None
    rater_step: float | None
    resolution: str


def serialize_traits(traits: Sequence[Trait]) -> list[Json]:
    bodies = [
        serialize_fields(trait, TraitBody)
        | {"id": str(trait.uid), "levels": list(map(asdict, trait.levels))}
        for trait in traits
    ]
    if len(traits) == 1:
        # A client that sends the trait back beside a new one gets what the name implies.
        bodies[0]["is_overall"] = traits[0].name.casefold() == "overall"
    return bodies


def merge_traits(base_traits: Sequence[Trait], entries: list[Json]) -> list[Trait]:
    """Apply `entries` to `base_traits`, matched by id or else by name. Others become new traits."""
    by_uid = {trait.uid: trait for trait in base_traits}
    # Something new may be made from another's traits, whose ids mean nothing to it.
    uids = [entry.get("id") if base_traits else None for entry in entries]
    by_name = {trait.name: trait for trait in base_traits if trait.uid not in uids}
    traits, overall_candidates = [], []
    for uid, entry in zip(uids, entries, strict=True):
        if uid is not None and uid not in by_uid:
            raise InputError(f"The trait id {uid} is repeated, or is not in this rubric.")
        base = by_uid.pop(uid) if uid else by_name.pop(entry.get("name", "Overall"), None)
        traits.append(_apply_entry(base, entry))
        if entry.get("is_overall") is not False and (base is None or len(base_traits) == 1):
            overall_candidates.append(traits[-1])
    rubrics.mark_overall_trait(traits, overall_candidates)
    return traits


def _apply_entry(base: Trait | None, entry: Json) -> Trait:
    trait = copy(base) if base else Trait()
    for name in entry.keys() - {"id", "levels"}:
        setattr(trait, name, entry[name])
    if entry.get("letters") and "notation" not in entry:
        trait.notation = Trait.Notation.LETTERS
    levels = [Level(**{"maximum": row["minimum"]} | row) for row in entry.get("levels", ())]
    is_redescribed = base is not None and trait.description != base.description
    if "levels" not in entry and not is_redescribed:
        return trait
    stored_descriptors, trait.level_descriptors = trait.level_descriptors, []
    has_old_levels = "levels" not in entry or (base is not None and tuple(levels) == base.levels)
    # A client that edits only the description gets the levels that it now lists.
    if is_redescribed and has_old_levels and trait.levels:
        return trait
    if "levels" not in entry or (has_old_levels and stored_descriptors):
        trait.level_descriptors = stored_descriptors
    else:
        trait.set_levels(trait.guidance, levels)
    return trait
