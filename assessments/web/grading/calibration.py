"""Calibrate: grading essays without the machine's score or the writer's name."""

from itertools import pairwise
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.automated_scoring.selectors import scoring_status
from assessments.grading.models import GRADE_FORM_KEY
from assessments.grading.selectors import calibration
from assessments.grading.selectors.grading_states import GradingState, get_grading_state
from assessments.grading.selectors.trust import assess_trust
from assessments.grading.services.calibration import StaleGradeError, save_grade, undo_grade
from assessments.grading.services.grading_drafts import DraftStore
from assessments.ratings.selectors.blind_view import mask_essay
from assessments.ratings.services import ratings
from assessments.web.grading.blind_session import (
    get_exposed_ids,
    is_blind,
    record_blind_grade,
    record_exposure,
)
from assessments.web.grading.forms import GradeForm
from assessments.web.grading.skipping import get_skipped_ids, skip_essay
from assessments.web.responses import get_form_kwargs
from assessments.web.rules import declare_action, declare_page, get_request_user, is_htmx
from assessments.web.workspace.comments import build_comment_config
from assessments.web.workspace.payloads import has_payload
from assessments.web.workspace.screen import render_essay_text
from scoring.errors import InputError


class CalibrationForm(GradeForm):
    """A grade form prefilled with the teacher's earlier scores, if any, never the machine's."""

    version = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, grading_state: GradingState, **kwargs: Any) -> None:
        super().__init__(grading_state, blind=True, **kwargs)
        self.fields.pop("answer", None)
        for mark, field in self.get_score_fields():
            if mark.human and mark.human.value is not None:
                self.initial[field.name] = f"{mark.human.value:.12g}"

    def get_marks(self) -> ratings.RatingValues:
        data = self.cleaned_data
        return {
            mark.trait: data["code"] or data[field.name] for mark, field in self.get_score_fields()
        }


@declare_page(prompt=access.get_managed_prompts_for)
def start_calibrating(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    is_busy = scoring_status.get_queue_state(prompt).is_busy
    prompt.refresh_from_db()
    awaits_model = prompt.active_version_id is None and is_busy
    # The grade of an exposed essay is no evidence, so it comes after the others.
    skipped_ids = get_skipped_ids(request)
    deferred_ids = [*(pk for pk in get_exposed_ids(request) if pk not in skipped_ids), *skipped_ids]
    if not awaits_model and (essay := calibration.get_next_essay(prompt, deferred_ids)):
        url = reverse("essay-calibrate", args=[essay.pk])
        return HttpResponseClientRedirect(url) if is_htmx(request) else redirect(url)
    context = _build_trust_context(prompt)
    context |= {"awaits_model": awaits_model, "has_essays": prompt.submissions.exists()}
    return render(request, "grading/calibrated.html", context | _get_history(request, prompt))


@declare_page(essay=access.get_managed_submissions_for)
def calibrate_essay(request: HttpRequest, essay: Submission) -> HttpResponse:
    prompt, teacher = essay.prompt, get_request_user(request)
    if has_payload(request):
        return CalibrationForm(get_grading_state(essay)).build_screen(request).save_draft()
    if "skip" in request.POST:
        skip_essay(request, essay)
        return redirect("calibrate", prompt.pk)
    is_correction = calibration.get_correctable_essays(prompt, teacher).filter(pk=essay.pk).exists()
    if (
        not is_correction
        and not calibration.get_ungraded_essays(prompt).filter(pk=essay.pk).exists()
    ):
        if request.method == "POST":
            event = "graded" if essay.get_current() == essay else "replaced"
            messages.error(request, f"This essay was {event} meanwhile, so yours was not saved.")
        return redirect("essay", essay.pk)
    version, grading_state = calibration.get_grade_version(essay), get_grading_state(essay)
    form = CalibrationForm(grading_state, initial={"version": version}, **get_form_kwargs(request))
    screen, saw_machine = form.build_screen(request), not is_blind(request, essay)
    if form.is_valid() and _save_grade(request, form, saw_machine):
        screen.store.delete()
        if "suggest" in request.POST:
            record_exposure(request, essay)
            return redirect("essay-calibrate", essay.pk)
        return redirect("calibrate", prompt.pk)
    blind_essay = mask_essay(essay, grading_state.flags)
    shows_suggestions = is_correction and saw_machine
    context = screen.build_context(
        masks=[(mask.start, mask.end, len(mask.label)) for mask in blind_essay.masks],
        **build_comment_config(essay, teacher, is_blind=not shows_suggestions),
    )
    context |= {
        "prompt": prompt,
        "essay": essay,
        "tab": "calibrate",
        "grading_state": grading_state,
        "blind_essay": blind_essay,
        "text": render_essay_text(blind_essay.text, blind_essay.spans),
        "shows_suggestions": shows_suggestions,
        "is_correction": is_correction,
        "saw_machine": saw_machine,
    }
    context |= _get_history(request, prompt, essay)
    if is_correction:
        context |= {"undo_essay": essay, "undo_version": version}
        graded = calibration.get_correctable_essays(prompt, teacher).values_list("pk", flat=True)
        context["next_essay_id"] = dict(pairwise(graded)).get(essay.pk)
    return render(request, "grading/calibrate.html", context)


@declare_page(prompt=access.get_managed_prompts_for)
def show_trust(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    """Render the verdict on the machine. It reads every rating, so it loads after the essay."""
    return render(request, "grading/trust.html", _build_trust_context(prompt) | {"form": True})


def _save_grade(request: HttpRequest, form: CalibrationForm, saw_machine: bool) -> bool:
    """Return False, with the error on `form`, if the grade is refused."""
    essay, data = form.grading_state.essay, form.cleaned_data
    try:
        save_grade(
            essay,
            get_request_user(request),
            form.get_marks(),
            data["comment"],
            version=data["version"],
            saw_machine=saw_machine,
        )
    except StaleGradeError as error:
        scores = (
            f"{score.trait} "
            f"{score.get_code_display() or score.trait.format_score(score.value or 0)}"
            for score in essay.resolved_scores.select_related("trait").order_by("trait__position")
        )
        stored = ", ".join(scores) or "no grade"
        form.add_error(None, f"{error} It now has {stored}. Save again to replace that.")
        form.data = request.POST.copy()
        form.data["version"] = calibration.get_grade_version(essay)
        return False
    except InputError as error:
        form.add_error(None, str(error))
        return False
    if not saw_machine:
        record_blind_grade(request, essay)
    return True


@declare_action(essay=access.get_managed_submissions_for)
def undo_calibration(request: HttpRequest, essay: Submission) -> HttpResponse:
    teacher = get_request_user(request)
    with transaction.atomic():
        comment = undo_grade(essay, teacher, version=request.POST.get("version", ""))
        store = DraftStore(essay, teacher, GRADE_FORM_KEY, calibration.get_grade_version(essay))
        store.restore_comment(comment)
    messages.info(request, "Your grade of this essay is undone.")
    return redirect("essay-calibrate", essay.pk)


def _get_history(
    request: HttpRequest, prompt: Prompt, essay: Submission | None = None
) -> dict[str, Any]:
    """Return the context for Previous and Undo, which name their essay and so suit two tabs."""
    previous = calibration.get_previous_essay(prompt, get_request_user(request), essay)
    version = calibration.get_grade_version(previous) if previous else ""
    return {"previous_essay": previous, "undo_essay": previous, "undo_version": version}


def _build_trust_context(prompt: Prompt) -> dict[str, Any]:
    queue = scoring_status.get_queue_state(prompt)
    prompt.refresh_from_db()
    # While a new version is scoring, its agreement statistics are incomplete.
    trust = None if queue.is_updating_scores else assess_trust(prompt)
    context = {"queue": queue, "trust": trust, "workers_alive": jobs.has_live_scoring_worker()}
    return context | {"prompt": prompt, "tab": "calibrate"}
