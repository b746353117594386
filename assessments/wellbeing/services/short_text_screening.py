"""Screening of short answers and chat messages. A learner has one alert for each task."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from assessments.jobs.models import Job
from assessments.wellbeing.models import Alert, QueuedText, ShortTextOrigin
from assessments.wellbeing.permissions import select_initial_readers, select_owner_readers
from assessments.wellbeing.services import screening
from assessments.wellbeing.services.classifier_queue import enqueue_texts
from scoring.integrity import revisions
from scoring.integrity.wellbeing import CONCERNS, detect_concerns
from scoring.results import Flag

# The texts of a larger request wait behind those that people have just written.
MAX_INTERACTIVE_TEXTS = 100


def screen_short_texts(task: ShortTextOrigin, texts: Sequence[tuple[str, str]]) -> None:
    """Match the phrases in each (learner id, text) pair now, and queue it for the classifier."""
    pairs = [pair for pair in dict.fromkeys(texts) if pair[1].strip()]
    learner_ids = {learner for learner, _ in pairs} - {""}
    accounts = User.objects.only("username").in_bulk(learner_ids, field_name="username")
    is_bulk = len(pairs) > MAX_INTERACTIVE_TEXTS
    priority = Job.Priority.BULK if is_bulk else Job.Priority.INTERACTIVE
    rows = [
        QueuedText(
            task_id=task.pk,
            student=accounts.get(learner),
            learner=learner,
            text=text,
            priority=priority,
        )
        for learner, text in pairs
    ]
    for row in rows:
        if concerns := detect_concerns(row.text, task.language, (task.prompt, *task.references)):
            record_concerns(task, row, concerns)
    enqueue_texts(rows)


@transaction.atomic
def record_concerns(task: ShortTextOrigin, row: QueuedText, concerns: Sequence[Flag]) -> None:
    """Raise an alert on the text of `row`, or add it to its learner's. A repeat is ignored."""
    task.lock(task.pk)
    student_name = "" if row.student_id else row.learner
    writer = {"task_id": task.pk, "student_id": row.student_id, "student_name": student_name}
    alerts = list(Alert.objects.filter(**writer).select_for_update())
    # A short text is stored whole in `phrases`, because clients resend a conversation's turns.
    phrase, kinds = revisions.normalize_words(row.text), {concern.kind for concern in concerns}
    if any(phrase in alert.phrases for alert in alerts):
        return
    readers = (
        select_initial_readers(task.course) if task.course else select_owner_readers(task.owner)
    )
    recipient_ids = {reader.user_id for reader in readers if reader.is_recipient}
    # Texts without a learner id may be different people's.
    if row.learner and alerts and recipient_ids <= screening.get_recipient_ids(alert := alerts[-1]):
        alert.latest_text, alert.updated_at = f"{alert.latest_text}\n\n{row.text}", timezone.now()
        alert.kinds = [kind for kind in CONCERNS if kind in kinds or kind in alert.kinds]
        alert.phrases = [*alert.phrases, phrase]
        screening.notify_of_added_text(alert)
        return
    alert = Alert(
        **writer,
        course=task.course,
        course_name=task.course.name if task.course else "",
        prompt_title=task.name,
        language=task.language,
        first_text=row.text,
        latest_text=row.text,
        baseline_text=row.text,
        spans=sorted(span for concern in concerns for span in concern.spans),
        kinds=[kind for kind in CONCERNS if kind in kinds],
        phrases=[phrase],
    )
    screening.publish_alert(alert, readers)


def withdraw_learner(learner: str, task_ids: Sequence[int]) -> QuerySet[Alert]:
    """Delete the queued texts of `learner` in these tasks, and return their alerts to erase."""
    has_account = Q(student__username=learner)
    QueuedText.objects.filter(has_account | Q(learner=learner), task__in=task_ids).delete()
    return Alert.objects.filter(has_account | Q(student_name=learner), task__in=task_ids)
