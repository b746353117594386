"""Request serializers and response bodies of the operations on prompts."""

from datetime import datetime
from typing import TypedDict

from rest_framework import serializers

from assessments.api import shared_serializers
from assessments.api.schema_names import set_schema_name
from assessments.api.shared_serializers import Json, StrictSerializer
from assessments.api.traits import TraitBody, TraitFieldsSerializer
from assessments.assignments.models import prompts as prompt_models
from assessments.assignments.services import rubrics
from scoring.settings import METHODS
from scoring.task import MAX_TEXT_CHARACTERS
from scoring.text.languages import LANGUAGES

MAX_LISTED = 200
MAX_DRAFTS = 200


def _build_count_field(max_value: int = shared_serializers.MAX_NUMBER) -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=0, max_value=max_value, required=False, allow_null=True
    )


def _build_corpus_ids_field(help_text: str) -> serializers.ListField:
    return serializers.ListField(
        child=shared_serializers.build_id_field(),
        max_length=MAX_LISTED,
        required=False,
        help_text=help_text,
    )


class ReferenceFieldsSerializer(StrictSerializer):
    kind = serializers.ChoiceField(prompt_models.Reference.Kind.values, required=False)
    title = shared_serializers.build_name_field(default="")
    topic = shared_serializers.build_name_field(default="")
    text = shared_serializers.build_text_field(MAX_TEXT_CHARACTERS)


class ClassAssignmentFieldsSerializer(StrictSerializer):
    class_id = shared_serializers.build_id_field()
    due_at = serializers.DateTimeField(
        default=None, allow_null=True, help_text="Overrides the prompt's `due_at` for this class."
    )


class RubricChangeSerializer(StrictSerializer):
    rubric = shared_serializers.build_id_field(
        required=False, help_text="A rubric of the library. Alone, it sets its current traits."
    )
    traits = shared_serializers.build_list_field(
        TraitFieldsSerializer,
        rubrics.MAX_TRAITS,
        required=False,
        help_text="All of the prompt's traits, by id or name.",
    )


class PromptFieldsSerializer(RubricChangeSerializer):
    title = shared_serializers.build_name_field(required=False)
    text = shared_serializers.build_text_field(MAX_TEXT_CHARACTERS, required=False)
    kind = serializers.ChoiceField(prompt_models.Prompt.Kind.values, required=False)
    language = serializers.ChoiceField(list(LANGUAGES), required=False)
    method = serializers.ChoiceField(list(METHODS), required=False)
    k = _build_count_field()
    keywords = shared_serializers.build_text_field(20_000, required=False)
    students_see_scores = serializers.BooleanField(required=False)
    min_words = _build_count_field()
    max_words = _build_count_field()
    max_drafts = _build_count_field(MAX_DRAFTS)
    due_at = serializers.DateTimeField(required=False, allow_null=True)
    classes = shared_serializers.build_list_field(
        ClassAssignmentFieldsSerializer,
        MAX_LISTED,
        required=False,
        help_text="The classes that the prompt is set for. Empty for the whole course.",
    )
    references = shared_serializers.build_list_field(
        ReferenceFieldsSerializer, MAX_LISTED, required=False
    )
    sources = _build_corpus_ids_field("Corpora that the writers were given.")
    background = _build_corpus_ids_field("Corpora that only widen the semantic space.")


class PromptChangeSerializer(PromptFieldsSerializer):
    revision = shared_serializers.build_name_field(
        required=False, help_text="As last read. If it is stale, 409."
    )


class NewPromptSerializer(PromptFieldsSerializer):
    course = shared_serializers.build_id_field()
    title = shared_serializers.build_name_field()

    def validate(self, attrs: Json) -> Json:
        return require_traits(attrs)


def require_traits(data: Json) -> Json:
    if not data.keys() & {"traits", "rubric"}:
        raise serializers.ValidationError({"traits": ["Give `traits`, or a `rubric`."]})
    return data


class PromptCopySerializer(StrictSerializer):
    course = shared_serializers.build_id_field()
    title = shared_serializers.build_name_field()


class PromptFilterSerializer(StrictSerializer):
    course = shared_serializers.build_id_field(required=False)


class ReferenceBody(TypedDict):
    kind: str
    title: str
    topic: str
    text: str


class ClassAssignmentBody(TypedDict):
    class_id: int
    due_at: datetime | None


class PromptSettingsBody(TypedDict):
    id: int
    course: int
    title: str
    text: str
    kind: str
    language: str
    method: str
    k: int | None
    keywords: str
    students_see_scores: bool
    min_words: int | None
    max_words: int | None
    max_drafts: int | None
    due_at: datetime | None


class PromptBody(PromptSettingsBody):
    url: str
    model_version: int | None
    rubric: int
    rubric_is_current: bool
    rubric_version: int
    traits: list[TraitBody]
    classes: list[ClassAssignmentBody]
    references: list[ReferenceBody]
    sources: list[int]
    background: list[int]


class RevisedPromptBody(PromptBody):
    revision: str


class QueueBody(TypedDict):
    busy: bool
    waiting: int
    queued: int
    running: int
    failed: int
    training: str | None
    training_error: str | None
    waiting_reason: str | None


@set_schema_name("Retried")
class RetryCountBody(TypedDict):
    retried: int
