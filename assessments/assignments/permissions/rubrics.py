"""Access rules for rubrics in the library."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from assessments.accounts.permissions import RequestUser
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.permissions.access import get_managed_prompts_for
from assessments.courses.permissions import can_create_courses


def get_visible_rubrics(user: RequestUser) -> QuerySet[Rubric]:
    """Return the rubrics that `user` may read, duplicate and set assignments on.

    They are a teacher's own, the shared ones, and those of the prompts that the teacher manages.
    """
    if not isinstance(user, User) or not can_create_courses(user):
        return Rubric.objects.none()
    # An implicit rubric is visible only through its prompts, and so is hidden with their import.
    is_listed = Q(is_implicit=False)
    if not user.is_superuser:
        is_listed &= Q(owner=user) | Q(is_shared=True)
    return Rubric.objects.filter(is_listed | _is_managed_by(user))


def get_editable_rubrics_for(user: RequestUser) -> QuerySet[Rubric]:
    """Return the rubrics that `user` may edit, share, archive and delete.

    One without an owner is editable by the managers of its prompts.
    """
    visible = get_visible_rubrics(user)
    if not isinstance(user, User) or user.is_superuser:
        return visible
    return visible.filter(Q(owner=user) | (Q(owner=None) & _is_managed_by(user)))


def _is_managed_by(user: User) -> Q:
    return Q(pk__in=get_managed_prompts_for(user).values("rubric"))
