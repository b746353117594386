"""The scoring progress of a prompt or a submission."""

from dataclasses import dataclass
from typing import Literal, cast

from django.db.models import Count

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.jobs.models import Job
from assessments.jobs.requests import filter_jobs_by_subject
from assessments.jobs.status import (
    UNFINISHED_STATES,
    get_deferral_reason,
)

ScoringStatus = Literal["waiting", "queued", "running", "done", "failed"]


@dataclass(frozen=True)
class QueueState:
    """The counts of a prompt's scoring jobs by state, and its training job."""

    # Jobs blocked on the prompt's first model, or on a rebuild of its active model.
    waiting: int
    queued: int
    running: int
    failed: int
    training: Job | None
    # The reason that training or scoring is deferred, or "". Deferred jobs resume automatically.
    deferral_reason: str = ""

    @property
    def is_busy(self) -> bool:
        """True if a job will still run without user action."""
        is_training = self.training is not None and self.training.state in UNFINISHED_STATES
        return is_training or bool(self.queued or self.running)

    @property
    def is_updating_scores(self) -> bool:
        """Like `is_busy`, but False if only a deferred training job remains.

        An outage such as a missing encoder can last for days, while the active version scores on.
        """
        is_deferred = self.training is not None and bool(self.training.error_code)
        return bool(self.waiting or self.queued or self.running) if is_deferred else self.is_busy


def get_queue_state(prompt: Prompt) -> QueueState:
    # Read in pipeline order, so that a promotion between two queries is never missed.
    training = filter_jobs_by_subject(Job.Kind.TRAIN, prompt).first()
    has_model = Prompt.objects.filter(pk=prompt.pk, active_version__rebuild_state="").exists()
    jobs = prompt.jobs.filter(kind=Job.Kind.SCORE, state__in=(*UNFINISHED_STATES, Job.State.FAILED))
    counts = dict(jobs.values_list("state").annotate(Count("pk")))
    pending_count = counts.get(Job.State.PENDING, 0)
    return QueueState(
        waiting=0 if has_model else pending_count,
        queued=pending_count if has_model else 0,
        running=counts.get(Job.State.RUNNING, 0),
        failed=counts.get(Job.State.FAILED, 0),
        training=training,
        deferral_reason=get_deferral_reason(
            prompt.jobs.filter(kind__in=(Job.Kind.TRAIN, Job.Kind.SCORE))
        ),
    )


def get_scoring_status(submission: Submission) -> ScoringStatus:
    """Return the status of the scoring job of `submission`.

    A submission that is queued for a newer version keeps the score of the previous one.
    """
    job = filter_jobs_by_subject(Job.Kind.SCORE, submission)
    columns = job.values_list("state", "error", "prompt__active_version__rebuild_state")
    state, error, rebuild_state = columns.first() or ("done", "", None)
    if state == Job.State.PENDING:
        return "queued" if rebuild_state == "" and not error else "waiting"
    return cast(ScoringStatus, state)
