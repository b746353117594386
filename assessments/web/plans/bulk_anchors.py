"""The page on which agreed scores are given to many suggested essays at once."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.ratings.selectors import anchor_suggestions
from assessments.ratings.selectors.blind_view import get_masked_text
from assessments.ratings.services import anchors
from assessments.web.plans.forms import USES, SuggestedAnchorForm
from assessments.web.rules import declare_page, get_request_user
from scoring.errors import InputError


@declare_page(prompt=access.get_managed_prompts_for)
def choose_anchors(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    error = ""
    if request.method != "POST":
        forms = _build_suggested_forms(prompt)
    else:
        ids = [int(pk) for pk in request.POST.getlist("essay") if pk.isdecimal() and len(pk) < 19]
        ids = list(dict.fromkeys(ids))[: anchor_suggestions.SUGGESTION_COUNT]
        essays, traits = prompt.submissions.in_bulk(ids), list(prompt.traits.all())
        forms = [
            SuggestedAnchorForm(essays[pk], traits, data=request.POST) for pk in ids if pk in essays
        ]
        try:
            saved_count = _save_forms(request, forms)
        except InputError as input_error:
            error = str(input_error)
        else:
            messages.info(request, f"Essays given agreed scores: {saved_count}.")
            if deleted_count := len(ids) - len(essays):
                messages.info(request, f"Essays that were deleted meanwhile: {deleted_count}.")
            return redirect("anchors", prompt.pk)
    context = {
        "prompt": prompt,
        "tab": "anchors",
        "rows": [(form, get_masked_text(form.essay)) for form in forms],
        "uses": USES.values(),
        "error": error,
    }
    return render(request, "plans/choose_anchors.html", context)


def _build_suggested_forms(prompt: Prompt) -> list[SuggestedAnchorForm]:
    suggestions, traits = anchor_suggestions.suggest_anchors(prompt), list(prompt.traits.all())
    scores = anchor_suggestions.get_unanimous_scores([essay for essay, _ in suggestions])
    return [
        SuggestedAnchorForm(essay, traits, scores[essay.pk], initial={"use": use})
        for essay, use in suggestions
    ]


def _save_forms(request: HttpRequest, forms: list[SuggestedAnchorForm]) -> int:
    """Save the forms that are filled in, all or none, and return their number."""
    selected = [form for form in forms if form.is_selected]
    if invalid := [form.essay.external_id for form in selected if not form.is_valid()]:
        raise InputError(f"Nothing was saved. Complete or leave out: {', '.join(invalid)}.")
    if not selected:
        raise InputError("Give at least one essay its scores.")
    anchors.create_anchors(
        [
            anchors.AnchorInput(
                form.essay, form.cleaned_data["use"], form.get_scores(), form.cleaned_data["note"]
            )
            for form in selected
        ],
        get_request_user(request),
    )
    return len(selected)
