"""Scheduling of the analysis job."""

from django.db import transaction
from django.db.models.functions import Now

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.evaluation.models.analyses import ANALYSE, StoredTraitAnalysis
from assessments.jobs.models import Job

# Debounces the job, so that one analysis covers many ratings and scores.
DELAY_SECONDS = 20


def request_analysis(prompt: Prompt) -> None:
    jobs.request_job(ANALYSE, prompt, delay=DELAY_SECONDS)


def expedite_analysis(prompt: Prompt) -> Job | None:
    """Make a pending or missing analysis of `prompt` due now, and return its job, if any."""
    analysis_jobs = jobs.filter_jobs_by_subject(ANALYSE, prompt)
    existing_job = analysis_jobs.first()
    if existing_job is None or existing_job.state == Job.State.DONE:
        # An analysis that an earlier release stored has no forecast, and counts as missing.
        analysed = StoredTraitAnalysis.objects.filter(
            trait__prompt=prompt, content__has_key="forecast"
        ).values("trait")
        if not prompt.traits.exclude(pk__in=analysed).exists():
            return existing_job
        jobs.request_job(ANALYSE, prompt)
    expedite_job(ANALYSE, prompt)
    return analysis_jobs.first()


def expedite_job(kind: str, subject: Prompt | ModelVersion) -> None:
    delayed_jobs = jobs.filter_jobs_by_subject(kind, subject).filter(
        state=Job.State.PENDING, due_at__gt=Now()
    )
    if delayed_jobs.exists():
        with transaction.atomic():
            delayed_jobs.update(due_at=Now())
            jobs.request_job(kind, subject, version_id=None)
