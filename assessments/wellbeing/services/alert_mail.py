"""Scheduling of alert emails, which contain no student's text or name."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from assessments import jobs
from assessments.wellbeing.models import ALERT_MAIL, Alert

# The minimum time between two mails about text added to an alert that is still unread.
FOLLOW_UP_INTERVAL = timedelta(minutes=10)


def schedule_mail(alert: Alert, due_at: datetime | None = None) -> None:
    """Mail the recipients of the saved `alert` at `due_at`, by default now."""
    if not settings.EMAIL_URL:
        return
    alert.mail_due_at = due_at or timezone.now()
    alert.save(update_fields=["mail_due_at"])
    if alert.mail_due_at <= timezone.now():
        _request_job(alert)


def schedule_follow_up(alert: Alert) -> None:
    """Mail about added text: at once the first time, then at most every `FOLLOW_UP_INTERVAL`."""
    now = timezone.now()
    if alert.follow_up_at is None or alert.follow_up_at <= now:
        earliest = alert.follow_up_at + FOLLOW_UP_INTERVAL if alert.follow_up_at else now
        alert.follow_up_at = max(now, earliest)
        alert.save(update_fields=["follow_up_at"])
    # A mail that is still waiting is not postponed.
    is_waiting = alert.mail_due_at is not None and alert.mail_due_at <= now
    schedule_mail(alert, now if is_waiting else alert.follow_up_at)


def request_due_mail() -> None:
    """Queue postponed mail, and mail whose job has used up its attempts during an outage."""
    if settings.EMAIL_URL and (alert := get_due_alerts().first()):
        _request_job(alert)


def get_due_alerts() -> QuerySet[Alert]:
    return Alert.objects.filter(mail_due_at__lte=timezone.now())


def _request_job(alert: Alert) -> None:
    # Without these links, deleting the essay or the prompt does not delete the job.
    jobs.request_job(ALERT_MAIL, alert, prompt_id=None, submission_id=None)
