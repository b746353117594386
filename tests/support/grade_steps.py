"""Actions that change an essay's grade or its inputs, for the `assignment` fixture."""

import csv
import io

from assessments.assignments.models.prompts import Trait
from assessments.assignments.services import prompts
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.services import flags
from assessments.courses.models import Enrolment
from assessments.courses.services import courses
from tests.support.fixtures.grading import TRAIT_NAMES


def parse_csv(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def get_gradebook(assignment, platform=""):
    return parse_csv(assignment.client.get(f"{assignment.url}gradebook/?for={platform}"))


def raise_maximum(assignment, essay):
    assignment.edit_trait("Ideas", maximum=8)


def post_rating(assignment, essay):
    assignment.api.post(f"submissions/{essay.pk}/ratings/", {"scores": {"Ideas": 1}}, 201)


def confirm_flag(assignment, essay):
    flag = Flag.objects.create(submission=essay, kind="copied", reason="Like another essay.")
    flags.resolve_flag(flag, assignment.teacher, True, "It was copied.")


def exempt_student(assignment, essay):
    enrolment = Enrolment.objects.get(user=essay.student)
    enrolment.exempt_from_mechanics = True
    courses.save_student(enrolment)


def add_trait(assignment):
    traits = [*assignment.prompt.traits.all(), Trait(name="Voice", minimum=0, maximum=4)]
    prompts.save_prompt(assignment.prompt, traits)


def accept_scores(assignment, essay):
    accepted = dict.fromkeys(TRAIT_NAMES, 2)
    assignment.api.post(f"submissions/{essay.pk}/reviews/", {"accepted": accepted})
