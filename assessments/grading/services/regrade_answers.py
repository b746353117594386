"""Answering a regrade request without a change of the grade."""

from django.contrib.auth.models import User
from django.db import transaction

from assessments.assignments.models.prompts import Prompt
from assessments.core.refusals import Refusal, RefusedError
from assessments.grading.models import RegradeRequest
from assessments.grading.services import grades


@transaction.atomic
def answer_request(request: RegradeRequest, teacher: User, answer: str) -> None:
    """Store a review that has only `answer`. Raise `RefusedError` if `request` has an answer."""
    Prompt.lock_row(request.submission.prompt_id)
    request.refresh_from_db()
    if request.answered_at:
        raise RefusedError(Refusal.REGRADE_ANSWERED, "This request has already been answered.")
    essay = request.submission
    grades.save_review(
        essay,
        teacher,
        assigned={},
        accepted={},
        saw_machine=True,
        follows=essay.reviews.values_list("pk", flat=True).last(),
        answer=answer,
    )
