"""Undoing a review that has not affected a released grade."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import audit
from assessments.grading.models import Review
from assessments.grading.selectors.calibration import get_grade_version
from assessments.grading.selectors.grade_records import get_grade_of_record
from assessments.ratings.models.ratings import Rating
from assessments.ratings.services import ratings
from scoring.errors import InputError


@transaction.atomic
def undo_review(essay: Submission, teacher: User, *, previous_version: str, version: str) -> Review:
    """Delete `teacher`'s latest review, withdraw its ratings, and return the deleted review.

    The versions are from `get_grade_version`, before and after that review. Raises InputError if
    the essay has since been graded again, released or replaced.
    """
    prompt = Prompt.lock_row(essay.prompt_id)
    essay.check_current()
    review = essay.reviews.last()
    if review is None or review.reviewer_id != teacher.pk or version != get_grade_version(essay):
        raise InputError("That essay's grade changed meanwhile, so nothing was undone.")
    if get_grade_of_record(essay):
        raise InputError("That essay's grade is released, so nothing was undone. Change it there.")
    previous_rating_id = int(previous_version.partition("-")[0])
    new_ratings: QuerySet[Rating] = essay.ratings.filter(
        pk__gt=previous_rating_id, rater=teacher, is_final=True, withdrawn=False
    )
    if new_ratings.exists():
        ratings.retract_ratings(prompt, new_ratings)
    essay.reviews.filter(pk=review.pk).delete()
    audit.record_entry(audit.Action.GRADE, prompt, teacher, "Undid the review", essay)
    return review
