"""Short-answer questions."""

from collections.abc import Callable
from typing import Any, TypedDict

from rest_framework import serializers

from assessments import jobs
from assessments.accounts.models.tokens import Scope
from assessments.api import batches, shared_serializers
from assessments.api import short_text_tasks as shared
from assessments.api.batches import BatchBody, PredictionOptionsSerializer
from assessments.api.operations import ApiCall, JobState, Reply, declare_operation
from assessments.api.schema_names import set_schema_name
from assessments.api.shared_serializers import StrictSerializer, WaitSerializer
from assessments.api.short_text_tasks import (
    AddedIdsBody,
    StoredTextBody,
    StoredTextSerializer,
    TaskFieldsSerializer,
    TaskStateBody,
    TaskVersionBody,
)
from assessments.courses.permissions import can_create_courses
from assessments.short_texts import permissions as short_text_permissions
from assessments.short_texts.models import MAX_NAME_CHARACTERS, SORT_SHORT_TEXTS, ShortTextTask
from assessments.short_texts.services import grouping, tasks
from assessments.short_texts.services.prediction import MAX_TEXTS, ScoreResult
from scoring.errors import InputError
from scoring.estimators.classification.examples import MAX_MESSAGE_CHARACTERS
from scoring.estimators.short_answer.question import MAX_LABELS, MAX_REFERENCES

HEART = "The left ventricle pumps blood to the body, and the right pumps it to the lungs."


class ScaleFieldsSerializer(StrictSerializer):
    minimum = serializers.FloatField(default=0)
    maximum = serializers.FloatField()
    step = serializers.FloatField(default=1)


@set_schema_name("AnswerToKeep")
class StoredAnswerSerializer(StoredTextSerializer):
    score = serializers.FloatField(default=None, allow_null=True)


class QuestionChangeSerializer(TaskFieldsSerializer):
    prompt = shared_serializers.build_text_field(
        MAX_MESSAGE_CHARACTERS, required=False, help_text="The question itself."
    )
    references = serializers.ListField(
        child=shared_serializers.build_text_field(MAX_MESSAGE_CHARACTERS),
        max_length=MAX_REFERENCES,
        required=False,
        help_text="Each is a whole right answer.",
    )


class NewQuestionSerializer(QuestionChangeSerializer):
    scale = ScaleFieldsSerializer(
        required=False, help_text="With neither a scale nor labels, 0 to 1."
    )
    labels = serializers.ListField(
        child=shared_serializers.build_name_field(),
        max_length=MAX_LABELS,
        default=list,
        help_text="From best to worst.",
    )
    answers = shared_serializers.build_list_field(
        StoredAnswerSerializer, shared.MAX_TEXTS_PER_REQUEST, default=list
    )


@set_schema_name("AnswersToKeep")
class StoredAnswersSerializer(StrictSerializer):
    answers = shared_serializers.build_list_field(
        StoredAnswerSerializer, shared.MAX_TEXTS_PER_REQUEST
    )


class OneAnswerSerializer(PredictionOptionsSerializer):
    text = shared_serializers.build_text_field(MAX_MESSAGE_CHARACTERS)


class AnswerInBatchSerializer(StrictSerializer):
    id = shared_serializers.build_name_field(default="")
    text = shared_serializers.build_text_field(MAX_MESSAGE_CHARACTERS)
    learner = shared.build_learner_field()


class ManyAnswersSerializer(PredictionOptionsSerializer):
    answers = shared_serializers.build_list_field(
        AnswerInBatchSerializer, MAX_TEXTS, allow_empty=False
    )


class GroupGradeSerializer(StrictSerializer):
    ids = serializers.ListField(
        child=shared_serializers.build_id_field(), max_length=grouping.MAX_SORTED_TEXTS
    )
    score = serializers.FloatField(default=None, allow_null=True)
    label: Any = shared_serializers.build_name_field(default="")


class QuestionBody(TaskStateBody):
    prompt: str
    references: list[str]
    scale: dict[str, float] | None
    labels: list[str]


@set_schema_name("OneScored")
class ScoreResultBody(ScoreResult):
    model_version: int


@set_schema_name("ManyScored")
class ScoreResultsBody(TypedDict):
    model_version: int
    results: list[ScoreResult]


class GroupsBody(TypedDict):
    status: JobState
    groups: list[list[StoredTextBody]]


@set_schema_name("Count")
class GradedCountBody(TypedDict):
    graded: int


def _serialize_question(call: ApiCall, task: ShortTextTask) -> QuestionBody:
    return {
        **shared.serialize_task_state(call, task),
        "prompt": task.prompt,
        "references": task.references,
        "scale": vars(task.scale) if task.scale else None,
        "labels": task.labels,
    }


@declare_operation(Scope.CLASSIFY, {200: QuestionBody}, is_paged=True)
def list_questions(call: ApiCall) -> Reply:
    """List questions."""
    return call.paginate(
        short_text_permissions.get_accessible_questions(call.user),
        lambda rows: [_serialize_question(call, row) for row in rows],
    )


@declare_operation(
    Scope.TRAIN,
    {201: QuestionBody, 202: QuestionBody},
    has_permission=can_create_courses,
    body=NewQuestionSerializer,
    query=WaitSerializer,
    after_commit=shared.build_creation_callback(_serialize_question),
    example={
        "prompt": "What do the ventricles do?",
        "references": [HEART],
        "scale": {"maximum": 2},
    },
)
def create_question(call: ApiCall) -> Reply:
    """Create a question from references, graded answers or both.

    A small one is ready at once. Answers without a grade are stored, to be graded in groups.
    """
    data = call.data
    answers = shared.build_texts(data.pop("answers"))
    if not answers and not data.get("references"):
        raise InputError("Give reference answers, graded answers or both.")
    scale = data.pop("scale", {} if data["labels"] else {"minimum": 0, "maximum": 1})
    data.setdefault("name", data.get("prompt", "").strip()[:MAX_NAME_CHARACTERS] or "Question")
    data["course"] = shared.get_managed_course(call, data.get("course"))
    task = ShortTextTask(kind=ShortTextTask.Kind.QUESTION, owner=call.user, **data, **scale)
    return 201, {"id": tasks.create_task(task, answers).pk}


@declare_operation(
    Scope.CLASSIFY,
    {200: QuestionBody},
    get_queryset=short_text_permissions.get_accessible_questions,
    query=WaitSerializer,
)
def get_question(call: ApiCall) -> Reply:
    """Read a question and the state of its training."""
    shared.wait_for_training(call)
    return 200, _serialize_question(call, call.instance)


@declare_operation(
    Scope.TRAIN,
    {200: QuestionBody},
    get_queryset=short_text_permissions.get_accessible_questions,
    body=QuestionChangeSerializer,
    example={"references": [HEART, "They pump blood to the body and to the lungs."]},
)
def change_question(call: ApiCall) -> Reply:
    """Change a question. It retrains in the background."""
    shared.update_task(call)
    return 200, _serialize_question(call, call.instance)


@declare_operation(
    Scope.TRAIN,
    {204: None, 202: shared.PendingFilesBody},
    get_queryset=short_text_permissions.get_accessible_questions,
    after_commit=shared.report_pending_files,
)
def delete_question(call: ApiCall) -> Reply:
    """Delete a question, with its answers and models. 202 means that files remain."""
    tasks.delete_task(call.instance)
    return 204, None


@declare_operation(
    Scope.CLASSIFY,
    {200: ScoreResultBody},
    get_queryset=batches.select_active_version(short_text_permissions.get_accessible_questions),
    body=OneAnswerSerializer,
    is_slow=True,
    example={"text": "The left ventrical pumps blood to the body."},
)
def score_answer(call: ApiCall) -> Reply | Callable[[], Reply]:
    """Score one answer.

    Spans are [start, end] in code points of the text as sent.
    """
    return batches.handle_prediction(call, [call.data], single=True)


@declare_operation(
    Scope.CLASSIFY,
    {200: ScoreResultsBody, 202: BatchBody},
    get_queryset=batches.select_active_version(short_text_permissions.get_accessible_questions),
    body=ManyAnswersSerializer,
    query=WaitSerializer,
    is_slow=True,
    after_commit=batches.complete_reply,
    example={"answers": [{"id": "a", "text": HEART}, {"id": "b", "text": "idk"}]},
)
def score_answers(call: ApiCall) -> Reply | Callable[[], Reply]:
    """Score a batch of answers.

    More than 100 answers, or 20,000 characters, go to a worker.
    """
    return batches.handle_prediction(call, call.data["answers"])


@declare_operation(
    Scope.TRAIN,
    {200: StoredTextBody},
    get_queryset=short_text_permissions.get_accessible_questions,
    query=shared.TextFilterSerializer,
    is_paged=True,
)
def list_answers(call: ApiCall) -> Reply:
    """List stored answers."""
    return shared.list_texts(call, call.instance.texts.all())


@declare_operation(
    Scope.TRAIN,
    {201: AddedIdsBody},
    get_queryset=short_text_permissions.get_accessible_questions,
    body=StoredAnswersSerializer,
    example={"answers": [{"text": "They pump blood.", "score": 1, "learner": "u17"}]},
)
def add_answers(call: ApiCall) -> Reply:
    """Store answers. Graded ones retrain the question in the background."""
    return shared.add_texts(call, call.data["answers"])


@declare_operation(
    Scope.TRAIN,
    {200: GroupsBody, 202: GroupsBody},
    get_queryset=short_text_permissions.get_accessible_questions,
    query=WaitSerializer,
)
def group_answers(call: ApiCall) -> Reply:
    """Group the ungraded answers that say the same.

    The largest group comes first, and in each the most typical answer.
    """
    grouping.request_sorting(call.instance)
    job = call.wait_for_job(jobs.filter_jobs_by_subject(SORT_SHORT_TEXTS, call.instance))
    groups = [
        [shared.serialize_text(call, row) for row in group]
        for group in grouping.list_groups(call.instance)
    ]
    return job.http_status, {"status": job.status, "groups": groups}


@declare_operation(
    Scope.TRAIN,
    {200: GradedCountBody},
    get_queryset=short_text_permissions.get_accessible_questions,
    body=GroupGradeSerializer,
    example={"ids": [1, 2], "score": 1},
)
def grade_answers(call: ApiCall) -> Reply:
    """Give stored answers one grade, as for a group."""
    if call.data["score"] is None and not call.data["label"]:
        raise InputError("Give a score or a label.")
    return 200, {"graded": tasks.label_texts(call.instance, **call.data)}


@declare_operation(
    Scope.CLASSIFY,
    {200: TaskVersionBody},
    get_queryset=short_text_permissions.get_accessible_questions,
    is_paged=True,
)
def list_question_versions(call: ApiCall) -> Reply:
    """List a question's model versions."""
    return shared.list_versions(call)
