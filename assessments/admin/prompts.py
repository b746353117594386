"""Admin pages for prompts and their rubrics."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.html import format_html

from assessments.admin.base import ReadOnlyAdmin, ServiceAdmin
from assessments.assignments.models.prompts import Prompt, Reference, Trait
from assessments.assignments.services import prompts, rubrics
from assessments.automated_scoring.services import training
from assessments.grading.selectors.rubric_preview import preview_rubric_change
from scoring.errors import InputError


class PromptAdminForm(forms.ModelForm[Prompt]):
    revision = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["revision"] = prompts.get_revision(self.instance)

    def clean(self) -> None:
        super().clean()
        if self.instance.pk and (revision := self.cleaned_data.get("revision")):
            # The admin validates and saves in one transaction, so the lock covers both.
            try:
                prompts.check_revision(Prompt.lock_row(self.instance.pk), revision)
            except prompts.StaleRevisionError as error:
                raise forms.ValidationError(f"{error} Open it in a new tab.") from error


class TraitAdminForm(forms.ModelForm[Trait]):
    def validate_constraints(self) -> None:
        """Leave the constraints to `save_prompt`, which lets two traits swap their names."""


class TraitAdminFormSet(forms.BaseInlineFormSet[Trait, Prompt, forms.ModelForm[Trait]]):
    def clean(self) -> None:
        """Require confirmation of a change that affects grades or calibration."""
        super().clean()
        if not self.instance.pk or any(self.errors):
            return
        traits = [
            form.instance
            for form in self.forms
            if (form.instance.pk or form.has_changed()) and not form.cleaned_data.get("DELETE")
        ]
        rubrics.infer_overall_trait(self.instance, traits)
        try:
            preview = preview_rubric_change(self.instance, traits)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        if preview.needs_confirmation and self.data.get("confirmed") != preview.get_digest():
            raise forms.ValidationError(
                format_html(
                    '{}<label><input type="checkbox" name="confirmed" value="{}"> {}</label>',
                    render_to_string("prompts/rubric_preview.html", {"preview": preview}),
                    preview.get_digest(),
                    "Confirm this change, then save again",
                )
            )


class TraitInline(admin.StackedInline):
    model = Trait
    form = TraitAdminForm
    formset = TraitAdminFormSet
    fields = (
        ("name", "is_overall"),
        ("weight", "kind"),
        ("minimum", "maximum", "step"),
        ("rater_minimum", "rater_maximum", "rater_step"),
        "resolution",
        "description",
    )
    extra = 0
    min_num = 1
    verbose_name_plural = "rubric"


class ReferenceInline(admin.StackedInline):
    model = Reference
    extra = 0


@admin.register(Prompt)
class PromptAdmin(ServiceAdmin):
    form = PromptAdminForm
    list_display = ("title", "course", "kind", "language", "method", "active_version")
    list_select_related = ("course", "active_version")
    list_filter = ("course", "kind", "language")
    search_fields = ("title", "external_id", "course__name")
    autocomplete_fields = ("course", "sources", "background")
    readonly_fields = ("rubric", "active_version", "version_pinned")
    inlines = (TraitInline, ReferenceInline)
    actions = ("retrain_prompts",)

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        form.save_m2m()
        traits, references = map(_get_remaining_instances, formsets)
        prompts.save_prompt(form.instance, traits, references, actor=request.user)
        # The admin has already saved these fields, so `save_prompt` detected no change.
        if form.has_changed():
            training.request_training(form.instance)

    @admin.action(description="Retrain the selected prompts")
    def retrain_prompts(self, request: HttpRequest, queryset: QuerySet[Prompt]) -> None:
        for prompt in queryset:
            training.request_training(prompt)
        self.message_user(request, "Queued. A model whose inputs have not changed is kept.")


def _get_remaining_instances(formset: Any) -> list[Any]:
    """Return the instances that `formset` does not delete, with its changes applied but unsaved."""
    formset.save(commit=False)
    instances = (form.instance for form in formset if form not in formset.deleted_forms)
    return [row for row in instances if row.pk or row in formset.new_objects]


@admin.register(Trait)
class TraitAdmin(ReadOnlyAdmin):
    """A read-only list of traits, which are edited on their prompt's page."""

    list_display = ("name", "prompt", "minimum", "maximum", "step", "resolution")
    search_fields = ("name", "prompt__title")
