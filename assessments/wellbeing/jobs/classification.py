"""The job that classifies queued texts. Importing this module loads the numeric libraries."""

import time
from collections.abc import Sequence

from django.db import transaction

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.core import caches
from assessments.wellbeing.models import QueuedText
from assessments.wellbeing.services import screening, short_text_screening
from assessments.wellbeing.services.classified_texts import record_classified_text
from assessments.wellbeing.services.classifier_queue import request_classification
from scoring.embeddings.encoder import encode_window
from scoring.embeddings.transformer.essay_encoder import encode_cached_passage
from scoring.integrity.wellbeing_classifier import screen_text
from scoring.results import Flag

MAX_TEXTS_PER_RUN = 200
# After this long the job is requeued, so that feedback on drafts does not wait behind an import.
MAX_RUN_SECONDS = 0.5

for text_cache in (encode_window, encode_cached_passage):
    caches.register_cache(text_cache)


def run_classifier_job(lease: jobs.Lease) -> None:
    queue = QueuedText.objects.filter(priority=lease.job.subject_id)
    deadline = time.monotonic() + MAX_RUN_SECONDS
    harmless_ids = []
    for row in list(queue.select_related("prompt", "submission", "task")[:MAX_TEXTS_PER_RUN]):
        if concerns := _classify_row(row):
            _record_concerns(row, concerns)
        else:
            harmless_ids.append(row.pk)
        if time.monotonic() > deadline:
            break
    with lease.complete_jobs():
        queue.filter(pk__in=harmless_ids).delete()
    if queue.exists():
        request_classification(lease.job.subject_id)


def _classify_row(row: QueuedText) -> Sequence[Flag]:
    if row.task:
        return screen_text(row.text, row.task.language, (row.task.prompt, *row.task.references))
    writing = screening.ScreenedText.from_queue(row)
    # Most texts raise no concern, and then the sources need not be loaded.
    if not screen_text(writing.text, writing.prompt.language):
        return ()
    return screen_text(writing.text, writing.prompt.language, writing.load_task_texts())


@transaction.atomic
def _record_concerns(row: QueuedText, concerns: Sequence[Flag]) -> None:
    # The same locks, in the same order, as an erasure and a hand-in take.
    if row.prompt_id:
        list(Prompt.with_hidden.select_for_update(no_key=True).filter(pk=row.prompt_id))
    elif row.task:
        list(type(row.task).objects.select_for_update(no_key=True).filter(pk=row.task.pk))
    # The row is gone if its writer was erased, or if a longer draft has replaced it.
    current = QueuedText.objects.filter(pk=row.pk).first()
    if current is None:
        return
    if current.task:
        short_text_screening.record_concerns(current.task, current, concerns)
    else:
        record_classified_text(current, concerns)
    current.delete()
