"""Enrolment of students from a roster, with deduplication."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.contrib.auth.models import User
from django.db import transaction

from assessments.accounts.services import accounts
from assessments.core.validation import check_text
from assessments.courses import permissions as course_permissions
from assessments.courses.models import ClassGroup, Course, Enrolment, Role
from assessments.courses.services import courses
from corpora.schemas.rosters import RosterStudent
from corpora.schemas.student_matching import StudentMatcher
from corpora.tables.headings import fold_text

IDENTIFIER_FIELDS = ("email", "number", "username", "canvas_id")
ENROLMENT_FIELDS = ("group", "student_number", "platform_username", "canvas_id")


def build_student_matcher(course: Course) -> StudentMatcher[int]:
    """Return a matcher from the names and ids in files and tables to user ids in `course`."""
    return StudentMatcher(
        {enrolment.user_id: enrolment.roster_entry for enrolment in course.get_student_enrolments()}
    )


@transaction.atomic
def enrol_students(
    course: Course, students: Sequence[RosterStudent], group: ClassGroup | None, actor: User
) -> list[Enrolment]:
    """Create or update an enrolment for each of `students`, and return the enrolments.

    A student in another course of `actor` keeps the existing account. An account outside the
    courses of `actor` is never reused, even if its identifiers match.
    """
    course_index = _EnrolmentIndex(course.get_student_enrolments())
    other_enrolments = course_permissions.get_managed_students_for(actor).exclude(
        user__enrolments__course=course
    )
    other_courses_index = _EnrolmentIndex(other_enrolments.select_related("user", "group"))
    managed_account_ids = set(
        course_permissions.get_managed_accounts_for(actor).values_list("pk", flat=True)
    )
    classes = {
        name: courses.get_or_create_class(course, name[:100])
        for name in dict.fromkeys(student.group for student in students)
        if name and group is None
    }
    enrolments = []
    for student in students:
        check_text("A student's entry", "".join(vars(student).values()), 2000)
        enrolment = course_index.claim_match(student, by_name=True)
        if enrolment is None:
            other_enrolment = other_courses_index.claim_match(student, by_name=False)
            user = other_enrolment.user if other_enrolment else User()
            enrolment = Enrolment(course=course, user=user, role=Role.STUDENT)
            if other_enrolment:
                enrolment.exempt_from_mechanics = other_enrolment.exempt_from_mechanics
                enrolment.exempt_from_machine = other_enrolment.exempt_from_machine
        if enrolment.user.pk is None or enrolment.user.pk in managed_account_ids:
            _update_user_details(enrolment.user, student)
        enrolment.group = group or classes.get(student.group) or enrolment.group
        enrolment.student_number = student.number or enrolment.student_number
        enrolment.platform_username = student.username or enrolment.platform_username
        enrolment.canvas_id = student.canvas_id or enrolment.canvas_id
        enrolments.append(enrolment)

    users = [enrolment.user for enrolment in enrolments]
    managed_users = [user for user in users if user.pk in managed_account_ids]
    User.objects.bulk_update(managed_users, ["first_name", "last_name", "email"], batch_size=100)
    accounts.create_users([user for user in users if user.pk is None])
    stored = [enrolment for enrolment in enrolments if enrolment.pk]
    Enrolment.objects.bulk_update(stored, ENROLMENT_FIELDS, batch_size=100)
    Enrolment.objects.bulk_create(enrolment for enrolment in enrolments if enrolment.pk is None)
    return enrolments


def _update_user_details(user: User, student: RosterStudent) -> None:
    """Fill in missing details. A full name replaces a partial one, such as Canvas's "diazana"."""
    if not user.last_name:
        user.first_name = student.first_name or user.first_name or student.name
        user.last_name = student.last_name
    user.email = user.email or student.email


class _EnrolmentIndex:
    """Enrolments indexed by identifier and by name. Each can be claimed once."""

    def __init__(self, enrolments: Iterable[Enrolment]) -> None:
        self._by_key: dict[tuple[str, str], list[Enrolment]] = defaultdict(list)
        self._taken: set[int] = set()
        for enrolment in enrolments:
            for key in (
                *_get_identifiers(enrolment.roster_entry).items(),
                _get_name_key(enrolment.roster_entry),
            ):
                self._by_key[key].append(enrolment)

    def claim_match(self, student: RosterStudent, by_name: bool) -> Enrolment | None:
        """Claim and return the enrolment that matches `student`, or None.

        With `by_name`, an equal name also matches, unless both have an identifier of the same type.
        """
        identifiers = _get_identifiers(student)
        candidates = [
            enrolment
            for key in identifiers.items()
            for enrolment in self._by_key[key]
            # Class lists are often numbered from 1, so a number matches only together with the
            # name.
            if key[0] != "number" or _get_name_key(enrolment.roster_entry) == _get_name_key(student)
        ]
        if by_name:
            name_matches = [
                enrolment
                for enrolment in self._by_key[_get_name_key(student)]
                if not identifiers.keys() & _get_identifiers(enrolment.roster_entry).keys()
            ]
            candidates += sorted(
                name_matches, key=lambda other: other.roster_entry.group != student.group
            )
        match = next((other for other in candidates if other.user_id not in self._taken), None)
        if match:
            self._taken.add(match.user_id)
        return match


def _get_identifiers(student: RosterStudent) -> dict[str, str]:
    return {
        name: value.casefold() for name in IDENTIFIER_FIELDS if (value := getattr(student, name))
    }


def _get_name_key(student: RosterStudent) -> tuple[str, str]:
    return "name", fold_text(student.name)
