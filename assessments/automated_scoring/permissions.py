"""Access rules for model versions, studies, flags, machine scores and jobs."""

from django.db.models import Q, QuerySet

from assessments.accounts.permissions import RequestUser
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.matches import PlagiarismMatch
from assessments.automated_scoring.models.versions import ModelVersion, Study
from assessments.courses.permissions import (
    MANAGER_ROLES,
    can_manage_course,
    get_course_role,
    get_managed_courses_for,
)
from assessments.jobs.models import Job


def get_visible_versions(user: RequestUser) -> QuerySet[ModelVersion]:
    return ModelVersion.objects.filter(prompt__course__in=get_managed_courses_for(user))


def get_visible_studies(user: RequestUser) -> QuerySet[Study]:
    return Study.objects.filter(prompt__course__in=get_managed_courses_for(user))


def get_visible_flags(user: RequestUser) -> QuerySet[Flag]:
    return Flag.objects.filter(submission__prompt__course__in=get_managed_courses_for(user))


def can_view_machine_score(user: RequestUser, submission: Submission) -> bool:
    """Return True if `user` may view the machine score of `submission`.

    A manager always may. Its student may if `students_see_scores` is set and every flag is
    dismissed. Only managers see flags, human ratings, and the nearest essays in an explanation.
    """
    prompt = submission.prompt
    role = get_course_role(user, prompt.course_id)
    if role in MANAGER_ROLES:
        return True
    return (
        role is not None
        and submission.student_id == user.pk
        and prompt.students_see_scores
        and not submission.flags.exclude(state=Flag.State.DISMISSED).exists()
    )


def get_visible_matched_submission(user: RequestUser, match: PlagiarismMatch) -> Submission | None:
    """Return `match.other` if `user` manages its course, or else None."""
    other = match.other
    return other if other and can_manage_course(user, other.prompt.course_id) else None


def get_visible_jobs(user: RequestUser) -> QuerySet[Job]:
    """Return the jobs that `user` may monitor and retry."""
    course_rows = get_managed_courses_for(user)
    return Job.objects.filter(Q(prompt__course__in=course_rows) | Q(batch__course__in=course_rows))
