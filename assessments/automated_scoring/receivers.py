"""Receivers of `assessments.core.signals`."""

from django.db.models import Model, QuerySet

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.matches import PLAGIARISM_JOB_KIND
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.selectors.open_prompts import get_open_prompts
from assessments.automated_scoring.selectors.pool_sources import get_dependent_prompt_ids
from assessments.automated_scoring.services import (
    model_checks,
    pool_membership,
    revocation,
    training,
)
from assessments.courses.models import Course, Enrolment, Role
from assessments.courses.permissions import MANAGER_ROLES
from assessments.jobs.models import Job


def request_training(prompt: Prompt, **_: object) -> None:
    training.request_training(prompt)


def request_training_if_due(prompt: Prompt, **_: object) -> None:
    training.request_training_if_due(prompt.pk)


def request_plagiarism_check(
    prompt: Prompt, submissions: QuerySet[Submission], **_: object
) -> None:
    """Queue a plagiarism job if `prompt` has no model yet, when its scoring jobs cannot run."""
    if prompt.active_version_id is None and submissions.filter(code="").exists():
        jobs.request_job(PLAGIARISM_JOB_KIND, prompt, priority=Job.Priority.RESCORE)


def apply_exemption(enrolment: Enrolment, **_: object) -> None:
    """Rescore the student's submissions and retrain. An exemption deletes their machine scores."""
    course_submissions = enrolment.user.submissions.filter(prompt__course=enrolment.course)
    prompts = list(Prompt.objects.filter(pk__in=course_submissions.values("prompt")))
    if enrolment.exempt_from_machine and prompts:
        dependent_ids = get_dependent_prompt_ids([prompt.pk for prompt in prompts])
        revocation.retire_revoked_models(dependent_ids, prompts[0].rubric_id)
    for prompt in prompts:
        Prompt.lock_row(prompt.pk)
        submissions = course_submissions.filter(prompt=prompt)
        if enrolment.exempt_from_machine:
            MachineScore.objects.filter(submission__in=submissions).delete()
        jobs.request_rescoring(prompt.jobs.filter(kind=Job.Kind.SCORE, submission__in=submissions))
        training.request_training(prompt)


def check_models(**_: object) -> None:
    model_checks.check_active_versions()


def refresh_stale_pools(**_: object) -> None:
    training.refresh_stale_pools()


def detect_school_year_change(instance: Course, raw: bool, **_: object) -> None:
    """Retrain the open prompts of a course whose school year is about to change."""
    stored = Course.objects.filter(pk=instance.pk or 0).values_list("school_year", flat=True)
    if raw or list(stored) in ([], [instance.school_year]):
        return
    for prompt in get_open_prompts(instance.prompts.values_list("pk", flat=True)):
        training.queue_training(prompt)
    pool_membership.request_course_refresh(instance.pk)


def detect_role_change(instance: Enrolment, raw: bool, **_: object) -> None:
    """Update the pools before a teacher's enrolment is created, or a manager's is changed."""
    if raw:
        return
    stored = Enrolment.objects.filter(pk=instance.pk).first() if instance.pk else None
    key = (instance.course_id, instance.user_id, instance.role)
    if stored and (stored.course_id, stored.user_id, stored.role) == key:
        return
    if stored and stored.role in MANAGER_ROLES:
        pool_membership.handle_departure(stored)
    if instance.role == Role.TEACHER:
        pool_membership.request_course_refresh(instance.course_id)


def detect_departure(instance: Enrolment, origin: Model | QuerySet[Model], **_: object) -> None:
    """Update the pools before a manager's enrolment is deleted, unless its course goes too."""
    origin_model = origin.model if isinstance(origin, QuerySet) else type(origin)
    if instance.role in MANAGER_ROLES and origin_model is not Course:
        pool_membership.handle_departure(instance)


def refresh_former_pool(prompt: Prompt, **_: object) -> None:
    """Update the models that learnt from `prompt` before it moved to another rubric."""
    training.request_pool_refresh(prompt, delay=0)
