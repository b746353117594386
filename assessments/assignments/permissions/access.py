"""Access rules for prompts and submissions.

A superuser counts as an administrator of every course. Each function returns the rows that a
user may access, and callers look rows up in those querysets.
"""

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet

from assessments.accounts.permissions import RequestUser
from assessments.assignments.models.prompts import ClassAssignment, Prompt
from assessments.assignments.models.submissions import Submission
from assessments.courses.models import Role
from assessments.courses.permissions import (
    ALL_ROLES,
    MANAGER_ROLES,
    RATER_ROLES,
    WRITER_ROLES,
    get_managed_courses_for,
    get_visible_courses,
)


def get_visible_prompts(user: RequestUser, roles: tuple[Role, ...] = ALL_ROLES) -> QuerySet[Prompt]:
    """Return the prompts whose text, rubric and sources `user` may read in one of `roles`."""
    course_prompts = Prompt.objects.filter(course__in=get_visible_courses(user, roles))
    if Role.STUDENT not in roles or not isinstance(user, User) or user.is_superuser:
        return course_prompts
    # A student sees only prompts that are assigned to their class or that they have submitted to.
    assignments = ClassAssignment.objects.filter(prompt=OuterRef("pk"))
    return course_prompts.filter(
        Q(course__in=get_visible_courses(user, RATER_ROLES))
        | ~Exists(assignments)
        | Exists(assignments.filter(group__enrolments__user=user))
        | Exists(Submission.objects.filter(prompt=OuterRef("pk"), student=user))
    )


def get_managed_prompts_for(user: RequestUser) -> QuerySet[Prompt]:
    """Return the prompts that `user` may edit, import to, export, and view the dashboard of."""
    return get_visible_prompts(user, MANAGER_ROLES)


def get_writable_prompts_for(user: RequestUser) -> QuerySet[Prompt]:
    """Return the prompts to which `user` may submit an essay."""
    return get_visible_prompts(user, WRITER_ROLES)


def get_visible_submissions(user: RequestUser) -> QuerySet[Submission]:
    """Return the submissions that `user` wrote, and all those in courses that `user` manages."""
    if not isinstance(user, User):
        return Submission.objects.none()
    is_author = Q(student=user, prompt__course__in=get_visible_courses(user))
    return Submission.objects.filter(
        is_author | Q(prompt__course__in=get_managed_courses_for(user))
    )


def get_authored_submissions_for(user: RequestUser) -> QuerySet[Submission]:
    return get_visible_submissions(user).filter(student=user.pk or 0)


def get_managed_submissions_for(user: RequestUser) -> QuerySet[Submission]:
    return Submission.objects.filter(prompt__course__in=get_managed_courses_for(user))
