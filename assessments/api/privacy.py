"""Export and erasure of a student, for administrators. Names travel in bodies, never in URLs."""

import json
from typing import Any, TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.accounts.permissions import is_administrator
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import (
    Json,
    StrictSerializer,
    WaitSerializer,
    build_id_field,
    build_name_field,
)
from assessments.core.refusals import Refusal, RefusedError
from assessments.privacy.permissions import get_unlinked_essays
from assessments.privacy.services import privacy
from assessments.privacy.services.erasure import completion
from assessments.privacy.services.erasure.mentions import Mention

MAX_MENTION_IDS = 10_000
SUBJECT_FIELDS = ("student", "name", "submission")
EXAMPLE = {"student": "ana.diaz"}


def _build_mention_ids_field(help_text: str) -> serializers.ListField:
    return serializers.ListField(
        child=build_name_field(), max_length=MAX_MENTION_IDS, default=list, help_text=help_text
    )


class DataSubjectSerializer(StrictSerializer):
    student = build_name_field(required=False, help_text="The username of a student's account.")
    name = build_name_field(required=False, help_text="A student with no account, in any course.")
    submission = build_id_field(
        required=False, help_text="An essay with no account, for its writer in that course."
    )

    def validate(self, attrs: Json) -> Json:
        if len(attrs.keys() & SUBJECT_FIELDS) != 1:
            raise serializers.ValidationError("Give one of `student`, `name` and `submission`.")
        return attrs


class ErasureRequestSerializer(DataSubjectSerializer):
    revision = build_name_field(required=False, help_text="From the preview. It must be current.")
    keep = _build_mention_ids_field("Ids of likely mentions to leave, such as a namesake's essay.")
    include = _build_mention_ids_field("Ids of uncertain mentions to erase too.")

    def validate(self, attrs: Json) -> Json:
        if conflicting_ids := set(attrs["keep"]) & set(attrs["include"]):
            raise serializers.ValidationError(
                f'"{min(conflicting_ids)}" is in both `keep` and `include`.'
            )
        return super().validate(attrs)


class StudentExportBody(TypedDict):
    student: str
    prompts: list[dict[str, Any]]
    traits: list[dict[str, Any]]
    # Rows by the kind of record.
    records: dict[str, list[dict[str, Any]]]


class MentionSummaryBody(TypedDict):
    id: str
    description: str
    # False if it may be about someone else.
    is_likely: bool
    course: int | None


class MentionBody(MentionSummaryBody):
    excerpt: str


class ErasurePreviewBody(TypedDict):
    student_name: str
    submissions: list[int]
    mentions: list[MentionBody]
    # The usernames of other accounts with the same name, which stay.
    namesakes: list[str]
    revision: str


class ErasureStatusBody(TypedDict):
    pending_reasons: list[str]


class StudentErasureBody(ErasureStatusBody):
    essays: int
    retired_versions: int
    kept_mentions: list[MentionSummaryBody]
    # Copies that no erasure can delete, such as backups.
    retention_notes: list[str]


def _find_subject(call: ApiCall) -> privacy.DataSubject:
    if "student" in call.data:
        return privacy.DataSubject.from_username(call.data["student"])
    if "name" in call.data:
        return privacy.DataSubject.from_name(call.data["name"])
    if essay := get_unlinked_essays(call.user).filter(pk=call.data["submission"]).first():
        return privacy.DataSubject.from_essay(essay)
    raise RefusedError(
        Refusal.UNKNOWN_SUBMISSION,
        f"No submission without an account has the id {call.data['submission']}.",
    )


def _summarize_mention(mention: Mention) -> MentionSummaryBody:
    return {
        "id": mention.key,
        "description": mention.description,
        "is_likely": mention.is_likely,
        "course": mention.course_id,
    }


@declare_operation(
    Scope.PRIVACY,
    {200: StudentExportBody},
    has_permission=is_administrator,
    body=DataSubjectSerializer,
    example=EXAMPLE,
    is_slow=True,
    quotes_request=True,
)
def export_student(call: ApiCall) -> Reply:
    """Export a student's records, except wellbeing alerts. Other students' names are masked."""
    return 200, json.loads(privacy.export(_find_subject(call)))


@declare_operation(
    Scope.PRIVACY,
    {200: ErasurePreviewBody},
    has_permission=is_administrator,
    body=DataSubjectSerializer,
    example=EXAMPLE,
    is_slow=True,
    quotes_request=True,
)
def preview_student_erasure(call: ApiCall) -> Reply:
    """List a student's essays, and the other records that name them. Nothing is erased."""
    subject = _find_subject(call)
    plan = privacy.create_plan(subject)
    return 200, {
        "student_name": subject.name,
        "submissions": list(subject.essays.values_list("pk", flat=True)),
        "mentions": [
            {**_summarize_mention(mention), "excerpt": mention.excerpt} for mention in plan.mentions
        ],
        "namesakes": [namesake.username for namesake in plan.finder.namesakes],
        "revision": plan.compute_revision(),
    }


def _complete_erasure(call: ApiCall, reply: Reply) -> Reply:
    outcome = completion.complete_erasures(call.query["wait"])
    return reply[0], reply[1] | {
        "pending_reasons": outcome.pending_reasons,
        "retention_notes": outcome.retention_notes,
    }


@declare_operation(
    Scope.PRIVACY,
    {200: StudentErasureBody},
    has_permission=is_administrator,
    body=ErasureRequestSerializer,
    query=WaitSerializer,
    example=EXAMPLE,
    # `apply_plan` commits by itself, and then searches every table outside a transaction.
    is_slow=True,
    after_commit=_complete_erasure,
)
def erase_student(call: ApiCall) -> Reply:
    """Erase a student's account, work and grades, their likely mentions, and the models of them.

    It cannot be undone. `kept_mentions` and `retention_notes` say what it did not cover, and
    `pending_reasons` what is still on disk.
    """
    plan = privacy.create_plan(_find_subject(call))
    if "revision" in call.data and call.data["revision"] != plan.compute_revision():
        raise RefusedError(
            Refusal.STALE_ERASURE,
            "The essays or mentions have changed since that revision, so nothing was erased.",
        )
    kept_ids, included_ids = set(call.data["keep"]), set(call.data["include"])
    if unknown_ids := (kept_ids | included_ids) - {mention.key for mention in plan.mentions}:
        raise RefusedError(
            Refusal.UNKNOWN_MENTION,
            f'No mention has the id "{min(unknown_ids)}", so nothing was erased.',
        )
    selected_ids = (plan.default_keys | included_ids) - kept_ids
    erasure = privacy.apply_plan(plan, selected_ids, call.user)
    return 200, {
        "essays": erasure.essays,
        "retired_versions": erasure.retired_versions,
        "kept_mentions": [
            _summarize_mention(mention)
            for mention in plan.mentions
            if mention.key not in selected_ids
        ],
    }


@declare_operation(
    Scope.PRIVACY, {200: ErasureStatusBody}, has_permission=is_administrator, query=WaitSerializer
)
def get_erasure_status(call: ApiCall) -> Reply:
    """Read what any erasure still leaves on disk. The server retries every minute."""
    call.wait_until(lambda: not completion.list_pending_reasons())
    return 200, {"pending_reasons": completion.list_pending_reasons()}
