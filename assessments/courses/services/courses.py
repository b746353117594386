"""Changes to courses, classes, enrolments and join requests."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from assessments.accounts.services import accounts, sign_in_codes
from assessments.core import signals
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import validate_model
from assessments.courses.models import ClassGroup, Course, Enrolment, JoinRequest, Role
from assessments.courses.permissions import MANAGER_ROLES, RATER_ROLES
from scoring.errors import InputError

JOIN_CODE_LIFETIME = timedelta(days=7)
MAX_JOIN_REQUESTS = 1000


@transaction.atomic
def create_course(name: str, owner: User | None, description: str = "", **fields: str) -> Course:
    """Create a course, and enrol `owner`, if any, as its teacher."""
    course = Course(name=name.strip(), description=description, **fields)
    validate_model(course)
    course.save()
    if owner is not None:
        enrol_user(course, owner, Role.TEACHER)
    return course


def get_or_create_class(course: Course, name: str) -> ClassGroup:
    """Return the class of `course` with `name`, ignoring case. Create it if it does not exist."""
    return course.groups.filter(name__iexact=name.strip()).first() or save_class(
        ClassGroup(course=course), name
    )


def save_class(group: ClassGroup, name: str) -> ClassGroup:
    group.name = name.strip()
    if group.course.groups.filter(name=group.name).exclude(pk=group.pk or 0).exists():
        raise RefusedError(Refusal.CLASS_EXISTS, "The course already has a class of this name.")
    validate_model(group)
    group.save()
    return group


def delete_class(group: ClassGroup) -> None:
    if group.enrolments.exists() or group.assignments.exists():
        raise RefusedError(
            Refusal.CLASS_NOT_EMPTY, f"{group} still has students or assignments. Move them first."
        )
    for request in group.join_requests.all():
        decline_join_request(request)
    group.delete()


def enrol_user(course: Course, user: User, role: Role | str, **fields: object) -> Enrolment:
    """Enrol `user` in `course` with `role`, or update the existing enrolment."""
    enrolment, _ = Enrolment.objects.update_or_create(
        course=course, user=user, defaults={"role": Role(role), **fields}
    )
    return enrolment


def add_colleague(course: Course, username_or_address: str, role: str) -> Enrolment:
    """Enrol an existing teacher or rater with `role`. A student's account is rejected."""
    matches_user = Q(username__iexact=username_or_address) | Q(email__iexact=username_or_address)
    is_colleague = (
        Q(staff__isnull=False) | Q(is_superuser=True) | Q(enrolments__role__in=RATER_ROLES)
    )
    user = User.objects.filter(matches_user, is_colleague, is_active=True).order_by("pk").first()
    if user is None:
        raise RefusedError(
            Refusal.UNKNOWN_COLLEAGUE,
            f'No teacher or rater has the username or address "{username_or_address}". '
            "You can invite a new rater, and the administrator a new teacher.",
        )
    if existing := course.enrolments.filter(user=user).first():
        raise RefusedError(
            Refusal.ALREADY_ENROLLED,
            f"{existing.name} is already in this course, as {existing.role}.",
        )
    return enrol_user(course, user, role)


@transaction.atomic
def invite_rater(course: Course, first_name: str, last_name: str) -> Enrolment:
    """Create a rater's account, and enrol it in `course`.

    It gets no email address. The inviter sees its sign-in code, and could otherwise hold an account
    that colleagues add to their courses by someone else's address.
    """
    namesakes = course.enrolments.filter(
        role=Role.RATER, user__first_name__iexact=first_name, user__last_name__iexact=last_name
    )
    if existing := namesakes.first():
        raise RefusedError(
            Refusal.ALREADY_ENROLLED,
            f"{existing.name} is already a rater of this course. For another person of that "
            "name, add a middle name or an initial.",
        )
    user = accounts.invite_staff_member(first_name, last_name, "", Role.RATER)
    return enrol_user(course, user, Role.RATER)


@transaction.atomic
def delete_enrolment(enrolment: Enrolment) -> None:
    """Delete `enrolment`. The user's submissions and grades are kept."""
    other_managers = enrolment.course.enrolments.filter(role__in=MANAGER_ROLES).exclude(
        pk=enrolment.pk
    )
    if enrolment.role in MANAGER_ROLES and not other_managers.exists():
        raise RefusedError(Refusal.LAST_TEACHER, "A course needs a teacher. Add another one first.")
    has_submissions = enrolment.user.submissions.filter(prompt__course=enrolment.course).exists()
    if enrolment.exempt_from_machine and has_submissions:
        raise RefusedError(
            Refusal.STUDENT_EXEMPT,
            f"{enrolment.name} is exempt from machine scoring, and off the roster their work "
            "would be scored. Move them to a class with no assignments instead.",
        )
    enrolment.delete()


@transaction.atomic
def save_student(enrolment: Enrolment) -> None:
    """Save `enrolment`. A new machine-scoring exemption removes its essays from the models."""
    stored = Enrolment.objects.get(pk=enrolment.pk)
    validate_model(enrolment)
    enrolment.save()
    if stored.exempt_from_machine != enrolment.exempt_from_machine:
        signals.exemption_changed.send(None, enrolment=enrolment)


def create_join_code(group: ClassGroup) -> None:
    group.join_code = sign_in_codes.generate_code(2)
    group.join_code_expires_at = timezone.now() + JOIN_CODE_LIFETIME
    group.save()


def revoke_join_code(group: ClassGroup) -> None:
    group.join_code, group.join_code_expires_at = "", None
    group.save()


def get_class_by_join_code(code: str) -> ClassGroup:
    group = ClassGroup.objects.filter(
        join_code=sign_in_codes.normalize_code(code), join_code_expires_at__gt=timezone.now()
    ).first()
    if group is None:
        raise InputError("This code is wrong or out of date. Ask your teacher for a new one.")
    return group


def create_join_request(group: ClassGroup, user: User, made_account: bool = False) -> JoinRequest:
    """Return the join request of `user`. It never links to another account on the roster."""
    if group.course.enrolments.filter(user=user).exists():
        raise InputError("You are already in this course.")
    if group.join_requests.count() >= MAX_JOIN_REQUESTS:
        raise InputError("Too many people are waiting to join this class. Tell your teacher.")
    defaults = {"made_account": made_account}
    return JoinRequest.objects.get_or_create(group=group, user=user, defaults=defaults)[0]


@transaction.atomic
def approve_join_request(request: JoinRequest) -> None:
    course = request.group.course
    Enrolment.objects.get_or_create(
        course=course, user=request.user, defaults={"role": Role.STUDENT, "group": request.group}
    )
    JoinRequest.objects.filter(user=request.user, group__course=course).delete()


@transaction.atomic
def decline_join_request(request: JoinRequest) -> None:
    """Delete `request`. A receiver deletes an account that was created only for it."""
    request.delete()
    signals.join_request_declined.send(None, join_request=request)
