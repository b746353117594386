"""Deletion and redaction of rows, and of the data that was derived from them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.contrib.admin.models import LogEntry as AdminLogEntry
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.models import Session
from django.db.models import Model, Q, QuerySet

from assessments import jobs
from assessments.accounts.models.tokens import IdempotencyRecord
from assessments.assignments.models.prompts import Prompt, Reference
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.matches import PlagiarismMatch
from assessments.automated_scoring.models.pooling import PooledModel
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors import training_inputs
from assessments.automated_scoring.selectors.pool_sources import get_dependent_prompt_ids
from assessments.automated_scoring.services import flags, plagiarism, retirement
from assessments.core.file_deletion import schedule_file_deletion
from assessments.evaluation.services import analysis_requests
from assessments.imports.models import Upload
from assessments.imports.services import uploads
from assessments.jobs.models import Job
from assessments.privacy.services.erasure import columns
from assessments.privacy.services.erasure.log import LogEntry
from assessments.privacy.services.erasure.names import Span, mask_spans
from assessments.privacy.services.erasure.students import collect_rows
from assessments.short_texts.models import ShortTextResponse, ShortTextTask
from assessments.short_texts.services import learners, tasks
from assessments.wellbeing.models import Alert
from assessments.wellbeing.services import alert_reassignment
from assessments.wellbeing.services.short_text_screening import withdraw_learner
from corpora.models import Document

# Takes a field's name and one of its strings, and returns the spans to mask.
type SpanFinder = Callable[[str, str], list[Span]]


@dataclass
class Removal:
    """The rows that one erasure deletes and redacts."""

    # Accounts, essays, alerts, short texts and uploads.
    rows: list[Model] = field(default_factory=list)
    redactions: dict[tuple[type[Model], int], list[SpanFinder]] = field(default_factory=dict)

    def filter_rows[Row: Model](self, model: type[Row]) -> QuerySet[Row]:
        pks = [row.pk for row in self.rows if isinstance(row, model)]
        return model._base_manager.filter(pk__in=pks)

    def filter_redacted[Row: Model](self, model: type[Row]) -> QuerySet[Row]:
        pks = [pk for redacted_model, pk in self.redactions if redacted_model is model]
        return model._base_manager.filter(pk__in=pks)


def apply_removal(removal: Removal, entry: LogEntry) -> tuple[int, int]:
    """Apply `removal` in the current transaction, and record it in `entry`.

    Return the number of deleted essays and the number of retired model versions.
    """
    accounts = list(removal.filter_rows(User).select_for_update())
    essays = removal.filter_rows(Submission) | Submission.with_hidden.filter(student__in=accounts)
    redacted_essays = removal.filter_redacted(Submission)
    task_prompt_ids = _find_prompts_with_redacted_task(removal)
    prompt_ids = {*task_prompt_ids, *(essays | redacted_essays).values_list("prompt", flat=True)}
    prompts = lock_related_prompts(prompt_ids)
    texts = removal.filter_rows(ShortTextResponse)
    texts |= ShortTextResponse.filter_by_accounts(accounts)
    for row in (*removal.rows, *essays, *texts):
        entry.record_deletion(row)

    versions = set(ModelVersion.objects.filter(essays__in=redacted_essays))
    versions.update(ModelVersion.objects.filter(prompt__in=task_prompt_ids, retired_at=None))
    redacted_pooled_models = PooledModel.objects.filter(
        Q(essays__in=redacted_essays)
        | Q(essays__prompt__in=task_prompt_ids)
        | Q(prompt__in=task_prompt_ids)
    )
    pooled_model_ids = set(redacted_pooled_models.values_list("pk", flat=True))
    task_version_count = _retire_task_versions(removal)
    learner_ids = ShortTextResponse.filter_by_accounts(accounts).values_list("learner", flat=True)
    task_ids = list(ShortTextTask.objects.values_list("pk", flat=True))
    for learner_id in {*learner_ids, *(account.username for account in accounts)}:
        learners.remove_from_batches(learner_id, ShortTextTask.objects.all())
        withdraw_learner(learner_id, task_ids).delete()
    _delete_admin_log_entries([*removal.rows, *essays, *texts])
    task_version_count += tasks.delete_texts(texts, at_once=True)[1]
    for upload in removal.filter_rows(Upload):
        schedule_file_deletion(stored_name for _, stored_name in upload.files)
        uploads.discard_upload(upload)
    alert_reassignment.erase_alerts(submissions=essays)
    removal.filter_rows(Alert).delete()
    essay_count, version_count = _delete_essays(prompts, essays, versions, pooled_model_ids)
    for account in accounts:
        _delete_sign_in_records(account)
        account.delete()
    for (model, pk), finders in removal.redactions.items():
        _redact_row(model, pk, finders, entry)
    return essay_count, version_count + task_version_count


def delete_essays(essays: QuerySet[Submission]) -> tuple[int, int]:
    """Delete `essays` and retire the versions that hold them. Return both counts."""
    prompts = lock_related_prompts(essays.values_list("prompt", flat=True))
    _delete_admin_log_entries(list(essays))
    return _delete_essays(prompts, essays, set(), set())


def lock_related_prompts(prompt_ids: Iterable[int]) -> list[Prompt]:
    """Lock every prompt that may learn from `prompt_ids`, and restart its running jobs.

    Return `prompt_ids` and their copies in other terms, whose scores may name their essays.
    """
    prompts = Prompt.with_hidden.filter(pk__in=set(prompt_ids))
    copy_ids = {pk for prompt in prompts for pk in plagiarism.get_related_prompt_ids(prompt)}
    related_ids = sorted(get_dependent_prompt_ids(copy_ids))
    locked = [Prompt.lock_row(pk) for pk in related_ids]
    is_affected = Q(prompt__in=copy_ids) | Q(prompt__in=related_ids, kind=Job.Kind.TRAIN)
    jobs.release_jobs(Job.objects.filter(is_affected))
    return [prompt for prompt in locked if prompt.pk in copy_ids]


def _delete_essays(
    prompts: list[Prompt],
    essays: QuerySet[Submission],
    versions: set[ModelVersion],
    pooled_model_ids: set[int],
) -> tuple[int, int]:
    rows = list(essays.all())
    versions = versions.union(ModelVersion.objects.filter(essays__in=rows))
    holders = PooledModel.objects.filter(essays__in=rows).values_list("pk", flat=True)
    pooled_models = PooledModel.objects.filter(pk__in=pooled_model_ids.union(holders))
    _remove_from_explanations(prompts, rows)
    _remove_from_idempotency_records({essay.pk: essay.external_id for essay in rows})
    matched = set(
        PlagiarismMatch.objects.filter(other__in=rows).values_list("submission", flat=True)
    )
    Submission.with_hidden.filter(pk__in=[essay.pk for essay in rows]).delete()
    flags.sync_match_flags(matched)
    version_count = retirement.retire_versions(versions, pooled_models)
    for prompt in prompts:
        analysis_requests.request_analysis(prompt)
    return len(rows), version_count


def _find_prompts_with_redacted_task(removal: Removal) -> set[int]:
    """Return the prompts whose models were built from a text that `removal` redacts."""
    documents = removal.filter_redacted(Document)
    prompts = Prompt.with_hidden.filter(
        Q(pk__in=removal.filter_redacted(Prompt))
        | Q(references__in=removal.filter_redacted(Reference))
        | Q(sources__documents__in=documents)
        | Q(background__documents__in=documents)
    )
    return set(prompts.values_list("pk", flat=True))


def _retire_task_versions(removal: Removal) -> int:
    """Retire the versions of each question or label set whose text `removal` redacts."""
    training_texts = removal.filter_redacted(ShortTextResponse).exclude(learnt_by=None)
    affected = removal.filter_redacted(ShortTextTask) | ShortTextTask.objects.filter(
        pk__in=training_texts.values("task")
    )
    return sum(map(learners.retire_versions, affected.order_by("pk").values_list("pk", flat=True)))


def _redact_row(model: type[Model], pk: int, finders: list[SpanFinder], entry: LogEntry) -> None:
    def redact_text(field_name: str, text: str) -> str:
        if spans := [span for find_spans in finders for span in find_spans(field_name, text)]:
            entry.record_redaction(model, pk, text, spans)
        return mask_spans(text, spans)

    columns.rewrite_row(model, pk, redact_text)


def _remove_from_explanations(prompts: list[Prompt], essays: list[Submission]) -> None:
    """Remove `essays` from the nearest neighbours in other essays' score explanations."""
    for prompt in prompts if essays else ():
        erased_ids = {training_inputs.get_model_essay_id(prompt.pk, essay) for essay in essays}
        # The other scores lose their explanations as their versions are retired.
        scores = MachineScore.objects.filter_current().filter(trait__prompt=prompt)
        for pk, explanation in list(scores.values_list("pk", "explanation")):
            nearest = (explanation or {}).get("nearest", [])
            remaining = [neighbour for neighbour in nearest if neighbour["id"] not in erased_ids]
            if explanation and len(remaining) < len(nearest):
                scores.filter(pk=pk).update(explanation={**explanation, "nearest": remaining})


def _remove_from_idempotency_records(external_ids: dict[int, str]) -> None:
    """Reduce each stored response about these essays to its id.

    The record stays, because without it a client's retry would submit the essay again.
    """

    def strip_essays(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(strip_essays, value))
        if not isinstance(value, dict):
            return value
        if _describes_essay(value, external_ids):
            return {key: value[key] for key in ("id", "url") if key in value}
        return {key: strip_essays(item) for key, item in value.items()}

    records = IdempotencyRecord.objects.filter(body__isnull=False)
    for pk, body in list(records.values_list("pk", "body")) if external_ids else ():
        if (stripped := strip_essays(body)) != body:
            records.filter(pk=pk).update(body=stripped)


def _describes_essay(body: dict[str, Any], essay_ids: Collection[int]) -> bool:
    pk = body.get("id") if "external_id" in body else body.get("submission")
    return isinstance(pk, int) and pk in essay_ids


def _delete_admin_log_entries(roots: Sequence[Model]) -> None:
    """Delete the admin log entries of `roots` and their dependents, which do not cascade."""
    for model, rows in collect_rows(roots).items():
        # A many-to-many table has no content type, and `get_for_model` would create one.
        if not (model._meta.is_composite_pk or model._meta.auto_created):
            content_type = ContentType.objects.get_for_model(model)
            ids = [str(row.pk) for row in rows]
            AdminLogEntry.objects.filter(content_type=content_type, object_id__in=ids).delete()


def _delete_sign_in_records(account: User) -> None:
    for model in (AccessAttempt, AccessFailureLog, AccessLog):
        for name in filter(None, (account.username, account.email)):
            model.objects.filter(username__iexact=name).delete()
    for session in list(Session.objects.all()):
        if session.get_decoded().get(SESSION_KEY) == str(account.pk):
            session.delete()
