"""Querysets of the short-text objects and API tokens that a user may access."""

from django.db.models import Q, QuerySet

from assessments.accounts.models.tokens import AuthToken
from assessments.accounts.permissions import RequestUser, is_administrator
from assessments.courses.permissions import get_managed_courses_for
from assessments.short_texts.models import ShortTextResponse, ShortTextTask, TextBatch


def get_accessible_tasks(user: RequestUser) -> QuerySet[ShortTextTask]:
    """Return the private tasks of `user` and those of the courses that they manage."""
    if is_administrator(user):
        return ShortTextTask.objects.all()
    is_private = Q(owner=user.pk or 0, course=None)
    return ShortTextTask.objects.filter(is_private | Q(course__in=get_managed_courses_for(user)))


def get_accessible_questions(user: RequestUser) -> QuerySet[ShortTextTask]:
    return get_accessible_tasks(user).filter(kind=ShortTextTask.Kind.QUESTION)


def get_accessible_label_sets(user: RequestUser) -> QuerySet[ShortTextTask]:
    return get_accessible_tasks(user).exclude(kind=ShortTextTask.Kind.QUESTION)


def get_accessible_texts(user: RequestUser) -> QuerySet[ShortTextResponse]:
    return ShortTextResponse.objects.filter(task__in=get_accessible_tasks(user))


def get_accessible_batches(user: RequestUser) -> QuerySet[TextBatch]:
    return TextBatch.objects.filter(version__task__in=get_accessible_tasks(user))


def get_user_tokens(user: RequestUser) -> QuerySet[AuthToken]:
    return AuthToken.objects.filter(user=user.pk or 0)
