"""Updates of alerts after their essays change student or are erased."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.wellbeing.models import Alert, AlertEvent, QueuedText
from assessments.wellbeing.services import alert_mail, classifier_queue
from assessments.wellbeing.services.alert_handling import mark_unread, record_event
from assessments.wellbeing.services.screening import (
    ScreenedText,
    build_queued_essay,
    get_unlinked_name,
    reset_latest_text,
    screen_writing,
)


def _detach_latest_submission(alert: Alert, prompt: Prompt) -> None:
    """Revert `alert` to its first text, because its latest essay is not its student's."""
    reset_latest_text(
        alert, ScreenedText(prompt, alert.student_id, alert.first_text, alert.submission)
    )
    alert.save()


@transaction.atomic
def reassign_alerts(submission: Submission, actor: User | None) -> None:
    """Name the new student of `submission` in its alerts, and notify their readers again."""
    writing = ScreenedText.from_submission(submission)
    new_writer = (submission.student_id, get_unlinked_name(submission))
    same_essay = Q(submission=submission) | Q(latest_submission=submission)
    for alert in list(Alert.objects.filter(same_essay).select_for_update()):
        if (alert.student_id, alert.student_name) == new_writer:
            continue
        record_event(alert, AlertEvent.Kind.REASSIGNED, actor)
        remaining_writings = []
        # An unmatched essay moves with all of its revisions, so its alert is never split.
        if alert.student_id and alert.submission_id != submission.pk:
            _detach_latest_submission(alert, submission.prompt)
        else:
            if alert.student_id and alert.latest_text != submission.text:
                remaining_writings = _list_later_texts(alert, submission.prompt)
                alert.deleted_passages = []
                reset_latest_text(alert, writing)
            alert.student_id, alert.student_name = new_writer
        mark_unread(alert)
        alert_mail.schedule_mail(alert)
        for remaining_writing in remaining_writings:
            screen_writing(remaining_writing)
        classifier_queue.enqueue_texts(
            build_queued_essay(later.submission)
            if later.submission
            else QueuedText(prompt=later.prompt, student_id=later.student_id, text=later.text)
            for later in remaining_writings
        )
    screen_writing(writing)
    classifier_queue.enqueue_texts([build_queued_essay(submission)])


def _list_later_texts(alert: Alert, prompt: Prompt) -> list[ScreenedText]:
    """Return what the student of `alert` wrote after its first text, oldest first."""
    deleted = [ScreenedText(prompt, alert.student_id, text) for text in alert.deleted_passages]
    return [
        *deleted,
        ScreenedText(prompt, alert.student_id, alert.latest_text, alert.latest_submission),
    ]


@transaction.atomic
def erase_alerts(submissions: QuerySet[Submission] | Iterable[Submission]) -> None:
    """Delete the alerts raised on `submissions`, and remove their text from other alerts.

    Call it before `submissions` are deleted.
    """
    Alert.objects.filter(submission__in=submissions).delete()
    for alert in list(Alert.objects.filter(latest_submission__in=submissions)):
        if alert.prompt:
            _detach_latest_submission(alert, alert.prompt)
