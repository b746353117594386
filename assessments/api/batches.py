"""Prediction requests: small ones are processed synchronously, and large ones by a worker."""

from collections.abc import Callable, Sequence
from typing import Any, NotRequired, TypedDict

from django.db.models import QuerySet
from rest_framework import serializers

from assessments import jobs
from assessments.accounts import permissions as account_permissions
from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.operations import ApiCall, JobState, Reply, declare_operation
from assessments.api.shared_serializers import Json, StrictSerializer, WaitSerializer
from assessments.api.short_text_tasks import build_learner_field, build_retention_field
from assessments.short_texts import permissions as short_text_permissions
from assessments.short_texts.models import PREDICT_BATCH, ShortTextResponse, ShortTextTask
from assessments.short_texts.services import prediction, tasks
from assessments.short_texts.services.prediction import (
    InputText,
    LabelCounts,
    LabelResult,
    PredictionRequest,
    ScoreResult,
)
from scoring.errors import InputError

TaskQuerysetGetter = Callable[[account_permissions.RequestUser], QuerySet[ShortTextTask]]


class PredictionOptionsSerializer(StrictSerializer):
    model_version = shared_serializers.build_id_field(
        required=False, help_text="Pins a version. Else the newest."
    )
    store = serializers.BooleanField(default=False, help_text="Keep the text. Needs a learner.")
    learner = build_learner_field()
    retention_days = build_retention_field(default=tasks.DEFAULT_RETENTION_DAYS)


class BatchBody(TypedDict):
    id: int
    url: str
    status: JobState
    progress: float
    error: str | None
    model_version: int
    results: NotRequired[list[ScoreResult | LabelResult]]
    speakers: NotRequired[LabelCounts]
    totals: NotRequired[dict[str, int]]


def select_active_version(get_queryset: TaskQuerysetGetter) -> TaskQuerysetGetter:
    """Wrap `get_queryset`, so that one query checks access and loads the task and its version."""
    return lambda user: (
        get_queryset(user).select_related("active_version").defer("active_version__report")
    )


def handle_prediction(
    call: ApiCall, entries: Sequence[Json], conversation: str | None = None, *, single: bool = False
) -> Reply | Callable[[], Reply]:
    task, options = call.instance, call.data
    texts = [
        InputText(
            entry["text"],
            entry.get("id", ""),
            entry.get("speaker", ""),
            entry["learner"] or options["learner"] or entry.get("speaker", ""),
        )
        for entry in entries
    ]
    if options["store"] and not all(entry.learner for entry in texts):
        raise InputError("A text is stored only with a learner id, by which it can be erased.")
    min_confidence, retention_days = options.get("min_confidence", 0), options["retention_days"]
    request = PredictionRequest(
        texts, conversation, min_confidence, options["store"], retention_days
    )
    # Before the model is looked up, because a text is screened even if there is none.
    tasks.screen_texts(task, [(entry.learner, entry.text) for entry in texts])
    version = prediction.get_version(task, options.get("model_version"))
    if not request.is_small:
        return lambda: (202, {"id": prediction.enqueue_batch(version, request, call.user).pk})
    results = prediction.predict_texts(task, version, request)

    def finalize() -> Reply:
        body = prediction.finalize_results(task, version, request, results)
        return 200, {**results[0], "model_version": version.number} if single else body

    return finalize if request.store else finalize()


def complete_reply(call: ApiCall, reply: Reply) -> Reply:
    """Wait for a queued batch, and add the texts of the nearest examples to `reply`."""
    status, body = reply
    if status == 202:
        body = _serialize_batch(call, body["id"])
        status = 200 if body["status"] == "done" else 202
    return status, _add_example_texts(call, body)


@declare_operation(
    Scope.CLASSIFY,
    {200: BatchBody},
    get_queryset=short_text_permissions.get_accessible_batches,
    query=WaitSerializer,
)
def get_batch(call: ApiCall) -> Reply:
    """Poll a batch.

    When it is done it has the fields that a small batch gets at once. It is kept for a day.
    """
    return 200, _add_example_texts(call, _serialize_batch(call, call.instance.pk))


def _serialize_batch(call: ApiCall, pk: int) -> Any:
    batch = (
        short_text_permissions.get_accessible_batches(call.user).defer("order", "result").get(pk=pk)
    )
    job = call.wait_for_job(jobs.filter_jobs_by_subject(PREDICT_BATCH, batch))
    return {
        "id": pk,
        "url": call.build_url("batch", pk),
        **job._asdict(),
        "model_version": batch.version.number,
        **((batch.result or {}) if job.status == "done" else {}),
    }


def _add_example_texts(call: ApiCall, body: Json) -> Json:
    """Add the examples' texts last, so that no idempotency record stores an erasable text."""
    nearest = [
        entry for result in body.get("results", [body]) for entry in result.get("nearest", ())
    ]
    if nearest and call.has_scope(Scope.EXAMPLES):
        rows = ShortTextResponse.objects.only("text").in_bulk({entry["id"] for entry in nearest})
        for entry in nearest:
            entry["text"] = rows[entry["id"]].text if entry["id"] in rows else None
    return body
