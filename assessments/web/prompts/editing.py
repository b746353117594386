"""Views that create, edit, copy and delete an assignment."""

from copy import copy
from pathlib import PurePath

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.permissions import access
from assessments.assignments.services import prompts
from assessments.courses import permissions as course_permissions
from assessments.courses.models import Course
from assessments.grading.selectors.rubric_preview import preview_rubric_change
from assessments.privacy.services import deletion
from assessments.web.fields import read_upload
from assessments.web.prompts.forms import AssignmentForm, MethodForm, PromptCopyForm
from assessments.web.responses import capture_form_errors, get_form_kwargs
from assessments.web.rubrics.choice import RubricChoice
from assessments.web.rules import declare_action, declare_page, get_request_user, is_htmx
from corpora.documents.bundles import list_upload_members
from corpora.errors import FileError
from corpora.limits import MAX_ZIP_BYTES
from scoring.errors import InputError


@declare_page(course=course_permissions.get_managed_courses_for)
def create_prompt(request: HttpRequest, course: Course) -> HttpResponse:
    return _handle_assignment_form(request, Prompt(course=course))


@declare_page(prompt=access.get_managed_prompts_for)
def edit_prompt(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    return _handle_assignment_form(request, prompt)


def _handle_assignment_form(request: HttpRequest, stored: Prompt) -> HttpResponse:
    choice = RubricChoice(request, stored)
    editor = choice.editor
    rubric_context = {"prompt": stored, "choice": choice, "editor": editor}
    if editor.action and is_htmx(request):
        return render(request, "rubrics/editor.html", rubric_context)
    # The form mutates its instance, and the page layout must show the stored values.
    prompt = copy(stored)
    form = AssignmentForm(prompt, **get_form_kwargs(request))
    current_revision = prompts.get_revision(stored) if stored.pk else ""
    revision = request.POST.get("revision", current_revision) if stored.pk else ""
    is_stale, preview = revision != current_revision, None
    if not is_stale and all([form.is_valid(), editor.forms.is_valid()]):
        with capture_form_errors(form):
            traits = choice.build_prompt_traits()
            preview = preview_rubric_change(stored, traits) if stored.pk else None
            if not (
                preview and preview.needs_confirmation
            ) or preview.get_digest() == request.POST.get("confirmed"):
                preview = None
                _save_assignment(request, form, choice, traits, revision)
                messages.success(request, "The assignment is saved.")
                return redirect("prompt", prompt.pk)
    elif not is_stale and form.is_bound and not form.errors:
        verb = "Correct" if editor.forms.is_bound else "Check"
        form.add_error(None, f"Nothing was saved. {verb} the rubric below.")
    context = rubric_context | {
        "layout": f"layouts/{'prompt' if stored.pk else 'course'}.html",
        "course": stored.course,
        "form": form,
        # After a conflict the page shows the stored version, so the next save may overwrite it.
        "revision": current_revision,
        "is_stale": is_stale,
        "preview": preview,
    }
    return render(request, "prompts/edit.html", context)


def _save_assignment(
    request: HttpRequest,
    form: AssignmentForm,
    choice: RubricChoice,
    traits: list[Trait],
    revision: str,
) -> None:
    texts = _read_files(form)
    if pasted := form.cleaned_data["pasted"]:
        texts.append((pasted.partition("\n")[0].strip("# ")[:80] or "Source", pasted))
    with transaction.atomic():
        prompts.save_prompt(
            form.instance,
            traits,
            form.get_references(),
            actor=get_request_user(request),
            revision=revision,
            infer_overall=False,
            rubric=choice.resolve_rubric(traits),
        )
        prompts.set_classes(form.instance, form.get_class_due_dates())
        _store_texts(request, form, texts, background=False)


@declare_page(prompt=access.get_managed_prompts_for)
def edit_scoring_method(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    form = MethodForm(prompt, **get_form_kwargs(request))
    if form.is_valid():
        with capture_form_errors(form):
            texts = _read_files(form)
            with transaction.atomic():
                prompts.save_prompt(prompt, None)
                _store_texts(request, form, texts, background=True)
            messages.success(request, "Saved. Grades that you gave, accepted or released stay.")
            return redirect("dashboard", prompt.pk)
    return render(request, "prompts/method.html", {"prompt": prompt, "form": form})


def _read_files(form: AssignmentForm | MethodForm) -> list[tuple[str, str]]:
    texts = []
    for file in form.cleaned_data["sources"]:
        for member in list_upload_members(*read_upload(file, MAX_ZIP_BYTES)):
            document = member.extract_document(source=True)
            if isinstance(document, FileError):
                raise document
            texts.append((PurePath(member.name).stem, document.text))
    return texts


def _store_texts(
    request: HttpRequest,
    form: AssignmentForm | MethodForm,
    texts: list[tuple[str, str]],
    background: bool,
) -> None:
    for document in form.cleaned_data.get("removed", ()):
        prompts.remove_source(form.instance, document)
    for title, text in texts:
        prompts.add_source(
            form.instance, title, text, background=background, owner=get_request_user(request)
        )


@declare_page(prompt=access.get_managed_prompts_for)
def copy_prompt(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    courses = course_permissions.get_managed_courses_for(request.user)
    form = PromptCopyForm(courses, initial={"title": prompt.title}, **get_form_kwargs(request))
    if form.is_valid():
        with capture_form_errors(form):
            prompt_copy = prompts.copy_prompt(prompt, **form.cleaned_data)
            messages.success(request, "This is the copy. Choose its classes and due date.")
            return redirect("prompt-edit", prompt_copy.pk)
    return render(request, "prompts/copy.html", {"prompt": prompt, "form": form})


@declare_action(prompt=access.get_managed_prompts_for)
def delete_prompt(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    if request.POST.get("sure", "").strip().casefold() != "delete":
        raise InputError("Nothing was deleted. Type the word delete to confirm.")
    deletion.delete_prompt(prompt, get_request_user(request))
    messages.success(request, f'"{prompt.title}" is deleted.')
    return redirect("course", prompt.course_id)
