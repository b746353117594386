"""Students' requests for a second look at a released grade."""

from datetime import datetime
from typing import TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import StrictSerializer, build_id_field
from assessments.grading.models import RegradeRequest
from assessments.grading.permissions import get_managed_regrade_requests
from assessments.grading.services import grades, regrade_answers


class RegradeFilterSerializer(StrictSerializer):
    course = build_id_field(required=False, source="submission__prompt__course")
    prompt = build_id_field(required=False, source="submission__prompt")
    submission = build_id_field(required=False)
    state = serializers.ChoiceField(["open", "answered"], required=False)


class RegradeAnswerSerializer(StrictSerializer):
    answer = serializers.CharField(max_length=grades.MAX_COMMENT_CHARACTERS)


class RegradeRequestBody(TypedDict):
    id: int
    submission: int
    student: str | None
    reason: str
    created_at: datetime
    answer: str
    answered_at: datetime | None


def _serialize_request(request: RegradeRequest) -> RegradeRequestBody:
    student = request.submission.student
    return {
        "id": request.pk,
        "submission": request.submission_id,
        "student": student.username if student else None,
        "reason": request.reason,
        "created_at": request.created_at,
        "answer": request.answer,
        "answered_at": request.answered_at,
    }


@declare_operation(
    Scope.REGRADES, {200: RegradeRequestBody}, query=RegradeFilterSerializer, is_paged=True
)
def list_regrade_requests(call: ApiCall) -> Reply:
    """List students' requests for a second look."""
    if state := call.query.pop("state", None):
        call.query["answered_at__isnull"] = state == "open"
    requests = get_managed_regrade_requests(call.user).filter(**call.query)
    requests = requests.select_related("submission__student").defer("submission__text")
    return call.paginate(requests, lambda rows: list(map(_serialize_request, rows)))


@declare_operation(
    Scope.REGRADES,
    {204: None},
    get_queryset=get_managed_regrade_requests,
    body=RegradeAnswerSerializer,
    example={"answer": "I read it again, and the grade stands."},
)
def answer_regrade_request(call: ApiCall) -> Reply:
    """Answer a request. To change the grade as well, rate the essay and release it again."""
    regrade_answers.answer_request(call.instance, call.user, call.data["answer"])
    return 204, None
