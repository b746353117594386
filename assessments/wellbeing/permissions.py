"""Access rules for wellbeing alerts: their recipients and their readers."""

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet

from assessments.accounts.permissions import RequestUser, is_administrator
from assessments.courses.models import Course, Enrolment, Role
from assessments.courses.permissions import MANAGER_ROLES, RATER_ROLES
from assessments.wellbeing.models import Alert, AlertReader


def get_contacts(course: Course) -> list[User]:
    """Return the active named contact of `course`, else its teachers, else the administrators."""
    active = User.objects.filter(is_active=True).order_by("last_name", "pk")
    candidates = (
        active.filter(pk__in=Course.objects.filter(pk=course.pk).values("wellbeing_contact__user")),
        active.filter(enrolments__course=course, enrolments__role=Role.TEACHER),
        active.filter(
            Q(is_superuser=True) | Q(enrolments__course=course, enrolments__role=Role.ADMINISTRATOR)
        ).distinct(),
    )
    return next(filter(None, map(list, candidates)), [])


def get_eligible_contacts(course: Course | None) -> QuerySet[User]:
    """Return the active raters of `course`, staff and superusers. The last two need no enrolment.

    For a deleted course, `course` is None and the raters of every course qualify.
    """
    colleagues = Enrolment.objects.filter(role__in=RATER_ROLES)
    if course:
        colleagues = colleagues.filter(course=course)
    is_eligible = (
        Q(pk__in=colleagues.values("user")) | Q(staff__isnull=False) | Q(is_superuser=True)
    )
    return User.objects.filter(is_eligible, is_active=True).order_by("last_name", "username")


def select_initial_readers(course: Course) -> list[AlertReader]:
    """Return unsaved readers for a new alert: the course's current contacts and administrators."""
    recipient_ids = {user.pk for user in get_contacts(course)}
    managers = course.enrolments.filter(role__in=MANAGER_ROLES, user__is_active=True)
    roles = dict(managers.values_list("user", "role"))
    superusers = User.objects.filter(is_active=True, is_superuser=True)
    named = Course.objects.filter(pk=course.pk, wellbeing_contact__user__is_active=True)
    bases = (
        dict.fromkeys(superusers.values_list("pk", flat=True), AlertReader.Basis.SUPERUSER)
        | {
            user_id: AlertReader.Basis.COURSE
            for user_id, role in roles.items()
            if user_id in recipient_ids or role == Role.ADMINISTRATOR
        }
        | dict.fromkeys(recipient_ids if named.exists() else (), AlertReader.Basis.NAMED)
    )
    return [
        AlertReader(user_id=user_id, basis=basis, is_recipient=user_id in recipient_ids)
        for user_id, basis in bases.items()
    ]


def select_owner_readers(owner: User | None) -> list[AlertReader]:
    """Return unsaved readers for a new alert on a task without a course.

    The recipient is its active `owner`, or else every administrator.
    """
    owner_id = owner.pk if owner and owner.is_active else None
    superusers = User.objects.filter(is_active=True, is_superuser=True)
    bases = dict.fromkeys(superusers.values_list("pk", flat=True), AlertReader.Basis.SUPERUSER)
    if owner_id:
        bases[owner_id] = AlertReader.Basis.NAMED
    return [
        AlertReader(user_id=user_id, basis=basis, is_recipient=owner_id in (None, user_id))
        for user_id, basis in bases.items()
    ]


def get_eligible_readers() -> QuerySet[AlertReader]:
    """Return the readers, active or not, who still hold the role in their `basis`."""
    manages_course = Enrolment.objects.filter(
        user=OuterRef("user"), course=OuterRef("alert__course"), role__in=MANAGER_ROLES
    )
    return AlertReader.objects.filter(
        Q(basis=AlertReader.Basis.NAMED)
        | Q(user__is_superuser=True)
        | (Q(basis=AlertReader.Basis.COURSE) & (Q(alert__course=None) | Exists(manages_course)))
    )


def get_current_readers() -> QuerySet[AlertReader]:
    """Return the readers who may open their alert now."""
    return get_eligible_readers().filter(user__is_active=True)


def get_visible_alerts(user: RequestUser) -> QuerySet[Alert]:
    """Return the alerts that `user` may read. A role acquired later adds none."""
    if not isinstance(user, User) or not user.is_active:
        return Alert.objects.none()
    return Alert.objects.filter(pk__in=get_current_readers().filter(user=user).values("alert"))


def get_orphaned_alerts(user: RequestUser) -> QuerySet[Alert]:
    """Return the alerts with no current recipient, if `user` administers the installation.

    This permits transferring them. It does not permit reading them.
    """
    if not is_administrator(user):
        return Alert.objects.none()
    recipients = get_current_readers().filter(is_recipient=True)
    return Alert.objects.exclude(pk__in=recipients.values("alert"))


def get_transferable_alerts(user: RequestUser) -> QuerySet[Alert]:
    """Return the alerts that `user` may transfer to another reader."""
    return get_visible_alerts(user) | get_orphaned_alerts(user)


def has_transferable_alerts(user: RequestUser) -> bool:
    return get_transferable_alerts(user).exists()
