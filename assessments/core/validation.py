"""Input validation that several services share."""

import re
from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.db.models import Model

from scoring.errors import InputError

# PostgreSQL cannot store NUL, and neither database can store an unpaired surrogate.
UNSTORABLE_PATTERN = re.compile("[\0\ud800-\udfff]")


def check_text(label: str, text: str, max_length: int) -> None:
    """Raise `InputError` if `text` exceeds `max_length` or has an unstorable character.

    `label` names the value at the start of the error message.
    """
    if len(text) > max_length:
        raise InputError(f"{label} has {len(text):,} characters, and the limit is {max_length:,}.")
    if match := UNSTORABLE_PATTERN.search(text):
        raise InputError(
            f"{label} holds U+{ord(match[0]):04X} at position {match.start():,}, "
            "which is not a character of text."
        )


def validate_model(row: Model, exclude: Collection[str] = ()) -> None:
    """Validate the editable fields of `row` not in `exclude`. Errors become one `InputError`."""
    for field in row._meta.fields:
        if isinstance(value := getattr(row, field.attname), str):
            check_text(f"The {field.verbose_name}", value, len(value))
    try:
        read_only = (field.name for field in row._meta.fields if not field.editable)
        row.full_clean(exclude=[*exclude, *read_only])
    except ValidationError as error:
        messages = (
            message if name == "__all__" else f"{name.replace('_', ' ').capitalize()}: {message}"
            for name, field_messages in error.message_dict.items()
            for message in field_messages
        )
        raise InputError(" ".join(messages)) from error
