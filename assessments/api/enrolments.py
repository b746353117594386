"""A course's students, teachers and raters."""

from collections import Counter
from typing import Literal, TypedDict, cast

from rest_framework import serializers

from assessments.accounts.models.sign_in_codes import Staff
from assessments.accounts.models.tokens import Scope
from assessments.api.classes import MAX_CLASS_NAME_CHARACTERS, ClassFilterSerializer, find_class
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import (
    Json,
    StrictSerializer,
    build_id_field,
    build_list_field,
    build_name_field,
)
from assessments.courses.models import Enrolment, Role
from assessments.courses.permissions import (
    get_managed_courses_for,
    get_managed_enrolments_for,
    get_managed_students_for,
)
from assessments.courses.services import courses, rosters
from corpora.schemas.rosters import MAX_FIELD_CHARACTERS, RosterStudent

MAX_STUDENTS = 1000
MAX_EMAIL_CHARACTERS = 254
UNIQUE_FIELDS = ("email", "platform_username", "canvas_id")

RoleName = Literal["administrator", "teacher", "rater", "student"]


def _build_optional_field(max_length: int, help_text: str) -> serializers.CharField:
    return serializers.CharField(
        max_length=max_length, allow_blank=True, default="", help_text=help_text
    )


class PersonNameSerializer(StrictSerializer):
    first_name = serializers.CharField(max_length=MAX_FIELD_CHARACTERS)
    last_name = serializers.CharField(max_length=MAX_FIELD_CHARACTERS)


class RosterEntrySerializer(PersonNameSerializer):
    last_name = _build_optional_field(MAX_FIELD_CHARACTERS, "The family name.")
    email = serializers.EmailField(max_length=MAX_EMAIL_CHARACTERS, allow_blank=True, default="")
    student_number = _build_optional_field(MAX_FIELD_CHARACTERS, "The school's id.")
    platform_username = _build_optional_field(MAX_FIELD_CHARACTERS, "Your own id of the student.")
    canvas_id = _build_optional_field(MAX_FIELD_CHARACTERS, "The id in Canvas's gradebook.")
    class_name = _build_optional_field(MAX_CLASS_NAME_CHARACTERS, "It is created if it is new.")


class RosterSerializer(StrictSerializer):
    students = build_list_field(RosterEntrySerializer, MAX_STUDENTS, allow_empty=False)
    class_id = build_id_field(required=False, help_text="Overrides each `class_name`.")

    def validate_students(self, students: list[Json]) -> list[Json]:
        for name in UNIQUE_FIELDS:
            counts = Counter(student[name].casefold() for student in students if student[name])
            if repeated := [value for value, count in counts.items() if count > 1]:
                raise serializers.ValidationError(f'Two students have the {name} "{repeated[0]}".')
        return students


class ColleagueSerializer(StrictSerializer):
    colleague = serializers.CharField(
        max_length=MAX_EMAIL_CHARACTERS, help_text="A username or an email address."
    )
    role = serializers.ChoiceField(Staff.ROLES)


class EnrolmentChangeSerializer(StrictSerializer):
    class_id = build_id_field(required=False, allow_null=True)
    student_number = serializers.CharField(
        max_length=MAX_FIELD_CHARACTERS, allow_blank=True, required=False
    )
    exempt_from_mechanics = serializers.BooleanField(required=False)
    exempt_from_machine = serializers.BooleanField(required=False)


class EnrolmentFilterSerializer(ClassFilterSerializer):
    role = serializers.ChoiceField(Role.values, required=False)
    username = build_name_field(required=False, source="user__username")
    student_number = build_name_field(required=False)
    platform_username = build_name_field(required=False)


class EnrolmentBody(TypedDict):
    id: int
    course: int
    account: int
    username: str
    first_name: str
    last_name: str
    role: RoleName
    class_id: int | None
    student_number: str
    platform_username: str
    canvas_id: str
    exempt_from_mechanics: bool
    exempt_from_machine: bool


class EnrolledStudentsBody(TypedDict):
    # In the order of the request.
    results: list[EnrolmentBody]


def _serialize_enrolment(enrolment: Enrolment) -> EnrolmentBody:
    return {
        "id": enrolment.pk,
        "course": enrolment.course_id,
        "account": enrolment.user.pk,
        "username": enrolment.user.username,
        "first_name": enrolment.user.first_name,
        "last_name": enrolment.user.last_name,
        "role": cast(RoleName, enrolment.role),
        "class_id": enrolment.group_id,
        "student_number": enrolment.student_number,
        "platform_username": enrolment.platform_username,
        "canvas_id": enrolment.canvas_id,
        "exempt_from_mechanics": enrolment.exempt_from_mechanics,
        "exempt_from_machine": enrolment.exempt_from_machine,
    }


@declare_operation(
    Scope.ROSTER,
    {200: EnrolmentBody},
    get_queryset=get_managed_courses_for,
    query=EnrolmentFilterSerializer,
    is_paged=True,
)
def list_enrolments(call: ApiCall) -> Reply:
    """List a course's students and staff."""
    if group := find_class(call.instance, call.query.pop("class_id", None)):
        call.query["group"] = group
    enrolments = call.instance.enrolments.filter(**call.query).select_related("user")
    return call.paginate(enrolments, lambda rows: list(map(_serialize_enrolment, rows)))


@declare_operation(
    Scope.ROSTER,
    {200: EnrolledStudentsBody},
    get_queryset=get_managed_courses_for,
    body=RosterSerializer,
    example={"students": [{"first_name": "Ana", "last_name": "Diaz", "class_name": "Period 1"}]},
)
def enrol_students(call: ApiCall) -> Reply:
    """Enrol up to 1,000 students, all or none, and create the accounts that they lack.

    A student who is on the roster is updated, so the same list can be sent again. One who is in
    another of your courses keeps their account, if an identifier matches.
    """
    students = [
        RosterStudent(
            first_name=entry["first_name"],
            last_name=entry["last_name"],
            email=entry["email"],
            number=entry["student_number"],
            username=entry["platform_username"],
            canvas_id=entry["canvas_id"],
            group=entry["class_name"],
        )
        for entry in call.data["students"]
    ]
    group = find_class(call.instance, call.data.get("class_id"))
    enrolments = rosters.enrol_students(call.instance, students, group, call.user)
    return 200, {"results": list(map(_serialize_enrolment, enrolments))}


@declare_operation(
    Scope.ROSTER,
    {201: EnrolmentBody},
    get_queryset=get_managed_courses_for,
    body=ColleagueSerializer,
    example={"colleague": "sam.okafor", "role": "teacher"},
)
def add_colleague(call: ApiCall) -> Reply:
    """Enrol a teacher or rater who has an account."""
    enrolment = courses.add_colleague(call.instance, call.data["colleague"], call.data["role"])
    return 201, _serialize_enrolment(enrolment)


@declare_operation(
    Scope.ROSTER,
    {201: EnrolmentBody},
    get_queryset=get_managed_courses_for,
    body=PersonNameSerializer,
    example={"first_name": "Rae", "last_name": "Lind"},
)
def invite_rater(call: ApiCall) -> Reply:
    """Create a rater's account, and enrol it."""
    return 201, _serialize_enrolment(courses.invite_rater(call.instance, **call.data))


@declare_operation(Scope.ROSTER, {200: EnrolmentBody}, get_queryset=get_managed_enrolments_for)
def get_enrolment(call: ApiCall) -> Reply:
    """Read an enrolment."""
    return 200, _serialize_enrolment(call.instance)


@declare_operation(
    Scope.ROSTER,
    {200: EnrolmentBody},
    get_queryset=get_managed_students_for,
    body=EnrolmentChangeSerializer,
    example={"exempt_from_mechanics": True},
)
def change_enrolment(call: ApiCall) -> Reply:
    """Change a student's class, number or exemptions."""
    enrolment = Enrolment.objects.select_for_update().get(pk=call.instance.pk)
    if "class_id" in call.data:
        enrolment.group = find_class(enrolment.course, call.data.pop("class_id"))
    for name, value in call.data.items():
        setattr(enrolment, name, value)
    courses.save_student(enrolment)
    return 200, _serialize_enrolment(enrolment)


@declare_operation(Scope.ROSTER, {204: None}, get_queryset=get_managed_enrolments_for)
def delete_enrolment(call: ApiCall) -> Reply:
    """Remove a person from a course. Their account, essays and grades stay."""
    courses.delete_enrolment(call.instance)
    return 204, None
