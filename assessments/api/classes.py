"""A course's classes, their join codes, and requests to join them."""

from datetime import datetime
from typing import TypedDict

from django.db.models import QuerySet
from rest_framework import serializers

from assessments.accounts.models.tokens import Scope
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.api.shared_serializers import StrictSerializer, build_id_field
from assessments.core.refusals import Refusal, RefusedError
from assessments.courses.models import ClassGroup, Course, Enrolment, JoinRequest, get_display_name
from assessments.courses.permissions import (
    get_managed_classes_for,
    get_managed_courses_for,
    get_visible_join_requests,
)
from assessments.courses.services import courses

MAX_CLASS_NAME_CHARACTERS = 100


class ClassNameSerializer(StrictSerializer):
    name = serializers.CharField(max_length=MAX_CLASS_NAME_CHARACTERS)


class ClassFilterSerializer(StrictSerializer):
    class_id = build_id_field(required=False, help_text="Only this class's students.")


class JoinDecisionSerializer(StrictSerializer):
    approved = serializers.BooleanField()


class ClassGroupBody(TypedDict):
    id: int
    course: int
    name: str
    # Both are None unless the class can be joined now.
    join_code: str | None
    join_code_expires_at: datetime | None


class JoinRequestBody(TypedDict):
    id: int
    class_id: int
    username: str
    name: str
    created_at: datetime


def get_class(course: Course, class_id: int) -> ClassGroup:
    if group := course.groups.filter(pk=class_id).first():
        return group
    raise RefusedError(Refusal.UNKNOWN_CLASS, f"The course has no class with id {class_id}.")


def find_class(course: Course, class_id: int | None) -> ClassGroup | None:
    """Return the class of `course` with `class_id`, or None if `class_id` is None."""
    return None if class_id is None else get_class(course, class_id)


def find_students(course: Course, class_id: int | None) -> QuerySet[Enrolment]:
    """Return the student enrolments of `course`, or only those of its class with `class_id`."""
    students, group = course.get_student_enrolments(), find_class(course, class_id)
    return students.filter(group=group) if group else students


def _serialize_class(group: ClassGroup) -> ClassGroupBody:
    return {
        "id": group.pk,
        "course": group.course_id,
        "name": group.name,
        "join_code": group.join_code if group.can_be_joined else None,
        "join_code_expires_at": group.join_code_expires_at if group.can_be_joined else None,
    }


@declare_operation(
    Scope.ROSTER, {200: ClassGroupBody}, get_queryset=get_managed_courses_for, is_paged=True
)
def list_classes(call: ApiCall) -> Reply:
    """List a course's classes."""
    return call.paginate(call.instance.groups.all(), lambda rows: list(map(_serialize_class, rows)))


@declare_operation(
    Scope.ROSTER,
    {201: ClassGroupBody},
    get_queryset=get_managed_courses_for,
    body=ClassNameSerializer,
    example={"name": "Period 1"},
)
def create_class(call: ApiCall) -> Reply:
    """Add a class to a course."""
    group = courses.save_class(ClassGroup(course=call.instance), call.data["name"])
    return 201, _serialize_class(group)


@declare_operation(
    Scope.ROSTER,
    {200: ClassGroupBody},
    get_queryset=get_managed_classes_for,
    body=ClassNameSerializer,
    example={"name": "Period 2"},
)
def rename_class(call: ApiCall) -> Reply:
    """Rename a class."""
    return 200, _serialize_class(courses.save_class(call.instance, call.data["name"]))


@declare_operation(Scope.ROSTER, {204: None}, get_queryset=get_managed_classes_for)
def delete_class(call: ApiCall) -> Reply:
    """Delete a class that has no students and no prompts."""
    courses.delete_class(call.instance)
    return 204, None


@declare_operation(Scope.ROSTER, {200: ClassGroupBody}, get_queryset=get_managed_classes_for)
def create_join_code(call: ApiCall) -> Reply:
    """Give a class a new code, with which students can ask to join it for a week."""
    courses.create_join_code(call.instance)
    return 200, _serialize_class(call.instance)


@declare_operation(Scope.ROSTER, {204: None}, get_queryset=get_managed_classes_for)
def revoke_join_code(call: ApiCall) -> Reply:
    """Revoke a class's join code."""
    courses.revoke_join_code(call.instance)
    return 204, None


def _serialize_join_request(request: JoinRequest) -> JoinRequestBody:
    return {
        "id": request.pk,
        "class_id": request.group_id,
        "username": request.user.username,
        "name": get_display_name(request.user),
        "created_at": request.created_at,
    }


@declare_operation(
    Scope.ROSTER, {200: JoinRequestBody}, get_queryset=get_managed_courses_for, is_paged=True
)
def list_join_requests(call: ApiCall) -> Reply:
    """List the requests to join a course's classes."""
    requests = JoinRequest.objects.filter(group__course=call.instance).select_related("user")
    return call.paginate(requests, lambda rows: list(map(_serialize_join_request, rows)))


@declare_operation(
    Scope.ROSTER,
    {204: None},
    get_queryset=get_visible_join_requests,
    body=JoinDecisionSerializer,
    example={"approved": True},
)
def decide_join_request(call: ApiCall) -> Reply:
    """Enrol the student, or decline, which also deletes an account made only for the request."""
    decide = courses.approve_join_request if call.data["approved"] else courses.decline_join_request
    decide(call.instance)
    return 204, None
