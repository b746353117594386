"""Access rules for inline comments, comment banks and regrade requests."""

from django.db.models import QuerySet

from assessments.accounts.permissions import RequestUser
from assessments.assignments.permissions.access import get_managed_submissions_for
from assessments.grading.models import Annotation, BankComment, RegradeRequest


def get_managed_annotations(user: RequestUser) -> QuerySet[Annotation]:
    return Annotation.objects.filter(submission__in=get_managed_submissions_for(user))


def get_managed_regrade_requests(user: RequestUser) -> QuerySet[RegradeRequest]:
    return RegradeRequest.objects.filter(submission__in=get_managed_submissions_for(user))


def get_bank_comments(user: RequestUser) -> QuerySet[BankComment]:
    """Return the bank of `user`. Nobody else has access to it, not even a superuser."""
    return BankComment.objects.filter(owner=user.pk or 0)
