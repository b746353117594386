"""Test events, redelivery, and the retention of the delivery log."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assessments import jobs
from assessments.core.refusals import Refusal, RefusedError
from assessments.integrations.models.webhooks import (
    WEBHOOK_JOB_KIND,
    EventType,
    WebhookDelivery,
    WebhookEndpoint,
)
from assessments.integrations.services import events
from assessments.jobs.models import Job

LOG_RETENTION = timedelta(days=30)
ROWS_PER_TRANSACTION = 1000
UNDELIVERED_STATES = (WebhookDelivery.State.FAILED, WebhookDelivery.State.CANCELLED)


def send_test_event(endpoint: WebhookEndpoint) -> WebhookDelivery:
    """Queue a test event, or return the one that is pending. `endpoint` need not be enabled."""
    tests = endpoint.deliveries.filter(event_type=EventType.TEST)
    return tests.filter(state=WebhookDelivery.State.PENDING).first() or events.create_delivery(
        endpoint, EventType.TEST, {"webhook": endpoint.pk}
    )


@transaction.atomic
def redeliver_message(delivery: WebhookDelivery) -> None:
    """Send `delivery` again with its message id. A pending one skips its backoff."""
    if delivery.event_type != EventType.TEST:
        _check_enabled(delivery.endpoint)
    row = WebhookDelivery.objects.filter(pk=delivery.pk)
    if not _requeue_deliveries(row.exclude(state=WebhookDelivery.State.PENDING)):
        events.expedite_deliveries([delivery.pk])
    delivery.refresh_from_db()


@transaction.atomic
def redeliver_undelivered(endpoint: WebhookEndpoint) -> int:
    """Requeue the failed and cancelled events of `endpoint`, and return their count."""
    _check_enabled(endpoint)
    return _requeue_deliveries(get_undelivered(endpoint))


def get_undelivered(endpoint: WebhookEndpoint) -> QuerySet[WebhookDelivery]:
    undelivered = endpoint.deliveries.filter(state__in=UNDELIVERED_STATES)
    return undelivered.exclude(event_type=EventType.TEST)


def delete_expired_deliveries() -> None:
    """Delete the deliveries that are older than `LOG_RETENTION`, with their jobs."""
    expired = WebhookDelivery.objects.filter(created_at__lt=timezone.now() - LOG_RETENTION)
    while ids := list(expired.values_list("pk", flat=True)[:ROWS_PER_TRANSACTION]):
        with transaction.atomic():
            Job.objects.filter(kind=WEBHOOK_JOB_KIND, subject_id__in=ids).delete()
            WebhookDelivery.objects.filter(pk__in=ids).delete()


def _requeue_deliveries(deliveries: QuerySet[WebhookDelivery]) -> int:
    locked = list(deliveries.select_for_update().only("pk"))
    for start in range(0, len(locked), ROWS_PER_TRANSACTION):
        chunk = locked[start : start + ROWS_PER_TRANSACTION]
        WebhookDelivery.objects.filter(pk__in=[delivery.pk for delivery in chunk]).update(
            state=WebhookDelivery.State.PENDING, failure_count=0, error=""
        )
        Job.objects.bulk_create(
            jobs.build_job(WEBHOOK_JOB_KIND, delivery, priority=Job.Priority.BULK)
            for delivery in chunk
        )
    return len(locked)


def _check_enabled(endpoint: WebhookEndpoint) -> None:
    if not endpoint.is_enabled:
        raise RefusedError(
            Refusal.WEBHOOK_DISABLED, "Enable the webhook before you redeliver its events."
        )
