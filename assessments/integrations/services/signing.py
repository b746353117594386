"""Signing secrets, and the headers of the Standard Webhooks specification."""

from base64 import b64encode
from datetime import timedelta
from uuid import UUID

from django.utils import timezone
from django.utils.crypto import salted_hmac
from standardwebhooks import Webhook

from assessments.integrations.models.webhooks import WebhookEndpoint

SECRET_PREFIX = "whsec_"
HINT_LENGTH = len(SECRET_PREFIX) + 6
# After a rotation, messages also carry the previous secret's signature for this long.
ROTATION_OVERLAP = timedelta(days=1)


def derive_secret(salt: UUID) -> str:
    key = salted_hmac("webhook secret", salt.bytes, algorithm="sha256").digest()
    return SECRET_PREFIX + b64encode(key).decode()


def derive_hint(salt: UUID) -> str:
    return derive_secret(salt)[:HINT_LENGTH]


def has_valid_secret(endpoint: WebhookEndpoint) -> bool:
    """Return False if SECRET_KEY has changed since the secret of `endpoint` was shown."""
    return derive_hint(endpoint.secret_salt) == endpoint.secret_hint


def build_signed_headers(endpoint: WebhookEndpoint, message_id: str, body: bytes) -> dict[str, str]:
    now, salts = timezone.now(), [endpoint.secret_salt]
    is_overlapping = endpoint.rotated_at and now < endpoint.rotated_at + ROTATION_OVERLAP
    if endpoint.previous_salt and is_overlapping:
        salts.append(endpoint.previous_salt)
    signatures = (Webhook(derive_secret(salt)).sign(message_id, now, body) for salt in salts)
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }
