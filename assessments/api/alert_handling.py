"""Raising, acknowledging and handing on wellbeing alerts. No response has a student's text."""

from datetime import datetime
from typing import Literal, TypedDict

from django.contrib.auth.models import User
from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import (
    MAX_NUMBER,
    StrictSerializer,
    build_name_field,
    build_text_field,
    serialize_fields,
)
from assessments.assignments.permissions.access import get_managed_submissions_for
from assessments.core.refusals import Refusal, RefusedError
from assessments.courses.models import Course
from assessments.courses.permissions import get_managed_courses_for
from assessments.wellbeing import permissions
from assessments.wellbeing.models import WellbeingContact
from assessments.wellbeing.services import alert_handling, contacts, screening


class AlertNoteSerializer(StrictSerializer):
    note = build_text_field(alert_handling.MAX_NOTE_CHARACTERS, default="")


class AcknowledgementSerializer(AlertNoteSerializer):
    revision = serializers.IntegerField(
        min_value=0, max_value=MAX_NUMBER, help_text="The `revision` that a person has read."
    )


class AlertTransferSerializer(StrictSerializer):
    recipient = build_name_field(help_text="The username of a member of staff.")
    reason = serializers.CharField(max_length=alert_handling.MAX_NOTE_CHARACTERS)


class ContactSerializer(StrictSerializer):
    contact = build_name_field(
        allow_null=True, help_text="A username. Null sends alerts to the course's teachers."
    )


class RaisedAlertBody(TypedDict):
    id: int


class AlertEventBody(TypedDict):
    id: int
    kind: Literal["read", "extended", "transferred", "reassigned"]
    actor_name: str
    recipient_name: str
    note: str
    created_at: datetime


class OrphanedAlertBody(TypedDict):
    id: int
    course_name: str
    created_at: datetime
    acknowledged_at: datetime | None


class WellbeingContactBody(TypedDict):
    contact: str | None
    # The usernames that a new alert would go to.
    recipients: list[str]


def _find_eligible_contact(course: Course | None, username: str) -> User:
    if user := permissions.get_eligible_contacts(course).filter(username=username).first():
        return user
    raise RefusedError(
        Refusal.UNKNOWN_COLLEAGUE,
        f'No member of staff with an open account has the username "{username}".',
    )


@declare_operation(
    Scope.ALERT_HANDLING,
    {201: RaisedAlertBody},
    get_queryset=get_managed_submissions_for,
    body=AlertNoteSerializer,
    example={"note": "The last paragraph worries me."},
)
def raise_alert(call: ApiCall) -> Reply:
    """Raise an alert on an essay. It goes to the course's wellbeing contact, or its teachers."""
    return 201, {"id": screening.raise_alert(call.instance, call.user, call.data["note"]).pk}


@declare_operation(
    Scope.ALERT_HANDLING,
    {204: None},
    get_queryset=permissions.get_visible_alerts,
    body=AcknowledgementSerializer,
    example={"revision": 0, "note": "Spoke to the student."},
)
def acknowledge_alert(call: ApiCall) -> Reply:
    """Record that a person has read an alert, and what they did."""
    if not alert_handling.acknowledge_alert(call.instance, call.user, **call.data):
        # The exception rolls the note back, so that a second attempt does not duplicate it.
        raise RefusedError(
            Refusal.STALE_ALERT,
            f"The alert is no longer at revision {call.data['revision']}, so nothing was saved. "
            "Read it again.",
        )
    return 204, None


@declare_operation(
    Scope.ALERT_HANDLING,
    {204: None},
    get_queryset=permissions.get_transferable_alerts,
    body=AlertTransferSerializer,
    example={"recipient": "sam.okafor", "reason": "Sam is the student's counsellor."},
)
def transfer_alert(call: ApiCall) -> Reply:
    """Hand an alert on to another member of staff. It becomes unread."""
    recipient = _find_eligible_contact(call.instance.course, call.data["recipient"])
    alert_handling.transfer_alert(call.instance, call.user, recipient, call.data["reason"])
    return 204, None


@declare_operation(
    Scope.ALERT_HANDLING,
    {200: AlertEventBody},
    get_queryset=permissions.get_visible_alerts,
    is_paged=True,
)
def list_alert_events(call: ApiCall) -> Reply:
    """List an alert's history."""
    return call.paginate(
        call.instance.events.all(),
        lambda rows: [serialize_fields(row, AlertEventBody) for row in rows],
    )


@declare_operation(Scope.ALERT_HANDLING, {200: OrphanedAlertBody}, is_paged=True)
def list_orphaned_alerts(call: ApiCall) -> Reply:
    """List the alerts that nobody receives, for an administrator to hand on."""
    alerts = permissions.get_orphaned_alerts(call.user).values(*OrphanedAlertBody.__annotations__)
    return call.paginate(alerts, list)


def _serialize_contact(course: Course) -> WellbeingContactBody:
    named = WellbeingContact.objects.filter(course=course)
    return {
        "contact": named.values_list("user__username", flat=True).first(),
        "recipients": [user.username for user in permissions.get_contacts(course)],
    }


@declare_operation(
    Scope.ALERT_HANDLING, {200: WellbeingContactBody}, get_queryset=get_managed_courses_for
)
def get_wellbeing_contact(call: ApiCall) -> Reply:
    """Read who receives a course's new alerts."""
    return 200, _serialize_contact(call.instance)


@declare_operation(
    Scope.ALERT_HANDLING,
    {200: WellbeingContactBody},
    get_queryset=get_managed_courses_for,
    body=ContactSerializer,
    example={"contact": None},
)
def set_wellbeing_contact(call: ApiCall) -> Reply:
    """Name who receives a course's new alerts. Earlier alerts keep their readers."""
    course, username = call.instance, call.data["contact"]
    contacts.set_contact(course, _find_eligible_contact(course, username) if username else None)
    return 200, _serialize_contact(course)
