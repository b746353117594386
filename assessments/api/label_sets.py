"""Label sets, for messages, conversations, think-aloud protocols and event traces."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, cast

from rest_framework import serializers

from assessments import jobs
from assessments.accounts.models.tokens import Scope
from assessments.api import batches, shared_serializers
from assessments.api import short_text_tasks as shared
from assessments.api.batches import BatchBody, PredictionOptionsSerializer
from assessments.api.operations import ApiCall, JobState, Reply, declare_operation
from assessments.api.schema_names import set_schema_name
from assessments.api.shared_serializers import Json, StrictSerializer, WaitSerializer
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
from assessments.short_texts.models import SORT_SHORT_TEXTS, ShortTextTask
from assessments.short_texts.services import grouping, prediction, tasks
from assessments.short_texts.services.prediction import MAX_TEXTS, LabelCounts, LabelResult
from scoring.errors import InputError
from scoring.estimators.classification.examples import (
    MAX_MESSAGE_CHARACTERS,
    join_events,
    validate_message,
)
from scoring.estimators.classification.report import LabelReport

LEAST_CERTAIN_COUNT = 25
EXAMPLES = [
    {"text": "Can someone help me with question three?", "label": "help"},
    {"text": "I am stuck on this problem", "label": "help"},
    {"text": "I agree with you", "label": "agree"},
    {"text": "Yes, good idea", "label": "agree"},
]


class MessageContentSerializer(StrictSerializer):
    """A message has either a text or events."""

    text = shared_serializers.build_text_field(MAX_MESSAGE_CHARACTERS, required=False)
    events = serializers.ListField(
        child=shared_serializers.build_name_field(), max_length=2000, required=False
    )

    def validate(self, attrs: Json) -> Json:
        if ("text" in attrs) == ("events" in attrs):
            raise serializers.ValidationError("Give either text or events.")
        if "events" in attrs:
            attrs["text"] = join_events(attrs.pop("events"))
            validate_message(attrs["text"], "A trace")
        return attrs


class ExampleSerializer(MessageContentSerializer, StoredTextSerializer):
    conversation = shared_serializers.build_name_field(
        default="", help_text="Its turns are in the order sent."
    )
    turn = shared_serializers.build_name_field(
        default="", help_text="Its id in the conversation. Else its place."
    )
    speaker = shared_serializers.build_name_field(default="")


class ExamplesSerializer(StrictSerializer):
    examples = shared_serializers.build_list_field(ExampleSerializer, shared.MAX_TEXTS_PER_REQUEST)


class NewLabelSetSerializer(TaskFieldsSerializer, ExamplesSerializer):
    kind = serializers.ChoiceField(
        [ShortTextTask.Kind.TEXT.value, ShortTextTask.Kind.EVENTS.value], required=False
    )


class LabelOptionsSerializer(PredictionOptionsSerializer):
    min_confidence = serializers.FloatField(
        min_value=0, max_value=1, default=0, help_text='Below this, "none of these".'
    )


class OneMessageSerializer(MessageContentSerializer, LabelOptionsSerializer):
    pass


class MessageInBatchSerializer(MessageContentSerializer):
    id = shared_serializers.build_name_field(default="")
    learner = shared.build_learner_field()


class ManyMessagesSerializer(LabelOptionsSerializer):
    messages = shared_serializers.build_list_field(
        MessageInBatchSerializer, MAX_TEXTS, allow_empty=False
    )


class TurnSerializer(MessageInBatchSerializer):
    speaker = shared_serializers.build_name_field(
        help_text="It is also the learner id, unless one is given."
    )


class ConversationSerializer(LabelOptionsSerializer):
    conversation = shared_serializers.build_name_field(
        default="", help_text="Your id for it. Needed to store it."
    )
    turns = shared_serializers.build_list_field(TurnSerializer, MAX_TEXTS, allow_empty=False)


class CountFilterSerializer(StrictSerializer):
    conversation = shared_serializers.build_name_field(required=False)


class LabelSetBody(TaskStateBody):
    kind: str
    labels: list[str]


@set_schema_name("OneLabelled")
class LabelResultBody(LabelResult):
    model_version: int


@set_schema_name("ManyLabelled")
class LabelResultsBody(TypedDict):
    model_version: int
    results: list[LabelResult]


class LabelledTurnsBody(LabelResultsBody):
    speakers: LabelCounts
    totals: dict[str, int]


class StoredCountsBody(TypedDict):
    speakers: LabelCounts
    conversations: LabelCounts
    totals: dict[str, int]


class ReportBody(TypedDict):
    model_version: int
    cross_validation: LabelReport
    status: JobState
    least_certain: list[StoredTextBody]


def _serialize_label_set(call: ApiCall, task: ShortTextTask) -> LabelSetBody:
    return {
        **shared.serialize_task_state(call, task),
        "kind": task.kind,
        "labels": tasks.list_labels(task),
    }


def _assign_turn_ids(examples: Sequence[Json]) -> Sequence[Json]:
    turn_counts: Counter[str] = Counter()
    for entry in examples:
        turn_counts[entry["conversation"]] += 1
        if entry["conversation"]:
            entry["turn"] = entry["turn"] or tasks.format_turn_id(
                turn_counts[entry["conversation"]]
            )
            entry["learner"] = entry["learner"] or entry["speaker"]
    return examples


def _declare_classification(
    response_type: type, body: type[StrictSerializer], example: Json
) -> Callable[[Any], Any]:
    is_single = body is OneMessageSerializer
    return declare_operation(
        Scope.CLASSIFY,
        {200: response_type} if is_single else {200: response_type, 202: BatchBody},
        get_queryset=batches.select_active_version(
            short_text_permissions.get_accessible_label_sets
        ),
        body=body,
        query=None if is_single else WaitSerializer,
        is_slow=True,
        after_commit=batches.complete_reply,
        example=example,
    )


@declare_operation(Scope.CLASSIFY, {200: LabelSetBody}, is_paged=True)
def list_label_sets(call: ApiCall) -> Reply:
    """List label sets."""
    return call.paginate(
        short_text_permissions.get_accessible_label_sets(call.user),
        lambda rows: [_serialize_label_set(call, row) for row in rows],
    )


@declare_operation(
    Scope.TRAIN,
    {201: LabelSetBody, 202: LabelSetBody},
    has_permission=can_create_courses,
    body=NewLabelSetSerializer,
    query=WaitSerializer,
    after_commit=shared.build_creation_callback(_serialize_label_set),
    example={"name": "Group talk", "examples": EXAMPLES},
)
def create_label_set(call: ApiCall) -> Reply:
    """Create a label set from examples.

    A small one is ready at once. Examples with `events` make a set for traces.
    """
    data = call.data
    examples = shared.build_texts(_assign_turn_ids(data.pop("examples")))
    has_events = any(
        "events" in entry for entry in cast(dict[str, Any], call.request.data)["examples"]
    )
    data.setdefault("kind", ShortTextTask.Kind.EVENTS if has_events else ShortTextTask.Kind.TEXT)
    data.setdefault("name", "Label set")
    data["course"] = shared.get_managed_course(call, data.get("course"))
    return 201, {"id": tasks.create_task(ShortTextTask(owner=call.user, **data), examples).pk}


@declare_operation(
    Scope.CLASSIFY,
    {200: LabelSetBody},
    get_queryset=short_text_permissions.get_accessible_label_sets,
    query=WaitSerializer,
)
def get_label_set(call: ApiCall) -> Reply:
    """Read a label set and the state of its training."""
    shared.wait_for_training(call)
    return 200, _serialize_label_set(call, call.instance)


@declare_operation(
    Scope.TRAIN,
    {200: LabelSetBody},
    get_queryset=short_text_permissions.get_accessible_label_sets,
    body=TaskFieldsSerializer,
    example={"name": "Talk"},
)
def change_label_set(call: ApiCall) -> Reply:
    """Change a label set's name, course or language."""
    shared.update_task(call)
    return 200, _serialize_label_set(call, call.instance)


@declare_operation(
    Scope.TRAIN,
    {204: None, 202: shared.PendingFilesBody},
    get_queryset=short_text_permissions.get_accessible_label_sets,
    after_commit=shared.report_pending_files,
)
def delete_label_set(call: ApiCall) -> Reply:
    """Delete a label set, with its messages and models. 202 means that files remain."""
    tasks.delete_task(call.instance)
    return 204, None


@_declare_classification(
    LabelResultBody, OneMessageSerializer, {"text": "Please help me with problem five"}
)
def classify_message(call: ApiCall) -> Reply | Callable[[], Reply]:
    """Label one message or trace.

    The nearest examples' text needs the scope `examples`.
    """
    return batches.handle_prediction(call, [call.data], single=True)


@_declare_classification(
    LabelResultsBody, ManyMessagesSerializer, {"messages": [{"id": "a", "text": "I totally agree"}]}
)
def classify_messages(call: ApiCall) -> Reply | Callable[[], Reply]:
    """Label a batch of messages, each by itself.

    More than 100 messages, or 20,000 characters, go to a worker.
    """
    return batches.handle_prediction(call, call.data["messages"])


@_declare_classification(
    LabelledTurnsBody, ConversationSerializer, {"turns": [{"speaker": "Ada", "text": "I am stuck"}]}
)
def classify_conversation(call: ApiCall) -> Reply | Callable[[], Reply]:
    """Label a conversation's turns, and count each speaker's labels.

    Earlier turns are context. A turn is known by its id, or else by its place, and counts once
    however often it is sent. With `store`, the counts cover the whole stored conversation.
    """
    data = call.data
    if data["store"] and not data["conversation"]:
        raise InputError("A conversation is stored only with an id, in `conversation`.")
    turns: dict[object, Json] = {}
    for index, turn in enumerate(data["turns"]):
        if turns.setdefault(turn["id"] or index, turn) != turn:
            raise tasks.TurnConflictError(f"Turn {index + 1} has the id of another turn.")
    return batches.handle_prediction(call, list(turns.values()), data["conversation"])


@declare_operation(
    Scope.CLASSIFY,
    {200: StoredCountsBody},
    get_queryset=short_text_permissions.get_accessible_label_sets,
    query=CountFilterSerializer,
)
def count_labels(call: ApiCall) -> Reply:
    """Count the stored turns' labels, for each speaker and each conversation."""
    turns = call.instance.texts.exclude(conversation="").filter(**call.query)
    speakers, conversations = (
        prediction.count_labels_by(column, turns) for column in ("speaker", "conversation")
    )
    return 200, {
        "speakers": speakers,
        "conversations": conversations,
        "totals": prediction.sum_counts(conversations),
    }


@declare_operation(
    Scope.TRAIN,
    {200: StoredTextBody},
    get_queryset=short_text_permissions.get_accessible_label_sets,
    query=shared.TextFilterSerializer,
    is_paged=True,
)
def list_examples(call: ApiCall) -> Reply:
    """List examples and stored messages."""
    return shared.list_texts(call, call.instance.texts.all())


@declare_operation(
    Scope.TRAIN,
    {201: AddedIdsBody},
    get_queryset=short_text_permissions.get_accessible_label_sets,
    body=ExamplesSerializer,
    example={"examples": [{"text": "Count me in", "label": "agree"}]},
)
def add_examples(call: ApiCall) -> Reply:
    """Add examples or corrections. They retrain the set in the background."""
    return shared.add_texts(call, _assign_turn_ids(call.data["examples"]))


@declare_operation(
    Scope.TRAIN,
    {200: ReportBody},
    get_queryset=short_text_permissions.get_accessible_label_sets,
    query=WaitSerializer,
)
def get_label_report(call: ApiCall) -> Reply:
    """Read the cross-validated accuracy, the confusions, and the messages to label next.

    `status` says whether the newest model has been through the stored messages.
    """
    version = prediction.get_version(call.instance)
    grouping.request_sorting(call.instance)
    job = call.wait_for_job(jobs.filter_jobs_by_subject(SORT_SHORT_TEXTS, call.instance))
    uncertain_rows = grouping.list_least_certain(call.instance, LEAST_CERTAIN_COUNT)
    return 200, {
        "model_version": version.number,
        "cross_validation": version.report,
        "status": job.status,
        "least_certain": [shared.serialize_text(call, row) for row in uncertain_rows],
    }


@declare_operation(
    Scope.CLASSIFY,
    {200: TaskVersionBody},
    get_queryset=short_text_permissions.get_accessible_label_sets,
    is_paged=True,
)
def list_label_set_versions(call: ApiCall) -> Reply:
    """List a label set's model versions."""
    return shared.list_versions(call)
