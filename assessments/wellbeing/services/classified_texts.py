"""Alerts from the classifier's results, which arrive after the text was saved."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import Q

from assessments.wellbeing.models import (
    QueuedText,
)
from assessments.wellbeing.services.screening import (
    ScreenedText,
    add_concerns,
    create_alert,
    find_continued_alerts,
    get_recipient_ids,
    reaches_contacts,
    screen_writing,
)
from scoring.integrity import revisions
from scoring.results import Flag


@transaction.atomic
def record_classified_text(row: QueuedText, concerns: Sequence[Flag]) -> None:
    """Record the `concerns` that the classifier found in a draft or an essay.

    The writer's existing alerts already hold this text or a later one, and have notified of it.
    """
    writing = replace(ScreenedText.from_queue(row), classified_concerns=concerns)
    alerts = list(find_continued_alerts(writing).select_for_update())
    known_phrases = [phrase for alert in alerts for phrase in alert.phrases]
    # A passage that is still being typed or corrected is not a new one.
    is_new = any(
        all(revisions.count_added_words(phrase, known) for known in known_phrases)
        for phrase in writing.phrases
    )
    for alert in alerts:
        add_concerns(alert, writing)
        if alert.first_text == writing.text:
            alert.spans = writing.spans
        alert.save()
    if is_new and not reaches_contacts(map(get_recipient_ids, alerts), writing.prompt.course):
        create_alert(writing)
        if not alerts:
            _screen_later_texts(row, writing)


def _screen_later_texts(row: QueuedText, writing: ScreenedText) -> None:
    """Add to a new alert what its writer has saved since `row` was queued."""
    if writing.student_id:
        same_writer = Q(student=writing.student_id) | Q(submission__student=writing.student_id)
    else:
        same_writer = Q(submission__replaces=row.submission_id)
    for later in QueuedText.objects.filter(same_writer, prompt=writing.prompt, pk__gt=row.pk):
        screen_writing(ScreenedText.from_queue(later))
