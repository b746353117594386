"""Waiting for a prompt's jobs from the command line, with or without a running server."""

import time
from collections.abc import Sequence

from django.core.management import CommandError
from tqdm import tqdm

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.selectors import scoring_status
from assessments.jobs import runner
from assessments.jobs.models import Job

POLL_SECONDS = 0.25


def wait_until_scored(prompts: Sequence[Prompt]) -> None:
    """Show progress until `prompts` are scored, running jobs in-process if they have no worker.

    Raise `CommandError` if a job is deferred or has failed.
    """
    errors = []
    for prompt in prompts:
        # The cause of an earlier deferral may be gone.
        jobs.resume_deferred_jobs(prompt.jobs.all())
        total = prompt.submissions.count()
        # disable=None draws the bar only on a terminal.
        with tqdm(total=total, desc=prompt.title[:30], unit=" essays", disable=None) as bar:
            while (state := scoring_status.get_queue_state(prompt)).is_busy:
                if state.deferral_reason:
                    raise CommandError(
                        f'"{prompt.title}" is stored, and its scoring stays queued. '
                        f"{state.deferral_reason}"
                    )
                bar.n = max(0, total - state.waiting - state.queued - state.running)
                bar.set_postfix_str(state.training.step if state.training else "")
                if not _run_unattended_job(prompt):
                    time.sleep(POLL_SECONDS)
            bar.update(total - state.waiting - bar.n)
        if state.training and state.training.state == Job.State.FAILED:
            errors.append(f'"{prompt.title}" could not be trained. {state.training.error}')
        if state.failed:
            errors.append(f'"{prompt.title}": {state.failed:,} essays could not be scored.')
    if errors:
        raise CommandError("\n".join(errors))


def _run_unattended_job(prompt: Prompt) -> bool:
    """Run one job of `prompt` whose queue has no live worker. Return True if there was one."""
    active_queues = jobs.get_live_queues()
    kinds_by_queue = {"training": Job.Kind.TRAIN, "scoring": Job.Kind.SCORE}
    kinds = [kind for queue, kind in kinds_by_queue.items() if queue not in active_queues]
    jobs.expire_leases()
    if lease := runner.claim_next_lease(kinds, "command", prompt=prompt):
        runner.execute_lease(lease)
    return lease is not None
