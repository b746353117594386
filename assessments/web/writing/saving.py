"""Autosave endpoints, which store the editor's text and report its storage state."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_POST

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.drafts.selectors.editor_state import EditorState, get_editor_state
from assessments.drafts.selectors.student_progress import get_student_progress
from assessments.drafts.selectors.version_vectors import VersionVector
from assessments.drafts.services import drafts
from assessments.drafts.services.draft_history import AlreadySubmittedError, StaleDraftError
from assessments.web.fields import LongTextField
from assessments.web.responses import get_cleaned_data
from assessments.web.rules import declare_page, get_request_user
from assessments.wellbeing.selectors import get_student_support_message
from scoring.errors import InputError

# Each is the name of a template, and the id of the element that displays it.
FRAGMENT_NAMES = ("notice", "versions", "state")
VECTOR_ENTRY = r"[0-9a-f]{1,32}:[1-9][0-9]{0,8}"


class TextForm(forms.Form):
    text = LongTextField(16, required=False, strip=False, label="Your text")
    revision = forms.IntegerField(min_value=0)
    # As in "3fa9:17,c041:2". Empty without JavaScript, and before the first edit.
    version_vector = forms.RegexField(
        rf"\A{VECTOR_ENTRY}(,{VECTOR_ENTRY})*\Z", max_length=2000, required=False
    )
    # The id of the user who opened the editor. Another user may have signed in since then.
    writer = forms.IntegerField()

    def clean_version_vector(self) -> VersionVector:
        entries = filter(None, self.cleaned_data["version_vector"].split(","))
        return {editor: int(count) for editor, count in (entry.split(":") for entry in entries)}


@declare_page(prompt=access.get_writable_prompts_for)
@require_POST
def autosave_text(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    """Save the posted text. Respond 200 if it is now the current text, and 409 on a conflict."""
    try:
        with suppress(StaleDraftError, AlreadySubmittedError):
            save_posted_text(request, prompt)
        state = get_posted_state(request, prompt)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=422)
    return JsonResponse(_serialize_state(state), status=200 if state.outcome == "current" else 409)


@declare_page(prompt=access.get_writable_prompts_for)
@require_POST
def check_state(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    """Return the body of `autosave_text` without writing, for an editor with no unsaved edit."""
    try:
        return JsonResponse(_serialize_state(get_posted_state(request, prompt)))
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=422)


def save_posted_text(request: HttpRequest, prompt: Prompt) -> int:
    """Save the posted text and return its revision."""
    data = _parse_form(request)
    return drafts.save_text(
        prompt, get_request_user(request), data["text"], data["revision"], data["version_vector"]
    ).revision


def get_posted_state(request: HttpRequest, prompt: Prompt) -> EditorState:
    text = _parse_form(request)["text"]
    return get_editor_state(get_student_progress(prompt, get_request_user(request)), text)


def derive_backup_key(user: User) -> str:
    """Return the 256-bit key, in hexadecimal, that encrypts unsaved text in `user`'s browser."""
    identity = f"{user.pk}:{user.date_joined.timestamp():.0f}"
    return salted_hmac("editor-backup", identity, algorithm="sha256").hexdigest()


def _parse_form(request: HttpRequest) -> dict[str, Any]:
    data = get_cleaned_data(TextForm(request.POST))
    if data["writer"] != request.user.pk:
        raise PermissionDenied
    return data


def _serialize_state(state: EditorState) -> dict[str, Any]:
    progress = state.progress
    context = {
        "state": state,
        "progress": progress,
        "prompt": progress.prompt,
        "is_writer": True,
        "editing": True,
    }
    body: dict[str, Any] = {
        "outcome": state.outcome,
        "draft_number": state.matching_draft.number if state.matching_draft else None,
        "has_conflict": state.has_conflict,
        "is_handed_in": progress.is_submitted,
        "fragments": {
            name: render_to_string(f"writing/{name}.html", context) for name in FRAGMENT_NAMES
        },
    }
    # It is never withdrawn from an open page.
    if message := get_student_support_message(progress.prompt, progress.student.pk):
        support = render_to_string("writing/support.html", {"support_message": message})
        body["fragments"]["support"] = support
    # With the revision of a text that it has not seen, an editor could overwrite that text.
    if state.outcome == "current":
        body["revision"] = progress.work.revision if progress.work else 0
    return body
