"""Erasure of a learner's short texts."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from assessments.privacy.services.erasure import completion
from assessments.privacy.services.erasure.log import LogEntry
from assessments.short_texts.models import ShortTextResponse, ShortTextTask
from assessments.short_texts.services import tasks
from assessments.short_texts.services.learners import remove_from_batches
from assessments.wellbeing.services.short_text_screening import withdraw_learner


@transaction.atomic
def erase_learner(
    learner: str, task_scope: QuerySet[ShortTextTask], actor: User | None = None
) -> tuple[int, int]:
    """Delete the texts and alerts of `learner` in `task_scope`, and retire their versions.

    Return the number of texts and the number of versions.
    """
    remove_from_batches(learner, task_scope)
    accounts = User.objects.filter(username=learner)
    texts = ShortTextResponse.objects.filter(
        Q(learner=learner) | Q(learner_account__in=accounts), task__in=task_scope
    )
    entry = LogEntry()
    alerts = withdraw_learner(learner, list(task_scope.values_list("pk", flat=True)))
    for row in (*texts, *alerts):
        entry.record_deletion(row)
    text_count, version_count = tasks.delete_texts(texts, at_once=True)
    if alerts.delete()[0] or text_count:
        completion.create_erasure(actor, 0, version_count, entry)
        completion.complete_on_commit()
    return text_count, version_count
