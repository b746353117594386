"""The wellbeing contact of a course, and the notice that names them to students."""

from django.contrib.auth.models import User

from assessments.courses.models import Course, get_display_name
from assessments.wellbeing.models import WellbeingContact
from assessments.wellbeing.permissions import get_contacts


def set_contact(course: Course, user: User | None) -> None:
    """Set the contact of `course` to `user`, or to its teachers if None. Existing readers stay."""
    if user is None:
        WellbeingContact.objects.filter(course=course).delete()
    else:
        WellbeingContact.objects.update_or_create(course=course, defaults={"user": user})


def get_student_notice(course: Course) -> str:
    """Return the notice that tells the students of `course` who can read their writing."""
    names = " or ".join(map(get_display_name, get_contacts(course)))
    return (
        "Your teachers can read what you write here, drafts too. If your writing suggests that "
        f"you or someone else may be in danger, {names or 'a member of staff'} is asked to read "
        "it. Nobody watches as you type, so if you need help now, tell an adult you trust."
    )
