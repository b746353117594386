"""The job that passes a change in one prompt's grades on to the other prompts of its rubric."""

from django.db import transaction
from django.db.models.functions import Now

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.pooling import POOL_REFRESH_JOB_KIND, PooledModel
from assessments.automated_scoring.selectors import open_prompts, pool_inputs
from assessments.automated_scoring.selectors.pool_sources import (
    PoolPolicy,
    get_dependent_prompt_ids,
)
from assessments.automated_scoring.services import revocation, training
from assessments.jobs.models import Job

# The number of prompts that one change can retrain. Those with the newest essays are chosen.
MAX_REFRESHED_PROMPTS = 20


def run_refresh_job(lease: jobs.Lease) -> None:
    """Retire the models that hold revoked grades, and retrain the open prompts that are due."""
    source = lease.get_subject(Prompt.with_hidden.all())
    _complete_pending_refreshes(source.rubric_id)
    prompt_ids, policy = get_dependent_prompt_ids([source.pk]), PoolPolicy(source.rubric_id)
    if revoked_ids := revocation.find_revoked_models(prompt_ids, policy).prompt_ids:
        revocation.retire_revoked_models(revoked_ids, source.rubric_id)
    for prompt in open_prompts.get_open_prompts(prompt_ids)[:MAX_REFRESHED_PROMPTS]:
        inputs = pool_inputs.select_pool_inputs(prompt, policy)
        current = pool_inputs.get_current_pooled_model(prompt)
        if inputs.is_refit_due(current):
            training.queue_training(prompt, is_background=True)
        elif current and inputs.count_changes(current):
            PooledModel.objects.filter(pk=current.pk).update(is_stale=True)
    with lease.complete_jobs():
        pass


@transaction.atomic
def _complete_pending_refreshes(rubric_id: int) -> None:
    """Mark the rubric's other refresh jobs as done, because one run covers all its prompts."""
    pending = Job.objects.filter(
        kind=POOL_REFRESH_JOB_KIND, state=Job.State.PENDING, prompt__rubric=rubric_id
    )
    # A locked job belongs to a change that is not committed yet, so it must still run.
    pks = pending.select_for_update(skip_locked=True, of=("self",)).values_list("pk", flat=True)
    Job.objects.filter(pk__in=list(pks)).update(state=Job.State.DONE, finished_at=Now())
