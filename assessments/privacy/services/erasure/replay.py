"""Replay, on a restored database, of the erasures that were made after its backup."""

import logging
from datetime import datetime
from functools import partial

from django.apps import apps
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model

from assessments.assignments.models.batches import Import
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.services import pool_membership
from assessments.privacy.services.erasure import completion, log, planning, waiting_files
from assessments.privacy.services.erasure.mentions import Mention, MentionAction, MentionFinder
from assessments.privacy.services.erasure.names import Span
from assessments.privacy.services.erasure.removal import Removal, apply_removal
from assessments.privacy.services.erasure.students import DataSubject

logger = logging.getLogger(__name__)


def reapply_erasures() -> int:
    """Apply each log entry that the database has not seen, and return their number."""
    log.collect_log_if_restored()
    entries = log.read_unapplied_entries()
    for entry in entries:
        if entry.withdrawal:
            _reapply_withdrawal(entry)
        else:
            _reapply_entry(entry)
    if entries:
        outcome = completion.complete_erasures()
        pending = " ".join(outcome.pending_reasons)
        logger.warning(
            "Erasures reapplied to this restored database: %d. %s", len(entries), pending
        )
    return len(entries)


@transaction.atomic
def _reapply_withdrawal(entry: log.LogEntry) -> None:
    rubric_id, rubric_hash = entry.withdrawal["rubric"]
    teacher_id, teacher_hash = entry.withdrawal["teacher"]
    rubric = Rubric.objects.filter(pk=rubric_id).first()
    teacher = User.objects.filter(pk=teacher_id).first()
    if (
        rubric
        and teacher
        and (entry.hash_row(rubric), entry.hash_row(teacher)) == (rubric_hash, teacher_hash)
    ):
        pool_membership.apply_consent(rubric, teacher, is_given=False)
    completion.create_withdrawal(None, entry)


@transaction.atomic
def _reapply_entry(entry: log.LogEntry) -> None:
    rows = _find_logged_rows(entry)
    imports = {row.pk: row for row in rows if isinstance(row, Import)}
    removal = Removal([row for row in rows if not isinstance(row, Import)])
    for label, redactions in entry.redactions.items():
        for pk, spans_by_hash in redactions.items():
            find_spans = partial(_get_logged_spans, entry, spans_by_hash)
            removal.redactions[apps.get_model(label), int(pk)] = [find_spans]
    # The entry itself is stored unchanged, so that every copy of the log stays the same.
    scratch_entry = log.LogEntry()
    if student := _identify_student(rows):
        # The backup may also hold rows that were deleted or edited before the erasure.
        finder = MentionFinder(student)
        mentions = finder.find_mentions(datetime.fromisoformat(entry.erased_at))
        selected = [mention for mention in mentions if _is_selected(mention, entry, imports)]
        planning.add_mentions(removal, finder, selected, scratch_entry)
        for mention in selected:
            if mention.action == MentionAction.REWRITE:
                imports.pop(mention.pk, None)
    for batch in imports.values():
        waiting_files.delete_import_file(batch)
    completion.create_erasure(None, *apply_removal(removal, scratch_entry), entry)


def _find_logged_rows(entry: log.LogEntry) -> list[Model]:
    """Return the rows whose primary key and creation time both match the entry."""
    return [
        row
        for label, hashes in entry.deleted_rows.items()
        for row in apps.get_model(label)._base_manager.filter(pk__in=hashes).order_by("pk")
        if entry.hash_row(row) == hashes[str(row.pk)]
    ]


def _identify_student(rows: list[Model]) -> DataSubject | None:
    for row in rows:
        if isinstance(row, User):
            return DataSubject.from_account(row)
    for row in rows:
        if isinstance(row, Submission) and row.student_id is None and row.student_name:
            return DataSubject.from_essay(row)
    return None


def _is_selected(mention: Mention, entry: log.LogEntry, imports: dict[int, Import]) -> bool:
    if mention.key in entry.kept_keys:
        return False
    if mention.action == MentionAction.REWRITE and mention.pk in imports:
        return True
    # An essay that the erasure only redacted, or left, had been assigned to someone else by then.
    if mention.action == MentionAction.DELETE and (
        str(mention.pk) in entry.redactions.get(mention.model._meta.label_lower, {})
        or f"{MentionAction.REDACT}-{mention.model._meta.model_name}-{mention.pk}"
        in {key.removesuffix("-uncertain") for key in entry.kept_keys}
    ):
        return False
    return mention.is_likely


def _get_logged_spans(
    entry: log.LogEntry, spans_by_hash: dict[str, list[Span]], field: str, text: str
) -> list[Span]:
    return spans_by_hash.get(entry.hash_text(text), [])
