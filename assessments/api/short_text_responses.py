"""Correcting and erasing the answers and messages that have been stored."""

from typing import Any, Literal, TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.accounts.permissions import is_administrator
from assessments.api import shared_serializers
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.schema_names import set_schema_name
from assessments.api.shared_serializers import StrictSerializer
from assessments.api.short_text_tasks import (
    StoredTextBody,
    TextFilterSerializer,
    list_texts,
    serialize_text,
)
from assessments.privacy.services.erasure import completion, learner_erasure
from assessments.short_texts import permissions as short_text_permissions
from assessments.short_texts.services import tasks


class CorrectionSerializer(StrictSerializer):
    score = serializers.FloatField(default=None, allow_null=True)
    label: Any = shared_serializers.build_name_field(default="")


class LearnerSerializer(StrictSerializer):
    learner = shared_serializers.build_name_field()


class UncoveredDataBody(TypedDict):
    kind: Literal["student_records", "mentions", "other_tasks", "backups"]
    detail: str


NOT_COVERED: tuple[UncoveredDataBody, ...] = (
    {
        "kind": "student_records",
        "detail": "Any account, essays, drafts, grades and alerts stay. "
        "An administrator erases them with student-erasures/.",
    },
    {"kind": "mentions", "detail": "Texts that name the learner, but are not under this id, stay."},
    {
        "kind": "other_tasks",
        "detail": "Questions and label sets that you cannot open were not searched.",
    },
    {"kind": "backups", "detail": "Backups keep the texts until you delete them."},
)


@set_schema_name("Erased")
class ErasureBody(TypedDict):
    texts: int
    retired_versions: int
    pending_reasons: list[str]
    not_covered: list[UncoveredDataBody]


@declare_operation(Scope.TRAIN, {200: StoredTextBody}, query=TextFilterSerializer, is_paged=True)
def list_stored_texts(call: ApiCall) -> Reply:
    """List the stored texts of every question and label set, such as one learner's."""
    return list_texts(call, short_text_permissions.get_accessible_texts(call.user))


@declare_operation(
    Scope.TRAIN, {200: StoredTextBody}, get_queryset=short_text_permissions.get_accessible_texts
)
def get_stored_text(call: ApiCall) -> Reply:
    """Read a stored text."""
    return 200, serialize_text(call, call.instance)


@declare_operation(
    Scope.TRAIN,
    {200: StoredTextBody},
    get_queryset=short_text_permissions.get_accessible_texts,
    body=CorrectionSerializer,
    example={"label": "help"},
)
def correct_stored_text(call: ApiCall) -> Reply:
    """Give a stored text its right score or label, or with neither take it away.

    The model retrains in the background.
    """
    tasks.label_texts(call.instance.task, [call.instance.pk], **call.data)
    call.instance.refresh_from_db()
    return 200, serialize_text(call, call.instance)


@declare_operation(
    Scope.TRAIN, {204: None}, get_queryset=short_text_permissions.get_accessible_texts
)
def delete_stored_text(call: ApiCall) -> Reply:
    """Delete a stored text. Models that learnt from it go as soon as a new one is trained."""
    tasks.delete_texts(
        short_text_permissions.get_accessible_texts(call.user).filter(pk=call.instance.pk)
    )
    return 204, None


def _add_remaining_data(call: ApiCall, reply: Reply) -> Reply:
    has_all_tasks = is_administrator(call.user)
    return reply[0], {
        **reply[1],
        "pending_reasons": completion.list_pending_reasons(),
        "not_covered": [
            entry for entry in NOT_COVERED if not (has_all_tasks and entry["kind"] == "other_tasks")
        ],
    }


@declare_operation(
    Scope.TRAIN,
    {200: ErasureBody},
    body=LearnerSerializer,
    example={"learner": "u17"},
    after_commit=_add_remaining_data,
)
def erase_learner(call: ApiCall) -> Reply:
    """Erase a learner's texts from all of your questions and label sets.

    Every model that learnt from them is destroyed at once, and a new one is trained.
    `pending_reasons` says what remains on disk. Repeat the request until it is empty.
    `not_covered` says what this operation never erases, such as essays.
    """
    text_count, version_count = learner_erasure.erase_learner(
        call.data["learner"], short_text_permissions.get_accessible_tasks(call.user), call.user
    )
    return 200, {"texts": text_count, "retired_versions": version_count}
