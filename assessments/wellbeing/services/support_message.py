"""Editing of the school's message on who can help."""

from assessments.core.validation import check_text
from assessments.wellbeing.models import (
    SupportMessage,
)

MAX_SUPPORT_MESSAGE_CHARACTERS = 2000


def set_support_message(text: str) -> None:
    """Set the message on who can help. A blank `text` restores the default."""
    check_text("The message", text, MAX_SUPPORT_MESSAGE_CHARACTERS)
    SupportMessage.objects.update_or_create(defaults={"text": text.strip()})
