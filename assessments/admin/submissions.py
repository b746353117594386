"""Admin pages for submissions, ratings, scores and flags."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db import models
from django.http import HttpRequest

from assessments.admin.base import AppendOnlyAdmin, ReadOnlyAdmin, ReadOnlyInline
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import submissions
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.selectors import scoring_status
from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.services import ratings


class MachineScoreInline(ReadOnlyInline):
    model = MachineScore
    fields = ("trait", "version", "score", "low", "high", "code", "basis", "is_current")


class RatingInline(ReadOnlyInline):
    model = Rating
    fields = ("trait", "rater", "rater_name", "value", "code", "is_final", "created_at")
    readonly_fields = ("created_at",)


class FlagInline(ReadOnlyInline):
    model = Flag
    fk_name = "submission"
    fields = ("kind", "reason", "state")


@admin.register(Submission)
class SubmissionAdmin(AppendOnlyAdmin):
    list_display = ("external_id", "prompt", "get_writer", "origin", "code", "created_at")
    list_select_related = ("prompt", "student")
    list_filter = ("origin", "code", "prompt__course")
    search_fields = ("external_id", "student_name", "student__username", "prompt__title")
    autocomplete_fields = ("prompt", "student")
    formfield_overrides = {models.TextField: {"strip": False, "widget": forms.Textarea}}
    ordering = ("-pk",)

    def get_fields(self, request: HttpRequest, obj: Submission | None = None) -> Any:
        input_fields = ("prompt", "external_id", "student", "text")
        return (
            (*input_fields, "student_name", "origin", "code", "created_at", "get_scoring_status")
            if obj
            else input_fields
        )

    def get_inlines(self, request: HttpRequest, obj: Submission | None) -> Any:
        return (MachineScoreInline, RatingInline, FlagInline) if obj else ()

    @admin.display(description="writer")
    def get_writer(self, essay: Submission) -> str:
        return essay.writer

    @admin.display(description="scoring")
    def get_scoring_status(self, essay: Submission) -> str:
        return scoring_status.get_scoring_status(essay)

    def save_model(self, request: HttpRequest, obj: Submission, form: Any, change: bool) -> None:
        obj.pk = submissions.create_submission(
            obj.prompt,
            obj.text,
            external_id=obj.external_id,
            student=obj.student,
            submitted_by=request.user,
        ).pk


@admin.register(Rating)
class RatingAdmin(AppendOnlyAdmin):
    """An admin for ratings, in which a new rating supersedes the same user's earlier one."""

    list_display = (
        "submission",
        "trait",
        "rater",
        "rater_name",
        "value",
        "code",
        "is_final",
        "created_at",
    )
    list_filter = ("is_final", "code", "trait__prompt__course")
    search_fields = ("submission__external_id", "rater__username", "rater_name")
    list_select_related = ("submission", "trait", "rater")
    autocomplete_fields = ("submission",)
    raw_id_fields = ("trait",)
    ordering = ("-pk",)

    def get_fields(self, request: HttpRequest, obj: Rating | None = None) -> Any:
        input_fields = ("submission", "trait", "value", "code", "is_final")
        return (*input_fields, "rater", "rater_name", "created_at") if obj else input_fields

    def save_model(self, request: Any, obj: Rating, form: Any, change: bool) -> None:
        marks = {obj.trait: obj.code if obj.value is None else obj.value}
        obj.pk = ratings.rate_submission(obj.submission, request.user, marks, final=obj.is_final)[
            0
        ].pk


@admin.register(ResolvedScore)
class ResolvedScoreAdmin(ReadOnlyAdmin):
    list_display = ("submission", "trait", "value", "code", "basis")
    list_filter = ("basis", "trait__prompt__course")
    search_fields = ("submission__external_id",)


@admin.register(MachineScore)
class MachineScoreAdmin(ReadOnlyAdmin):
    list_display = ("submission", "trait", "version", "score", "low", "high", "basis", "is_current")
    list_filter = ("is_current", "provisional", "basis", "trait__prompt__course")
    search_fields = ("submission__external_id",)


@admin.register(Flag)
class FlagAdmin(ReadOnlyAdmin):
    list_display = ("submission", "kind", "state", "resolved_by", "created_at")
    list_filter = ("state", "kind", "submission__prompt__course")
    search_fields = ("submission__external_id",)
