"""Views for the report on a model version."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors.model_reports import get_model_report
from assessments.jobs.models import Job
from assessments.web.responses import get_int_parameter
from assessments.web.rules import declare_page

MAX_LISTED_VERSIONS = 12


@declare_page(prompt=access.get_managed_prompts_for)
def show_active_report(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    if prompt.active_version_id:
        return redirect("version", prompt.active_version_id)
    return render(request, "versions/report.html", {"prompt": prompt})


@declare_page(version=automated_scoring_permissions.get_visible_versions)
def show_version_report(request: HttpRequest, version: ModelVersion) -> HttpResponse:
    # The job is read first, so that a concurrently stored report is not missed.
    job = jobs.filter_jobs_by_subject(Job.Kind.REPORT, version).first()
    report = get_model_report(version)
    traits = report["traits"] if report else []
    trait_index = min(get_int_parameter(request.GET, "trait") or 0, len(traits) - 1)
    context = {
        "prompt": version.prompt,
        "tab": "model",
        "version": version,
        "versions": version.prompt.versions.all()[:MAX_LISTED_VERSIONS],
        "job": job,
        "report": report,
        "trait_report": traits[trait_index] if traits else None,
    }
    return render(request, "versions/report.html", context)
