"""Prediction of scores and labels. Texts are stored only if the request sets `store`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypedDict

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from assessments import jobs
from assessments.core.model_store import UnrecoverableModelError
from assessments.core.refusals import Refusal, RefusedError
from assessments.short_texts.models import (
    PREDICT_BATCH,
    ShortTextResponse,
    ShortTextTask,
    ShortTextVersion,
    TextBatch,
)
from assessments.short_texts.services import task_models, tasks
from assessments.short_texts.services.tasks import NotTrainedError, VersionRetiredError
from scoring.estimators.classification.classifier import Classifier
from scoring.estimators.classification.examples import NONE_OF_THESE, Message, Prediction
from scoring.estimators.short_answer.question import (
    UNSCORABLE_MESSAGES,
    AnswerPrediction,
    Idea,
    Unscorable,
)
from scoring.estimators.short_answer.scorer import ShortAnswerScorer
from scoring.results import Flag

MAX_SYNCHRONOUS_TEXTS = 100
MAX_SYNCHRONOUS_CHARACTERS = 20_000
MAX_TEXTS = 20_000
SCORE_FIELDS = ("score", "raw", "low", "high")

Json = dict[str, Any]
LabelCounts = dict[str, dict[str, int]]


@dataclass(frozen=True)
class InputText:
    text: str
    # The client's id, which is returned with the result.
    id: str = ""
    speaker: str = ""
    learner: str = ""


@dataclass(frozen=True)
class PredictionRequest:
    """The texts and options of a prediction. The field names are stored as JSON keys."""

    texts: Sequence[InputText]
    # Not None where the texts are the turns of one conversation.
    conversation: str | None = None
    min_confidence: float = 0
    store: bool = False
    retention_days: int = tasks.DEFAULT_RETENTION_DAYS

    @property
    def is_small(self) -> bool:
        size = sum(len(entry.text) for entry in self.texts)
        return len(self.texts) <= MAX_SYNCHRONOUS_TEXTS and size <= MAX_SYNCHRONOUS_CHARACTERS


class PredictionResult(TypedDict):
    id: str
    stored_id: int | None
    label: str | None
    confidence: float | None


class ScoreResult(PredictionResult):
    score: float | None
    raw: float | None
    low: float | None
    high: float | None
    provisional: bool
    unscorable: Unscorable | None
    reason: str | None
    ideas: list[Idea]
    flags: list[Flag]


class CandidateLabel(TypedDict):
    label: str
    probability: float


class NearestText(TypedDict):
    id: int
    label: str
    similarity: float
    text: str | None


class LabelResult(PredictionResult):
    none_of_these: bool
    candidates: list[CandidateLabel]
    nearest: list[NearestText]


def get_version(task: ShortTextTask, number: int | None = None) -> ShortTextVersion:
    """Return the active version, or pin and return version `number`, or raise `InputError`."""
    if number is None:
        if task.active_version is None:
            raise NotTrainedError(
                "There is no model yet. Its status says whether one is on the way."
            )
        return task.active_version
    if (version := task.versions.defer("report").filter(number=number).first()) is None:
        raise RefusedError(Refusal.UNKNOWN_VERSION, f"There is no version {number}.")
    if not version.file:
        raise VersionRetiredError(
            f"Version {number} was retired, for its age or because a text was erased."
        )
    if version.pinned_on != (today := timezone.localdate()):
        task.versions.filter(pk=version.pk).update(pinned_on=today)
    return version


def predict_texts(
    task: ShortTextTask,
    version: ShortTextVersion,
    request: PredictionRequest,
    report_progress: Callable[[int], None] = lambda index: None,
) -> list[Json]:
    """Return a `ScoreResult` or `LabelResult` for each text, without storing anything."""
    try:
        model = task_models.load_version(version, task.is_question)
    except UnrecoverableModelError as error:
        raise VersionRetiredError(str(error)) from error
    if isinstance(model, ShortAnswerScorer):
        results = []
        for index, entry in enumerate(request.texts):
            report_progress(index)
            results.append(_serialize_score(entry, model.predict(entry.text)))
        return results
    predictions = _classify_texts(task, model, request, report_progress)
    return [dict(_serialize_label(*pair)) for pair in zip(request.texts, predictions, strict=True)]


def finalize_results(
    task: ShortTextTask, version: ShortTextVersion, request: PredictionRequest, results: list[Json]
) -> Json:
    """Return the response body, with a conversation's label counts. Store texts if requested."""
    if request.store:
        rows = [_build_response(request, *numbered) for numbered in enumerate(request.texts)]
        for row, result in zip(rows, results, strict=True):
            set_prediction(row, result, version)
        for row, result in zip(tasks.store_texts(task, rows), results, strict=True):
            result["stored_id"] = row.pk
    body: Json = {"model_version": version.number, "results": results}
    if request.conversation is None:
        return body
    if request.store:
        speakers = count_labels_by("speaker", task.texts.filter(conversation=request.conversation))
    else:
        speakers = {}
        for entry, result in zip(request.texts, results, strict=True):
            if result["confidence"] is not None:
                label_counts, label = (
                    speakers.setdefault(entry.speaker, {}),
                    result["label"] or NONE_OF_THESE,
                )
                label_counts[label] = label_counts.get(label, 0) + 1
    return {**body, "speakers": speakers, "totals": sum_counts(speakers)}


def set_prediction(row: ShortTextResponse, result: Json, version: ShortTextVersion) -> None:
    row.predicted_score, row.confidence = result.get("score"), result["confidence"]
    row.predicted_label = NONE_OF_THESE if result.get("none_of_these") else result["label"] or ""
    row.predicted_by = version.number


def count_labels_by(column: str, texts: QuerySet[ShortTextResponse]) -> LabelCounts:
    """Count labels per value of `column`. A human label takes precedence over a predicted one."""
    counts: LabelCounts = {}
    rows = texts.order_by().values_list(column, "label", "predicted_label").annotate(Count("pk"))
    for key, human_label, predicted, count in rows:
        if label := human_label or predicted:
            label_counts = counts.setdefault(key, {})
            label_counts[label] = label_counts.get(label, 0) + count
    return counts


def sum_counts(counts: LabelCounts) -> dict[str, int]:
    return dict(sum(map(Counter, counts.values()), Counter()).most_common())


@transaction.atomic
def enqueue_batch(version: ShortTextVersion, request: PredictionRequest, sender: User) -> TextBatch:
    batch = TextBatch.objects.create(version=version, sender=sender, order=asdict(request))
    jobs.request_job(PREDICT_BATCH, batch)
    return batch


def _classify_texts(
    task: ShortTextTask,
    classifier: Classifier,
    request: PredictionRequest,
    report_progress: Callable[[int], None],
) -> list[Prediction]:
    conversation_key = "" if request.conversation is None else "turns"
    messages = [Message(entry.text, entry.speaker, conversation_key) for entry in request.texts]
    earlier = []
    if request.conversation and request.texts[0].id:
        stored = task.texts.filter(conversation=request.conversation)
        if first := stored.filter(turn=request.texts[0].id).first():
            stored = stored.filter(pk__lt=first.pk)
        latest = stored.order_by("-pk")[: task_models.CONTEXT_TURNS]
        earlier = [Message(row.text, row.speaker, conversation_key) for row in reversed(latest)]
    return classifier.predict(earlier + messages, request.min_confidence, report_progress)[
        len(earlier) :
    ]


def _build_response(request: PredictionRequest, index: int, entry: InputText) -> ShortTextResponse:
    return ShortTextResponse(
        text=entry.text,
        speaker=entry.speaker,
        learner=entry.learner,
        expires_at=tasks.compute_expiry(request.retention_days),
        conversation=request.conversation or "",
        turn=(entry.id or tasks.format_turn_id(index + 1)) if request.conversation else "",
    )


def _serialize_score(text: InputText, answer_prediction: AnswerPrediction) -> Json:
    score = {
        name: answer_prediction.score and getattr(answer_prediction.score, name)
        for name in SCORE_FIELDS
    }
    return {
        "id": text.id,
        **score,
        "label": answer_prediction.label,
        "confidence": answer_prediction.confidence,
        "provisional": answer_prediction.provisional,
        "unscorable": answer_prediction.unscorable,
        "reason": answer_prediction.unscorable
        and UNSCORABLE_MESSAGES[answer_prediction.unscorable],
        "ideas": list(map(asdict, answer_prediction.ideas)),
        "flags": list(map(asdict, answer_prediction.flags)),
        "stored_id": None,
    }


def _serialize_label(text: InputText, prediction: Prediction) -> LabelResult:
    return {
        "id": text.id,
        "label": prediction.label,
        "confidence": prediction.confidence if prediction.candidates else None,
        "none_of_these": prediction.label is None and bool(prediction.candidates),
        "candidates": [
            {"label": label, "probability": probability}
            for label, probability in prediction.candidates
        ],
        "nearest": [
            {
                "id": int(entry.id),
                "label": entry.label,
                "similarity": entry.similarity,
                "text": None,
            }
            for entry in prediction.nearest
        ],
        "stored_id": None,
    }
