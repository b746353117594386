"""Views that create, edit and remove anchor essays."""

from typing import Any

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission, generate_external_id
from assessments.assignments.permissions import access
from assessments.ratings import permissions as rating_permissions
from assessments.ratings.models.plans import Anchor, ScoringPlan
from assessments.ratings.selectors.anchor_suggestions import get_unanimous_scores
from assessments.ratings.selectors.blind_view import get_masked_text
from assessments.ratings.services import anchors
from assessments.web.plans.forms import USES, AnchorForm, NewAnchorForm, PastedAnchorForm
from assessments.web.rating.briefing import format_agreed_scores
from assessments.web.responses import capture_form_errors, get_form_kwargs
from assessments.web.rules import declare_action, declare_page, get_request_user
from corpora.tables.reader import normalize_cell
from scoring.errors import InputError


@declare_page(prompt=access.get_managed_prompts_for)
def list_anchors(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    form = NewAnchorForm(**get_form_kwargs(request))
    if form.is_valid():
        with capture_form_errors(form):
            external_id, text = form.cleaned_data["essay"], form.cleaned_data["text"]
            if bool(external_id) == bool(text):
                raise InputError("Give an essay's id, or paste a text.")
            if text:
                initial = {"text": text, "external_id": f"anchor-{generate_external_id()}"}
                pasted = PastedAnchorForm(list(prompt.traits.all()), initial=initial)
                return _render_pasted(request, prompt, pasted)
            essays = rating_permissions.get_anchor_candidates(request.user).filter(prompt=prompt)
            if (essay := essays.filter(external_id=normalize_cell(external_id)).first()) is None:
                raise InputError("No essay here has this id.")
            return redirect("anchor", essay.pk)
    traits = list(prompt.traits.all())
    stored = prompt.anchors.select_related("submission")
    stored = stored.annotate(
        answered=Count("answers__rater", distinct=True)
        + Count("answers__rater_name", distinct=True, filter=Q(answers__rater=None))
    )
    ordered = sorted(stored, key=lambda anchor: list(anchor.scores.values()))
    context = {
        "prompt": prompt,
        "form": form,
        "sets": [
            (
                *label.split(": "),
                [
                    (anchor, format_agreed_scores(anchor, traits))
                    for anchor in ordered
                    if anchor.use == use
                ],
            )
            for use, label in USES.items()
        ],
        # Version 0.1.0 stored a pasted text before its scores were agreed.
        "unsaved": rating_permissions.get_anchor_candidates(request.user).filter(
            prompt=prompt, origin=Submission.Origin.ANCHOR, anchor=None
        ),
    }
    return render(request, "plans/anchors.html", context)


@declare_action(prompt=access.get_managed_prompts_for)
def save_pasted_anchor(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    form, user = (
        PastedAnchorForm(list(prompt.traits.all()), data=request.POST),
        get_request_user(request),
    )
    if form.is_valid():
        with capture_form_errors(form):
            data = form.cleaned_data
            essay = anchors.build_pasted_essay(prompt, user, data["text"], data["external_id"])
            anchors.save_pasted_anchor(essay, user, data["use"], form.get_scores(), data["note"])
            return redirect("anchors", prompt.pk)
    return _render_pasted(request, prompt, form)


def _render_pasted(request: HttpRequest, prompt: Prompt, form: PastedAnchorForm) -> HttpResponse:
    text = get_masked_text(Submission(prompt=prompt, text=form["text"].value() or ""))
    context = {"prompt": prompt, "tab": "anchors", "text": text, "form": form}
    return render(request, "plans/anchor.html", context)


@declare_page(essay=rating_permissions.get_anchor_candidates)
def edit_anchor(request: HttpRequest, essay: Submission) -> HttpResponse:
    if "delete" in request.POST and essay.origin == Submission.Origin.ANCHOR:
        anchors.delete_pasted_essay(essay, get_request_user(request))
        return redirect("anchors", essay.prompt_id)
    anchor = Anchor.objects.filter(submission=essay).first()
    resolved = list(essay.resolved_scores.select_related("trait"))
    form = AnchorForm(
        list(essay.prompt.traits.all()),
        anchor.scores if anchor else get_unanimous_scores([essay])[essay.pk],
        initial={"use": anchor.use, "note": anchor.note} if anchor else {},
        **get_form_kwargs(request),
    )
    if form.is_valid():
        with capture_form_errors(form):
            data = form.cleaned_data
            anchors.save_anchor(
                essay, get_request_user(request), data["use"], form.get_scores(), data["note"]
            )
            return redirect("anchors", essay.prompt_id)
    context = {
        "prompt": essay.prompt,
        "tab": "anchors",
        "essay": essay,
        "anchor": anchor,
        "text": get_masked_text(essay),
        "form": form,
        "resolved": resolved,
    }
    return render(request, "plans/anchor.html", context)


@declare_action(anchor=rating_permissions.get_managed_anchors)
def remove_anchor(request: HttpRequest, anchor: Anchor) -> HttpResponse:
    anchors.remove_anchor(anchor, get_request_user(request))
    return redirect("anchors", anchor.prompt_id)


def build_ratings_panel(request: HttpRequest, essay: Submission) -> dict[str, Any] | None:
    """Return the ratings and resolved scores of `essay`, or None if it has no plan and no read."""
    ratings = list(essay.ratings.select_related("trait"))
    has_plan = ScoringPlan.objects.filter(prompt=essay.prompt_id).exists()
    if not has_plan and all(rating.is_final for rating in ratings):
        return None
    resolved = essay.resolved_scores.select_related("trait").order_by("trait__position")
    return {
        "essay": essay,
        "traits": [
            (score, [r for r in ratings if r.trait_id == score.trait_id]) for score in resolved
        ],
    }
