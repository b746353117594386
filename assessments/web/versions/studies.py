"""Views that start a parameter study and plot its curves."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.automated_scoring.models.versions import Study
from assessments.automated_scoring.services import study_requests
from assessments.jobs.models import Job
from assessments.web.responses import capture_form_errors, get_form_kwargs
from assessments.web.rules import declare_page, get_request_user
from scoring.experiments.factors import FACTORS, format_level, parse_levels

MAX_LISTED_STUDIES = 20


class StudyForm(forms.Form):
    vary = forms.MultipleChoiceField(
        label="Settings to vary, one at a time",
        choices=[(name, factor.title) for name, factor in FACTORS.items()],
        initial=list(FACTORS),
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for name, factor in FACTORS.items():
            if factor.numeric:
                self.fields[name] = forms.CharField(
                    label=factor.title,
                    initial=", ".join(map(format_level, factor.levels)),
                    max_length=200,
                )

    def get_factor_levels(self) -> dict[str, tuple[Any, ...]]:
        cleaned_data = self.cleaned_data
        return {
            name: parse_levels(name, cleaned_data.get(name, "")) for name in cleaned_data["vary"]
        }


@declare_page(prompt=access.get_managed_prompts_for)
def start_study(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    form = StudyForm(**get_form_kwargs(request))
    if form.is_valid():
        with capture_form_errors(form):
            study = study_requests.request_study(
                prompt, get_request_user(request), {"vary": form.get_factor_levels()}
            )
            return redirect("study", study.pk)
    recent_studies = prompt.studies.select_related("job").defer("result")[:MAX_LISTED_STUDIES]
    context = {"prompt": prompt, "form": form, "studies": recent_studies}
    return render(request, "versions/studies.html", context)


@declare_page(study=automated_scoring_permissions.get_visible_studies)
def show_study(request: HttpRequest, study: Study) -> HttpResponse:
    job = jobs.filter_jobs_by_subject(Job.Kind.STUDY, study).first()
    # The job may have ended since the study's row was read.
    study.refresh_from_db()
    curves = study.result["curves"] if study.result else []
    context = {
        "prompt": study.prompt,
        "tab": "studies",
        "study": study,
        "job": job,
        "curves": [(curve, _build_chart_config(curve)) for curve in curves],
    }
    return render(request, "versions/study.html", context)


def _build_chart_config(curve: dict[str, Any]) -> dict[str, Any] | None:
    """Return a Chart.js configuration of QWK by level, with bars of one standard error.

    Return None if no point of `curve` has a QWK.
    """
    points = [point for point in curve["points"] if point["qwk"] is not None]
    if not points:
        return None
    values = [round(point["qwk"], 3) for point in points]
    intervals = [
        [round(point["qwk"] + sign * (point["error"] or 0), 3) for sign in (-1, 1)]
        for point in points
    ]
    line = {
        "label": "QWK",
        "data": values,
        "showLine": curve["numeric"],
        "pointRadius": [7 if point["is_current"] else 4 for point in points],
    }
    error_bars = {"type": "bar", "label": "Standard error", "data": intervals, "barThickness": 3}
    # Pad the axis, so that noise is not magnified into an apparent effect.
    y_axis = {"suggestedMin": min(values) - 0.05, "suggestedMax": min(max(values) + 0.05, 1)}
    return {
        "type": "line",
        "data": {
            "labels": [point["label"] for point in points],
            "datasets": [line, {**error_bars, "tone": "muted"}],
        },
        "options": {
            "scales": {
                "y": {**y_axis, "beginAtZero": False, "title": {"display": True, "text": "QWK"}}
            },
            "plugins": {"legend": {"display": False}},
        },
    }
