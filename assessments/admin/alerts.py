"""Admin classes that hide alerts, their readers and their notes, and forbid their deletion."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from assessments.admin.base import ReadOnlyAdmin
from assessments.wellbeing.models import Alert, AlertEvent, AlertReader, QueuedText


@admin.register(AlertEvent, AlertReader, QueuedText)
class HiddenRecordAdmin(ReadOnlyAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).none()

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False


@admin.register(Alert)
class AlertAdmin(HiddenRecordAdmin):
    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Return False, which also blocks a cascade from the student's account. Use erasure
        instead.
        """
        return False
