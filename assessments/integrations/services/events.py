"""Recording events as deliveries. Call these functions in the transaction that stores the event."""

from collections.abc import Collection, Sequence
from itertools import batched
from typing import Any

from django.db import transaction
from django.db.models.functions import Now

from assessments import jobs
from assessments.integrations.models.webhooks import (
    RECORDING_STATES,
    WEBHOOK_JOB_KIND,
    EventType,
    WebhookDelivery,
    WebhookEndpoint,
)
from assessments.integrations.permissions import can_read_event
from assessments.jobs.models import Job

MAX_IDS_PER_MESSAGE = 1000
# While a prompt has more essays to score, a message collects their ids for at most this long.
MERGE_WINDOW_SECONDS = 30
# Events of grades are never merged, which would reorder a release and a withdrawal.
MERGED_TYPES = (
    EventType.SUBMISSION_SCORED,
    EventType.SUBMISSION_RESCORED,
    EventType.SCORING_FAILED,
    EventType.FLAG_RAISED,
)


def list_subscribers(*event_types: EventType) -> list[WebhookEndpoint]:
    """Return the endpoints that record any of `event_types`, with one query."""
    endpoints = WebhookEndpoint.objects.filter(state__in=RECORDING_STATES).select_related("owner")
    return [endpoint for endpoint in endpoints if set(endpoint.events) & set(event_types)]


def record_event(
    endpoints: Sequence[WebhookEndpoint],
    event_type: EventType,
    data: dict[str, Any],
    course_id: int | None,
) -> None:
    """Queue a delivery of `data` for each of `endpoints` that may receive it."""
    for endpoint in _select_recipients(endpoints, event_type, data, course_id):
        create_delivery(endpoint, event_type, data)


@transaction.atomic
def record_submission_event(
    endpoints: Sequence[WebhookEndpoint],
    event_type: EventType,
    course_id: int,
    prompt_id: int,
    submission_ids: Collection[int],
    *,
    expects_more: bool = False,
) -> None:
    """Queue an event about `submission_ids`, in as few messages as their size limit allows.

    With `expects_more`, a new message is delayed by `MERGE_WINDOW_SECONDS`.
    """
    if not submission_ids:
        return
    data = {"course": course_id, "prompt": prompt_id}
    merge_key = prompt_id if event_type in MERGED_TYPES else None
    for endpoint in _select_recipients(endpoints, event_type, data, course_id):
        remaining_ids = sorted(submission_ids)
        if merge_key:
            remaining_ids = _merge_ids(endpoint, event_type, merge_key, remaining_ids)
        for chunk in batched(remaining_ids, MAX_IDS_PER_MESSAGE, strict=False):
            is_full = len(chunk) == MAX_IDS_PER_MESSAGE
            create_delivery(
                endpoint,
                event_type,
                {**data, "submissions": list(chunk)},
                merge_key=None if is_full else merge_key,
                delay_seconds=MERGE_WINDOW_SECONDS if expects_more and not is_full else 0,
            )


@transaction.atomic
def create_delivery(
    endpoint: WebhookEndpoint,
    event_type: EventType,
    data: dict[str, Any],
    *,
    merge_key: int | None = None,
    delay_seconds: float = 0,
) -> WebhookDelivery:
    delivery = endpoint.deliveries.create(event_type=event_type, data=data, merge_key=merge_key)
    jobs.request_job(WEBHOOK_JOB_KIND, delivery, delay=delay_seconds)
    return delivery


def flush_merged_deliveries(prompt_id: int) -> None:
    """End the merge window of the deliveries about `prompt_id`."""
    collecting = WebhookDelivery.objects.filter(
        state=WebhookDelivery.State.PENDING, merge_key=prompt_id
    )
    expedite_deliveries(collecting.values("pk"))


def expedite_deliveries(delivery_ids: Any) -> None:
    """Make the waiting jobs of `delivery_ids`, a collection or a subquery, due now."""
    Job.objects.filter(
        kind=WEBHOOK_JOB_KIND,
        subject_id__in=delivery_ids,
        state=Job.State.PENDING,
        due_at__gt=Now(),
    ).update(due_at=Now())


def _select_recipients(
    endpoints: Sequence[WebhookEndpoint],
    event_type: EventType,
    data: dict[str, Any],
    course_id: int | None,
) -> list[WebhookEndpoint]:
    return [
        endpoint
        for endpoint in endpoints
        if event_type in endpoint.events
        and endpoint.course_id in (None, course_id)
        and can_read_event(endpoint.owner, data)
    ]


def _merge_ids(
    endpoint: WebhookEndpoint, event_type: EventType, merge_key: int, submission_ids: list[int]
) -> list[int]:
    """Append `submission_ids` to a delivery that has had no attempt, and return the overflow."""
    collecting = endpoint.deliveries.filter(
        state=WebhookDelivery.State.PENDING, event_type=event_type, merge_key=merge_key
    )
    # A locked delivery is about to be sent.
    if (delivery := collecting.select_for_update(skip_locked=True).last()) is None:
        return submission_ids
    merged_ids = list(dict.fromkeys([*delivery.data["submissions"], *submission_ids]))
    delivery.data["submissions"] = merged_ids[:MAX_IDS_PER_MESSAGE]
    if len(merged_ids) >= MAX_IDS_PER_MESSAGE:
        delivery.merge_key = None
        expedite_deliveries([delivery.pk])
    delivery.save(update_fields=("data", "merge_key"))
    return merged_ids[MAX_IDS_PER_MESSAGE:]
