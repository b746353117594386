"""Access rules for export and erasure, which span all courses and so need an administrator."""

from django.contrib.auth.models import User
from django.db.models import QuerySet

from assessments.accounts.permissions import RequestUser, is_administrator
from assessments.assignments.models.submissions import Submission
from assessments.courses.permissions import RATER_ROLES


def get_student_accounts() -> QuerySet[User]:
    """Return the accounts that can be erased.

    Staff are excluded, because their ratings and courses are also part of other users' records.
    """
    unprivileged = User.objects.filter(is_superuser=False, is_staff=False, staff=None)
    return unprivileged.exclude(enrolments__role__in=RATER_ROLES)


def get_erasable_students(user: RequestUser) -> QuerySet[User]:
    return get_student_accounts() if is_administrator(user) else User.objects.none()


def get_unlinked_essays(user: RequestUser) -> QuerySet[Submission]:
    essays = Submission.objects.filter(student=None)
    return essays if is_administrator(user) else essays.none()
