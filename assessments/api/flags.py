"""Operations on flags, plagiarism matches and source attribution."""

from datetime import datetime
from typing import Literal, TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.schema_names import set_schema_name
from assessments.api.shared_serializers import StrictSerializer, serialize_fields
from assessments.assignments.permissions import access
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.automated_scoring.models import flags as flag_models
from assessments.automated_scoring.models import matches
from assessments.automated_scoring.services import flags


class FlagFilterSerializer(StrictSerializer):
    prompt = shared_serializers.build_id_field(required=False, source="submission__prompt")
    submission = shared_serializers.build_id_field(required=False)
    state = serializers.ChoiceField(flag_models.Flag.State.values, required=False)
    kind = shared_serializers.build_name_field(required=False)


class DecisionSerializer(StrictSerializer):
    confirmed = serializers.BooleanField()
    reason = shared_serializers.build_text_field(flags.MAX_REASON_CHARACTERS)


class FlagBody(TypedDict):
    id: int
    submission: int
    kind: str
    title: str
    reason: str
    spans: list[list[int]]
    state: Literal["open", "confirmed", "dismissed"]
    resolution: str
    resolved_at: datetime | None


class PassageBody(TypedDict):
    span: list[int]
    other_span: list[int]
    kind: str


class MatchBody(TypedDict):
    kind: str
    share: float
    reason: str
    # Neither is set for an essay of a course that the caller cannot open.
    other_submission: int | None
    document: str | None
    came_first: int | None
    passages: list[PassageBody]


class OriginBody(TypedDict):
    title: str
    passage: str
    similarity: float


class SentenceBody(TypedDict):
    span: list[int]
    origins: list[OriginBody]


@set_schema_name("Sources")
class SentenceSourcesBody(TypedDict):
    sentences: list[SentenceBody]


@declare_operation(Scope.READ, {200: FlagBody}, query=FlagFilterSerializer, is_paged=True)
def list_flags(call: ApiCall) -> Reply:
    """List flags."""
    queryset = automated_scoring_permissions.get_visible_flags(call.user).filter(**call.query)
    return call.paginate(queryset, lambda rows: [serialize_fields(row, FlagBody) for row in rows])


@declare_operation(
    Scope.READ, {200: FlagBody}, get_queryset=automated_scoring_permissions.get_visible_flags
)
def get_flag(call: ApiCall) -> Reply:
    """Read a flag."""
    return 200, serialize_fields(call.instance, FlagBody)


@declare_operation(
    Scope.WRITE,
    {200: FlagBody},
    get_queryset=automated_scoring_permissions.get_visible_flags,
    body=DecisionSerializer,
    example={"confirmed": False, "reason": "The two worked together, as agreed."},
)
def decide_flag(call: ApiCall) -> Reply:
    """Confirm or dismiss a flag. Neither changes a score."""
    return 200, serialize_fields(
        flags.resolve_flag(call.instance, call.user, **call.data), FlagBody
    )


@declare_operation(
    Scope.READ, {200: MatchBody}, get_queryset=access.get_managed_submissions_for, is_paged=True
)
def list_matches(call: ApiCall) -> Reply:
    """List the passages that an essay shares with other essays and with documents."""
    queryset = call.instance.matches.select_related("other__prompt")
    return call.paginate(queryset, lambda rows: [_serialize_match(call, row) for row in rows])


def _serialize_match(call: ApiCall, row: matches.PlagiarismMatch) -> MatchBody:
    other = automated_scoring_permissions.get_visible_matched_submission(call.user, row)
    first = row.earlier_submission if other else None
    return {
        "kind": row.kind,
        "share": row.share,
        "reason": row.reason,
        "other_submission": other.pk if other else None,
        "document": row.title or None,
        "came_first": first.pk if first else None,
        "passages": [
            {"span": entry["span"], "other_span": entry["other_span"], "kind": entry["kind"]}
            for entry in row.passages
        ],
    }


@declare_operation(
    Scope.READ, {200: SentenceSourcesBody}, get_queryset=access.get_managed_submissions_for
)
def get_sources(call: ApiCall) -> Reply:
    """For each sentence of an essay, the two documents that it most likely came from."""
    # It loads the numeric libraries, which most calls do not need.
    from assessments.automated_scoring.selectors import attribution

    sentences = [
        {
            "span": entry.span,
            "origins": [serialize_fields(origin, OriginBody) for origin in entry.origins],
        }
        for entry in attribution.attribute_sentences(call.instance)
    ]
    return 200, {"sentences": sentences}
