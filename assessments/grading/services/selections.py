"""Actions on the essays that a teacher selects in a list."""

import hashlib
import json
from collections.abc import Mapping, Sequence

from django.contrib.auth.models import User
from django.db import transaction

from assessments.assignments.models.prompts import Prompt
from assessments.grading.selectors.grade_records import get_fingerprints
from assessments.grading.selectors.grading_states import GradingState, get_grading_states
from assessments.grading.selectors.release_policy import ReleaseSummary, build_release_summary
from assessments.grading.services import grades
from scoring.errors import InputError


def get_row_fingerprints(states: Sequence[GradingState]) -> dict[int, str]:
    """Return, by essay id, a digest of the essay's inputs, writer, total, review and grade."""
    inputs = get_fingerprints([state.essay.pk for state in states]) if states else {}

    def compute_digest(state: GradingState) -> str:
        row_ids = [row and row.pk for row in (state.review, state.grade)]
        values = [inputs.get(state.essay.pk), state.essay.student_id, state.pending_label, row_ids]
        return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]

    return {state.essay.pk: compute_digest(state) for state in states}


@transaction.atomic
def check_selection(prompt: Prompt, expected: Mapping[int, str]) -> None:
    """Raise InputError unless each essay id in `expected` is current and has that row fingerprint.

    Call it in the transaction that acts on the essays, which then holds the lock of `prompt`.
    """
    prompt = Prompt.lock_row(prompt.pk)
    essays = prompt.submissions.filter(pk__in=expected, replacement=None).defer("text")
    if get_row_fingerprints(get_grading_states(prompt, essays)) != expected:
        raise InputError(grades.STALE_SELECTION_MESSAGE)


@transaction.atomic
def release_selection(prompt: Prompt, expected: Mapping[int, str], actor: User) -> ReleaseSummary:
    """Release the selected essays that are ready or out of date, after `check_selection`.

    Returns a summary of those that were `released`, and those that the policy `held`.
    """
    check_selection(prompt, expected)
    summary = build_release_summary(prompt, essay_ids=list(expected))
    released = [*summary.ready, *(state for state, reasons in summary.outdated if not reasons)]
    grades.store_grades(prompt, released, actor)
    held = [*summary.held, *(row for row in summary.outdated if row[1])]
    return ReleaseSummary([], released=released, held=held)
