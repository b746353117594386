"""Creation and authentication of API tokens."""

import secrets
from collections.abc import Iterable
from datetime import timedelta
from hashlib import sha256

from django.contrib.auth.models import User
from django.utils import timezone

from assessments.accounts.models.tokens import AuthToken, IdempotencyRecord
from assessments.core.validation import validate_model

# A fixed prefix lets secret scanners recognize a leaked token.
TOKEN_PREFIX = "sr_"
IDEMPOTENCY_RETENTION = timedelta(days=1)


def create_token(user: User, name: str, scopes: Iterable[str], days: int | None = None) -> str:
    """Create a token that expires after `days`, and return its secret. Only a hash is stored."""
    secret = TOKEN_PREFIX + secrets.token_hex(32)
    token = AuthToken(user=user, name=name, scopes=sorted(set(scopes)))
    token.digest, token.hint = _compute_digest(secret), secret[: len(TOKEN_PREFIX) + 6]
    token.expires_at = timezone.now() + timedelta(days=days) if days else None
    validate_model(token)
    token.save()
    return secret


def authenticate_token(secret: str) -> AuthToken | None:
    """Return the token for `secret`, or None if it is unknown or expired, or its user inactive."""
    try:
        token = AuthToken.objects.select_related("user").get(digest=_compute_digest(secret))
    except AuthToken.DoesNotExist:
        return None
    if token.has_expired or not token.user.is_active:
        return None
    # At most one write per day, so that requests do not contend for the database's write lock.
    if token.used_on != (today := timezone.localdate()):
        AuthToken.objects.filter(pk=token.pk).update(used_on=today)
    return token


def delete_expired_idempotency_records() -> None:
    IdempotencyRecord.objects.filter(created_at__lt=timezone.now() - IDEMPOTENCY_RETENTION).delete()


def _compute_digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()
