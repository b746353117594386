"""Fix the readers of existing alerts, and copy into each what must outlive its essay."""

import re
from typing import Any

from django.conf import settings
from django.db import migrations


def select_readers(apps: Any, course_id: int) -> list[dict[str, Any]]:
    """Return those who could read the course's alerts before this migration."""
    active = apps.get_model(settings.AUTH_USER_MODEL).objects.filter(is_active=True)
    contacts = apps.get_model("assessments", "WellbeingContact").objects.filter(course=course_id)
    named = set(contacts.filter(user__in=active).values_list("user", flat=True))
    enrolments = apps.get_model("assessments", "Enrolment").objects.filter(
        course=course_id, user__in=active
    )
    teachers, administrators = (
        set(enrolments.filter(role=role).values_list("user", flat=True))
        for role in ("teacher", "administrator")
    )
    superusers = set(active.filter(is_superuser=True).values_list("pk", flat=True))
    recipients = named or teachers or (administrators | superusers)
    bases = (
        dict.fromkeys(superusers, "superuser")
        | dict.fromkeys(administrators | (teachers & recipients), "course")
        | dict.fromkeys(named, "named")
    )
    return [
        {"user_id": user_id, "basis": basis, "is_recipient": user_id in recipients}
        for user_id, basis in bases.items()
    ]


def copy_latest_text(apps: Any, alert: Any) -> None:
    """Set the latest text to what the student saved or handed in last."""
    alert.latest_text, alert.latest_submission = alert.first_text, alert.submission
    alert.updated_at = alert.created_at
    if alert.student_id is None:
        return
    writer = {"prompt": alert.prompt_id, "student": alert.student_id}
    work = apps.get_model("assessments", "Work").objects.filter(**writer).first()
    if work and work.saved_at and work.saved_at > alert.updated_at:
        alert.latest_text, alert.latest_submission = work.text, None
        alert.updated_at = work.saved_at
    essays = apps.get_model("assessments", "Submission").objects.filter(**writer)
    essay = essays.exclude(batch__isnull=False, batch__published_at=None).order_by("pk").last()
    if essay and essay.created_at > alert.updated_at:
        if alert.submission is None and essay.text == alert.latest_text:
            alert.submission = essay
        alert.latest_text, alert.latest_submission = essay.text, essay
        alert.updated_at = essay.created_at


def copy_acknowledgement(alert: Any) -> None:
    user = alert.acknowledged_by
    name = (f"{user.first_name} {user.last_name}".strip() or user.username) if user else ""
    alert.events.create(kind="read", actor=user, actor_name=name, note=alert.outcome)
    alert.events.update(created_at=alert.acknowledged_at)


def populate_alerts(apps: Any, schema_editor: Any) -> None:
    alerts = apps.get_model("assessments", "Alert").objects
    for alert_id in list(alerts.values_list("pk", flat=True)):
        alert = alerts.select_related("prompt__course", "submission").get(pk=alert_id)
        prompt, essay = alert.prompt, alert.submission
        alert.course, alert.course_name = prompt.course, prompt.course.name
        alert.prompt_title, alert.language = prompt.title, prompt.language
        if essay:
            alert.first_text = essay.text
            if alert.student_id is None:
                alert.student_name = essay.student_name or essay.external_id
        phrases = (re.sub("['’]", "", alert.first_text[start:end]) for start, end in alert.spans)
        alert.phrases = sorted({" ".join(re.findall(r"\w+", text.casefold())) for text in phrases})
        copy_latest_text(apps, alert)
        alert.baseline_text = alert.latest_text
        alert.mail_due_at = alert.created_at if alert.awaits_mail else None
        alert.save()
        for reader in select_readers(apps, prompt.course_id):
            alert.readers.create(**reader)
        if alert.acknowledged_at:
            copy_acknowledgement(alert)


class Migration(migrations.Migration):
    dependencies = [("assessments", "0006_alert_readers_and_texts")]

    operations = [migrations.RunPython(populate_alerts)]
