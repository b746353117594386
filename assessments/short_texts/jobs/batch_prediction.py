"""The job that predicts scores or labels for a batch of texts."""

from django.db import transaction

from assessments import jobs
from assessments.short_texts.models import ShortTextTask, TextBatch
from assessments.short_texts.services.prediction import (
    InputText,
    PredictionRequest,
    finalize_results,
    get_version,
    predict_texts,
)
from scoring.errors import InputError


def run_batch_prediction(lease: jobs.Lease) -> None:
    batch = lease.get_subject(TextBatch.objects.select_related("version__task"))
    version, task, queryset = (
        batch.version,
        batch.version.task,
        TextBatch.objects.filter(pk=batch.pk),
    )
    try:
        if batch.order is None:
            raise InputError("The batch was withdrawn, as it held the text of an erased learner.")
        request = PredictionRequest(
            **{**batch.order, "texts": [InputText(**entry) for entry in batch.order["texts"]]}
        )
        get_version(task, version.number)
        results = predict_texts(
            task,
            version,
            request,
            lambda count: lease.report_progress(count / len(request.texts), "Judging"),
        )
        with transaction.atomic():
            ShortTextTask.lock(task.pk)
            with lease.complete_jobs():
                queryset.update(
                    order=None, result=finalize_results(task, version, request, results)
                )
    except InputError:
        queryset.update(order=None)
        raise
