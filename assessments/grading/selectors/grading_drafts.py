"""Reads of the autosaved, unsubmitted forms of Calibrate and Review."""

from assessments.assignments.models.prompts import Prompt
from assessments.grading.models import GRADE_FORM_KEY, GradingDraft


def find_drafted_ids(prompt: Prompt) -> set[int]:
    """Return the ids of the essays for which any user has a draft with a non-blank value."""
    drafts = GradingDraft.objects.filter(submission__prompt=prompt, key=GRADE_FORM_KEY)
    return {
        essay_id
        for essay_id, values in drafts.values_list("submission", "values")
        if any(map(str.strip, values.values()))
    }
