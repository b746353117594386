"""Wellbeing alerts."""

from datetime import datetime
from typing import Literal, TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import StrictSerializer, build_id_field
from assessments.wellbeing.models import Alert
from assessments.wellbeing.permissions import get_visible_alerts
from scoring.integrity.revisions import select_missing_sentences


class AlertFilterSerializer(StrictSerializer):
    course = build_id_field(required=False)
    prompt = build_id_field(required=False)
    state = serializers.ChoiceField(["unread", "read"], required=False)


class WellbeingAlertBody(TypedDict):
    id: int
    state: Literal["unread", "read"]
    # It increases when words are added. An acknowledgement names it.
    revision: int
    kinds: list[str]
    title: str
    # The username. None for an essay that has no account.
    student: str | None
    student_name: str
    # Each id is None once its row is deleted.
    course: int | None
    course_name: str
    prompt: int | None
    # The question or label set, for a short text. `prompt_title` is then its name.
    task: int | None
    prompt_title: str
    submission: int | None
    first_text: str
    spans: list[list[int]]
    latest_text: str
    deleted_passages: list[str]
    note: str
    created_at: datetime
    updated_at: datetime
    acknowledged_at: datetime | None


@declare_operation(
    Scope.ALERTS, {200: WellbeingAlertBody}, query=AlertFilterSerializer, is_paged=True
)
def list_alerts(call: ApiCall) -> Reply:
    """List the wellbeing alerts that the token's user may read."""
    filters = dict(call.query)
    if state := filters.pop("state", None):
        filters["acknowledged_at__isnull"] = state == "unread"
    rows = get_visible_alerts(call.user).filter(**filters).select_related("student")
    return call.paginate(rows, lambda page: [serialize_alert(alert) for alert in page])


@declare_operation(Scope.ALERTS, {200: WellbeingAlertBody}, get_queryset=get_visible_alerts)
def get_alert(call: ApiCall) -> Reply:
    """Read a wellbeing alert. This does not acknowledge it."""
    return 200, serialize_alert(call.instance)


def serialize_alert(alert: Alert) -> WellbeingAlertBody:
    return {
        "id": alert.pk,
        "state": "read" if alert.acknowledged_at else "unread",
        "revision": alert.revision,
        "kinds": alert.kinds,
        "title": alert.title,
        "student": alert.student.username if alert.student else None,
        "student_name": alert.writer,
        "course": alert.course_id,
        "course_name": alert.course_name,
        "prompt": alert.prompt_id,
        "task": alert.task_id,
        "prompt_title": alert.prompt_title,
        "submission": alert.submission_id,
        "first_text": alert.first_text,
        "spans": alert.spans,
        "latest_text": alert.latest_text,
        "deleted_passages": select_missing_sentences(alert.deleted_passages, alert.latest_text),
        "note": alert.note,
        "created_at": alert.created_at,
        "updated_at": alert.updated_at,
        "acknowledged_at": alert.acknowledged_at,
    }
