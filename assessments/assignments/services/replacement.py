"""One current submission for each writer of a prompt: a later one replaces the earlier.

`Submission.replaces` links a writer's submissions into a chain. The prompt's lock serializes every
change to a chain.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Lower

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import GENERATED_ID_PATTERN, Submission
from assessments.assignments.services import audit
from assessments.core import signals

# A student's primary key, or the normalized name of a writer who has no account.
type WriterKey = int | str

BATCH_SIZE = 500


def get_writer_key(submission: Submission) -> WriterKey | None:
    """Return the key under which `submission` replaces another, or None if it replaces none.

    A name without an account is a key only if the client supplied no `external_id`, because a
    research data set lists several essays, each with an id, under one name.
    """
    if submission.student_id:
        return submission.student_id
    if GENERATED_ID_PATTERN.match(submission.external_id):
        return " ".join(submission.student_name.casefold().split()) or None
    return None


def find_current_submissions(
    prompt: Prompt, submissions: Sequence[Submission]
) -> dict[WriterKey, Submission]:
    """Return the stored current submission of each writer of `submissions` who has one."""
    keys = set(filter(None, map(get_writer_key, submissions)))
    condition = Q(student__in=[key for key in keys if isinstance(key, int)])
    if names := {row.student_name for row in submissions if isinstance(get_writer_key(row), str)}:
        # SQLite's LOWER handles ASCII only, so the exact spelling is matched too.
        lowered = {" ".join(name.lower().split()) for name in names}
        condition |= Q(student=None) & (Q(student_name__in=names) | Q(lowered_name__in=lowered))
    current = prompt.submissions.filter(replacement=None).alias(lowered_name=Lower("student_name"))
    stored = current.filter(condition).defer("text", "markup")
    return {key: row for row in stored if (key := get_writer_key(row)) and key in keys}


@contextmanager
def link_submissions(prompt: Prompt, submissions: Sequence[Submission]) -> Iterator[None]:
    """Make each of `submissions`, in order, replace its writer's current submission.

    Use it in a transaction. The body of the `with` block inserts or publishes the rows. A preset
    `replaces` applies only if the writer has no current submission and it is not another
    student's.
    """
    identified = [row for row in submissions if row.replaces_id or get_writer_key(row)]
    if not identified:
        yield
        return
    Prompt.lock_row(prompt.pk)
    current = find_current_submissions(prompt, identified)
    links: list[tuple[Submission, Submission]] = []
    for submission in identified:
        key = get_writer_key(submission)
        predecessor = (current.get(key) if key else None) or _get_preset_predecessor(submission)
        submission.replaces = None
        if predecessor:
            links.append((submission, predecessor))
        if key:
            current[key] = submission
    yield
    _store_links(prompt, links)


def _get_preset_predecessor(submission: Submission) -> Submission | None:
    stored = Submission.objects.filter(pk=submission.replaces_id) if submission.replaces_id else ()
    for predecessor in stored:
        if predecessor.student_id in (None, submission.student_id):
            return predecessor.get_current()
    return None


def _store_links(prompt: Prompt, links: Sequence[tuple[Submission, Submission]]) -> None:
    if not links:
        return
    for submission, predecessor in links:
        submission.replaces = predecessor
        if predecessor.student_id != submission.student_id:
            for unmatched in (predecessor, *predecessor.get_predecessors()):
                unmatched.student_id = submission.student_id
                Submission.objects.filter(pk=unmatched.pk).update(student=submission.student_id)
                signals.submission_reassigned.send(
                    None, submission=unmatched, actor=submission.submitted_by
                )
    replacements = [submission for submission, _ in links]
    Submission.with_hidden.bulk_update(replacements, ["replaces"], batch_size=BATCH_SIZE)
    signals.submissions_replaced.send(None, prompt=prompt, links=links)
    summaries = {new.pk: f"Replaced essay number {old.pk}" for new, old in links}
    audit.record_entries(audit.Action.GRADE, prompt, replacements[0].submitted_by, summaries)
    # Retrain, so that the active model excludes the grade of a replaced essay.
    rated = prompt.submissions.filter(resolved_scores__isnull=False, replacement__isnull=False)
    if not {old.pk for _, old in links}.isdisjoint(rated.values_list("pk", flat=True)):
        signals.training_inputs_changed.send(None, prompt=prompt)


def unlink_submission(submission: Submission) -> Submission | None:
    """Remove `submission` from its chain, and return the predecessor that becomes current, if any.

    The caller holds the prompt's lock.
    """
    predecessor = Submission.objects.filter(replacement=submission).first()
    Submission.with_hidden.filter(pk=submission.pk).update(replaces=None)
    submission.replaces = None
    has_successor = Submission.with_hidden.filter(replaces=submission).update(replaces=predecessor)
    if has_successor or predecessor is None:
        return None
    links = [(predecessor, submission)]
    signals.submissions_replaced.send(None, prompt=submission.prompt, links=links)
    signals.training_inputs_changed.send(None, prompt=submission.prompt)
    return predecessor


@transaction.atomic
def restore_submission(submission: Submission, actor: User) -> None:
    """Move a replaced submission to the end of its chain, so that it is current again."""
    prompt = Prompt.lock_row(submission.prompt_id)
    if (current := submission.get_current()) == submission:
        return
    unlink_submission(submission)
    Submission.objects.filter(pk=submission.pk).update(replaces=current)
    submission.replaces = current
    signals.submissions_replaced.send(None, prompt=prompt, links=[(submission, current)])
    summary = f"Restored the essay in place of essay number {current.pk}"
    audit.record_entry(audit.Action.GRADE, prompt, actor, summary, submission)
    signals.training_inputs_changed.send(None, prompt=prompt)
