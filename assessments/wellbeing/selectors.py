"""The message on who can help, and which students see it."""

from assessments.assignments.models.prompts import Prompt
from assessments.wellbeing.models import Alert, SupportMessage

DEFAULT_SUPPORT_MESSAGE = (
    "If something is worrying you, or you or someone you know is being hurt, you do not have to "
    "deal with it alone. You are not in trouble, and it is right to tell someone.\n\n"
    "You can talk to your teacher, the school counsellor or nurse, or any adult you trust, today. "
    "If anyone is in danger right now, call your emergency number or go to the nearest adult."
)


def get_support_message() -> str:
    stored = SupportMessage.objects.values_list("text", flat=True).first()
    return stored or DEFAULT_SUPPORT_MESSAGE


def get_student_support_message(prompt: Prompt, student_id: int | None) -> str:
    """Return the message if the student's writing for `prompt` has raised a concern, or else "".

    An alert that only a person raised is not revealed to the student.
    """
    kinds = Alert.objects.filter(prompt=prompt, student=student_id or 0).values_list("kinds")
    return get_support_message() if any(row[0] for row in kinds) else ""
