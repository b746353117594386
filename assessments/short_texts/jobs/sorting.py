"""The job that groups a task's unlabelled texts and applies its newest model."""

from collections import defaultdict
from contextlib import suppress

from django.db import transaction

from assessments import jobs
from assessments.short_texts.models import ShortTextResponse, ShortTextTask, ShortTextVersion
from assessments.short_texts.services import prediction
from assessments.short_texts.services.grouping import (
    MAX_SORTED_TEXTS,
    get_unlabelled_texts,
)
from assessments.short_texts.services.tasks import NotTrainedError
from scoring.estimators.short_answer.grouping import group_answers
from scoring.estimators.short_answer.scorer import extract_prompt_stems
from scoring.estimators.short_answer.training import build_preprocessor

PREDICTION_FIELDS = ("predicted_score", "predicted_label", "confidence", "predicted_by")


def run_sorting(lease: jobs.Lease) -> None:
    task = lease.get_subject(ShortTextTask.objects.select_related("active_version"))
    rows, fields = list(get_unlabelled_texts(task)), list(PREDICTION_FIELDS)
    if task.is_question and any(row.group is None for row in rows):
        lease.report_progress(0, "Grouping the answers")
        _assign_groups(task, rows)
        fields.append("group")
    if version := task.active_version:
        # An erasure may retire the version meanwhile. Its successor is applied by the next job.
        with suppress(NotTrainedError):
            _update_predictions(task, version, rows, lease)
    with transaction.atomic():
        lease.get_subject(ShortTextTask.objects.select_for_update(no_key=True))
        with lease.complete_jobs():
            ShortTextResponse.objects.bulk_update(rows, fields, 200)


def _assign_groups(task: ShortTextTask, rows: list[ShortTextResponse]) -> None:
    texts = [row.text for row in rows]
    preprocessor = build_preprocessor(task.question, texts)
    for group in group_answers(
        texts, preprocessor, extract_prompt_stems(preprocessor, task.question)
    ):
        for member in group.members:
            rows[member].group = rows[group.members[0]].pk


def _update_predictions(
    task: ShortTextTask, version: ShortTextVersion, rows: list[ShortTextResponse], lease: jobs.Lease
) -> None:
    stale = defaultdict(list)
    for row in rows:
        if row.predicted_by < version.number:
            stale[row.conversation].append(row)
    for index, (conversation, stale_rows) in enumerate(stale.items()):
        lease.report_progress(index / len(stale), "Applying the newest model")
        # Every turn of a conversation is context, whether or not it has a label.
        turns = task.texts.filter(conversation=conversation, pk__lte=stale_rows[-1].pk)
        input_rows = (
            list(turns.order_by("-pk")[:MAX_SORTED_TEXTS])[::-1] if conversation else stale_rows
        )
        texts = [prediction.InputText(row.text, speaker=row.speaker) for row in input_rows]
        request = prediction.PredictionRequest(texts, "" if conversation else None)
        results = dict(
            zip(input_rows, prediction.predict_texts(task, version, request), strict=True)
        )
        for row in stale_rows:
            prediction.set_prediction(
                row, results.get(row, {"label": "", "confidence": None}), version
            )
