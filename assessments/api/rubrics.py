"""The rubric library."""

from dataclasses import asdict
from typing import Any, TypedDict

from django.db.models import prefetch_related_objects
from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import StrictSerializer, serialize_fields
from assessments.api.traits import TraitBody, TraitFieldsSerializer, merge_traits, serialize_traits
from assessments.assignments.models.prompts import MAX_DESCRIPTION_CHARACTERS
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.permissions.rubrics import (
    get_editable_rubrics_for,
    get_visible_rubrics,
)
from assessments.assignments.selectors.rubric_templates import build_templates
from assessments.assignments.selectors.rubrics import build_traits
from assessments.assignments.services import rubric_library, rubrics
from assessments.courses.permissions import can_create_courses
from assessments.grading.selectors.rubric_updates import RubricUpdatePreview, preview_rubric_update

MAX_UPDATED_PROMPTS = 200
EXAMPLE_TRAITS = [
    {
        "name": "Ideas",
        "kind": "content",
        "weight": 2,
        "minimum": 1,
        "maximum": 2,
        "levels": [
            {"minimum": 1, "label": "Developing", "descriptor": "No clear idea."},
            {"minimum": 2, "label": "Secure", "descriptor": "A clear idea, with support."},
        ],
    }
]


class RubricTraitsSerializer(StrictSerializer):
    traits = shared_serializers.build_list_field(TraitFieldsSerializer, rubrics.MAX_TRAITS)


class RubricFieldsSerializer(StrictSerializer):
    title = shared_serializers.build_name_field(required=False)
    description = shared_serializers.build_text_field(MAX_DESCRIPTION_CHARACTERS, required=False)
    genre = serializers.ChoiceField(Rubric.Genre.values, required=False, allow_blank=True)
    is_shared = serializers.BooleanField(required=False, help_text="Every teacher may use it.")
    is_archived = serializers.BooleanField(required=False)
    traits = shared_serializers.build_list_field(
        TraitFieldsSerializer, rubrics.MAX_TRAITS, required=False, help_text="All, by id or name."
    )


class NewRubricSerializer(RubricFieldsSerializer):
    title = shared_serializers.build_name_field()
    traits = shared_serializers.build_list_field(TraitFieldsSerializer, rubrics.MAX_TRAITS)


class RubricUpdateSerializer(RubricFieldsSerializer):
    revision = shared_serializers.build_name_field(
        required=False, help_text="As last read. If it is stale, 409."
    )
    update_prompts = serializers.ListField(
        child=shared_serializers.build_id_field(),
        max_length=MAX_UPDATED_PROMPTS,
        required=False,
        help_text="Your prompts that take the saved version. All others keep their traits.",
    )


class RubricCopySerializer(StrictSerializer):
    title = shared_serializers.build_name_field(default="")


class RubricSettingsBody(TypedDict):
    id: int
    title: str
    description: str
    genre: str
    is_shared: bool
    is_archived: bool
    version: int


class RubricBody(RubricSettingsBody):
    url: str
    owner: str | None
    revision: str
    traits: list[TraitBody]


class RubricTemplateBody(TypedDict):
    title: str
    description: str
    genre: str
    traits: list[TraitBody]


class RubricTemplatesBody(TypedDict):
    templates: dict[str, RubricTemplateBody]


def _serialize_rubrics(call: ApiCall, rows: list[Rubric]) -> list[Any]:
    prefetch_related_objects(rows, "owner")
    return [
        serialize_fields(row, RubricSettingsBody)
        | {
            "url": call.build_url("rubric", row.pk),
            "owner": row.owner and row.owner.get_username(),
            "revision": rubric_library.get_revision(row),
            "traits": serialize_traits(build_traits(row.definition)),
        }
        for row in rows
    ]


def _save_rubric(call: ApiCall, rubric: Rubric) -> Any:
    data = call.data
    # Omitted fields are merged from `rubric`, so it must not change before the save.
    revision = data.get("revision") or (rubric_library.get_revision(rubric) if rubric.pk else "")
    for name in data.keys() & {"title", "description", "genre"}:
        setattr(rubric, name, data[name])
    base_traits = build_traits(rubric.definition)
    traits = merge_traits(base_traits, data["traits"]) if "traits" in data else None
    saved = rubric_library.save_rubric(
        rubric, traits, call.user, revision=revision, prompt_ids=data.get("update_prompts", ())
    )
    saved = rubric_library.set_rubric_flags(
        saved, call.user, is_shared=data.get("is_shared"), is_archived=data.get("is_archived")
    )
    return _serialize_rubrics(call, [saved])[0]


@declare_operation(Scope.READ, {200: RubricBody}, is_paged=True)
def list_rubrics(call: ApiCall) -> Reply:
    """List your rubrics, the shared ones, and those of your prompts."""
    return call.paginate(
        get_visible_rubrics(call.user), lambda rows: _serialize_rubrics(call, rows)
    )


@declare_operation(Scope.READ, {200: RubricTemplatesBody})
def list_rubric_templates(call: ApiCall) -> Reply:
    """Read the built-in rubrics. Post one to `rubrics/` to use it."""
    templates = {
        key: {name: getattr(template, name) for name in ("title", "description", "genre")}
        | {"traits": serialize_traits(build_traits(template.definition))}
        for key, template in build_templates().items()
    }
    return 200, {"templates": templates}


@declare_operation(
    Scope.WRITE,
    {201: RubricBody},
    has_permission=can_create_courses,
    body=NewRubricSerializer,
    example={"title": "Explanation", "traits": EXAMPLE_TRAITS},
)
def create_rubric(call: ApiCall) -> Reply:
    """Create a rubric."""
    return 201, _save_rubric(call, Rubric())


@declare_operation(Scope.READ, {200: RubricBody}, get_queryset=get_visible_rubrics)
def get_rubric(call: ApiCall) -> Reply:
    """Read a rubric's current version."""
    return 200, _serialize_rubrics(call, [call.instance])[0]


@declare_operation(
    Scope.WRITE,
    {200: RubricBody},
    get_queryset=get_editable_rubrics_for,
    body=RubricUpdateSerializer,
    example={"is_shared": True},
)
def change_rubric(call: ApiCall) -> Reply:
    """Change a rubric. Changed traits make a new version, which only `update_prompts` take."""
    return 200, _save_rubric(call, call.instance)


@declare_operation(
    Scope.WRITE,
    {200: RubricUpdatePreview},
    get_queryset=get_editable_rubrics_for,
    body=RubricTraitsSerializer,
    example={"traits": EXAMPLE_TRAITS},
)
def preview_rubric_version(call: ApiCall) -> Reply:
    """Read the effect that these traits would have on each of your prompts. Nothing is saved."""
    traits = merge_traits(build_traits(call.instance.definition), call.data["traits"])
    rubrics.validate_traits(traits)
    return 200, asdict(preview_rubric_update(call.instance, traits, call.user))


@declare_operation(
    Scope.WRITE,
    {201: RubricBody},
    get_queryset=get_visible_rubrics,
    body=RubricCopySerializer,
    example={"title": "Explanation, year 9"},
)
def copy_rubric(call: ApiCall) -> Reply:
    """Duplicate a rubric as a separate, private one of your own."""
    copy = rubric_library.duplicate_rubric(call.instance, call.user, call.data["title"])
    return 201, _serialize_rubrics(call, [copy])[0]


@declare_operation(Scope.WRITE, {204: None}, get_queryset=get_editable_rubrics_for)
def delete_rubric(call: ApiCall) -> Reply:
    """Delete a rubric that no prompt uses."""
    rubric_library.delete_rubric(call.instance)
    return 204, None
