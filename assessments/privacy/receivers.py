"""Receivers of `assessments.core.signals`."""

from django.contrib.auth.models import User

from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.models.submissions import Submission
from assessments.courses.models import JoinRequest
from assessments.privacy.services import cache_invalidation
from assessments.privacy.services.erasure import completion
from assessments.wellbeing.models import Alert


def clear_caches_after_erasure(**_: object) -> None:
    cache_invalidation.clear_caches_if_erased()


def resume_erasures(**_: object) -> None:
    completion.resume_erasures()


def log_consent_withdrawal(rubric: Rubric, teacher: User, **_: object) -> None:
    completion.log_withdrawal(rubric, teacher)


def delete_pasted_anchor(submission: Submission, actor: User, **_: object) -> None:
    # Imported on first use, because it loads the plagiarism matcher.
    from assessments.privacy.services import deletion

    deletion.delete_essay(submission, actor)


def delete_unused_account(join_request: JoinRequest, **_: object) -> None:
    """Delete an account that was created for `join_request` and has no other use."""
    # Deleting the account would delete its alerts, which only erasure may do.
    if (
        join_request.made_account
        and not Alert.objects.filter(student=join_request.user_id).exists()
    ):
        unused = {"enrolments": None, "join_requests": None, "submissions": None, "staff": None}
        User.objects.filter(pk=join_request.user_id, is_staff=False, **unused).delete()
