"""Receivers of `assessments.core.signals`."""

from assessments.short_texts.services import learners, version_checks


def check_models(**_: object) -> None:
    version_checks.check_versions_in_use()


def delete_expired_texts(**_: object) -> None:
    learners.delete_expired()
