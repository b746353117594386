"""Admin pages for jobs, workers, model versions and imports."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from assessments import jobs
from assessments.admin.base import ReadOnlyAdmin
from assessments.assignments.models.batches import Import
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.services import training
from assessments.jobs.models import Job, Worker


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ("__str__", "prompt", "state", "attempts", "step", "error", "due_at")
    list_filter = ("state", "kind", "priority")
    search_fields = ("prompt__title", "submission__external_id")
    actions = ("retry_jobs",)

    @admin.action(description="Retry the selected jobs that failed", permissions=["act"])
    def retry_jobs(self, request: HttpRequest, queryset: QuerySet[Job]) -> None:
        self.message_user(request, f"Jobs queued again: {jobs.retry_failed_jobs(queryset):,}.")


@admin.register(Worker)
class WorkerAdmin(ReadOnlyAdmin):
    list_display = ("name", "queue", "seen_at")


@admin.register(ModelVersion)
class ModelVersionAdmin(ReadOnlyAdmin):
    list_display = ("__str__", "prompt", "is_active", "graded_count", "essay_count", "created_at")
    list_filter = ("prompt__course",)
    search_fields = ("prompt__title",)
    exclude = ("essays", "file", "inputs", "next_to_grade")
    actions = ("promote_versions",)

    @admin.display(boolean=True, description="scoring now")
    def is_active(self, version: ModelVersion) -> bool:
        return version.prompt.active_version_id == version.pk

    @admin.action(description="Score with the selected versions", permissions=["act"])
    def promote_versions(self, request: Any, queryset: QuerySet[ModelVersion]) -> None:
        for version in queryset.filter(retired_at=None).order_by("number"):
            training.promote_version(version, request.user)
        self.message_user(request, "Unreleased essays are being scored again.")


@admin.register(Import)
class ImportAdmin(ReadOnlyAdmin):
    list_display = ("file_name", "course", "created_by", "essay_count", "published_at")
    search_fields = ("file_name", "course__name")
    exclude = ("file", "options")
