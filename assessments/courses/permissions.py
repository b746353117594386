"""Access rules for courses, classes, enrolments and accounts."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from assessments.accounts.permissions import RequestUser, is_administrator
from assessments.courses.models import ClassGroup, Course, Enrolment, JoinRequest, Role

ALL_ROLES = tuple(Role)
MANAGER_ROLES = (Role.ADMINISTRATOR, Role.TEACHER)
WRITER_ROLES = (*MANAGER_ROLES, Role.STUDENT)
RATER_ROLES = (*MANAGER_ROLES, Role.RATER)


def can_create_courses(user: RequestUser) -> bool:
    """Return True if `user` is active and is a superuser, a teacher or a course manager."""
    if not user.is_active or user.is_superuser:
        return user.is_active
    is_teacher = Q(staff__role=Role.TEACHER) | Q(
        enrolments__course__in=get_managed_courses_for(user)
    )
    return User.objects.filter(is_teacher, pk=user.pk or 0).exists()


def get_managed_classes_for(user: RequestUser) -> QuerySet[ClassGroup]:
    return ClassGroup.objects.filter(course__in=get_managed_courses_for(user))


def get_managed_enrolments_for(user: RequestUser) -> QuerySet[Enrolment]:
    """Return the enrolments that `user` may change. An administrator's requires that role."""
    is_protected = Q(role=Role.ADMINISTRATOR) & ~Q(
        course__in=get_visible_courses(user, (Role.ADMINISTRATOR,))
    )
    return Enrolment.objects.filter(course__in=get_managed_courses_for(user)).exclude(is_protected)


def get_managed_students_for(user: RequestUser) -> QuerySet[Enrolment]:
    return get_managed_enrolments_for(user).filter(role=Role.STUDENT)


def get_visible_join_requests(user: RequestUser) -> QuerySet[JoinRequest]:
    return JoinRequest.objects.filter(group__in=get_managed_classes_for(user))


def get_managed_accounts_for(user: RequestUser) -> QuerySet[User]:
    """Return the accounts whose password `user` may reset.

    A reset grants access to the account, so a teacher's result includes only students who have
    no enrolment in another teacher's course, and likewise raters whom that teacher invited and who
    have never signed in.
    """
    if is_administrator(user):
        return User.objects.all()
    managed_students = get_managed_students_for(user)
    invited_raters = get_managed_enrolments_for(user).filter(
        role=Role.RATER,
        user__staff__role=Role.RATER,
        user__last_login=None,
        user__sign_in_codes__issued_by=user.pk or 0,
    )
    other_enrolments = Enrolment.objects.exclude(pk__in=managed_students).exclude(
        pk__in=invited_raters
    )
    is_managed = Q(pk__in=managed_students.values("user"), staff=None) | Q(
        pk__in=invited_raters.values("user")
    )
    return User.objects.filter(is_managed, is_staff=False, is_superuser=False).exclude(
        pk__in=other_enrolments.values("user")
    )


def get_course_role(user: RequestUser, course: Course | int) -> Role | None:
    """Return the role of `user` in `course`, or None. A superuser is always an administrator."""
    if not isinstance(user, User) or not user.is_active:
        return None
    if user.is_superuser:
        return Role.ADMINISTRATOR
    role = Enrolment.objects.filter(user=user, course=course).values_list("role", flat=True).first()
    return Role(role) if role else None


def get_visible_courses(user: RequestUser, roles: tuple[Role, ...] = ALL_ROLES) -> QuerySet[Course]:
    """Return the courses in which `user` has one of `roles`, or all courses for a superuser."""
    if not isinstance(user, User) or not user.is_active:
        return Course.objects.none()
    if user.is_superuser:
        return Course.objects.all()
    return Course.objects.filter(enrolments__user=user, enrolments__role__in=roles)


def get_managed_courses_for(user: RequestUser) -> QuerySet[Course]:
    return get_visible_courses(user, MANAGER_ROLES)


def can_manage_course(user: RequestUser, course: Course | int) -> bool:
    return get_course_role(user, course) in MANAGER_ROLES
