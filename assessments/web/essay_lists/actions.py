"""The bulk actions on the selected rows of the essay table."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.grading.selectors.release_policy import ReleaseSummary
from assessments.grading.services import grades, selections
from assessments.privacy.services import deletion
from assessments.privacy.services.erasure import removal
from assessments.web.essay_lists.selection import parse_selection
from assessments.web.rules import declare_action, get_request_user, redirect_to_referrer
from scoring.errors import InputError

# The actions that only read, by the route that takes the selected ids.
DOWNLOAD_ROUTES = {"print": "grade-reports", "download": "gradebook"}


@declare_action(prompt=access.get_managed_prompts_for)
def apply_action(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    selection, user = parse_selection(request.POST.getlist("row")), get_request_user(request)
    if not selection:
        raise InputError("Select at least one essay.")
    match action := request.POST.get("action"):
        case "print" | "download":
            url = reverse(DOWNLOAD_ROUTES[action], args=[prompt.pk])
            return redirect(f"{url}?essays={','.join(map(str, selection))}")
        case "release":
            summary = selections.release_selection(prompt, selection, user)
            message = _describe_release(summary, len(selection))
        case "withdraw":
            with transaction.atomic():
                selections.check_selection(prompt, selection)
                count = len(grades.withdraw_grades(prompt, selection, user))
            message = f"Took back {count:,} grade{pluralize(count)}."
            if count < len(selection):
                message += f" {len(selection) - count:,} had no released grade."
        case "delete":
            with transaction.atomic():
                # The lock order of a deletion.
                removal.lock_related_prompts([prompt.pk])
                selections.check_selection(prompt, selection)
                deletion.delete_essays(prompt, selection, user)
            message = f"Deleted {len(selection):,} essay{pluralize(len(selection))}."
        case _:
            raise InputError("The action must be release, withdraw, print, download or delete.")
    messages.success(request, message)
    return redirect_to_referrer(request)


def _describe_release(summary: ReleaseSummary, selected_count: int) -> str:
    count, held_count = len(summary.released), len(summary.held)
    sentences = [f"Released {count:,} grade{pluralize(count)}."]
    if held_count:
        verb = pluralize(held_count, "is,are")
        sentences.append(f"{held_count:,} {verb} held back, and the list says why.")
    if other_count := selected_count - count - held_count:
        verb = pluralize(other_count, "was,were")
        sentences.append(f"{other_count:,} {verb} released already, or no longer in the course.")
    return " ".join(sentences)
