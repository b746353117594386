"""Saving, correcting and undoing the grades that a teacher gives in Calibrate."""

from django.contrib.auth.models import User
from django.db import transaction

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import audit
from assessments.grading.selectors import calibration
from assessments.grading.services import grades
from assessments.ratings.services import ratings
from scoring.errors import InputError


class StaleGradeError(InputError):
    """The essay was graded, corrected or released after the page was rendered."""


@transaction.atomic
def save_grade(
    essay: Submission,
    teacher: User,
    marks: ratings.RatingValues,
    comment: str,
    *,
    version: str,
    saw_machine: bool,
) -> None:
    """Grade `essay`, or correct `teacher`'s grade. `version` is from `get_grade_version`."""
    prompt = Prompt.lock_row(essay.prompt_id)
    is_editable = (
        calibration.get_ungraded_essays(prompt).filter(pk=essay.pk).exists()
        or calibration.get_correctable_essays(prompt, teacher).filter(pk=essay.pk).exists()
    )
    if not is_editable or version != calibration.get_grade_version(essay):
        raise StaleGradeError("This essay's grade changed meanwhile, so yours was not saved.")
    stored = {score.trait_id: score.code or score.value for score in essay.resolved_scores.all()}
    grades.save_review(
        essay,
        teacher,
        assigned={trait: mark for trait, mark in marks.items() if mark != stored.get(trait.pk)},
        accepted={},
        comment=comment,
        saw_machine=saw_machine,
        follows=essay.reviews.values_list("pk", flat=True).last(),
    )


@transaction.atomic
def undo_grade(essay: Submission, teacher: User, *, version: str) -> str:
    """Return `essay` to the ungraded ones, and return the comment that went with its grade."""
    prompt = Prompt.lock_row(essay.prompt_id)
    is_editable = calibration.get_correctable_essays(prompt, teacher).filter(pk=essay.pk).exists()
    if not is_editable or version != calibration.get_grade_version(essay):
        raise StaleGradeError("That essay's grade changed meanwhile, so nothing was undone.")
    comment = essay.reviews.values_list("comment", flat=True).last() or ""
    # A remaining review would exclude the essay from both Calibrate and Review.
    essay.reviews.all().delete()
    ratings.retract_ratings(prompt, essay.ratings.filter(withdrawn=False))
    audit.record_entry(audit.Action.RATING, prompt, teacher, "Undid the final score", essay)
    return comment
