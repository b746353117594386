"""Questions and label sets, and the texts that they store. A change retrains in the background."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Min, QuerySet
from django.utils import timezone

from assessments import jobs
from assessments.core import model_store
from assessments.core.validation import check_text, validate_model
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.short_texts.models import (
    IS_LABELLED,
    MAX_NAME_CHARACTERS,
    SORT_SHORT_TEXTS,
    TRAIN_SHORT_TEXTS,
    ShortTextResponse,
    ShortTextTask,
    ShortTextVersion,
    ShortTextVersionInputs,
)
from assessments.short_texts.services.learner_accounts import link_accounts
from assessments.wellbeing.services.short_text_screening import screen_short_texts
from corpora.schemas.labels import LabelSpellings
from corpora.tables.reader import quote_cell
from scoring.errors import InputError
from scoring.estimators.classification.examples import (
    MAX_EXAMPLES,
    MAX_LABELS,
    MAX_MESSAGE_CHARACTERS,
)

DEFAULT_RETENTION_DAYS = 90
MAX_RETENTION_DAYS = 3650
# A first model with at most this much training text is trained within the request.
MAX_SYNCHRONOUS_CHARACTERS = 20_000
EDITABLE_FIELDS = ("name", "course", "language", "prompt", "references")


class NotTrainedError(InputError):
    """There is no model yet."""


class VersionRetiredError(InputError):
    """The requested version is permanently unavailable."""


class TurnConflictError(InputError):
    """A stored conversation has a different turn with the same id."""


@transaction.atomic
def create_task(task: ShortTextTask, texts: Sequence[ShortTextResponse] = ()) -> ShortTextTask:
    _validate_task(task)
    task.save()
    store_texts(task, texts)
    if not task.is_question and len(list_labels(task)) < 2:
        raise InputError("A label set needs examples of at least two labels.")
    jobs.request_job(TRAIN_SHORT_TEXTS, task)
    return task


@transaction.atomic
def update_task(task: ShortTextTask) -> None:
    """Save `EDITABLE_FIELDS`. The scale and labels are fixed, because grades refer to them."""
    _validate_task(task)
    task.save(update_fields=EDITABLE_FIELDS)
    jobs.request_job(TRAIN_SHORT_TEXTS, task)


@transaction.atomic
def delete_task(task: ShortTextTask) -> None:
    retire_versions(ShortTextTask.lock(task.pk).versions.all())
    Job.objects.filter(kind__in=(TRAIN_SHORT_TEXTS, SORT_SHORT_TEXTS), subject_id=task.pk).delete()
    task.delete()


def compute_expiry(days: int | None) -> datetime | None:
    return timezone.now() + timedelta(days=days) if days else None


@transaction.atomic
def store_texts(task: ShortTextTask, texts: Sequence[ShortTextResponse]) -> list[ShortTextResponse]:
    """Save `texts` and return the stored row for each. An existing turn is not duplicated."""
    ShortTextTask.lock(task.pk)
    for number, row in enumerate(texts, 1):
        row.task = task
        check_text(f"Text {number}", row.text, MAX_MESSAGE_CHARACTERS)
        for name in ("label", "learner", "conversation", "turn", "speaker"):
            check_text(f"Text {number}'s {name}", getattr(row, name), MAX_NAME_CHARACTERS)
    _validate_grades(task, texts)
    link_accounts(texts)
    rows, corrected = _merge_stored_turns(task, texts)
    new_rows = list({id(row): row for row in rows if row.pk is None}.values())
    ShortTextResponse.objects.bulk_create(new_rows, 1000)
    # A text with a prediction was screened as its request arrived.
    unscreened = (row for row in new_rows if not row.predicted_by)
    screen_texts(task, [(row.learner or row.speaker, row.text) for row in unscreened])
    ShortTextResponse.objects.bulk_update(corrected, ["label"], 1000)
    if any(row.grade is not None for row in texts):
        if task.texts.filter(IS_LABELLED).count() > MAX_EXAMPLES:
            raise InputError(f"There can be at most {MAX_EXAMPLES:,} examples.")
        jobs.request_job(TRAIN_SHORT_TEXTS, task)
    return rows


def screen_texts(task: ShortTextTask, texts: Sequence[tuple[str, str]]) -> None:
    """Run the wellbeing check on (learner id, text) pairs, unless they are event traces."""
    if task.kind != ShortTextTask.Kind.EVENTS:
        screen_short_texts(task, texts)


@transaction.atomic
def label_texts(
    task: ShortTextTask, ids: Iterable[int], score: float | None = None, label: str = ""
) -> int:
    """Set the human `score` or `label` of the texts `ids`, and return the number updated.

    With neither, the existing score or label is cleared.
    """
    ShortTextTask.lock(task.pk)
    check_text("The label", label, MAX_NAME_CHARACTERS)
    candidate = ShortTextResponse(score=score, label=label)
    _validate_grades(task, [candidate])
    updated_count = task.texts.filter(pk__in=ids).update(
        score=score, label=candidate.label, group=None
    )
    jobs.request_job(TRAIN_SHORT_TEXTS, task)
    return updated_count


@transaction.atomic
def delete_texts(texts: QuerySet[ShortTextResponse], *, at_once: bool = False) -> tuple[int, int]:
    """Delete `texts`. Return their count and the number of versions that were trained on them.

    The active version is retired when its successor is trained, or immediately with `at_once`.
    """
    locked_tasks = [
        ShortTextTask.lock(pk) for pk in sorted(set(texts.values_list("task", flat=True)))
    ]
    version_count = 0
    for task in locked_tasks:
        if first := texts.filter(task=task).aggregate(first=Min("learnt_by"))["first"]:
            affected = task.versions.filter(number__gte=first).exclude(file="")
            version_count += affected.update(is_outdated=True)
            retire_versions(
                affected if at_once else affected.exclude(pk=task.active_version_id or 0)
            )
            # A running training job has read these texts, so it is restarted without them.
            jobs.release_jobs(jobs.filter_jobs_by_subject(TRAIN_SHORT_TEXTS, task))
            jobs.request_job(TRAIN_SHORT_TEXTS, task)
    return texts.delete()[0], version_count


def retire_versions(versions: QuerySet[ShortTextVersion]) -> None:
    """Delete the models of `versions`. The caller must hold the task's lock.

    The rows remain, so that no version number is reused.
    """
    for version in versions.exclude(file=""):
        ShortTextTask.objects.filter(active_version=version).update(active_version=None)
        ShortTextVersionInputs.objects.filter(version=version).delete()
        model_store.delete_model(version, fingerprint="")


def train_now_if_small(task: ShortTextTask) -> bool:
    """Train a small task's first model synchronously. Return whether the task is small."""
    size = 0
    for text in task.texts.values_list("text", flat=True).iterator():
        if (size := size + len(text) + 50) > MAX_SYNCHRONOUS_CHARACTERS:
            return False
    if not ShortTextTask.objects.filter(pk=task.pk, active_version__isnull=False).exists():
        runner.run_due_jobs([TRAIN_SHORT_TEXTS], subject_id=task.pk)
    return True


def format_turn_id(position: int) -> str:
    """Return the id of a turn that was sent without one, from its 1-based `position`."""
    return f"#{position}"


def list_labels(task: ShortTextTask) -> list[str]:
    if task.is_question:
        return list(task.labels)
    used = task.texts.exclude(label="").order_by().values_list("label", flat=True).distinct()
    return sorted(used, key=str.casefold)


def _validate_task(task: ShortTextTask) -> None:
    for text in (task.prompt, *task.references):
        check_text("The question or a reference answer", text, MAX_MESSAGE_CHARACTERS)
    for label in task.labels:
        check_text("A label", label, MAX_NAME_CHARACTERS)
    validate_model(task)


def _validate_grades(task: ShortTextTask, texts: Sequence[ShortTextResponse]) -> None:
    """Validate the scores and labels of `texts`, and set each label to its existing spelling."""
    if all(row.grade is None for row in texts):
        return
    spellings = LabelSpellings(reversed(list_labels(task)))
    question = task.question if task.is_question else None
    for number, row in enumerate(texts, 1):
        name = f"Text {number}" if len(texts) > 1 else "The text"
        row.label = spellings.canonicalize(row.label)
        if row.score is not None and (row.label or not question):
            raise InputError(f"{name} can have a label, or on a question's scale a score.")
        if question and row.grade is not None:
            question.validate_grade(row.grade, name)
    if len(spellings) > MAX_LABELS:
        raise InputError(f"A label set can have at most {MAX_LABELS} labels.")


def _merge_stored_turns(
    task: ShortTextTask, texts: Sequence[ShortTextResponse]
) -> tuple[list[ShortTextResponse], list[ShortTextResponse]]:
    """Return `texts` with repeated turns replaced by stored rows, and the relabelled rows."""
    turns_by_key: dict[tuple[str, str], ShortTextResponse] = {}
    for conversation in {row.conversation for row in texts} - {""}:
        for existing in task.texts.filter(conversation=conversation):
            turns_by_key[conversation, existing.turn] = existing
    rows, corrected = [], []
    for row in texts:
        existing = (
            turns_by_key.setdefault((row.conversation, row.turn), row) if row.conversation else row
        )
        if (existing.text, existing.speaker) != (row.text, row.speaker):
            raise TurnConflictError(
                f"Turn {quote_cell(row.turn)} of {quote_cell(row.conversation)} is stored "
                f"with another text "
                "or speaker. Send the conversation from its start, or give each turn an id."
            )
        if row.label and row.label != existing.label:
            existing.label = row.label
            corrected += [existing] * bool(existing.pk)
        rows.append(existing)
    return rows, corrected
