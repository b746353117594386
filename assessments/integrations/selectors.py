"""Queries on the jobs of webhook deliveries."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from assessments.integrations.models.webhooks import (
    WEBHOOK_JOB_KIND,
    EventType,
    WebhookDelivery,
    WebhookEndpoint,
)
from assessments.jobs.models import Job

IMMINENT_TIME = timedelta(seconds=10)


def build_readiness_condition() -> Q:
    """Return the condition on a delivery's job that its endpoint is idle and not paused.

    One request per endpoint at a time means that a slow receiver occupies only one thread.
    """
    running = Job.objects.filter(kind=WEBHOOK_JOB_KIND, state=Job.State.RUNNING)
    in_flight = WebhookDelivery.objects.filter(pk__in=running.values("subject_id"))
    is_paused = Q(endpoint__state=WebhookEndpoint.State.PAUSED) & ~Q(event_type=EventType.TEST)
    blocked = WebhookDelivery.objects.filter(
        Q(endpoint__in=in_flight.values("endpoint")) | is_paused, pk=OuterRef("subject_id")
    )
    return Q(~Exists(blocked))


def annotate_next_attempt(deliveries: QuerySet[WebhookDelivery]) -> QuerySet[WebhookDelivery]:
    """Add `next_attempt_at` to `deliveries`. It is None unless a delivery is pending."""
    job = Job.objects.filter(kind=WEBHOOK_JOB_KIND, subject_id=OuterRef("pk"))
    return deliveries.annotate(next_attempt_at=Subquery(job.values("due_at")))


def has_imminent_attempt(endpoint: WebhookEndpoint) -> bool:
    """Return True if a delivery to `endpoint` is in flight, or due within `IMMINENT_TIME`."""
    pending = endpoint.deliveries.filter(state=WebhookDelivery.State.PENDING)
    if endpoint.state == WebhookEndpoint.State.PAUSED:
        pending = pending.filter(event_type=EventType.TEST)
    return Job.objects.filter(
        kind=WEBHOOK_JOB_KIND,
        subject_id__in=pending.values("pk"),
        due_at__lte=timezone.now() + IMMINENT_TIME,
    ).exists()
