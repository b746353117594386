"""Saving, feedback requests, submission, extension, reopening and collection of drafts."""

from dataclasses import asdict
from datetime import datetime

from django.contrib.auth.models import User
from django.db import transaction

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import submissions
from assessments.core.validation import UNSTORABLE_PATTERN, check_text
from assessments.courses.models import get_display_name
from assessments.drafts.models import FEEDBACK_JOB_KIND, Draft, WorkingDraft
from assessments.drafts.selectors.editor_state import get_length_warning
from assessments.drafts.selectors.student_progress import StudentProgress, get_class_progress
from assessments.drafts.selectors.version_vectors import VersionVector
from assessments.drafts.services.draft_history import (
    AlreadySubmittedError,
    StaleDraftError,
    add_draft,
    lock_editable_draft,
    lock_working_draft,
    replace_text,
    store_text,
)
from assessments.jobs.models import Job
from assessments.wellbeing.services import screening
from corpora.documents.reader import read_document
from scoring.errors import InputError
from scoring.task import MAX_TEXT_CHARACTERS, Markup


class ConfirmationRequiredError(InputError):
    """The text is empty or far below the word limit, and the student has not confirmed it."""


class EmptyDraftError(InputError):
    """A teacher tried to collect an empty text."""


def save_text(
    prompt: Prompt, student: User, text: str, revision: int, vector: VersionVector | None = None
) -> WorkingDraft:
    """Replace the text of `revision`, or a text that the version `vector` descends from.

    Otherwise commit `text` as an unresolved draft, and then raise `StaleDraftError` or
    `AlreadySubmittedError`. An enclosing transaction must catch these errors, or it rolls the
    draft back.
    """
    check_text("Your text", text, MAX_TEXT_CHARACTERS)
    with transaction.atomic():
        working_draft, progress = lock_working_draft(prompt, student)
        store_text(working_draft, text, revision, vector or {}, progress.is_submitted)
    if progress.is_submitted:
        raise AlreadySubmittedError
    if text != working_draft.text:
        raise StaleDraftError
    return working_draft


def upload_document(
    prompt: Prompt, student: User, name: str, data: bytes, revision: int
) -> WorkingDraft:
    """Replace the text of `revision` with the document in `data`, and store the old text as a
    draft.
    """
    document = read_document(name, data)
    text = _normalize_newlines(document.text)
    check_text("Your text", text, MAX_TEXT_CHARACTERS)
    hidden_passages = [UNSTORABLE_PATTERN.sub("", passage) for passage in document.markup.hidden]
    with transaction.atomic():
        working_draft, _ = lock_editable_draft(prompt, student)
        if revision != working_draft.revision:
            raise StaleDraftError
        replace_text(working_draft, text)
        working_draft.markup = asdict(document.markup) | {"hidden": hidden_passages}
        working_draft.save(update_fields=["markup"])
        screening.screen_draft(prompt, student, text)
    return working_draft


@transaction.atomic
def request_feedback(prompt: Prompt, student: User) -> Draft:
    """Create a draft of the current text, queue its feedback job and return the draft.

    If the text is unchanged, return the last draft instead, and retry its job if it failed.
    """
    working_draft, progress = lock_editable_draft(prompt, student)
    if not working_draft.text.strip():
        raise InputError("Write something first, and then ask for feedback.")
    last_draft = working_draft.drafts.filter(wants_feedback=True).last()
    if last_draft and (last_draft.feedback is None or last_draft.text == working_draft.text):
        job = jobs.filter_jobs_by_subject(FEEDBACK_JOB_KIND, last_draft)
        if last_draft.text == working_draft.text:
            jobs.retry_failed_jobs(job)
            return last_draft
        if job.exclude(state=Job.State.FAILED).exists():
            raise InputError("Your last draft is still being read. Ask again when it is done.")
    if progress.remaining_draft_count == 0:
        raise InputError("There are no more drafts with feedback. You can still edit and hand in.")
    draft = add_draft(working_draft, working_draft.text)
    jobs.request_job(FEEDBACK_JOB_KIND, draft, prompt_id=prompt.pk)
    return draft


def submit_draft(
    prompt: Prompt,
    student: User,
    by: User | None = None,
    *,
    revision: int | None = None,
    is_confirmed: bool = False,
) -> Submission:
    """Submit the saved text, even after the due date. `by` is the teacher who collects it, if any.

    For a student, raise `StaleDraftError` if the text is no longer that of `revision`, and
    `ConfirmationRequiredError` if it has a length warning and `is_confirmed` is False.
    """
    checked_draft = (
        WorkingDraft.objects.filter(prompt=prompt, student=student).first() or WorkingDraft()
    )
    warning = "" if by or is_confirmed else get_length_warning(prompt, checked_draft.text)
    with transaction.atomic():
        # Lock the prompt before the working draft, as erasure and reassignment do, to prevent a
        # deadlock.
        Prompt.lock_row(prompt.pk)
        working_draft, progress = lock_working_draft(prompt, student)
        if progress.essay and progress.is_submitted:
            # Idempotent, because the response to the first request may have been lost.
            return progress.essay
        if by:
            if not working_draft.text.strip():
                raise EmptyDraftError("There is no text to collect.")
        elif progress.unresolved_count:
            raise InputError("Choose which version of your text to keep before you hand in.")
        elif working_draft.revision != checked_draft.revision or revision not in (
            None,
            working_draft.revision,
        ):
            raise StaleDraftError
        elif warning:
            raise ConfirmationRequiredError(warning)
        return _create_submission(working_draft, progress, by)


def _create_submission(
    working_draft: WorkingDraft, progress: StudentProgress, by: User | None
) -> Submission:
    prompt, student = progress.prompt, progress.student
    markup = Markup(
        working_draft.markup.get("underlined"), tuple(working_draft.markup.get("hidden", ()))
    )
    return submissions.create_submission(
        prompt,
        working_draft.text,
        student=student,
        submitted_by=by or student,
        markup=markup,
        replaces=progress.essay,
    )


@transaction.atomic
def collect_drafts(prompt: Prompt, teacher: User) -> int:
    """Submit every collectable draft of `prompt` and return the count. An error rolls back all."""
    Prompt.lock_row(prompt.pk)
    collected_count = 0
    for progress in get_class_progress(prompt).values():
        if progress.is_collectable:
            try:
                essay = submit_draft(prompt, progress.student, by=teacher)
            except EmptyDraftError:
                continue
            except InputError as error:
                name = get_display_name(progress.student)
                raise InputError(f"Nothing was collected. The work of {name}: {error}") from error
            collected_count += essay.submitted_by_id == teacher.pk
    return collected_count


@transaction.atomic
def set_extension(prompt: Prompt, student: User, until: datetime | None) -> None:
    """Extend the due date of `student` to `until`, or remove the extension if `until` is None."""
    working_draft, progress = lock_working_draft(prompt, student)
    if until and progress.class_due_at and until <= progress.class_due_at:
        raise InputError("An extension must end after the class's due date.")
    working_draft.extended_to = until
    working_draft.save(update_fields=["extended_to"])


@transaction.atomic
def reopen_draft(prompt: Prompt, student: User) -> None:
    """Allow `student` to edit again. The submission stays current until another replaces it."""
    working_draft, progress = lock_working_draft(prompt, student)
    if progress.essay is None or not progress.is_submitted:
        raise InputError("This work is not handed in, so there is nothing to reopen.")
    text = _normalize_newlines(progress.essay.text)
    if text != working_draft.text:
        replace_text(working_draft, text)
    working_draft.reopened = progress.essay
    working_draft.save(update_fields=["reopened"])


def _normalize_newlines(text: str) -> str:
    """Convert every line break to LF, as a textarea does."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
