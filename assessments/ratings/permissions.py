"""Access rules for raters and subgroups.

A rater accesses an essay only through a lease or an anchor, and those pages mask its names.
"""

from django.db.models import QuerySet

from assessments.accounts.permissions import RequestUser
from assessments.assignments.models.batches import build_published_filter
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions.access import get_visible_prompts
from assessments.courses.models import Role
from assessments.courses.permissions import (
    RATER_ROLES,
    get_course_role,
    get_managed_courses_for,
    get_visible_courses,
)
from assessments.ratings.models.plans import Anchor, EssayLease


def can_rate(user: RequestUser) -> bool:
    return get_visible_courses(user, RATER_ROLES).exists()


def can_manage_any_course(user: RequestUser) -> bool:
    return get_managed_courses_for(user).exists()


def get_rateable_prompts(user: RequestUser) -> QuerySet[Prompt]:
    return get_visible_prompts(user, RATER_ROLES)


def get_leases(user: RequestUser) -> QuerySet[EssayLease]:
    return EssayLease.objects.filter(rater=user.pk or 0, prompt__in=get_rateable_prompts(user))


def get_practice_anchors(user: RequestUser) -> QuerySet[Anchor]:
    return Anchor.objects.filter(use=Anchor.Use.PRACTICE, prompt__in=get_rateable_prompts(user))


def get_managed_anchors(user: RequestUser) -> QuerySet[Anchor]:
    """Return the anchors, of any use, whose agreed scores `user` may see."""
    return Anchor.objects.filter(prompt__course__in=get_managed_courses_for(user))


def get_anchor_candidates(user: RequestUser) -> QuerySet[Submission]:
    """Return the essays that `user` may give agreed scores: students' and pasted ones."""
    return Submission.with_hidden.filter(
        build_published_filter(), prompt__course__in=get_managed_courses_for(user)
    )


def get_administered_prompts(user: RequestUser) -> QuerySet[Prompt]:
    """Return the prompts whose subgroups `user` may see and change."""
    return get_visible_prompts(user, (Role.ADMINISTRATOR,))


def can_view_subgroups(user: RequestUser, prompt: Prompt) -> bool:
    return get_course_role(user, prompt.course_id) == Role.ADMINISTRATOR
