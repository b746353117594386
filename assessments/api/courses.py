"""Courses, and imports of tables into them."""

from typing import TypedDict

from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api import shared_serializers
from assessments.api.operations import ApiCall, JobState, Reply, declare_operation
from assessments.api.shared_serializers import StrictSerializer, WaitSerializer, serialize_fields
from assessments.assignments.permissions import access
from assessments.core.validation import validate_model
from assessments.courses import permissions as course_permissions
from assessments.courses.permissions import can_create_courses
from assessments.courses.services import courses
from assessments.imports import permissions as import_permissions
from assessments.imports.services import imports
from assessments.jobs.models import Job
from assessments.privacy.services import deletion
from corpora.schemas.school_years import MAX_SCHOOL_YEAR


class CourseChangeSerializer(StrictSerializer):
    name = shared_serializers.build_name_field(required=False)
    description = shared_serializers.build_text_field(5000, required=False)
    time_zone = shared_serializers.build_name_field(
        required=False, help_text="Pages show due dates in it. An IANA name, such as Europe/London."
    )
    school_year = serializers.IntegerField(
        min_value=0,
        max_value=MAX_SCHOOL_YEAR,
        required=False,
        allow_null=True,
        help_text="The students' year group, such as 8.",
    )


class NewCourseSerializer(CourseChangeSerializer):
    name = shared_serializers.build_name_field()
    description = shared_serializers.build_text_field(5000, default="")


class NewImportSerializer(StrictSerializer):
    table = serializers.CharField(trim_whitespace=False, help_text="The text of a CSV or TSV file.")
    add_ratings = serializers.BooleanField(
        default=False, help_text="Rows may be essays that the prompt already has."
    )


class CourseBody(TypedDict):
    id: int
    name: str
    description: str
    school_year: int | None
    time_zone: str


class ImportBody(TypedDict):
    id: int
    url: str
    status: JobState
    progress: float
    error: str | None


@declare_operation(Scope.READ, {200: CourseBody}, is_paged=True)
def list_courses(call: ApiCall) -> Reply:
    """List the courses that you manage."""
    queryset = course_permissions.get_managed_courses_for(call.user)
    return call.paginate(queryset, lambda rows: [serialize_fields(row, CourseBody) for row in rows])


@declare_operation(
    Scope.WRITE,
    {201: CourseBody},
    has_permission=can_create_courses,
    body=NewCourseSerializer,
    example={"name": "Biology"},
)
def create_course(call: ApiCall) -> Reply:
    """Create a course, with you as its teacher."""
    return 201, serialize_fields(courses.create_course(owner=call.user, **call.data), CourseBody)


@declare_operation(
    Scope.READ, {200: CourseBody}, get_queryset=course_permissions.get_managed_courses_for
)
def get_course(call: ApiCall) -> Reply:
    """Read a course."""
    return 200, serialize_fields(call.instance, CourseBody)


@declare_operation(
    Scope.WRITE,
    {200: CourseBody},
    get_queryset=course_permissions.get_managed_courses_for,
    body=CourseChangeSerializer,
    example={"school_year": 8},
)
def change_course(call: ApiCall) -> Reply:
    """Change a course. Its scorers allow for `school_year` when they learn from other courses."""
    for name, value in call.data.items():
        setattr(call.instance, name, value)
    validate_model(call.instance)
    call.instance.save(update_fields=call.data)
    return 200, serialize_fields(call.instance, CourseBody)


@declare_operation(
    Scope.ROSTER, {204: None}, get_queryset=course_permissions.get_managed_courses_for
)
def delete_course(call: ApiCall) -> Reply:
    """Delete a course that has no prompts, with its classes and enrolments. Accounts stay."""
    deletion.delete_course(call.instance)
    return 204, None


def _add_import_status(call: ApiCall, reply: Reply) -> Reply:
    pk = reply[1]["id"]
    job = call.wait_for_job(Job.objects.filter(batch=pk))
    return reply[0], {"id": pk, "url": call.build_url("import", pk), **job._asdict()}


@declare_operation(
    Scope.WRITE,
    {202: ImportBody},
    get_queryset=access.get_managed_prompts_for,
    body=NewImportSerializer,
    query=WaitSerializer,
    after_commit=_add_import_status,
    example={"table": "id,text,score\ne1,Bees carry pollen between flowers.,3\n"},
)
def import_table(call: ApiCall) -> Reply:
    """Import a table of essays, with any scores and ratings. It is all or nothing."""
    options = imports.ImportOptions(call.instance.pk, call.data["add_ratings"])
    content = call.data["table"].encode("utf-8-sig")
    return 202, {
        "id": imports.start_import(call.instance.course, call.user, "table", content, options).pk
    }


@declare_operation(
    Scope.READ,
    {200: ImportBody},
    get_queryset=import_permissions.get_visible_imports,
    query=WaitSerializer,
    after_commit=_add_import_status,
)
def get_import(call: ApiCall) -> Reply:
    """Poll an import."""
    return 200, {"id": call.instance.pk}
