"""Operations that read the offer to accept machine scores unread, accept it, and undo that."""

from dataclasses import asdict
from typing import TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import Json, StrictSerializer, build_id_field
from assessments.assignments.permissions import access
from assessments.grading.selectors import acceptance
from assessments.grading.selectors.release_policy import build_release_summary
from assessments.grading.services import acceptance as acceptance_service

MAX_SELECTED_ESSAYS = 10_000


class OfferedEssaySerializer(StrictSerializer):
    submission = build_id_field()
    fingerprint = serializers.CharField(max_length=64, help_text="As the offer gave it.")


class AcceptanceSerializer(StrictSerializer):
    submissions = serializers.ListField(
        child=OfferedEssaySerializer(), min_length=1, max_length=MAX_SELECTED_ESSAYS
    )


class UndoAcceptanceSerializer(StrictSerializer):
    submissions = serializers.ListField(
        child=build_id_field(),
        max_length=MAX_SELECTED_ESSAYS,
        required=False,
        help_text="Submission ids. Without it, every accepted essay of the prompt.",
    )


class AcceptableEssayBody(TypedDict):
    submission: int
    fingerprint: str
    # By trait name.
    scores: dict[str, float | None]


class ExcludedEssayBody(TypedDict):
    submission: int
    reason: str


class AcceptanceOfferBody(TypedDict):
    state: acceptance.OfferState
    reasons: list[str]
    missing_grade_count: int
    weakest_trait: str | None
    # The percentage of `acceptable` to expect within the margin: on the grade, and by trait name.
    close: Json | None
    close_by_trait: dict[str, Json]
    acceptable: list[AcceptableEssayBody]
    needs_person: list[ExcludedEssayBody]
    accepted: list[int]


class AcceptedEssaysBody(TypedDict):
    accepted: list[int]


class UndoneEssaysBody(TypedDict):
    undone: list[int]


@declare_operation(
    Scope.READ, {200: AcceptanceOfferBody}, get_queryset=access.get_managed_prompts_for
)
def get_acceptance_offer(call: ApiCall) -> Reply:
    """Read which machine scores may be accepted unread, and how close they are likely to be."""
    summary = build_release_summary(call.instance)
    offer = acceptance.build_offer(summary)
    status = offer.status
    return 200, AcceptanceOfferBody(
        state=status.state,
        reasons=list(status.reasons),
        missing_grade_count=status.missing_grade_count,
        weakest_trait=status.weakest_trait.name if status.weakest_trait else None,
        close=asdict(offer.close) if offer.close else None,
        close_by_trait={trait.name: asdict(close) for trait, close in offer.close_by_trait.items()},
        acceptable=[
            {
                "submission": state.essay.pk,
                "fingerprint": acceptance.compute_score_fingerprint(state),
                "scores": {mark.trait.name: mark.value for mark in state.marks},
            }
            for state in offer.acceptable
        ],
        needs_person=[
            {"submission": state.essay.pk, "reason": reason} for state, reason in offer.needs_person
        ],
        accepted=[state.essay.pk for state in acceptance.get_accepted_states(summary)],
    )


@declare_operation(
    Scope.WRITE,
    {200: AcceptedEssaysBody},
    get_queryset=access.get_managed_prompts_for,
    body=AcceptanceSerializer,
    example={"submissions": [{"submission": 1, "fingerprint": "9f2c41d07be35a68"}]},
)
def accept_essays(call: ApiCall) -> Reply:
    """Accept offered scores unread, so that they can be released. If one changed, none is."""
    fingerprints = {entry["submission"]: entry["fingerprint"] for entry in call.data["submissions"]}
    return 200, {
        "accepted": acceptance_service.accept_essays(call.instance, fingerprints, call.user)
    }


@declare_operation(
    Scope.WRITE,
    {200: UndoneEssaysBody},
    get_queryset=access.get_managed_prompts_for,
    body=UndoAcceptanceSerializer,
    example={"submissions": [1]},
)
def undo_acceptance(call: ApiCall) -> Reply:
    """Undo an acceptance, and take back the released grades that nobody has read."""
    essay_ids = call.data.get("submissions")
    return 200, {"undone": acceptance_service.undo_acceptance(call.instance, essay_ids, call.user)}
