"""Prompts, which the pages call assignments, with their rubrics."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.db.models import Q, prefetch_related_objects

from assessments import jobs
from assessments.accounts.models.tokens import Scope
from assessments.api.classes import get_class
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.prompt_serializers import (
    NewPromptSerializer,
    PromptBody,
    PromptChangeSerializer,
    PromptCopySerializer,
    PromptFilterSerializer,
    PromptSettingsBody,
    QueueBody,
    ReferenceBody,
    RetryCountBody,
    RevisedPromptBody,
    RubricChangeSerializer,
    require_traits,
)
from assessments.api.shared_serializers import (
    Json,
    WaitSerializer,
    serialize_fields,
)
from assessments.api.traits import merge_traits, serialize_traits
from assessments.assignments.models import prompts as prompt_models
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.permissions import access
from assessments.assignments.permissions import corpora as corpus_permissions
from assessments.assignments.permissions.rubrics import get_visible_rubrics
from assessments.assignments.selectors.rubrics import (
    build_traits,
    instantiate_traits,
    is_rubric_current,
)
from assessments.assignments.services import prompts
from assessments.automated_scoring.selectors import scoring_status
from assessments.automated_scoring.services import training
from assessments.core.refusals import Refusal, RefusedError
from assessments.courses import permissions as course_permissions
from assessments.courses.models import ClassGroup
from assessments.grading.selectors.rubric_preview import RubricPreview, preview_rubric_change
from assessments.jobs.models import Job
from assessments.privacy.services import deletion
from scoring.errors import InputError


def _serialize_prompts(call: ApiCall, rows: list[prompt_models.Prompt]) -> list[Any]:
    prefetch_related_objects(
        rows,
        "traits",
        "class_assignments",
        "references",
        "sources",
        "background",
        "active_version",
        "rubric_versions",
        "rubric",
    )
    return [
        {
            **serialize_fields(row, PromptSettingsBody),
            "url": call.build_url("prompt", row.pk),
            "model_version": row.active_version and row.active_version.number,
            "rubric": row.rubric_id,
            "rubric_is_current": is_rubric_current(row),
            "rubric_version": len(row.rubric_versions.all()) or 1,
            "traits": serialize_traits(list(row.traits.all())),
            "classes": [
                {"class_id": assignment.group_id, "due_at": assignment.due_at}
                for assignment in row.class_assignments.all()
            ],
            "references": [
                serialize_fields(reference, ReferenceBody) for reference in row.references.all()
            ],
            "sources": [corpus.pk for corpus in row.sources.all()],
            "background": [corpus.pk for corpus in row.background.all()],
        }
        for row in rows
    ]


def _save_prompt(call: ApiCall, prompt: prompt_models.Prompt) -> Any:
    data = call.data
    corpora = {name: set(data.pop(name)) for name in ("sources", "background") if name in data}
    for ids in corpora.values():
        if missing := ids - {
            corpus.pk
            for corpus in corpus_permissions.get_visible_corpora(call.user).filter(pk__in=ids)
        }:
            raise RefusedError(Refusal.UNKNOWN_CORPUS, f"There is no corpus {min(missing)}.")
    revision = data.pop("revision", "")
    rubric, traits = _pop_rubric_change(call, prompt)
    classes, references = data.pop("classes", None), data.pop("references", None)
    references = references and [prompt_models.Reference(**fields) for fields in references]
    prompts.save_prompt(
        _set_attributes(prompt, data),
        traits,
        references,
        actor=call.user,
        revision=revision,
        infer_overall=False,
        rubric=rubric,
    )
    if classes is not None:
        prompts.set_classes(prompt, _get_due_dates(prompt, classes))
    for name, ids in corpora.items():
        getattr(prompt, name).set(ids)
        training.request_training(prompt)
    return _serialize_with_revision(call, prompt)


def _get_due_dates(
    prompt: prompt_models.Prompt, entries: list[Json]
) -> dict[ClassGroup, datetime | None]:
    due_dates = {get_class(prompt.course, entry["class_id"]): entry["due_at"] for entry in entries}
    if len(due_dates) < len(entries):
        raise InputError("`classes` lists a class_id twice.")
    return due_dates


def _serialize_with_revision(call: ApiCall, prompt: prompt_models.Prompt) -> Any:
    return _serialize_prompts(call, [prompt])[0] | {"revision": prompts.get_revision(prompt)}


def _pop_rubric_change(
    call: ApiCall, prompt: prompt_models.Prompt
) -> tuple[Rubric | None, list[prompt_models.Trait] | None]:
    """Remove `rubric` and `traits` from the body, and return them as `save_prompt` takes them."""
    rubric_id, entries = call.data.pop("rubric", None), call.data.pop("traits", None)
    rubric = None
    if rubric_id is not None:
        available = Q(is_archived=False) | Q(pk=prompt.rubric_id)
        rubric = get_visible_rubrics(call.user).filter(available, pk=rubric_id).first()
        if rubric is None:
            raise RefusedError(
                Refusal.UNKNOWN_RUBRIC, f"There is no rubric {rubric_id}, or it is archived."
            )
    if rubric and (entries is None or rubric.pk != prompt.rubric_id):
        base_traits = build_traits(rubric.definition)
    elif entries is None:
        return None, None
    else:
        base_traits = list(prompt.traits.all()) if prompt.pk else []
    traits = base_traits if entries is None else merge_traits(base_traits, entries)
    return rubric, instantiate_traits(prompt, traits)


def _set_attributes(row: Any, fields: Json) -> Any:
    for name, value in fields.items():
        setattr(row, name, value)
    return row


@declare_operation(Scope.READ, {200: PromptBody}, query=PromptFilterSerializer, is_paged=True)
def list_prompts(call: ApiCall) -> Reply:
    """List the prompts that you manage."""
    queryset = access.get_managed_prompts_for(call.user).filter(**call.query)
    return call.paginate(queryset, lambda rows: _serialize_prompts(call, rows))


@declare_operation(
    Scope.WRITE,
    {201: RevisedPromptBody},
    body=NewPromptSerializer,
    example={"course": 1, "title": "Why bees matter", "traits": [{"minimum": 1, "maximum": 6}]},
)
def create_prompt(call: ApiCall) -> Reply:
    """Create a prompt."""
    course = course_permissions.get_managed_courses_for(call.user).get(pk=call.data.pop("course"))
    return 201, _save_prompt(call, prompt_models.Prompt(course=course))


@declare_operation(
    Scope.READ, {200: RevisedPromptBody}, get_queryset=access.get_managed_prompts_for
)
def get_prompt(call: ApiCall) -> Reply:
    """Read a prompt."""
    return 200, _serialize_with_revision(call, call.instance)


@declare_operation(
    Scope.WRITE,
    {200: RevisedPromptBody},
    get_queryset=access.get_managed_prompts_for,
    body=PromptChangeSerializer,
    example={"text": "Explain why bees matter to farmers."},
)
def change_prompt(call: ApiCall) -> Reply:
    """Change a prompt. A list that is given replaces the old one."""
    return 200, _save_prompt(call, prompt_models.Prompt.lock_row(call.instance.pk))


@declare_operation(
    Scope.WRITE,
    {200: RubricPreview},
    get_queryset=access.get_managed_prompts_for,
    body=RubricChangeSerializer,
    example={"traits": [{"name": "Overall", "minimum": 1, "maximum": 8}]},
)
def preview_rubric(call: ApiCall) -> Reply:
    """Read the effect that these traits would have on grades and calibration. Nothing is saved."""
    require_traits(call.data)
    _, traits = _pop_rubric_change(call, call.instance)
    return 200, asdict(preview_rubric_change(call.instance, traits or []))


@declare_operation(
    Scope.WRITE,
    {201: PromptBody},
    get_queryset=access.get_managed_prompts_for,
    body=PromptCopySerializer,
    example={"course": 1, "title": "Why bees matter, spring term"},
)
def copy_prompt(call: ApiCall) -> Reply:
    """Copy a prompt without its essays. The copy learns from the original's grades."""
    course = course_permissions.get_managed_courses_for(call.user).get(pk=call.data["course"])
    return 201, _serialize_prompts(
        call, [prompts.copy_prompt(call.instance, course, call.data["title"])]
    )[0]


@declare_operation(Scope.WRITE, {204: None}, get_queryset=access.get_managed_prompts_for)
def delete_prompt(call: ApiCall) -> Reply:
    """Delete a prompt with its essays and models, unless a grade has been released."""
    deletion.delete_prompt(call.instance, call.user)
    return 204, None


@declare_operation(
    Scope.READ, {200: QueueBody}, get_queryset=access.get_managed_prompts_for, query=WaitSerializer
)
def get_queue(call: ApiCall) -> Reply:
    """Read how far a prompt's training and scoring have got."""
    call.wait_until(lambda: not scoring_status.get_queue_state(call.instance).is_busy)
    state = scoring_status.get_queue_state(call.instance)
    counts = {name: getattr(state, name) for name in ("waiting", "queued", "running", "failed")}
    job = state.training
    training = {"training": job and job.state, "training_error": (job and job.error) or None}
    return 200, {
        "busy": state.is_busy,
        "waiting_reason": state.deferral_reason or None,
        **counts,
        **training,
    }


@declare_operation(Scope.WRITE, {200: RetryCountBody}, get_queryset=access.get_managed_prompts_for)
def retry_prompt(call: ApiCall) -> Reply:
    """Try a prompt's failed training and scoring again."""
    failed = call.instance.jobs.filter(kind__in=(Job.Kind.SCORE, Job.Kind.TRAIN))
    return 200, {"retried": jobs.retry_failed_jobs(failed)}
