"""The job that trains a question or a label set."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, cast

from django.db import transaction
from django.db.models import Max, Q
from django.utils import timezone

from assessments import jobs
from assessments.core import model_store
from assessments.core.file_deletion import delete_files_on_error
from assessments.core.model_store import RebuildState
from assessments.short_texts.models import (
    IS_LABELLED,
    ShortTextResponse,
    ShortTextTask,
    ShortTextVersion,
    ShortTextVersionInputs,
)
from assessments.short_texts.services import tasks
from assessments.short_texts.services.task_models import (
    CONTEXT_TURNS,
    PIN_DURATION,
    build_messages,
)
from scoring.errors import InputError
from scoring.estimators.classification.classifier import Classifier
from scoring.estimators.classification.examples import LabelledExample, MessageKind
from scoring.estimators.classification.report import build_label_report
from scoring.estimators.classification.training import fit_classifier as train_classifier
from scoring.estimators.short_answer.question import GradedAnswer
from scoring.estimators.short_answer.scorer import ShortAnswerScorer
from scoring.estimators.short_answer.training import fit_scorer
from scoring.provenance import compute_fingerprint

MAX_RETAINED_VERSIONS = 10


UPDATE_BATCH_SIZE = 5000


# The fields of a task that affect its model and can be edited.
INPUT_FIELDS = ("language", "prompt", "references")


def run_training(lease: jobs.Lease) -> None:
    # `learnt_by` is set as the texts are read, so that deleting one of them cancels this training.
    with transaction.atomic():
        task = lease.get_subject(ShortTextTask.objects.select_for_update(no_key=True))
        number = (task.versions.aggregate(last=Max("number"))["last"] or 0) + 1
        rows = _select_training_rows(task)
        unmarked = [row.pk for row in rows if row.learnt_by is None]
        for start in range(0, len(unmarked), UPDATE_BATCH_SIZE):
            task.texts.filter(pk__in=unmarked[start : start + UPDATE_BATCH_SIZE]).update(
                learnt_by=number
            )
    fingerprint = _compute_fingerprint(task, rows)
    version, input_error = None, None
    # A question that waits for its first grades has not failed.
    is_ready = not task.is_question or task.question.can_fit([row.grade or 0 for row in rows])
    current = task.versions.filter(fingerprint=fingerprint, is_outdated=False)
    with delete_files_on_error() as file_names:
        if is_ready and not current.filter(pk=task.active_version_id or 0).exists():
            try:
                version = _fit_version(task, rows, lease)
                file_names.append(version.file.name)
            except InputError as error:
                input_error = error
        _rebuild_unusable_versions(task, lease, has_successor=version is not None)
        # The task is locked before the job, in the same order as in every other writer.
        with transaction.atomic():
            lease.get_subject(ShortTextTask.objects.select_for_update(no_key=True))
            with lease.lock_jobs() if input_error else lease.complete_jobs():
                if version:
                    version.number, version.fingerprint = number, fingerprint
                    _record_version(task, version, rows)
                tasks.retire_versions(task.versions.filter(is_outdated=True))
                unpinned = task.versions.exclude(pinned_on__gt=timezone.localdate() - PIN_DURATION)
                tasks.retire_versions(unpinned.filter(number__lte=number - MAX_RETAINED_VERSIONS))
    if input_error:
        raise input_error


def _get_encoder_language(task: ShortTextTask) -> str:
    return "" if task.kind == ShortTextTask.Kind.EVENTS else task.language


def _compute_fingerprint(task: ShortTextTask, rows: Sequence[ShortTextResponse]) -> str:
    return compute_fingerprint(
        task.question if task.is_question else task.language,
        [(row.pk, row.grade) for row in rows],
        encoder_language=_get_encoder_language(task),
    )


def _record_version(
    task: ShortTextTask, version: ShortTextVersion, rows: Sequence[ShortTextResponse]
) -> None:
    version.save()
    ShortTextVersionInputs.objects.create(
        version=version,
        task_fields={name: getattr(task, name) for name in INPUT_FIELDS},
        examples=[[row.pk, row.score, row.label] for row in rows],
    )
    ShortTextTask.objects.filter(pk=task.pk).update(active_version=version)


def _rebuild_unusable_versions(
    task: ShortTextTask, lease: jobs.Lease, *, has_successor: bool
) -> None:
    """Rebuild the active version, and each requested one, if it is unusable.

    With `has_successor`, the active version is rebuilt only later, if a client pins it.
    """
    is_needed = Q(rebuild_state=RebuildState.REQUESTED) | Q(pk=task.active_version_id)
    for version in task.versions.filter(is_needed).exclude(file="").defer("report"):
        is_superseded = has_successor and version.pk == task.active_version_id
        model_class = ShortAnswerScorer if task.is_question else Classifier
        if is_superseded or model_store.verify_model(version, model_class):
            model_store.set_rebuild_state(version, RebuildState.NONE)
        else:
            try:
                _rebuild_version(task, version, lease)
            except InputError:
                model_store.set_rebuild_state(version, RebuildState.IMPOSSIBLE)


def _rebuild_version(task: ShortTextTask, version: ShortTextVersion, lease: jobs.Lease) -> None:
    """Train `version` again from its own inputs. It keeps its number, which clients may pin."""
    inputs = ShortTextVersionInputs.objects.filter(version=version).first()
    if inputs is None:
        raise InputError(f"The inputs of version {version.number} were not recorded.")
    original = copy.copy(task)
    for name, value in inputs.task_fields.items():
        setattr(original, name, value)
    rows_by_pk = task.texts.in_bulk([pk for pk, _, _ in inputs.examples])
    rows = []
    for pk, score, label in inputs.examples:
        if (row := rows_by_pk.get(pk)) is None:
            raise InputError(f"An example of version {version.number} has been deleted.")
        row.score, row.label = score, label
        rows.append(row)
    fingerprint = _compute_fingerprint(original, rows)
    with delete_files_on_error() as file_names:
        rebuilt = _fit_version(original, rows, lease)
        file_names.append(rebuilt.file.name)
        with transaction.atomic():
            lease.get_subject(ShortTextTask.objects.select_for_update(no_key=True))
            with lease.lock_jobs():
                model_store.replace_model(
                    version, rebuilt, fingerprint=fingerprint, report=rebuilt.report
                )


def _select_training_rows(task: ShortTextTask) -> list[ShortTextResponse]:
    """Return the labelled texts, with up to `CONTEXT_TURNS` turns before each labelled turn."""
    labelled = task.texts.filter(IS_LABELLED)
    conversations = labelled.exclude(conversation="").values("conversation")
    remaining_turns: dict[str, int] = defaultdict(int)
    rows = []
    for row in (labelled | task.texts.filter(conversation__in=conversations)).order_by("-pk"):
        if row.grade is not None:
            remaining_turns[row.conversation] = CONTEXT_TURNS + 1
        if remaining_turns[row.conversation]:
            remaining_turns[row.conversation] -= 1
            rows.append(row)
    return rows[::-1]


def _fit_version(
    task: ShortTextTask, rows: Sequence[ShortTextResponse], lease: jobs.Lease
) -> ShortTextVersion:
    model: ShortAnswerScorer | Classifier
    report: dict[str, Any]
    if task.is_question:
        graded = [
            GradedAnswer(str(row.pk), row.text, row.grade) for row in rows if row.grade is not None
        ]
        model = fit_scorer(task.question, graded, lease.report_progress)
        held_out = model.held_out or {}
        agreements = [
            model.target.is_agreement(held_out[answer.id].grade or 0, answer.grade)
            for answer in graded
            if answer.id in held_out
        ]
        report = {
            "checked": len(agreements),
            "accuracy": sum(agreements) / len(agreements) if agreements else None,
        }
    else:
        examples = [
            LabelledExample(str(row.pk), message, row.label)
            for row, message in zip(rows, build_messages(rows), strict=True)
        ]
        model = train_classifier(
            examples, cast(MessageKind, task.kind), task.language, lease.report_progress
        )
        report = asdict(build_label_report(model.held_out_predictions))
    example_count = sum(row.grade is not None for row in rows)
    version = ShortTextVersion(task=task, example_count=example_count, report=report)
    model_store.save_model(version, model, _get_encoder_language(task))
    return version
