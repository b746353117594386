"""Writes to a working draft and its history. A superseded text is stored as a `Draft`."""

from collections.abc import Collection

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.drafts.models import Draft, KeptReason, WorkingDraft
from assessments.drafts.selectors.student_progress import StudentProgress, get_student_progress
from assessments.drafts.selectors.version_vectors import VersionVector, includes_edits
from assessments.wellbeing.services import screening
from scoring.errors import InputError

MAX_FEEDBACK_DRAFTS = 200
MAX_KEPT_DRAFTS = 1000


class StaleDraftError(InputError):
    """The working draft has been saved by another client since this text was loaded."""

    def __init__(self) -> None:
        super().__init__("A newer version was saved from another tab or computer.")


class AlreadySubmittedError(InputError):
    """The working draft has been submitted and not reopened."""

    def __init__(self) -> None:
        super().__init__("This work has been handed in. Only a teacher can reopen it.")


def lock_working_draft(prompt: Prompt, student: User) -> tuple[WorkingDraft, StudentProgress]:
    """Return the locked working draft of `student`, created if absent, and its progress."""
    working_draft, _ = WorkingDraft.objects.select_for_update().get_or_create(
        prompt=prompt, student=student
    )
    return working_draft, get_student_progress(prompt, student)


def lock_editable_draft(prompt: Prompt, student: User) -> tuple[WorkingDraft, StudentProgress]:
    """Call `lock_working_draft`, and raise `AlreadySubmittedError` if the draft is submitted."""
    working_draft, progress = lock_working_draft(prompt, student)
    if progress.is_submitted:
        raise AlreadySubmittedError
    return working_draft, progress


def write_text(working_draft: WorkingDraft, text: str, vector: VersionVector | None = None) -> None:
    working_draft.text, working_draft.markup, working_draft.saved_at = text, {}, timezone.now()
    working_draft.version_vector = vector or {}
    working_draft.revision += 1
    working_draft.save(update_fields=["text", "markup", "saved_at", "revision", "version_vector"])


def replace_text(
    working_draft: WorkingDraft, text: str, vector: VersionVector | None = None
) -> None:
    """Write `text`, after adding the current text to the history if it is not there yet."""
    is_in_history = working_draft.drafts.filter(
        text=working_draft.text, is_unresolved=False
    ).exists()
    if working_draft.text.strip() and working_draft.text != text and not is_in_history:
        add_draft(
            working_draft, working_draft.text, KeptReason.REPLACED, working_draft.version_vector
        )
    write_text(working_draft, text, vector)


def add_draft(
    working_draft: WorkingDraft,
    text: str,
    kept_reason: str = "",
    vector: VersionVector | None = None,
) -> Draft:
    """Append a draft with `text`. An empty `kept_reason` marks it as a request for feedback."""
    wants_feedback = not kept_reason
    limit = MAX_FEEDBACK_DRAFTS if wants_feedback else MAX_KEPT_DRAFTS
    if working_draft.drafts.filter(wants_feedback=wants_feedback).count() >= limit:
        kind = "drafts with feedback" if wants_feedback else "kept texts"
        raise InputError(f"One piece of work can have at most {limit:,} {kind}.")
    return working_draft.drafts.create(
        number=working_draft.drafts.aggregate(last=Max("number", default=0))["last"] + 1,
        text=text,
        wants_feedback=wants_feedback,
        kept_reason=kept_reason,
        is_unresolved=kept_reason in (KeptReason.CONFLICT, KeptReason.AFTER_HAND_IN),
        version_vector=vector or {},
    )


def store_text(
    working_draft: WorkingDraft, text: str, revision: int, vector: VersionVector, is_submitted: bool
) -> None:
    """Store `text` in the locked `working_draft` or, on a conflict, in an unresolved draft."""
    drafts = list(working_draft.drafts.filter(wants_feedback=False).defer("text"))
    if includes_edits(working_draft.version_vector, vector) or any(
        includes_edits(draft.version_vector, vector) for draft in drafts
    ):
        # A repeated or delayed request: this text, or a later edit of it, is already stored.
        return
    # The unresolved draft, if any, that this editor has been saving into.
    ancestor_ids = [draft.pk for draft in drafts if includes_edits(vector, draft.version_vector)]
    branch = working_draft.drafts.filter(pk__in=ancestor_ids, is_unresolved=True)
    if text == working_draft.text:
        branch.update(is_unresolved=False)
        return
    is_up_to_date = revision == working_draft.revision or includes_edits(
        vector, working_draft.version_vector
    )
    if is_up_to_date and not is_submitted and not branch.exists():
        write_text(working_draft, text, vector)
    elif not text.strip():
        return
    elif not branch.update(text=text, version_vector=vector, updated_at=timezone.now()):
        if not vector and working_draft.drafts.filter(text=text, is_unresolved=True).exists():
            return
        reason = KeptReason.AFTER_HAND_IN if is_submitted else KeptReason.CONFLICT
        add_draft(working_draft, text, reason, vector)
    screening.screen_draft(working_draft.prompt, working_draft.student, text)


@transaction.atomic
def resolve_conflict(
    prompt: Prompt, student: User, draft_ids: Collection[int], chosen_id: int | None
) -> None:
    """Continue with the draft `chosen_id`, or with the current text if it is None.

    `draft_ids` are the unresolved drafts that the student saw. Any other stays unresolved.
    """
    working_draft, _ = lock_editable_draft(prompt, student)
    drafts = working_draft.drafts.filter(pk__in=draft_ids, is_unresolved=True).in_bulk()
    if not drafts or (chosen_id is not None and chosen_id not in drafts):
        raise InputError("You have already chosen, in another tab or on another computer.")
    working_draft.drafts.filter(pk__in=drafts).update(is_unresolved=False)
    if chosen_id is None:
        # Incrementing `revision` prevents the other editor from overwriting the chosen text.
        working_draft.revision += 1
        working_draft.version_vector = {}
        working_draft.save(update_fields=["revision", "version_vector"])
    else:
        replace_text(working_draft, drafts[chosen_id].text, drafts[chosen_id].version_vector)
    screening.screen_draft(prompt, student, working_draft.text)


@transaction.atomic
def restore_draft(draft: Draft) -> None:
    """Copy the text of `draft` to its working draft, and add the replaced text to the history."""
    working_draft, _ = lock_editable_draft(draft.prompt, draft.work.student)
    draft.refresh_from_db()
    working_draft.drafts.filter(pk=draft.pk).update(is_unresolved=False)
    replace_text(working_draft, draft.text)
    screening.screen_draft(working_draft.prompt, working_draft.student, working_draft.text)
