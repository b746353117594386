"""Views for the health check and for retrying failed jobs."""

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse

from assessments import jobs
from assessments.accounts import permissions as account_permissions
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.core.storage_faults import classify_error
from assessments.jobs.health import find_storage_fault
from assessments.jobs.models import Job
from assessments.web.rules import declare_action, declare_page, redirect_to_referrer


@declare_page(account_permissions.allow_any)
def check_health(request: HttpRequest) -> HttpResponse:
    """Return 200 if storage, the database and a scoring worker are available, or else 503."""
    try:
        fault = find_storage_fault()
        status = "ok" if fault is None and jobs.has_live_scoring_worker() else "no worker"
    except Error as error:
        fault, status = classify_error(error), "no database"
    if fault:
        return JsonResponse(
            {"status": fault.code.replace("_", " "), "detail": fault.message}, status=503
        )
    return JsonResponse({"status": status}, status=200 if status == "ok" else 503)


@declare_action(job=automated_scoring_permissions.get_visible_jobs)
def retry_job(request: HttpRequest, job: Job) -> HttpResponse:
    jobs.retry_failed_jobs(Job.objects.filter(pk=job.pk))
    return redirect_to_referrer(request)


@declare_action(prompt=access.get_managed_prompts_for)
def retry_prompt_jobs(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    jobs.retry_failed_jobs(prompt.jobs.filter(kind__in=(Job.Kind.SCORE, Job.Kind.TRAIN)))
    return redirect_to_referrer(request)
