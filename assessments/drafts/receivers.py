"""Receivers of `assessments.core.signals`."""

from assessments.assignments.models.prompts import Prompt


def copy_feedback_settings(original: Prompt, copy: Prompt, **_: object) -> None:
    # Imported on first use, because it loads the numeric libraries.
    from assessments.drafts.services import feedback_settings

    feedback_settings.copy_settings(original, copy)
