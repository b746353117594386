"""Access rules for drafts, which are visible to their author and the course's managers."""

from django.db.models import Q, QuerySet

from assessments.accounts import permissions as account_permissions
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.courses import permissions as course_permissions
from assessments.courses.models import Enrolment, Role
from assessments.drafts.models import Draft, FeedbackSettings, WorkingDraft


def is_student(user: account_permissions.RequestUser) -> bool:
    return user.is_active and _get_student_enrolments(user).exists()


def get_assigned_prompts(user: account_permissions.RequestUser) -> QuerySet[Prompt]:
    """Return the prompts that are assigned to `user` as a student."""
    return access.get_writable_prompts_for(user).filter(
        course__in=_get_student_enrolments(user).values("course")
    )


def get_visible_working_drafts(user: account_permissions.RequestUser) -> QuerySet[WorkingDraft]:
    is_author = Q(student=user.pk or 0, prompt__in=access.get_writable_prompts_for(user))
    return WorkingDraft.objects.filter(
        is_author | Q(prompt__course__in=course_permissions.get_managed_courses_for(user))
    )


def get_visible_drafts(user: account_permissions.RequestUser) -> QuerySet[Draft]:
    return Draft.objects.filter(work__in=get_visible_working_drafts(user))


def get_authored_drafts(user: account_permissions.RequestUser) -> QuerySet[Draft]:
    return get_visible_drafts(user).filter(work__student=user.pk or 0)


def can_view_coverage_percentages(
    user: account_permissions.RequestUser, working_draft: WorkingDraft
) -> bool:
    """Return True if `user` may see coverage percentages for `working_draft`.

    A teacher who previews the editor is subject to the same setting as a student.
    """
    prompt = working_draft.prompt
    if working_draft.student_id != user.pk:
        return course_permissions.can_manage_course(user, prompt.course_id)
    is_enabled = FeedbackSettings.objects.filter(prompt=prompt, shows_numbers=True).exists()
    return is_enabled and not prompt.get_exempt_student_ids().filter(pk=user.pk).exists()


def _get_student_enrolments(user: account_permissions.RequestUser) -> QuerySet[Enrolment]:
    return Enrolment.objects.filter(user=user.pk or 0, role=Role.STUDENT)
