"""Changes to whose grades a rubric pools: consent, and teachers who join or leave a course."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.services import audit
from assessments.automated_scoring.models.pooling import DetachedCopy, PoolConsent
from assessments.automated_scoring.selectors.pool_sources import get_dependent_prompt_ids
from assessments.automated_scoring.services import revocation, training
from assessments.core import signals
from assessments.core.refusals import Refusal, RefusedError
from assessments.courses.models import Course, Enrolment, Role
from assessments.courses.permissions import MANAGER_ROLES


@transaction.atomic
def set_consent(rubric: Rubric, teacher: User, is_given: bool) -> None:
    """Record whether `teacher` pools their courses' grades on `rubric` with colleagues who agree.

    A withdrawal destroys every model that it affects, in both directions, before it returns.
    Raises InputError if `teacher` agrees without teaching an assignment on `rubric`.
    """
    may_withdraw = not is_given and rubric.pool_consents.filter(teacher=teacher).exists()
    if not may_withdraw and not _get_taught_prompts(rubric, teacher).exists():
        raise RefusedError(
            Refusal.NOT_RUBRIC_TEACHER,
            "Only a teacher of an assignment on this rubric can pool its grades.",
        )
    if apply_consent(rubric, teacher, is_given) and not is_given:
        signals.pool_consent_withdrawn.send(None, rubric=rubric, teacher=teacher)


@transaction.atomic
def apply_consent(rubric: Rubric, teacher: User, is_given: bool) -> bool:
    """Store a decision that needs no check, and return False if it was already in force."""
    taught = list(_get_taught_prompts(rubric, teacher))
    prompt_ids = get_dependent_prompt_ids(rubric.prompts.values_list("pk", flat=True))
    for pk in sorted(prompt_ids):
        Prompt.lock_row(pk)
    latest = rubric.pool_consents.filter(teacher=teacher).last()
    if latest and latest.is_given == is_given:
        return False
    PoolConsent.objects.create(rubric=rubric, teacher=teacher, is_given=is_given)
    verb = "Agreed to pool" if is_given else "Stopped pooling"
    for prompt in taught:
        audit.record_entry(
            audit.Action.RULE, prompt, teacher, f"{verb} this rubric's grades with colleagues"
        )
    if not is_given:
        revocation.retire_revoked_models(prompt_ids, rubric.pk)
    for prompt in taught[:1]:
        training.request_pool_refresh(prompt, delay=0)
    return True


def _get_taught_prompts(rubric: Rubric, teacher: User) -> QuerySet[Prompt]:
    return rubric.prompts.filter(
        course__enrolments__user=teacher, course__enrolments__role=Role.TEACHER
    )


def handle_departure(enrolment: Enrolment) -> None:
    """End the pooling that depended on `enrolment`, which is about to lose its role."""
    other_courses = Course.objects.filter(
        enrolments__user=enrolment.user_id, enrolments__role__in=MANAGER_ROLES
    ).exclude(pk=enrolment.course_id)
    copies = Prompt.with_hidden.filter(
        Q(course=enrolment.course_id, copied_from__course__in=other_courses)
        | Q(course__in=other_courses, copied_from__course=enrolment.course_id)
    )
    detach_copies(copies)
    request_course_refresh(enrolment.course_id)


def detach_copies(copies: QuerySet[Prompt]) -> None:
    """Stop `copies` from learning from their originals merely because they are copies."""
    rows = [DetachedCopy(prompt_id=pk) for pk in copies.values_list("pk", flat=True)]
    DetachedCopy.objects.bulk_create(rows, ignore_conflicts=True)


def request_course_refresh(course_id: int) -> None:
    """Request one refresh for each rubric that the course uses."""
    prompts = Prompt.objects.filter(course=course_id)
    for prompt in {prompt.rubric_id: prompt for prompt in prompts}.values():
        training.request_pool_refresh(prompt, delay=0)
