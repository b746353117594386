"""The job that sends alert emails, which contain no student's text or name."""

from collections import defaultdict
from smtplib import SMTPRecipientsRefused
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import send_mail
from django.template.loader import render_to_string

from assessments import jobs
from assessments.wellbeing.models import Alert
from assessments.wellbeing.permissions import get_current_readers
from assessments.wellbeing.services.alert_mail import (
    get_due_alerts,
)


class Envelope(NamedTuple):
    """The key by which alerts are grouped into one message."""

    addresses: tuple[str, ...]
    course_name: str
    is_orphaned: bool


def send_due_mail(lease: jobs.Lease) -> None:
    """Send the due mail of every alert, whichever alert the job was requested for."""
    batches: dict[Envelope, list[Alert]] = defaultdict(list)
    for alert in get_due_alerts().only("course_name", "mail_due_at", "follow_up_at"):
        batches[_build_envelope(alert)].append(alert)
    refusal = None
    for envelope, alerts in batches.items():
        try:
            _send_message(envelope, alerts)
        except SMTPRecipientsRefused as error:
            # One refused address must not block the mail of other courses.
            refusal = error
            continue
        for alert in alerts:
            # If text was added during the delivery, `mail_due_at` has changed and stays set.
            Alert.objects.filter(pk=alert.pk, mail_due_at=alert.mail_due_at).update(
                mail_due_at=None
            )
    if refusal:
        raise refusal
    with lease.complete_jobs():
        pass


def _build_envelope(alert: Alert) -> Envelope:
    """Return an envelope for the recipients of `alert`, or for the superusers if it has none."""
    recipients = get_current_readers().filter(alert=alert, is_recipient=True)
    users = list(User.objects.filter(pk__in=recipients.values("user")))
    is_orphaned = not users
    if is_orphaned:
        users = list(User.objects.filter(is_active=True, is_superuser=True))
    addresses = tuple(sorted({user.email for user in users if user.email}))
    return Envelope(addresses, alert.course_name, is_orphaned)


def _send_message(envelope: Envelope, alerts: list[Alert]) -> None:
    if not envelope.addresses:
        return
    context = {
        "course_name": envelope.course_name,
        "is_orphaned": envelope.is_orphaned,
        "count": len(alerts),
        "is_follow_up": any(alert.follow_up_at for alert in alerts),
        "site": settings.SITE_URL,
    }
    body = render_to_string("alerts/mail.txt", context)
    send_mail("Please read a student's writing soon", body, None, envelope.addresses)
