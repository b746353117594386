"""A student with searchable marker strings, and helpers for the erasure tests."""

import io

from django.core.management import call_command

from assessments.grading.services import grades
from tests.support import factories

FIRST_NAME, LAST_NAME, USERNAME = "Xanthippe", "Vorkosigan", "xvork77"
NAME = f"{FIRST_NAME} {LAST_NAME}"
# A word that only the student's own texts contain.
STUDENT_ONLY_WORD = "flibbertigib"
# The first name is cut to its stem, which is what a model's vocabulary holds.
MARKERS = (FIRST_NAME[:-1], LAST_NAME, USERNAME, STUDENT_ONLY_WORD)


def make_student(course, username=USERNAME, name=NAME):
    student = factories.make_user(username, course=course)
    student.first_name, student.last_name = name.split()
    student.save()
    return student


def release_grade(essay, teacher, comment=""):
    score_arguments = {"assigned": {essay.prompt.traits.get(): 4}, "accepted": {}}
    grades.save_review(
        essay, teacher, comment=comment, saw_machine=False, follows=None, **score_arguments
    )
    grades.release_grade(essay, teacher)


def run_erase_command(*arguments):
    call_command("erase_student", *arguments, stdout=(output := io.StringIO()))
    return output.getvalue()
