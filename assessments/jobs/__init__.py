"""The job protocol. The database holds all job state, and a Celery message only wakes a worker."""

from assessments.jobs.kinds import QUEUES
from assessments.jobs.leases import (
    Lease,
    LeaseLostError,
    claim_jobs,
    expire_leases,
    release_jobs,
    resume_deferred_jobs,
)
from assessments.jobs.queues import get_due_jobs, wake_worker
from assessments.jobs.requests import (
    build_job,
    filter_jobs_by_subject,
    request_job,
    request_rescoring,
    retry_failed_jobs,
)
from assessments.jobs.status import get_live_queues, has_live_scoring_worker

__all__ = [
    "QUEUES",
    "Lease",
    "LeaseLostError",
    "build_job",
    "claim_jobs",
    "expire_leases",
    "filter_jobs_by_subject",
    "get_due_jobs",
    "get_live_queues",
    "has_live_scoring_worker",
    "release_jobs",
    "request_job",
    "request_rescoring",
    "resume_deferred_jobs",
    "retry_failed_jobs",
    "wake_worker",
]
