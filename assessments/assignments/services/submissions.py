"""Creating submissions. A submission and its scoring job are committed in one transaction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from django.db import IntegrityError, transaction

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import (
    MAX_ID_CHARACTERS,
    ConditionCode,
    Submission,
    generate_external_id,
)
from assessments.assignments.services import replacement
from assessments.core import signals
from assessments.core.validation import UNSTORABLE_PATTERN, check_text
from assessments.jobs.models import Job
from corpora.tables.reader import normalize_cell, quote_cell
from scoring.errors import InputError
from scoring.task import MAX_TEXT_CHARACTERS, Markup

MAX_BATCH_SIZE = 1000


class DuplicateIdError(InputError):
    """The prompt already has a submission with this `external_id`."""


def create_submission(
    prompt: Prompt,
    text: str,
    *,
    external_id: str = "",
    **fields: Any,
) -> Submission:
    """Validate and store one submission, and queue its scoring.

    `fields` are `Submission` fields, such as `student`, `submitted_by`, `origin` and `replaces`.
    """
    return create_submissions(prompt, [build_submission(prompt, external_id, text, **fields)])[0]


def build_submission(
    prompt: Prompt, external_id: str, text: str, markup: Markup | None = None, **fields: Any
) -> Submission:
    """Return a validated, unsaved submission.

    `text` is stored unmodified, so that span offsets are valid for the client's copy.
    """
    check_text("The id", external_id, MAX_ID_CHARACTERS)
    check_text("The essay", text, MAX_TEXT_CHARACTERS)
    if markup and markup != Markup():
        hidden = tuple(UNSTORABLE_PATTERN.sub("", passage) for passage in markup.hidden)
        fields["markup"] = asdict(replace(markup, hidden=hidden))
    return Submission(
        prompt=prompt,
        external_id=normalize_cell(external_id) or generate_external_id(),
        text=text,
        **{"code": "" if text.strip() else ConditionCode.BLANK, **fields},
    )


def insert_submissions(submissions: Sequence[Submission], **job_fields: object) -> None:
    """Insert `submissions` and their scoring jobs. Call it in a transaction."""
    Submission.objects.bulk_create(submissions)
    Job.objects.bulk_create(
        jobs.build_job(Job.Kind.SCORE, submission, **job_fields)
        for submission in submissions
        if submission.code != ConditionCode.NO_TEXT
    )


def create_submissions(prompt: Prompt, submissions: list[Submission]) -> list[Submission]:
    """Store rows from `build_submission` atomically, and queue their scoring.

    Each replaces its writer's current submission, as `replacement.link_submissions` defines.

    Raises:
        DuplicateIdError: An `external_id` is repeated or already stored.
    """
    priority = Job.Priority.INTERACTIVE if len(submissions) == 1 else Job.Priority.BULK
    try:
        with transaction.atomic():
            with replacement.link_submissions(prompt, submissions):
                insert_submissions(submissions, priority=priority)
            stored = Submission.objects.filter(pk__in=[essay.pk for essay in submissions])
            signals.submissions_accepted.send(None, prompt=prompt, submissions=stored)
            jobs.wake_worker("scoring")
    except IntegrityError:
        id_counts = Counter(submission.external_id for submission in submissions)
        stored = Submission.with_hidden.filter(prompt=prompt, external_id__in=id_counts)
        id_counts.update(stored.values_list("external_id", flat=True))
        duplicate_id, occurrence_count = id_counts.most_common(1)[0]
        if occurrence_count == 1:
            raise
        raise DuplicateIdError(
            f"Duplicate id {quote_cell(duplicate_id)}: another essay has it."
        ) from None
    return submissions
