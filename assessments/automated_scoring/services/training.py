"""The retraining policy, and activation of model versions."""

import math

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import ConditionCode
from assessments.assignments.selectors.releases import get_released_ids
from assessments.assignments.services import audit
from assessments.automated_scoring.models.pooling import POOL_REFRESH_JOB_KIND, PooledModel
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors.pool_inputs import MIN_REFIT_INTERVAL
from assessments.automated_scoring.selectors.pool_sources import (
    PoolPolicy,
    has_pooled_traces,
    is_in_pool,
)
from assessments.jobs.models import Job

# Up to this number of graded essays, every new grade triggers training.
SMALL_SAMPLE_SIZE = 50
MIN_GROWTH_RATIO = 0.1
LARGE_CLASS_MIN_GROWTH_RATIO = 0.5
# In a scoring window every version is only a candidate, so fewer are trained.
WINDOW_MIN_GROWTH_RATIO = 0.25
WINDOW_MIN_NEW_GRADES = 5
# The changes that a prompt has within this time reach the rubric's other prompts together.
POOL_REFRESH_DELAY_SECONDS = 20


def request_training(prompt: Prompt) -> None:
    """Queue a training job if `prompt` has essays. The job reuses a model with unchanged inputs."""
    queue_training(prompt)
    request_pool_refresh(prompt)


def request_training_if_due(prompt_id: int) -> None:
    """Queue a training job if enough grades or essays were added since the last one."""
    prompt = Prompt.with_hidden.get(pk=prompt_id)
    if _is_training_due(prompt):
        queue_training(prompt)


@transaction.atomic
def queue_training(prompt: Prompt, *, is_background: bool = False) -> None:
    """Queue a training job if `prompt` has essays. A background job runs after all others."""
    if not _has_essays(prompt):
        return
    job = jobs.filter_jobs_by_subject(Job.Kind.TRAIN, prompt)
    was_requested = job.filter(Q(state=Job.State.PENDING) | Q(again=True)).exists()
    jobs.request_job(Job.Kind.TRAIN, prompt)
    if not (is_background and was_requested):
        job.update(priority=Job.Priority.RESCORE if is_background else Job.Priority.INTERACTIVE)


def request_pool_refresh(prompt: Prompt, delay: float = POOL_REFRESH_DELAY_SECONDS) -> None:
    """Queue the job that passes a change in `prompt` on to the prompts that learn from it."""
    if not (is_in_pool(prompt) or has_pooled_traces(prompt)):
        return
    jobs.request_job(POOL_REFRESH_JOB_KIND, prompt, delay=delay, priority=Job.Priority.BULK)
    if not delay:
        job = jobs.filter_jobs_by_subject(POOL_REFRESH_JOB_KIND, prompt)
        job.filter(state=Job.State.PENDING).update(due_at=Now())


def refresh_stale_pools() -> None:
    """Request a refresh for each pooled model whose few changed grades have waited long enough."""
    stale = PooledModel.objects.filter(
        is_stale=True, fitted_at__lte=timezone.now() - MIN_REFIT_INTERVAL
    )
    for pooled_model in stale.select_related("prompt").defer("archive", "grade_checksums"):
        with transaction.atomic():
            stale.filter(pk=pooled_model.pk).update(is_stale=False)
            request_pool_refresh(pooled_model.prompt, delay=0)


def _has_essays(prompt: Prompt) -> bool:
    """Return True if `prompt`, or an earlier term that it learns from, has an essay."""

    def has_text(term: Prompt) -> bool:
        return term.submissions.exclude(code=ConditionCode.NO_TEXT).exists()

    policy = PoolPolicy(prompt.rubric_id)
    return has_text(prompt) or any(map(has_text, policy.get_earlier_terms(prompt)))


def _is_window_open(prompt: Prompt) -> bool:
    return Prompt.with_hidden.filter(pk=prompt.pk, plan__window_opened_at__isnull=False).exists()


def is_promotion_manual(prompt: Prompt) -> bool:
    """Return True if a new version of `prompt` stays a candidate until a user promotes it."""
    if prompt.active_version_id is None:
        return False
    return prompt.version_pinned or _is_window_open(prompt)


def _is_training_due(prompt: Prompt) -> bool:
    versions = prompt.versions.all()
    if not is_promotion_manual(prompt):
        versions = versions.filter(pk=prompt.active_version_id or 0)
    counts = versions.values_list("graded_count", "essay_count").first()
    if counts is None:
        return _has_essays(prompt)
    graded_count, essay_count = counts
    new_grade_count = prompt.gradings - prompt.gradings_at_training
    if prompt.active_version_id and _is_window_open(prompt):
        # `gradings` counts each read of an essay, so growth is measured against the same count.
        previous_count = max(graded_count, prompt.gradings_at_training)
        return new_grade_count >= max(
            WINDOW_MIN_NEW_GRADES, WINDOW_MIN_GROWTH_RATIO * previous_count
        )
    min_new_grades = (
        1 if graded_count <= SMALL_SAMPLE_SIZE else math.ceil(MIN_GROWTH_RATIO * graded_count)
    )
    if new_grade_count >= min_new_grades:
        return True
    # With few grades, the model also depends on the distribution of the ungraded essays.
    if graded_count > SMALL_SAMPLE_SIZE and essay_count == graded_count:
        return False
    previous_count = prompt.essays_at_training
    # Each version rescores every essay, and a few more essays barely change a large class.
    growth_ratio = (
        MIN_GROWTH_RATIO if previous_count <= SMALL_SAMPLE_SIZE else LARGE_CLASS_MIN_GROWTH_RATIO
    )
    return prompt.submissions.count() - previous_count >= max(
        1, math.ceil(growth_ratio * previous_count)
    )


@transaction.atomic
def promote_version(version: ModelVersion, actor: User | None = None) -> None:
    """Activate `version` at a user's request.

    An older version is pinned, so that training creates only candidates. Promoting the newest
    version restores automatic promotion.
    """
    prompt = Prompt.lock_row(version.prompt_id)
    version.refresh_from_db()
    version.check_usable()
    prompt.version_pinned = prompt.versions.filter(number__gt=version.number).exists()
    prompt.save(update_fields=["version_pinned"])
    activate_version(prompt, version, actor)


def activate_version(prompt: Prompt, version: ModelVersion, actor: User | None = None) -> None:
    """Make `version` active, and requeue unreleased essays. The caller holds the prompt's lock."""
    if prompt.active_version_id == version.pk:
        return
    previous, prompt.active_version = prompt.active_version, version
    prompt.save(update_fields=["active_version"])
    released_ids = get_released_ids(prompt)
    jobs.request_rescoring(
        prompt.jobs.filter(kind=Job.Kind.SCORE).exclude(submission__in=released_ids)
    )
    suffix = f", in place of version {previous.number}" if previous else ""
    audit.record_entry(audit.Action.MODEL, prompt, actor, f"{version} began to score{suffix}")
