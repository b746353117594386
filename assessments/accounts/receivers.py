"""Receivers of `assessments.core.signals`."""

from assessments.accounts.services import tokens


def delete_expired_idempotency_records(**_: object) -> None:
    tokens.delete_expired_idempotency_records()
