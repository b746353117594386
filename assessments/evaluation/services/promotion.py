"""Requesting previews of candidate versions, and promoting them."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models.functions import Now

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.services import training
from assessments.core.model_store import UnrecoverableModelError
from assessments.core.refusals import Refusal, RefusedError
from assessments.evaluation.models.analyses import PREVIEW
from assessments.evaluation.selectors import comparison
from assessments.evaluation.services import analysis_requests
from assessments.jobs.models import Job

# Debounces previews, because candidates are frequent early in a scoring window.
PREVIEW_DELAY_SECONDS = 60


def handle_trained_version(version: ModelVersion) -> None:
    """Schedule a preview of `version`, or activate it if the active version cannot score."""
    prompt = Prompt.lock_row(version.prompt_id)
    if prompt.active_version is None or prompt.active_version == version:
        return
    if not can_score(prompt.active_version):
        training.activate_version(prompt, version)
        return
    pending_previews = Job.objects.filter(kind=PREVIEW, prompt=prompt, state=Job.State.PENDING)
    pending_previews.filter(due_at__gt=Now()).delete()
    jobs.request_job(PREVIEW, version, delay=PREVIEW_DELAY_SECONDS, version_id=None)


def can_score(version: ModelVersion) -> bool:
    """Return True if `version` loads and was trained for the current rubric."""
    # It loads the scoring engine, which the pages that import this module do not need.
    from assessments.automated_scoring.services import model_loading

    try:
        model_traits = model_loading.load_version_model(version).traits
    except UnrecoverableModelError:
        return False
    # A trait's kind affects training alone, so a version that has another kind can still score.
    scales = {trait.model_key: trait.scale for trait in version.prompt.traits.all()}
    return {trait.name: trait.scale for trait in model_traits} == scales


def request_preview(version: ModelVersion) -> None:
    jobs.request_job(PREVIEW, version, version_id=None)
    analysis_requests.expedite_job(PREVIEW, version)


def ensure_preview(version: ModelVersion) -> Job | None:
    """Start a preview unless one exists against the active version, and return its job."""
    job = jobs.filter_jobs_by_subject(PREVIEW, version).first()
    if job and job.state == Job.State.PENDING:
        analysis_requests.expedite_job(PREVIEW, version)
    elif (job is None or job.state == Job.State.DONE) and not comparison.is_previewed(version):
        request_preview(version)
    return jobs.filter_jobs_by_subject(PREVIEW, version).first()


@transaction.atomic
def promote_version(version: ModelVersion, actor: User) -> None:
    """Activate `version` for every unreleased essay. Raise InputError if it has no preview."""
    if Prompt.lock_row(version.prompt_id).active_version_id == version.pk:
        raise RefusedError(Refusal.VERSION_ACTIVE, f"{version} is already the one that scores.")
    if not comparison.is_previewed(version):
        raise RefusedError(
            Refusal.PREVIEW_REQUIRED,
            f"Wait for the preview of what {str(version).lower()} would change.",
        )
    training.promote_version(version, actor)
    analysis_requests.request_analysis(version.prompt)
