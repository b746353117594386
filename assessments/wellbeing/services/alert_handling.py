"""Acknowledgement and transfer of wellbeing alerts."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from assessments.core import signals
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import check_text
from assessments.courses.models import Course, get_display_name
from assessments.wellbeing.models import Alert, AlertEvent, AlertReader
from assessments.wellbeing.permissions import (
    get_current_readers,
    get_eligible_contacts,
    get_eligible_readers,
    get_transferable_alerts,
)
from assessments.wellbeing.services import alert_mail
from scoring.errors import InputError

MAX_NOTE_CHARACTERS = 5000


@transaction.atomic
def acknowledge_alert(
    alert: Alert, user: User, note: str = "", revision: int | None = None
) -> bool:
    """Record that `user` has read `revision` of `alert`, by default the current one.

    Return False if words were added after `revision`. The note is then stored, and the alert
    stays unread.
    """
    check_text("The note", note, MAX_NOTE_CHARACTERS)
    alert = _lock_alert(alert)
    is_current = revision in (None, alert.revision)
    if note.strip() or (is_current and not alert.acknowledged_at):
        record_event(alert, AlertEvent.Kind.READ, user, note=note.strip())
    if is_current:
        if not alert.acknowledged_at:
            alert.acknowledged_by, alert.acknowledged_at = user, timezone.now()
        alert.baseline_text, alert.has_pending_words = alert.latest_text, False
        alert.mail_due_at = alert.follow_up_at = None
        alert.save()
    return is_current


@transaction.atomic
def transfer_alert(alert: Alert, actor: User, recipient: User, reason: str) -> None:
    """Make `recipient` a reader of `alert`, record `actor` and `reason`, and notify again.

    Raises:
        InputError: If `actor` may not transfer the alert, `recipient` is not staff or already
            receives it, or `reason` is blank.
    """
    check_text("The reason", reason, MAX_NOTE_CHARACTERS)
    alert = _lock_alert(alert)
    if not get_transferable_alerts(actor).contains(alert):
        raise InputError("This alert has a reader, so only its readers can hand it on.")
    if not reason.strip():
        raise InputError("Give a reason for handing the alert on.")
    if not get_eligible_contacts(alert.course).contains(recipient):
        raise RefusedError(
            Refusal.UNKNOWN_COLLEAGUE,
            "An alert can be handed only to a member of staff with an open account.",
        )
    if get_current_readers().filter(alert=alert, user=recipient, is_recipient=True).exists():
        raise RefusedError(
            Refusal.ALREADY_RECIPIENT, f"{get_display_name(recipient)} already receives this alert."
        )
    alert.readers.update_or_create(
        user=recipient, defaults={"basis": AlertReader.Basis.NAMED, "is_recipient": True}
    )
    # The username distinguishes users with the same name in the audit trail.
    recipient_name = f"{get_display_name(recipient)} ({recipient.username})"
    record_event(
        alert,
        AlertEvent.Kind.TRANSFERRED,
        actor,
        recipient_name=recipient_name,
        note=reason.strip(),
    )
    mark_unread(alert)
    alert_mail.schedule_mail(alert)


def mark_unread(alert: Alert) -> None:
    """Save the locked `alert` as unread. Pages that are already open can no longer clear it."""
    alert.acknowledged_by = alert.acknowledged_at = None
    alert.baseline_text, alert.has_pending_words = alert.latest_text, False
    alert.revision += 1
    alert.save()
    signals.alert_raised.send(None, alert=alert, is_new=False)


def record_event(alert: Alert, kind: AlertEvent.Kind, actor: User | None, **fields: str) -> None:
    alert.events.create(
        kind=kind, actor=actor, actor_name=get_display_name(actor) if actor else "", **fields
    )


def remove_former_readers(instance: Course, **kwargs: Any) -> None:
    """Delete the ineligible readers of the alerts of `instance`, on the course's `pre_delete`.

    After the deletion, former teachers cannot be distinguished from current ones.
    """
    readers = AlertReader.objects.filter(alert__course=instance)
    readers.exclude(pk__in=get_eligible_readers().values("pk")).delete()


def _lock_alert(alert: Alert) -> Alert:
    if locked := Alert.objects.select_for_update().filter(pk=alert.pk).first():
        return locked
    raise InputError("This alert no longer exists, because its student has been erased.")
