"""Serializers and helpers shared by the operations on questions and label sets."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict

from django.db.models import QuerySet
from rest_framework import serializers

from assessments import jobs
from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.operations import ApiCall, Reply
from assessments.api.schema_names import set_schema_name
from assessments.api.shared_serializers import Json, StrictSerializer
from assessments.core.file_deletion import delete_pending_files
from assessments.courses import permissions as course_permissions
from assessments.courses.models import Course
from assessments.jobs.models import Job
from assessments.jobs.status import UNFINISHED_STATES
from assessments.privacy.services.erasure import completion
from assessments.short_texts import permissions as short_text_permissions
from assessments.short_texts.models import (
    IS_LABELLED,
    TRAIN_SHORT_TEXTS,
    ShortTextResponse,
    ShortTextTask,
)
from assessments.short_texts.services import task_models, tasks
from scoring.estimators.classification.examples import MAX_MESSAGE_CHARACTERS
from scoring.text.languages import LANGUAGES

MAX_TEXTS_PER_REQUEST = 50_000

TaskStatus = Literal["ready", "training", "waiting", "failed"]


def build_retention_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=tasks.MAX_RETENTION_DAYS, **options)


def build_learner_field() -> serializers.CharField:
    return shared_serializers.build_name_field(
        default="", help_text="Your id for the writer, by which it can be erased."
    )


@set_schema_name("BankFields")
class TaskFieldsSerializer(StrictSerializer):
    name = shared_serializers.build_name_field(required=False)
    course = shared_serializers.build_id_field(
        required=False, allow_null=True, help_text="Shares it with a course."
    )
    language = serializers.ChoiceField(list(LANGUAGES), required=False)


class StoredTextSerializer(StrictSerializer):
    text = shared_serializers.build_text_field(MAX_MESSAGE_CHARACTERS)
    label: Any = shared_serializers.build_name_field(default="")
    learner = build_learner_field()
    retention_days = build_retention_field(
        required=False, help_text="By default 90 with a learner, and without one no limit."
    )


class TextFilterSerializer(StrictSerializer):
    judged = serializers.ChoiceField(
        ["true", "false"], required=False, help_text="Whether a person has given a score or label."
    )
    learner = shared_serializers.build_name_field(required=False)
    conversation = shared_serializers.build_name_field(required=False)


class TaskStateBody(TypedDict):
    id: int
    url: str
    name: str
    course: int | None
    language: str
    status: TaskStatus
    error: str | None
    model_version: int | None
    example_count: int
    cross_validated_accuracy: float | None


@set_schema_name("Version")
class TaskVersionBody(TypedDict):
    number: int
    example_count: int
    cross_validated_accuracy: float | None
    retired: bool
    created_at: datetime


@set_schema_name("Stored")
class StoredTextBody(TypedDict):
    id: int
    text: str | None
    score: float | None
    label: str | None
    predicted_score: float | None
    predicted_label: str | None
    confidence: float | None
    learner: str
    conversation: str
    speaker: str
    expires_at: datetime | None


class PendingFilesBody(TypedDict):
    pending_reasons: list[str]


@set_schema_name("Added")
class AddedIdsBody(TypedDict):
    ids: list[int]


def get_managed_course(call: ApiCall, pk: int | None) -> Course | None:
    return course_permissions.get_managed_courses_for(call.user).get(pk=pk) if pk else None


def build_texts(entries: Sequence[Json]) -> list[ShortTextResponse]:
    rows = []
    for fields in map(dict, entries):
        default_days = tasks.DEFAULT_RETENTION_DAYS if fields["learner"] else None
        expires_at = tasks.compute_expiry(fields.pop("retention_days", default_days))
        rows.append(ShortTextResponse(**fields, expires_at=expires_at))
    return rows


def serialize_task_state(call: ApiCall, task: ShortTextTask) -> TaskStateBody:
    # A list must not load every model.
    model_error = task_models.check_active_model(task, read_file=call.instance == task)
    # The job is read first, so that "ready" is never returned with the previous version.
    job = jobs.filter_jobs_by_subject(TRAIN_SHORT_TEXTS, task).first()
    version = task.versions.filter(
        pk__in=ShortTextTask.objects.filter(pk=task.pk).values("active_version")
    )
    number, count, accuracy = version.values_list(
        "number", "example_count", "report__accuracy"
    ).first() or (None, 0, None)
    status, error = _get_status(job, model_error, has_model=number is not None)
    return {
        "id": task.pk,
        "url": call.build_url("question" if task.is_question else "label-set", task.pk),
        "name": task.name,
        "course": task.course_id,
        "language": task.language,
        "status": status,
        "error": error or None,
        "model_version": number,
        "example_count": count,
        "cross_validated_accuracy": accuracy,
    }


def _get_status(job: Job | None, model_error: str, *, has_model: bool) -> tuple[TaskStatus, str]:
    """Return the task's status and the error that explains it, which may be empty."""
    if job and job.state == Job.State.FAILED:
        return "failed", job.error
    if job and job.state in UNFINISHED_STATES:
        # An unfinished job has an error only while it is deferred.
        return ("waiting", job.error) if job.error else ("training", model_error)
    return "ready" if has_model and not model_error else "waiting", model_error


def wait_for_training(call: ApiCall) -> None:
    """Request a rebuild if the model of `call.row` is unusable, then wait for its training."""
    task_models.check_active_model(call.instance)
    call.wait_for_job(jobs.filter_jobs_by_subject(TRAIN_SHORT_TEXTS, call.instance))


def build_creation_callback(
    serialize: Callable[[ApiCall, ShortTextTask], Any],
) -> Callable[[ApiCall, Reply], Reply]:
    """Return an `after_commit` callback: 201 for a usable task, 202 while it is still training."""

    def complete_creation(call: ApiCall, reply: Reply) -> Reply:
        task = short_text_permissions.get_accessible_tasks(call.user).get(pk=reply[1]["id"])
        if tasks.train_now_if_small(task):
            # A worker may have claimed the job first.
            call.query["wait"] = shared_serializers.MAX_WAIT_SECONDS
        unfinished = jobs.filter_jobs_by_subject(TRAIN_SHORT_TEXTS, task).filter(
            state__in=UNFINISHED_STATES
        )
        call.wait_for_job(unfinished.filter(error=""))
        body = serialize(call, task)
        is_deferred = body["status"] == "waiting" and body["error"]
        return 202 if body["status"] == "training" or is_deferred else 201, body

    return complete_creation


def report_pending_files(call: ApiCall, reply: Reply) -> Reply:
    """Return `reply` if no file awaits deletion, or else 202 with the reason."""
    if not delete_pending_files():
        return reply
    return 202, PendingFilesBody(
        pending_reasons=[completion.PENDING_REASONS[completion.ErasureStep.FILES]]
    )


def update_task(call: ApiCall) -> None:
    for name, value in call.data.items():
        setattr(call.instance, name, get_managed_course(call, value) if name == "course" else value)
    tasks.update_task(call.instance)


def list_versions(call: ApiCall) -> Reply:
    def serialize_versions(rows: list[Any]) -> list[TaskVersionBody]:
        return [
            {
                "number": row.number,
                "example_count": row.example_count,
                "cross_validated_accuracy": row.report["accuracy"],
                "retired": not row.file,
                "created_at": row.created_at,
            }
            for row in rows
        ]

    return call.paginate(call.instance.versions.all(), serialize_versions)


def list_texts(call: ApiCall, texts: QuerySet[ShortTextResponse]) -> Reply:
    if judged := call.query.pop("judged", None):
        texts = texts.filter(IS_LABELLED if judged == "true" else ~IS_LABELLED)
    return call.paginate(
        texts.filter(**call.query), lambda rows: [serialize_text(call, row) for row in rows]
    )


def add_texts(call: ApiCall, entries: Sequence[Json]) -> Reply:
    return 201, {"ids": [row.pk for row in tasks.store_texts(call.instance, build_texts(entries))]}


def serialize_text(call: ApiCall, row: ShortTextResponse) -> StoredTextBody:
    return {
        "id": row.pk,
        "text": row.text if call.has_scope(Scope.EXAMPLES) else None,
        "score": row.score,
        "label": row.label or None,
        "predicted_score": row.predicted_score,
        "predicted_label": row.predicted_label or None,
        "confidence": row.confidence,
        "learner": row.learner,
        "conversation": row.conversation,
        "speaker": row.speaker,
        "expires_at": row.expires_at,
    }
