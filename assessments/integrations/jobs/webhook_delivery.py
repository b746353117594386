"""The job that makes one attempt at a webhook delivery, and schedules the next."""

import json
import random
import time
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from django.utils import timezone

from assessments import jobs
from assessments.integrations.models.webhooks import (
    RECORDING_STATES,
    DeliveryError,
    EventType,
    WebhookDelivery,
    WebhookEndpoint,
)
from assessments.integrations.permissions import select_readable_data
from assessments.integrations.services import signing
from assessments.integrations.services.transport import PostResult, post_message
from assessments.jobs.models import Job

# The delay after each failed attempt: 25.6 hours in all.
RETRY_DELAYS_SECONDS = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 8 * 3600, 10 * 3600)
# Each delay is lengthened by a random fraction up to this, which spreads a backlog's retries.
MAX_JITTER = 0.1
MAX_RETRY_AFTER_SECONDS = 3600
MAX_LOGGED_ATTEMPTS = 30
MAX_FAILING_TIME = timedelta(days=5)
CONTENT_HEADERS = {"Content-Type": "application/json", "User-Agent": "SecondReader"}


def run_delivery_job(lease: jobs.Lease) -> None:
    # Ends merging before `data` is read, so that no id is appended to a message in flight.
    WebhookDelivery.objects.filter(pk=lease.job.subject_id).exclude(merge_key=None).update(
        merge_key=None
    )
    delivery = lease.get_subject(WebhookDelivery.objects.select_related("endpoint__owner"))
    endpoint = delivery.endpoint
    is_subscribed = delivery.event_type == EventType.TEST or (
        endpoint.state in RECORDING_STATES and delivery.event_type in endpoint.events
    )
    data = select_readable_data(endpoint.owner, delivery.data) if is_subscribed else None
    if data is None:
        with lease.lock_jobs():
            WebhookDelivery.objects.filter(pk=delivery.pk).update(
                state=WebhookDelivery.State.CANCELLED,
                error=DeliveryError.NOT_READABLE if is_subscribed else DeliveryError.DISABLED,
            )
            lease.delete_jobs()
        return
    started_at, start_time = timezone.now(), time.monotonic()
    result = _send_message(delivery, data)
    attempt = {
        "at": started_at.isoformat(),
        "status_code": result.status_code,
        "error": result.error,
        "duration_ms": round(1000 * (time.monotonic() - start_time)),
    }
    with lease.lock_jobs():
        _update_endpoint(endpoint, result, is_test=delivery.event_type == EventType.TEST)
        _record_attempt(lease, delivery, result, attempt)


def _send_message(delivery: WebhookDelivery, data: dict[str, Any]) -> PostResult:
    endpoint = delivery.endpoint
    if not signing.has_valid_secret(endpoint):
        return PostResult(DeliveryError.SECRET_KEY_CHANGED)
    payload = {
        "type": delivery.event_type,
        "timestamp": delivery.created_at.isoformat(),
        "data": data,
    }
    body = json.dumps(payload, separators=(",", ":")).encode()
    headers = CONTENT_HEADERS | signing.build_signed_headers(endpoint, delivery.message_id, body)
    return post_message(
        endpoint.target_url, body, headers, allow_private=endpoint.allow_private_address
    )


def _record_attempt(
    lease: jobs.Lease, delivery: WebhookDelivery, result: PostResult, attempt: dict[str, Any]
) -> None:
    can_retry = (
        delivery.failure_count < len(RETRY_DELAYS_SECONDS)
        and delivery.event_type != EventType.TEST
        and result.status_code != HTTPStatus.GONE
    )
    if result.error and can_retry:
        state = WebhookDelivery.State.PENDING
        delay_seconds = max(
            RETRY_DELAYS_SECONDS[delivery.failure_count] * random.uniform(1, 1 + MAX_JITTER),
            min(result.retry_after_seconds, MAX_RETRY_AFTER_SECONDS),
        )
        # First attempts precede retries.
        lease.reschedule_jobs(delay_seconds, Job.Priority.BULK)
    else:
        state = WebhookDelivery.State.FAILED if result.error else WebhookDelivery.State.DELIVERED
        lease.delete_jobs()
    WebhookDelivery.objects.filter(pk=delivery.pk).update(
        state=state,
        error=result.error or "",
        failure_count=delivery.failure_count + bool(result.error),
        attempts=[*delivery.attempts, attempt][-MAX_LOGGED_ATTEMPTS:],
    )


def _update_endpoint(endpoint: WebhookEndpoint, result: PostResult, is_test: bool) -> None:
    """Track consecutive failures, and disable `endpoint` if its receiver is gone."""
    # The result says nothing about a URL that was set during the attempt.
    row = WebhookEndpoint.objects.filter(pk=endpoint.pk, target_url=endpoint.target_url)
    enabled, now = row.filter(state=WebhookEndpoint.State.ENABLED), timezone.now()
    if result.error is None:
        row.exclude(failing_since=None).update(failing_since=None)
    elif is_test:
        return
    elif result.status_code == HTTPStatus.GONE:
        enabled.update(state=WebhookEndpoint.State.GONE)
    else:
        enabled.filter(failing_since=None).update(failing_since=now)
        enabled.filter(failing_since__lt=now - MAX_FAILING_TIME).update(
            state=WebhookEndpoint.State.FAILING
        )
