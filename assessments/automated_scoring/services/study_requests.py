"""Requesting a parameter study."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.versions import Study
from assessments.jobs.models import Job


@transaction.atomic
def request_study(prompt: Prompt, user: User | None, options: Mapping[str, Any]) -> Study:
    """Create a study and queue its job.

    `options["vary"]` maps each factor to its levels. If it is absent, every factor is varied.
    """
    study = Study.objects.create(prompt=prompt, created_by=user, options=options)
    jobs.request_job(Job.Kind.STUDY, study)
    return study
