"""Receivers of `assessments.core.signals`."""

from assessments.imports.services import imports


def discard_failed_imports(**_: object) -> None:
    imports.discard_failed_imports()


def discard_expired_uploads(**_: object) -> None:
    # Imported on first use, because it loads the document readers.
    from assessments.imports.services import uploads

    uploads.discard_expired_uploads()
