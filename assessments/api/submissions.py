"""Submitting essays, and reading their scores."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TypedDict

from django.contrib.auth.models import User
from django.http import HttpResponse
from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.essay_results import (
    SubmissionBody,
    serialize_grading_state,
    serialize_score,
    serialize_submissions,
)
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.schema_names import set_schema_name
from assessments.api.shared_serializers import (
    Json,
    StrictSerializer,
    WaitSerializer,
    serialize_fields,
)
from assessments.assignments.models import submissions as submission_models
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.assignments.services import submissions
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors import scoring_status
from assessments.automated_scoring.services import machine_scores
from assessments.core.refusals import Refusal, RefusedError
from assessments.grading.selectors import exports
from assessments.grading.selectors.grade_records import get_replacement_chains
from assessments.grading.selectors.grading_states import GradingState
from assessments.imports.services import authorship
from assessments.privacy.services import deletion
from assessments.short_texts.services.tasks import VersionRetiredError
from corpora.tables.writer import iter_csv_lines
from scoring.task import MAX_TEXT_CHARACTERS

FINAL_STATUSES = ("done", "failed")
ESSAY = "Bees carry pollen from flower to flower, so orchards depend on them."


class WriterSerializer(StrictSerializer):
    external_id = shared_serializers.build_name_field(
        default="", help_text="Your id. A repeat within a prompt gets 409."
    )
    student = shared_serializers.build_name_field(
        default="", help_text="The username of a student on the roster."
    )
    student_name = shared_serializers.build_name_field(
        default="", help_text="The writer, where they have no account."
    )


class EssayFieldsSerializer(WriterSerializer):
    text = shared_serializers.build_text_field(MAX_TEXT_CHARACTERS)


class NewEssaySerializer(EssayFieldsSerializer):
    prompt = shared_serializers.build_id_field()
    model_version = shared_serializers.build_id_field(
        required=False, help_text="Pins the version that `url` shows."
    )


class NewEssaysSerializer(StrictSerializer):
    prompt = shared_serializers.build_id_field()
    essays = shared_serializers.build_list_field(
        EssayFieldsSerializer, submissions.MAX_BATCH_SIZE, allow_empty=False
    )


class PollingSerializer(WaitSerializer):
    model_version = shared_serializers.build_id_field(
        required=False, help_text="Give this version's scores."
    )


class EssayFilterSerializer(StrictSerializer):
    course = shared_serializers.build_id_field(required=False, source="prompt__course")
    class_id = shared_serializers.build_id_field(required=False)
    student = shared_serializers.build_name_field(
        required=False, source="student__username", help_text="A username."
    )
    prompt = shared_serializers.build_id_field(required=False)
    external_id = shared_serializers.build_name_field(required=False)
    unmatched = serializers.BooleanField(default=False, help_text="Only essays with no student.")


class WriterChangeSerializer(StrictSerializer):
    student = shared_serializers.build_name_field(
        allow_null=True, help_text="A username on the roster. Null unassigns."
    )
    on_conflict = serializers.ChoiceField(
        authorship.OnConflict.choices,
        default=authorship.OnConflict.REFUSE.value,
        help_text="What to do if the student already has an essay. `refuse` answers 409.",
    )


@set_schema_name("Assigned")
class AssignmentResultBody(TypedDict):
    submission: SubmissionBody
    withdrawn_grades: list[int]
    restored: int | None
    conflicting: int | None


class TextBody(TypedDict):
    text: str
    writer: str


@set_schema_name("Accepted")
class AcceptedEssayBody(TypedDict):
    id: int
    url: str
    external_id: str


@set_schema_name("AllAccepted")
class AcceptedEssaysBody(TypedDict):
    url: str
    results: list[AcceptedEssayBody]


def _get_pinned_version(prompt: Prompt, version_number: int) -> ModelVersion:
    if (version := prompt.versions.filter(number=version_number).first()) is None:
        raise RefusedError(Refusal.UNKNOWN_VERSION, f"The prompt has no version {version_number}.")
    if version.retired_at:
        raise VersionRetiredError(
            f"Version {version_number} was retired, because it had learnt from an erased essay."
        )
    return version


def _poll_submission(
    call: ApiCall, essay: submission_models.Submission, version_number: int | None
) -> Json:
    version = _get_pinned_version(essay.prompt, version_number) if version_number else None
    call.wait_until(lambda: scoring_status.get_scoring_status(essay) in FINAL_STATUSES)
    body: Json = serialize_submissions(call, [essay], explained=True)[0]
    if version:
        body["url"] += f"?model_version={version_number}"
        if any(score["model_version"] != version_number for score in body["scores"]):
            rows = version.scores.filter(submission=essay) or machine_scores.build_machine_scores(
                version, [essay]
            )
            body["scores"] = [
                serialize_score(row, row.trait.name, version.number, True, call) for row in rows
            ]
    return body


def _wait_for_scores(call: ApiCall, reply: Reply) -> Reply:
    if not call.query["wait"]:
        return reply
    essay = access.get_managed_submissions_for(call.user).get(pk=reply[1]["id"])
    body = _poll_submission(call, essay, call.data.get("model_version"))
    return 200 if body["status"] in FINAL_STATUSES else 202, body


def _find_students(prompt: Prompt, usernames: set[str]) -> dict[str, User]:
    roster = User.objects.filter(pk__in=prompt.get_roster().values("user"))
    students = roster.in_bulk(usernames, field_name="username")
    if missing := usernames - students.keys():
        raise RefusedError(
            Refusal.UNKNOWN_STUDENT, f'No student on the roster has the username "{min(missing)}".'
        )
    return students


def create_submissions(
    call: ApiCall, prompt: Prompt, entries: Sequence[Json]
) -> list[submission_models.Submission]:
    students = _find_students(prompt, {entry["student"] for entry in entries} - {""})
    unsaved = [
        submissions.build_submission(
            prompt,
            entry["external_id"],
            entry["text"],
            entry.get("markup"),
            student=students.get(entry["student"]),
            student_name=entry["student_name"],
            submitted_by=call.user,
            origin=submission_models.Submission.Origin.API,
        )
        for entry in entries
    ]
    return submissions.create_submissions(prompt, unsaved)


@declare_operation(
    Scope.WRITE,
    {200: SubmissionBody, 202: SubmissionBody},
    body=NewEssaySerializer,
    query=WaitSerializer,
    after_commit=_wait_for_scores,
    example={"prompt": 1, "text": ESSAY},
)
def submit_essay(call: ApiCall) -> Reply:
    """Submit an essay.

    It answers 202 with a `url` to poll, or with `wait` 200 if the score comes in time. It replaces
    the current essay of the same `student`, or of the same `student_name` if neither has an id.
    """
    prompt = access.get_managed_prompts_for(call.user).get(pk=call.data["prompt"])
    if version_number := call.data.get("model_version"):
        _get_pinned_version(prompt, version_number)
    (essay,) = create_submissions(call, prompt, [call.data])
    if essay.replaces_id:
        # The grade of record and the links are those of the chain, so they are looked up.
        body = serialize_submissions(call, [essay])[0]
        return 202, body | {
            "url": body["url"] + (f"?model_version={version_number}" if version_number else "")
        }
    # A new essay has no scores, flags or grade, so no query is needed.
    body = serialize_grading_state(
        call, GradingState(essay, None, (), (), None, None, (), None), {}, False
    )
    body["url"] += f"?model_version={version_number}" if version_number else ""
    return 202, {
        **body,
        "status": "queued" if prompt.active_version_id else "waiting",
        "error": None,
    }


@declare_operation(
    Scope.WRITE,
    {202: AcceptedEssaysBody},
    body=NewEssaysSerializer,
    example={"prompt": 1, "essays": [{"text": ESSAY}]},
)
def submit_essays(call: ApiCall) -> Reply:
    """Submit up to 1,000 essays, all or none. `url` is the prompt's queue."""
    prompt = access.get_managed_prompts_for(call.user).get(pk=call.data["prompt"])
    accepted = [
        {
            "id": essay.pk,
            "url": call.build_url("submission", essay.pk),
            "external_id": essay.external_id,
        }
        for essay in create_submissions(call, prompt, call.data["essays"])
    ]
    return 202, {"url": call.build_url("queue", prompt.pk), "results": accepted}


@declare_operation(Scope.READ, {200: SubmissionBody}, query=EssayFilterSerializer, is_paged=True)
def list_submissions(call: ApiCall) -> Reply:
    """List essays with their scores, but without explanations."""
    filters = dict(call.query)
    if filters.pop("unmatched"):
        filters["student"] = None
    if class_id := filters.pop("class_id", None):
        filters |= {"student__enrolments__group": class_id, "prompt__course__groups": class_id}
    essays = access.get_managed_submissions_for(call.user).filter(replacement=None, **filters)
    return call.paginate(essays.defer("text"), lambda rows: serialize_submissions(call, rows))


@declare_operation(
    Scope.READ,
    {200: SubmissionBody},
    get_queryset=access.get_managed_submissions_for,
    query=PollingSerializer,
)
def get_submission(call: ApiCall) -> Reply:
    """Poll an essay for its scores, their explanations and its flags."""
    return 200, _poll_submission(call, call.instance, call.query.get("model_version"))


@declare_operation(
    Scope.READ,
    {200: SubmissionBody},
    get_queryset=access.get_managed_submissions_for,
    is_paged=True,
)
def list_revisions(call: ApiCall) -> Reply:
    """List every version of an essay. `replaces` and `replaced_by` give their order."""
    chain_ids = {call.instance.pk, *get_replacement_chains([call.instance.pk])}
    essays = call.instance.prompt.submissions.filter(pk__in=chain_ids).defer("text")
    return call.paginate(essays, lambda rows: serialize_submissions(call, rows))


@declare_operation(
    Scope.WRITE,
    {200: AssignmentResultBody},
    get_queryset=access.get_managed_submissions_for,
    body=WriterChangeSerializer,
    example={"student": None},
)
def assign_submission(call: ApiCall) -> Reply:
    """Assign an essay to a student, to another student, or to nobody.

    `withdrawn_grades` lists the essays whose released grade was taken back. `restored` is the
    former student's earlier essay if it became current, and `conflicting` the new student's.
    """
    username = call.data["student"]
    student = _find_students(call.instance.prompt, {username})[username] if username else None
    result = authorship.assign_submission(
        call.instance, student, call.user, call.data["on_conflict"]
    )
    return 200, {"submission": serialize_submissions(call, [call.instance])[0], **asdict(result)}


@declare_operation(Scope.WRITE, {204: None}, get_queryset=access.get_managed_submissions_for)
def delete_submission(call: ApiCall) -> Reply:
    """Delete an essay that has had no grade released, and the models that learnt from it."""
    deletion.delete_essay(call.instance, call.user)
    return 204, None


@declare_operation(Scope.READ, {200: TextBody}, get_queryset=access.get_managed_submissions_for)
def get_submission_text(call: ApiCall) -> Reply:
    """Read an essay's text and its writer's name."""
    return 200, serialize_fields(call.instance, TextBody)


@declare_operation(Scope.READ, {200: str}, get_queryset=access.get_managed_prompts_for)
def export_scores(call: ApiCall) -> Reply:
    """Export a prompt's scores as CSV."""
    lines = iter_csv_lines(*exports.build_score_table([call.instance]))
    return 200, HttpResponse("".join(lines), content_type="text/csv; charset=utf-8")
