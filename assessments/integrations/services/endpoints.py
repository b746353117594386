"""Creating, changing and deleting webhook endpoints."""

import logging
from collections.abc import Collection
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from assessments.accounts.permissions import is_administrator
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import check_text
from assessments.courses.models import Course
from assessments.integrations.models.webhooks import (
    MAX_URL_CHARACTERS,
    SUBSCRIBABLE_TYPES,
    WebhookEndpoint,
)
from assessments.integrations.services import addresses, signing
from scoring.errors import InputError

logger = logging.getLogger(__name__)

MAX_ENDPOINTS_PER_USER = 10
MAX_PORT = 65535
# `backup` writes this file, so it exists only in a DATA_DIR that is a backup's unused copy.
BACKUP_MARKER_NAME = "restored-from-backup"


@transaction.atomic
def create_endpoint(
    owner: User,
    target_url: str,
    events: Collection[str],
    course: Course | None = None,
    allow_private_address: bool = False,
) -> WebhookEndpoint:
    """Create an enabled endpoint. `signing.derive_secret` returns its secret."""
    if allow_private_address:
        _check_administrator(owner)
    if WebhookEndpoint.objects.filter(owner=owner).count() >= MAX_ENDPOINTS_PER_USER:
        raise RefusedError(
            Refusal.WEBHOOK_LIMIT,
            f"You have {MAX_ENDPOINTS_PER_USER} webhooks, which is the limit.",
        )
    check_target_url(target_url)
    salt = uuid4()
    return WebhookEndpoint.objects.create(
        owner=owner,
        target_url=target_url,
        events=_sort_events(events),
        course=course,
        allow_private_address=allow_private_address,
        secret_salt=salt,
        secret_hint=signing.derive_hint(salt),
    )


@transaction.atomic
def change_endpoint(endpoint: WebhookEndpoint, **changes: Any) -> None:
    """Apply `changes` to `target_url`, `events` and `course`.

    A new URL loses the permission for a private address, unless the owner is an administrator.
    """
    _lock_endpoint(endpoint)
    if (target_url := changes.get("target_url", endpoint.target_url)) != endpoint.target_url:
        check_target_url(target_url)
        endpoint.target_url, endpoint.failing_since = target_url, None
        endpoint.allow_private_address &= is_administrator(endpoint.owner)
    endpoint.events = _sort_events(changes.get("events", endpoint.events))
    endpoint.course = changes.get("course", endpoint.course)
    endpoint.save()


@transaction.atomic
def set_enabled(endpoint: WebhookEndpoint, is_enabled: bool) -> None:
    _lock_endpoint(endpoint)
    if is_enabled and not endpoint.is_enabled:
        endpoint.failing_since = None
    endpoint.state = WebhookEndpoint.State.ENABLED if is_enabled else WebhookEndpoint.State.DISABLED
    endpoint.save()


@transaction.atomic
def set_private_address(
    endpoint: WebhookEndpoint, actor: User, is_allowed: bool, target_url: str
) -> None:
    """Allow or forbid a private address. `target_url` is the URL that `actor` has reviewed."""
    _check_administrator(actor)
    _lock_endpoint(endpoint)
    if is_allowed and target_url != endpoint.target_url:
        raise RefusedError(
            Refusal.WEBHOOK_URL_CHANGED,
            "The webhook's URL is not the one that you reviewed. Check it again.",
        )
    endpoint.allow_private_address = is_allowed
    endpoint.save()


@transaction.atomic
def rotate_secret(endpoint: WebhookEndpoint) -> None:
    """Replace the secret. The previous one also signs for `signing.ROTATION_OVERLAP`."""
    _lock_endpoint(endpoint)
    endpoint.previous_salt, endpoint.secret_salt = endpoint.secret_salt, uuid4()
    endpoint.secret_hint = signing.derive_hint(endpoint.secret_salt)
    endpoint.rotated_at = timezone.now()
    endpoint.save()


def pause_endpoints_if_restored() -> None:
    """Pause the endpoints at a backup's first start, so that a trial restore sends nothing."""
    marker_path = settings.DATA_DIR / BACKUP_MARKER_NAME
    if not marker_path.exists():
        return
    enabled = WebhookEndpoint.objects.filter(state=WebhookEndpoint.State.ENABLED)
    if paused_count := enabled.update(state=WebhookEndpoint.State.PAUSED):
        logger.warning(
            "Webhooks paused in this restored installation: %d. Enable them at /webhooks/.",
            paused_count,
        )
    marker_path.unlink(missing_ok=True)


def check_target_url(target_url: str) -> None:
    """Raise `InputError` for a URL that no permission could make usable. It resolves no name."""
    # Imported here, because only the processes that manage or deliver webhooks need it.
    import httpx2

    check_text("The URL", target_url, MAX_URL_CHARACTERS)
    try:
        url = httpx2.URL(target_url)
        is_valid = url.scheme in ("http", "https") and url.host and b"%" not in url.raw_host
    except httpx2.InvalidURL, UnicodeError:
        is_valid = False
    if not is_valid or not (url.port is None or 0 < url.port <= MAX_PORT):
        raise InputError("The URL must be like https://example.org/webhook.")
    if url.userinfo:
        raise InputError(
            "The URL must have no user name or password. Verify the signature instead."
        )
    if (address := addresses.parse_address(url.host)) and (
        error := addresses.check_addresses(
            [address], is_https=url.scheme == "https", allow_private=True
        )
    ):
        raise RefusedError(Refusal.WEBHOOK_ADDRESS, f"{error.label}.")


def _sort_events(events: Collection[str]) -> list[str]:
    if not events or not set(events) <= set(SUBSCRIBABLE_TYPES):
        raise InputError(f"Choose one or more of these events: {', '.join(SUBSCRIBABLE_TYPES)}.")
    return [event_type.value for event_type in SUBSCRIBABLE_TYPES if event_type in events]


def _check_administrator(user: User) -> None:
    if not is_administrator(user):
        raise InputError("Only an administrator of the installation can allow a private address.")


def _lock_endpoint(endpoint: WebhookEndpoint) -> None:
    try:
        endpoint.refresh_from_db(from_queryset=WebhookEndpoint.objects.select_for_update())
    except WebhookEndpoint.DoesNotExist:
        raise InputError("This webhook has been deleted.") from None
