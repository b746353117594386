"""Operations on webhook endpoints and their deliveries."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

from rest_framework import exceptions, serializers

from assessments.accounts.models.tokens import Scope
from assessments.accounts.permissions import is_administrator
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import Json, StrictSerializer, build_id_field
from assessments.courses.permissions import get_managed_courses_for
from assessments.integrations import permissions
from assessments.integrations.models.webhooks import (
    MAX_URL_CHARACTERS,
    SUBSCRIBABLE_TYPES,
    EventType,
    WebhookDelivery,
    WebhookEndpoint,
)
from assessments.integrations.selectors import annotate_next_attempt
from assessments.integrations.services import deliveries, endpoints, signing

# By the part of an event type before its dot: the scope that reads its subject, if not `read`.
SCOPES_BY_SUBJECT = {"alert": Scope.ALERTS, "batch": Scope.CLASSIFY, "webhook": Scope.WEBHOOKS}
EXAMPLE_URL = "https://lms.school.invalid/hooks/secondreader"


def _build_url_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=MAX_URL_CHARACTERS, **options)


def _build_events_field(**options: Any) -> serializers.ListField:
    choices = [event_type.value for event_type in SUBSCRIBABLE_TYPES]
    child = serializers.ChoiceField(choices)
    return serializers.ListField(child=child, min_length=1, max_length=len(choices), **options)


def _build_course_field() -> serializers.IntegerField:
    help_text = "Limits the events to one course. Null: all that you may read."
    return build_id_field(required=False, allow_null=True, help_text=help_text)


class NewWebhookSerializer(StrictSerializer):
    target_url = _build_url_field()
    events = _build_events_field()
    course = _build_course_field()
    allow_private_address = serializers.BooleanField(
        default=False, help_text="Only for an administrator of the installation."
    )


class WebhookChangeSerializer(StrictSerializer):
    target_url = _build_url_field(required=False)
    events = _build_events_field(required=False)
    course = _build_course_field()
    enabled = serializers.BooleanField(required=False)


class PrivateAddressSerializer(StrictSerializer):
    allowed = serializers.BooleanField()
    target_url = _build_url_field(
        help_text="The URL that you reviewed. It must be the current one."
    )


class DeliveryFilterSerializer(StrictSerializer):
    state = serializers.ChoiceField(WebhookDelivery.State.values, required=False)


class WebhookBody(TypedDict):
    id: int
    url: str
    owner: str
    target_url: str
    events: list[str]
    course: int | None
    enabled: bool
    state: Literal["enabled", "disabled", "gone", "failing", "paused"]
    allow_private_address: bool
    failing_since: datetime | None
    created_at: datetime
    secret_hint: str
    # Only in the response to a creation or a rotation.
    secret: NotRequired[str]


class DeliveryAttemptBody(TypedDict):
    at: datetime
    status_code: int | None
    error: str | None
    duration_ms: int


class WebhookDeliveryBody(TypedDict):
    id: int
    webhook: int
    message_id: str
    type: str
    data: dict[str, Any]
    state: Literal["pending", "delivered", "failed", "cancelled"]
    error: str | None
    attempts: list[DeliveryAttemptBody]
    next_attempt_at: datetime | None
    created_at: datetime


class RedeliveryBody(TypedDict):
    queued: int


def _add_secret(call: ApiCall, reply: Reply) -> Reply:
    """Add the secret last, so that no idempotency record stores it. A rotated one is omitted."""
    status, body = reply
    owned = permissions.get_owned_endpoints(call.user)
    if endpoint := owned.filter(pk=body["id"], secret_hint=body["secret_hint"]).first():
        body = {**body, "secret": signing.derive_secret(endpoint.secret_salt)}
    return status, body


@declare_operation(Scope.WEBHOOKS, {200: WebhookBody}, is_paged=True)
def list_webhooks(call: ApiCall) -> Reply:
    """List your webhooks, or everyone's if you administer the installation."""
    queryset = permissions.get_visible_endpoints(call.user).select_related("owner")
    return call.paginate(queryset, lambda rows: [_serialize_endpoint(call, row) for row in rows])


@declare_operation(
    Scope.WEBHOOKS,
    {201: WebhookBody},
    has_permission=permissions.can_create_endpoints,
    body=NewWebhookSerializer,
    example={"target_url": EXAMPLE_URL, "events": ["submission.scored", "grade.released"]},
    after_commit=_add_secret,
)
def create_webhook(call: ApiCall) -> Reply:
    """Create a webhook. Only this response has its `secret`.

    The token also needs the scope that reads each event's subject: `alerts`, `classify` for
    batches, or `read`.
    """
    _require_event_scopes(call, call.data["events"])
    if call.data["allow_private_address"] and not is_administrator(call.user):
        raise exceptions.PermissionDenied("Only an administrator can allow a private address.")
    endpoint = endpoints.create_endpoint(call.user, **_resolve_course(call))
    return 201, _serialize_endpoint(call, endpoint)


@declare_operation(
    Scope.WEBHOOKS, {200: WebhookBody}, get_queryset=permissions.get_visible_endpoints
)
def get_webhook(call: ApiCall) -> Reply:
    """Read a webhook."""
    return 200, _serialize_endpoint(call, call.instance)


@declare_operation(
    Scope.WEBHOOKS,
    {200: WebhookBody},
    get_queryset=permissions.get_visible_endpoints,
    body=WebhookChangeSerializer,
    example={"enabled": False},
)
def change_webhook(call: ApiCall) -> Reply:
    """Change, disable or enable a webhook.

    Of another user's webhook, an administrator can change only `enabled`.
    """
    endpoint, changes = call.instance, _resolve_course(call)
    is_enabled = changes.pop("enabled", None)
    if changes:
        if endpoint.owner_id != call.user.pk:
            raise exceptions.PermissionDenied("Only its owner can change a webhook.")
        _require_event_scopes(call, [*endpoint.events, *changes.get("events", ())])
        endpoints.change_endpoint(endpoint, **changes)
    if is_enabled is not None:
        endpoints.set_enabled(endpoint, is_enabled)
    return 200, _serialize_endpoint(call, endpoint)


@declare_operation(Scope.WEBHOOKS, {204: None}, get_queryset=permissions.get_visible_endpoints)
def delete_webhook(call: ApiCall) -> Reply:
    """Delete a webhook, with its delivery log and its pending deliveries."""
    call.instance.delete()
    return 204, None


@declare_operation(
    Scope.WEBHOOKS,
    {200: WebhookBody},
    get_queryset=permissions.get_visible_endpoints,
    has_permission=is_administrator,
    body=PrivateAddressSerializer,
    example={"allowed": False, "target_url": EXAMPLE_URL},
)
def set_webhook_private_address(call: ApiCall) -> Reply:
    """Allow or forbid a private address for a webhook, if you administer the installation."""
    endpoints.set_private_address(
        call.instance, call.user, call.data["allowed"], call.data["target_url"]
    )
    return 200, _serialize_endpoint(call, call.instance)


@declare_operation(
    Scope.WEBHOOKS,
    {200: WebhookBody},
    get_queryset=permissions.get_owned_endpoints,
    after_commit=_add_secret,
)
def rotate_webhook_secret(call: ApiCall) -> Reply:
    """Replace a webhook's secret. For a day, messages also carry the previous one's signature."""
    _require_event_scopes(call, call.instance.events)
    endpoints.rotate_secret(call.instance)
    return 200, _serialize_endpoint(call, call.instance)


@declare_operation(
    Scope.WEBHOOKS, {202: WebhookDeliveryBody}, get_queryset=permissions.get_owned_endpoints
)
def send_test_event(call: ApiCall) -> Reply:
    """Send a `webhook.test` event, with one attempt."""
    return 202, _load_delivery(deliveries.send_test_event(call.instance))


@declare_operation(
    Scope.WEBHOOKS,
    {200: WebhookDeliveryBody},
    get_queryset=permissions.get_owned_endpoints,
    query=DeliveryFilterSerializer,
    is_paged=True,
)
def list_webhook_deliveries(call: ApiCall) -> Reply:
    """List a webhook's deliveries of the last 30 days, for the events within the token's scopes."""
    event_types = [name for name in EventType.values if call.has_scope(_get_event_scope(name))]
    queryset = call.instance.deliveries.filter(event_type__in=event_types, **call.query)
    return call.paginate(
        annotate_next_attempt(queryset), lambda rows: [_serialize_delivery(row) for row in rows]
    )


@declare_operation(
    Scope.WEBHOOKS, {202: RedeliveryBody}, get_queryset=permissions.get_owned_endpoints
)
def redeliver_webhook_events(call: ApiCall) -> Reply:
    """Send a webhook's failed and cancelled deliveries again."""
    return 202, {"queued": deliveries.redeliver_undelivered(call.instance)}


@declare_operation(
    Scope.WEBHOOKS, {202: WebhookDeliveryBody}, get_queryset=permissions.get_owned_deliveries
)
def redeliver_webhook_event(call: ApiCall) -> Reply:
    """Send a delivery again, with the same message id. A pending one skips its backoff."""
    _require_event_scopes(call, [call.instance.event_type])
    deliveries.redeliver_message(call.instance)
    return 202, _load_delivery(call.instance)


def _get_event_scope(event_type: str) -> Scope:
    return SCOPES_BY_SUBJECT.get(event_type.partition(".")[0], Scope.READ)


def _require_event_scopes(call: ApiCall, event_types: Iterable[str]) -> None:
    for event_type in event_types:
        call.require_scope(_get_event_scope(event_type))


def _resolve_course(call: ApiCall) -> Json:
    """Return a copy of the request body, with its course id replaced by the course."""
    data = dict(call.data)
    if data.get("course"):
        data["course"] = get_managed_courses_for(call.user).get(pk=data["course"])
    return data


def _serialize_endpoint(call: ApiCall, endpoint: WebhookEndpoint) -> Json:
    return {
        "id": endpoint.pk,
        "url": call.build_url("webhook", endpoint.pk),
        "owner": endpoint.owner.username,
        "target_url": endpoint.target_url,
        "events": endpoint.events,
        "course": endpoint.course_id,
        "enabled": endpoint.is_enabled,
        "state": endpoint.state,
        "allow_private_address": endpoint.allow_private_address,
        "failing_since": endpoint.failing_since,
        "created_at": endpoint.created_at,
        "secret_hint": endpoint.secret_hint,
    }


def _load_delivery(delivery: WebhookDelivery) -> WebhookDeliveryBody:
    return _serialize_delivery(
        annotate_next_attempt(WebhookDelivery.objects.all()).get(pk=delivery.pk)
    )


def _serialize_delivery(delivery: Any) -> WebhookDeliveryBody:
    """Serialize a delivery that `annotate_next_attempt` has loaded."""
    return {
        "id": delivery.pk,
        "webhook": delivery.endpoint_id,
        "message_id": delivery.message_id,
        "type": delivery.event_type,
        "data": delivery.data,
        "state": delivery.state,
        "error": delivery.error or None,
        "attempts": delivery.attempts,
        "next_attempt_at": delivery.next_attempt_at,
        "created_at": delivery.created_at,
    }
