"""Views that create and edit a rubric in the grid editor."""

from copy import copy

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.permissions.rubrics import get_editable_rubrics_for
from assessments.assignments.selectors.rubric_templates import build_templates
from assessments.assignments.selectors.rubrics import build_traits, serialize_definition
from assessments.assignments.services import rubric_library
from assessments.courses.permissions import can_create_courses
from assessments.grading.selectors.rubric_updates import RubricUpdatePreview, preview_rubric_update
from assessments.web.responses import capture_form_errors, get_form_kwargs
from assessments.web.rubrics.editor import GridEditor
from assessments.web.rubrics.forms import RubricForm
from assessments.web.rules import declare_page, get_request_user, is_htmx


@declare_page(can_create_courses)
def create_rubric(request: HttpRequest) -> HttpResponse:
    template = build_templates().get(request.GET.get("template", ""))
    return _handle_rubric_form(request, template or Rubric())


@declare_page(rubric=get_editable_rubrics_for)
def edit_rubric(request: HttpRequest, rubric: Rubric) -> HttpResponse:
    return _handle_rubric_form(request, rubric)


def _handle_rubric_form(request: HttpRequest, stored: Rubric) -> HttpResponse:
    stored_traits = build_traits(stored.definition)
    editor = GridEditor(request, stored_traits or [Trait(name="", minimum=1, maximum=4)])
    if editor.action and is_htmx(request):
        return render(request, "rubrics/editor.html", {"editor": editor})
    # The form mutates its instance, and the page must show the stored values after a conflict.
    form = RubricForm(instance=copy(stored), **get_form_kwargs(request))
    current_revision = rubric_library.get_revision(stored) if stored.pk else ""
    revision = request.POST.get("revision", current_revision) if stored.pk else ""
    is_stale, preview, digest = revision != current_revision, None, ""
    if not is_stale and all([form.is_valid(), editor.forms.is_valid()]):
        with capture_form_errors(form):
            traits = editor.build_traits()
            preview = _build_preview(request, stored, traits)
            digest = preview.get_digest(traits) if preview else ""
            if not preview or request.POST.get("confirmed") == digest:
                return _save_rubric(request, form.instance, traits, revision, preview)
    elif not is_stale and editor.forms.is_bound and not form.errors:
        form.add_error(None, "Nothing was saved. Correct the traits below.")
    context = {
        "rubric": stored,
        "traits": stored_traits,
        "form": form,
        "editor": editor,
        # After a conflict the page shows the stored version, so the next save may overwrite it.
        "revision": current_revision,
        "is_stale": is_stale,
        "update_preview": preview,
        "digest": digest,
    }
    return render(request, "rubrics/edit.html", context)


def _build_preview(
    request: HttpRequest, rubric: Rubric, traits: list[Trait]
) -> RubricUpdatePreview | None:
    """Return None if `traits` is no new version, or if no prompt uses `rubric`."""
    is_unchanged = list(map(serialize_definition, traits)) == rubric.definition
    if not rubric.pk or is_unchanged or not rubric.prompts.exists():
        return None
    return preview_rubric_update(rubric, traits, get_request_user(request))


def _save_rubric(
    request: HttpRequest,
    rubric: Rubric,
    traits: list[Trait],
    revision: str,
    preview: RubricUpdatePreview | None,
) -> HttpResponse:
    selected = request.POST.getlist("update_prompts")
    prompt_ids = (
        [row.prompt for row in preview.prompts if str(row.prompt) in selected] if preview else []
    )
    saved = rubric_library.save_rubric(
        rubric, traits, get_request_user(request), revision=revision, prompt_ids=prompt_ids
    )
    count = len(prompt_ids)
    outcome = f" {count} assignment{pluralize(count)} took the new version." if preview else ""
    messages.success(request, f"The rubric is saved.{outcome}")
    return redirect("rubric", saved.pk)
