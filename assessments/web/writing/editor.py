"""Views of the editor. Every action posts the current text, so none applies to a stale one."""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.courses import permissions as course_permissions
from assessments.drafts.models import Draft
from assessments.drafts.permissions import get_assigned_prompts, get_authored_drafts
from assessments.drafts.selectors.editor_state import get_editor_state, get_length_warning
from assessments.drafts.selectors.feedback_config import list_source_documents
from assessments.drafts.selectors.student_progress import StudentProgress, get_student_progress
from assessments.drafts.services import draft_history, drafts
from assessments.drafts.services.draft_history import AlreadySubmittedError, StaleDraftError
from assessments.web.fields import read_upload
from assessments.web.responses import get_int_parameter
from assessments.web.rules import declare_action, declare_page, get_request_user, is_htmx
from assessments.web.writing.saving import derive_backup_key, get_posted_state, save_posted_text
from assessments.web.writing.views import (
    get_feedback_context,
    get_writer_support_message,
    split_at_headings,
)
from assessments.wellbeing.services import contacts
from corpora.documents.reader import DOCUMENT_SUFFIXES
from corpora.limits import MAX_DOCUMENT_BYTES
from scoring.errors import InputError

# A longer source is displayed on a separate page.
MAX_INLINE_SOURCE_CHARACTERS = 100_000


@declare_page(prompt=get_assigned_prompts)
def show_editor(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    return _render_editor(request, prompt)


@declare_page(prompt=access.get_managed_prompts_for)
def preview_editor(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    return _render_editor(request, prompt)


@declare_page(prompt=access.get_writable_prompts_for)
def show_feedback_panel(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    return _render_panel(request, prompt)


@declare_page(prompt=access.get_writable_prompts_for)
@require_POST
def request_feedback(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    try:
        _save_text_and_document(request, prompt)
        drafts.request_feedback(prompt, get_request_user(request))
    except InputError as error:
        if is_htmx(request):
            return JsonResponse({"error": str(error)}, status=422)
        return _report_error(request, prompt, error)
    return (
        _render_panel(request, prompt) if is_htmx(request) else _redirect_to_editor(request, prompt)
    )


@declare_page(prompt=access.get_writable_prompts_for)
@require_POST
def upload_document(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    try:
        _save_text_and_document(request, prompt)
        if "document" not in request.FILES:
            raise InputError("Choose a document first.")
    except InputError as error:
        return _report_error(request, prompt, error)
    messages.info(request, "Your document is in the editor. Check it: it is not handed in yet.")
    return _redirect_to_editor(request, prompt)


@declare_page(prompt=get_assigned_prompts)
@require_POST
def submit_draft(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    try:
        drafts.submit_draft(
            prompt, get_request_user(request), revision=_save_text_and_document(request, prompt)
        )
    except drafts.ConfirmationRequiredError:
        return redirect("write-confirm", prompt.pk)
    except AlreadySubmittedError as error:
        # A repeated submission is not an error, unless it includes a document.
        if "document" in request.FILES:
            messages.error(request, f"Your document was not handed in. {error}")
    except InputError as error:
        return _report_error(request, prompt, error)
    return redirect("write", prompt.pk)


@declare_page(prompt=get_assigned_prompts)
def confirm_submission(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    """Confirm the submission of an empty or very short text, for the displayed revision only."""
    student = get_request_user(request)
    if request.method == "POST":
        revision = get_int_parameter(request.POST, "revision") or 0
        try:
            drafts.submit_draft(prompt, student, revision=revision, is_confirmed=True)
        except InputError as error:
            messages.error(request, f"Nothing was handed in. {error}")
        return redirect("write", prompt.pk)
    state = get_editor_state(get_student_progress(prompt, student))
    warning = get_length_warning(prompt, state.current_text)
    if state.progress.is_submitted or not warning:
        return redirect("write", prompt.pk)
    context = {"prompt": prompt, "tab": "write", "state": state, "warning": warning}
    return render(request, "writing/confirm.html", context)


@declare_page(prompt=access.get_writable_prompts_for)
@require_POST
def choose_version(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    """Resolve the query's `draft` ids in favour of `chosen`, by default the current text."""
    draft_ids = {
        get_int_parameter({"id": value}, "id") or 0 for value in request.GET.getlist("draft")
    }
    try:
        with suppress(StaleDraftError):
            save_posted_text(request, prompt)
        if matching_draft := get_posted_state(request, prompt).matching_draft:
            draft_ids.add(matching_draft.pk)
        chosen_id = get_int_parameter(request.GET, "chosen")
        draft_history.resolve_conflict(prompt, get_request_user(request), draft_ids, chosen_id)
    except InputError as error:
        return _report_error(request, prompt, error)
    messages.info(request, "The text that you chose is in the editor. The rest is in your drafts.")
    return _redirect_to_editor(request, prompt)


@declare_action(draft=get_authored_drafts)
def restore_draft(request: HttpRequest, draft: Draft) -> HttpResponse:
    draft_history.restore_draft(draft)
    messages.info(request, f"{draft} is in the editor. The text that was there is in your drafts.")
    return _redirect_to_editor(request, draft.prompt)


def _save_text_and_document(request: HttpRequest, prompt: Prompt) -> int:
    """Save the posted text, replace it with the posted document if any, and return the revision."""
    revision = save_posted_text(request, prompt)
    if "document" not in request.FILES:
        return revision
    name, data = read_upload(request.FILES.getlist("document")[0], MAX_DOCUMENT_BYTES)
    return drafts.upload_document(prompt, get_request_user(request), name, data, revision).revision


def _report_error(request: HttpRequest, prompt: Prompt, error: InputError) -> HttpResponse:
    """Show `error` in the editor, with any text that could not be stored displayed for copying."""
    messages.error(request, str(error))
    text = request.POST.get("text", "").replace("\r\n", "\n")
    state = get_editor_state(get_student_progress(prompt, get_request_user(request)), text)
    if text.strip() and state.outcome == "outdated" and not isinstance(error, StaleDraftError):
        return _render_editor(request, prompt, unsaved=text)
    return _redirect_to_editor(request, prompt)


def _redirect_to_editor(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    is_trial = course_permissions.can_manage_course(request.user, prompt.course_id)
    return redirect("write-trial" if is_trial else "write", prompt.pk)


def _render_editor(request: HttpRequest, prompt: Prompt, unsaved: str = "") -> HttpResponse:
    progress = get_student_progress(prompt, get_request_user(request))
    is_trial = course_permissions.can_manage_course(request.user, prompt.course_id)
    context = _get_panel_context(request, progress) | {
        "tab": "feedback-setup" if is_trial else "write",
        "is_trial": is_trial,
        "unsaved": unsaved,
        "state": get_editor_state(progress),
        "is_writer": True,
        "backup_key": derive_backup_key(get_request_user(request)),
    }
    if progress.essay and progress.is_submitted:
        context["shows_machine"] = automated_scoring_permissions.can_view_machine_score(
            request.user, progress.essay
        )
        return render(request, "writing/receipt.html", context)
    context |= {
        "sources": [
            (
                source,
                split_at_headings(source.text)
                if len(source.text) <= MAX_INLINE_SOURCE_CHARACTERS
                else None,
            )
            for source in list_source_documents(prompt)
        ],
        "suffixes": ",".join(DOCUMENT_SUFFIXES),
        "notice": contacts.get_student_notice(prompt.course),
    }
    return render(request, "writing/editor.html", context)


def _render_panel(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    context = _get_panel_context(request, get_student_progress(prompt, get_request_user(request)))
    return render(request, "writing/panel.html", context | {"swaps_support": True})


def _get_panel_context(request: HttpRequest, progress: StudentProgress) -> dict[str, Any]:
    context: dict[str, Any] = {"prompt": progress.prompt, "progress": progress}
    if progress.work:
        context["history"] = progress.work.drafts.defer("text", "feedback")
        if last_draft := progress.work.drafts.filter(wants_feedback=True).last():
            context |= get_feedback_context(request, last_draft)
    context["support_message"] = get_writer_support_message(
        progress.prompt, request.user.pk, context.get("draft")
    )
    return context
