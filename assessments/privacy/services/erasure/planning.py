"""Conversion of the mentions that an administrator selected into a `Removal`."""

from collections.abc import Iterable
from functools import partial

from django.db.models import Model

from assessments.assignments.models.batches import Import
from assessments.privacy.services.erasure import waiting_files
from assessments.privacy.services.erasure.log import LogEntry
from assessments.privacy.services.erasure.mentions import Mention, MentionAction, MentionFinder
from assessments.privacy.services.erasure.names import Span, mask_spans
from assessments.privacy.services.erasure.removal import Removal


def add_mentions(
    removal: Removal, finder: MentionFinder, mentions: Iterable[Mention], entry: LogEntry
) -> None:
    """Add `mentions` to `removal`. Waiting imports are rewritten at once, so call it atomically."""
    for mention in mentions:
        if mention.action == MentionAction.REDACT:
            finders = removal.redactions.setdefault((mention.model, mention.pk), [])
            finders.append(partial(_find_spans, finder, mention))
            continue
        row: Model | None = mention.model._base_manager.filter(pk=mention.pk).first()
        if isinstance(row, Import):
            if row.file:
                entry.record_deletion(row)
                redact = partial(_redact_cell, finder, mention)
                waiting_files.rewrite_import(row, finder.matcher, redact)
        elif row is not None:
            removal.rows.append(row)


def _find_spans(finder: MentionFinder, mention: Mention, field: str, text: str) -> list[Span]:
    rated = finder.find_spans(mention.model, field, text, mention.course_id)
    return [span for span, is_likely in rated if is_likely == mention.is_likely]


def _redact_cell(finder: MentionFinder, mention: Mention, cell: str) -> str:
    rated = finder.find_spans(Import, "", cell, mention.course_id)
    return mask_spans(cell, [span for span, likely in rated if likely or not mention.is_likely])
