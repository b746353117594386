"""Screening of writing for signs of harm, which raises alerts and never changes a score.

An alert tracks one student's writing for one prompt, and notifies again when words are added.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.core import signals
from assessments.core.validation import check_text
from assessments.courses.models import Course
from assessments.jobs.models import Job
from assessments.wellbeing.models import (
    SCREENING_JOB_KIND,
    Alert,
    AlertEvent,
    AlertReader,
    QueuedText,
)
from assessments.wellbeing.permissions import (
    get_contacts,
    get_current_readers,
    select_initial_readers,
)
from assessments.wellbeing.services import alert_mail, classifier_queue
from assessments.wellbeing.services.alert_handling import (
    MAX_NOTE_CHARACTERS,
    mark_unread,
    record_event,
)
from corpora.models import Document
from scoring.integrity import revisions
from scoring.integrity.wellbeing import CONCERNS, detect_concerns
from scoring.results import Flag

BATCH_SIZE = 200
# An unfinished sentence notifies at once from this many added words, and otherwise only after
# the text has been unchanged for `IDLE_TIMEOUT`.
MIN_ADDED_WORDS = 4
IDLE_TIMEOUT = timedelta(minutes=2)
MAX_DELETED_PASSAGES = 1000


@dataclass
class ScreenedText:
    """A draft, or the text of `submission`."""

    prompt: Prompt
    student_id: int | None
    text: str
    submission: Submission | None = None
    # The result of the classifier, which includes that of the phrase list.
    classified_concerns: Sequence[Flag] = ()

    @classmethod
    def from_submission(cls, submission: Submission) -> ScreenedText:
        return cls(submission.prompt, submission.student_id, submission.text, submission)

    @classmethod
    def from_queue(cls, row: QueuedText) -> ScreenedText:
        assert row.prompt
        if essay := row.submission:
            return cls(row.prompt, essay.student_id, essay.text, essay)
        return cls(row.prompt, row.student_id, row.text)

    def load_task_texts(self) -> tuple[str, ...]:
        sources = Document.objects.filter(corpus__source_of=self.prompt)
        return self.prompt.text, *sources.values_list("text", flat=True)

    @cached_property
    def concerns(self) -> Sequence[Flag]:
        if self.classified_concerns:
            return self.classified_concerns
        # Most texts match no phrase, and then the sources need not be loaded.
        if not detect_concerns(self.text, self.prompt.language):
            return ()
        return detect_concerns(self.text, self.prompt.language, self.load_task_texts())

    @property
    def spans(self) -> list[tuple[int, int]]:
        return sorted(span for concern in self.concerns for span in concern.spans)

    @property
    def phrases(self) -> set[str]:
        return {revisions.normalize_words(self.text[start:end]) for start, end in self.spans}


def screen_draft(prompt: Prompt, student: User, text: str) -> None:
    """Check a draft: raise an alert, or update the alerts that `student` has for `prompt`."""
    screen_writing(ScreenedText(prompt, student.pk, text))
    classifier_queue.enqueue_draft(prompt, student.pk, text)


def screen_essays(prompt: Prompt, essays: QuerySet[Submission]) -> None:
    """Screen the accepted `essays`. An import is screened by a job, outside its transaction."""
    first_page = list(essays.select_related("prompt")[:BATCH_SIZE])
    if first_page and (batch := first_page[0].batch):
        jobs.request_job(SCREENING_JOB_KIND, batch, batch_id=None)
    else:
        screen_submissions(
            first_page if len(first_page) < BATCH_SIZE else [*essays.select_related("prompt")]
        )


def screen_submissions(submissions: Sequence[Submission]) -> None:
    # One query per batch selects the essays that can continue an alert without matching a phrase.
    prompt_alerts = Alert.objects.filter(prompt__in={essay.prompt_id for essay in submissions})
    alerted_students = set(prompt_alerts.exclude(student=None).values_list("student", flat=True))
    for submission in submissions:
        writing = ScreenedText.from_submission(submission)
        if writing.concerns or submission.student_id in alerted_students or submission.replaces_id:
            screen_writing(writing)
            if writing.concerns and submission.student_id:
                alerted_students.add(submission.student_id)
    classifier_queue.enqueue_texts(map(build_queued_essay, submissions))


def build_queued_essay(essay: Submission) -> QueuedText:
    priority = Job.Priority.BULK if essay.batch_id else Job.Priority.INTERACTIVE
    return QueuedText(prompt_id=essay.prompt_id, submission=essay, priority=priority)


def reaches_contacts(recipient_id_sets: Iterable[frozenset[int]], course: Course) -> bool:
    contact_ids = {user.pk for user in get_contacts(course)}
    return any(contact_ids <= recipient_ids for recipient_ids in recipient_id_sets)


@transaction.atomic
def screen_writing(writing: ScreenedText) -> None:
    alerts = list(find_continued_alerts(writing).select_for_update())
    if writing.submission and any(_has_screened(alert, writing.submission) for alert in alerts):
        return
    new_phrases = writing.phrases.difference(*(alert.phrases for alert in alerts))
    # Of several alerts with the same recipients, only the newest notifies.
    notifying = {get_recipient_ids(alert): alert for alert in alerts}
    for alert in alerts:
        _update_alert(alert, writing, bool(new_phrases), may_notify=alert in notifying.values())
    # A new disclosure must reach the current contacts, who cannot read their predecessors' alerts.
    if new_phrases and not reaches_contacts(notifying, writing.prompt.course):
        create_alert(writing)


def find_continued_alerts(writing: ScreenedText) -> QuerySet[Alert]:
    alerts = Alert.objects.filter(prompt=writing.prompt)
    if writing.student_id or writing.submission is None:
        return alerts.filter(student=writing.student_id)
    essay_ids = [pk for pk in (writing.submission.pk, writing.submission.replaces_id) if pk]
    same_essay = Q(submission__in=essay_ids) | Q(latest_submission__in=essay_ids)
    return alerts.filter(same_essay, student=None)


def _has_screened(alert: Alert, submission: Submission) -> bool:
    """Return True if `alert` already refers to `submission`, which a retried job must then skip."""
    return submission.pk in (alert.submission_id, alert.latest_submission_id)


def get_recipient_ids(alert: Alert) -> frozenset[int]:
    recipients = get_current_readers().filter(alert=alert, is_recipient=True)
    return frozenset(recipients.values_list("user", flat=True))


def _update_alert(
    alert: Alert, writing: ScreenedText, has_new_phrase: bool, may_notify: bool
) -> None:
    previous_text, text = alert.latest_text, writing.text
    is_same_text = previous_text.split() == text.split()
    if is_same_text and alert.submission_id is None and alert.latest_submission_id is None:
        # The draft has been submitted.
        alert.submission = writing.submission
    known_texts = (alert.first_text, text, *alert.deleted_passages)
    deleted = [match.group() for match in revisions.find_new_sentences(previous_text, known_texts)]
    alert.deleted_passages = [*alert.deleted_passages, *deleted][:MAX_DELETED_PASSAGES]
    alert.latest_text, alert.latest_submission = text, writing.submission
    if not is_same_text:
        alert.updated_at = timezone.now()
    alert.revision += bool(revisions.count_added_words(previous_text, text))
    add_concerns(alert, writing)

    added_word_count = revisions.count_added_words(alert.baseline_text, text)
    is_complete = writing.submission or revisions.has_new_complete_sentence(
        alert.baseline_text, text
    )
    is_due = has_new_phrase or added_word_count >= (1 if is_complete else MIN_ADDED_WORDS)
    if may_notify and is_due:
        notify_of_added_text(alert)
    else:
        # Deleting the pending words does not cancel their notification.
        alert.has_pending_words |= may_notify and added_word_count > 0
        alert.save()


def add_concerns(alert: Alert, writing: ScreenedText) -> None:
    kinds = {*alert.kinds, *(concern.kind for concern in writing.concerns)}
    alert.kinds = [kind for kind in CONCERNS if kind in kinds]
    alert.phrases = sorted(writing.phrases.union(alert.phrases))


def notify_of_added_text(alert: Alert) -> None:
    if alert.acknowledged_at:
        record_event(alert, AlertEvent.Kind.EXTENDED, None)
    mark_unread(alert)
    alert_mail.schedule_follow_up(alert)


def send_delayed_notifications() -> None:
    """Notify of pending words that are unchanged for `IDLE_TIMEOUT`, and queue the due mail."""
    idle = Alert.objects.filter(
        has_pending_words=True, updated_at__lte=timezone.now() - IDLE_TIMEOUT
    )
    for alert_id in list(idle.values_list("pk", flat=True)):
        with transaction.atomic():
            if alert := idle.select_for_update().filter(pk=alert_id).first():
                notify_of_added_text(alert)
    alert_mail.request_due_mail()


def raise_alert(submission: Submission, user: User, note: str = "") -> Alert:
    """Create an alert on `submission` that `user`, a rater or teacher, raises manually."""
    check_text("The note", note, MAX_NOTE_CHARACTERS)
    return create_alert(ScreenedText.from_submission(submission), user, note.strip())


@transaction.atomic
def create_alert(writing: ScreenedText, raised_by: User | None = None, note: str = "") -> Alert:
    prompt = writing.prompt
    alert = Alert(
        course=prompt.course,
        course_name=prompt.course.name,
        prompt=prompt,
        prompt_title=prompt.title,
        language=prompt.language,
        student_id=writing.student_id,
        student_name=get_unlinked_name(writing.submission),
        submission=writing.submission,
        first_text=writing.text,
        spans=writing.spans,
        raised_by=raised_by,
        note=note,
    )
    reset_latest_text(alert, writing)
    return publish_alert(alert, select_initial_readers(prompt.course))


def publish_alert(alert: Alert, readers: Sequence[AlertReader]) -> Alert:
    """Save the new `alert` with its unsaved `readers`, and mail its recipients."""
    alert.save()
    for reader in readers:
        reader.alert = alert
    AlertReader.objects.bulk_create(readers)
    signals.alert_raised.send(None, alert=alert, is_new=True)
    alert_mail.schedule_mail(alert)
    return alert


def get_unlinked_name(submission: Submission | None) -> str:
    if submission is None or submission.student_id:
        return ""
    return submission.student_name or submission.external_id


def reset_latest_text(alert: Alert, writing: ScreenedText) -> None:
    alert.latest_text = alert.baseline_text = writing.text
    alert.latest_submission, alert.updated_at = writing.submission, timezone.now()
    # If no phrase matches and no person raised it, its kinds came from the classifier.
    if writing.concerns or alert.raised_by_id:
        alert.kinds = []
    alert.phrases = []
    add_concerns(alert, writing)
