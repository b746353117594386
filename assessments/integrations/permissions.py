"""Access rules for webhook endpoints, their deliveries, and the events that they receive."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet

from assessments.accounts.permissions import RequestUser, is_administrator
from assessments.assignments.permissions import access
from assessments.courses.permissions import can_create_courses
from assessments.imports.permissions import get_visible_imports
from assessments.integrations.models.webhooks import WebhookDelivery, WebhookEndpoint
from assessments.short_texts.permissions import get_accessible_batches
from assessments.wellbeing.permissions import get_visible_alerts

# By the key of an event's subject in its `data`, most specific first: a user's readable rows.
SUBJECT_QUERYSETS: dict[str, Callable[[RequestUser], QuerySet[Any]]] = {
    "alert": get_visible_alerts,
    "batch": get_accessible_batches,
    "import": get_visible_imports,
    "prompt": access.get_managed_prompts_for,
}


def can_create_endpoints(user: RequestUser) -> bool:
    return can_create_courses(user)


def get_owned_endpoints(user: RequestUser) -> QuerySet[WebhookEndpoint]:
    """Return the endpoints that `user` may change, and whose deliveries `user` may read."""
    return WebhookEndpoint.objects.filter(owner=user.pk or 0)


def get_visible_endpoints(user: RequestUser) -> QuerySet[WebhookEndpoint]:
    """Return the endpoints that `user` may view, enable, disable and delete.

    An administrator cannot change another user's URL, which would redirect that user's alerts.
    """
    return WebhookEndpoint.objects.all() if is_administrator(user) else get_owned_endpoints(user)


def get_owned_deliveries(user: RequestUser) -> QuerySet[WebhookDelivery]:
    return WebhookDelivery.objects.filter(endpoint__owner=user.pk or 0)


def can_read_event(user: RequestUser, data: dict[str, Any]) -> bool:
    """Return True if `user` may now read the subject of the event with `data`."""
    if not user.is_active:
        return False
    for key, get_queryset in SUBJECT_QUERYSETS.items():
        if key in data:
            return get_queryset(user).filter(pk=data[key]).exists()
    return get_owned_endpoints(user).filter(pk=data["webhook"]).exists()


def select_readable_data(user: RequestUser, data: dict[str, Any]) -> dict[str, Any] | None:
    """Return `data` without deleted submissions, or None if `user` may read nothing of it."""
    if not can_read_event(user, data):
        return None
    if "submissions" not in data:
        return data
    rows = access.get_managed_submissions_for(user).filter(pk__in=data["submissions"])
    submission_ids = sorted(rows.values_list("pk", flat=True))
    return {**data, "submissions": submission_ids} if submission_ids else None
