"""What a prompt's scorer has learnt from, and the consent to pool grades with colleagues."""

from typing import TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import StrictSerializer
from assessments.assignments.permissions import access
from assessments.automated_scoring.selectors import training_summary
from assessments.automated_scoring.services import pool_membership


class PoolingChoiceSerializer(StrictSerializer):
    agreed = serializers.BooleanField(help_text="False withdraws the agreement.")


class LearningBody(TypedDict):
    description: str
    # False if the counts are of the grades that the first model will learn from.
    trained: bool
    own_grade_count: int
    other_grade_count: int
    other_prompt_count: int


class PoolingBody(TypedDict):
    # The caller's latest decision, or None if they have made none.
    agreed: bool | None
    course_pooled: bool
    colleague_count: int


@declare_operation(Scope.READ, {200: LearningBody}, get_queryset=access.get_managed_prompts_for)
def get_learning(call: ApiCall) -> Reply:
    """Read how many grades, of how many prompts, the scorer has learnt from."""
    summary = training_summary.get_training_summary(call.instance)
    return 200, {
        "description": summary.description,
        "trained": summary.is_trained,
        "own_grade_count": summary.own_grade_count,
        "other_grade_count": summary.other_grade_count,
        "other_prompt_count": summary.other_prompt_count,
    }


@declare_operation(Scope.READ, {200: PoolingBody}, get_queryset=access.get_managed_prompts_for)
def get_pooling(call: ApiCall) -> Reply:
    """Read whether the grades on a prompt's rubric are pooled with colleagues'."""
    return 200, _serialize_pooling(call)


@declare_operation(
    Scope.WRITE,
    {200: PoolingBody},
    get_queryset=access.get_managed_prompts_for,
    body=PoolingChoiceSerializer,
    example={"agreed": True},
)
def set_pooling(call: ApiCall) -> Reply:
    """Agree to pool your grades on a prompt's rubric, in all your courses, or withdraw.

    A withdrawal deletes the models that it affects, even pinned ones, and retrains their prompts.
    """
    pool_membership.set_consent(call.instance.rubric, call.user, call.data["agreed"])
    return 200, _serialize_pooling(call)


def _serialize_pooling(call: ApiCall) -> PoolingBody:
    status = training_summary.get_sharing_status(call.instance, call.user)
    return {
        "agreed": status.is_given,
        "course_pooled": status.is_course_shared,
        "colleague_count": status.colleague_count,
    }
