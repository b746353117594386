"""Admin pages for courses and enrolments."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from assessments.admin.base import ServiceAdmin
from assessments.courses.models import Course, Enrolment
from assessments.courses.services import courses


@admin.register(Course)
class CourseAdmin(admin.ModelAdmin):
    list_display = ("name", "is_demo", "created_at")
    search_fields = ("name",)


@admin.register(Enrolment)
class EnrolmentAdmin(ServiceAdmin):
    list_display = ("user", "course", "role")
    list_filter = ("role", "course")
    search_fields = ("user__username", "user__last_name", "course__name")
    autocomplete_fields = ("user", "course")

    def save_model(self, request: HttpRequest, obj: Enrolment, form: Any, change: bool) -> None:
        if change:
            courses.save_student(obj)
        else:
            obj.save()
