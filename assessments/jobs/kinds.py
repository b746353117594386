"""The registry of job kinds. `assessments.job_kinds` fills it as Django starts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db.models import Q

if TYPE_CHECKING:
    from assessments.jobs.leases import Lease

SECONDS_PER_HOUR = 3600


@dataclass(frozen=True)
class JobKind:
    label: str
    # Each queue has dedicated workers, so its jobs never wait for those of another queue. With
    # None, threads of the sweeper run the jobs, and the handler must enforce its own timeout.
    queue: str | None
    handler: Callable[[Lease], None]
    # After this timeout the worker process exits and is replaced.
    timeout_seconds: int = SECONDS_PER_HOUR // 4
    # The maximum number of one prompt's jobs in a lease.
    batch_size: int = 1
    # Locks the rows that every writer locks before the job's row. It may raise `LeaseLostError`.
    lock: Callable[[Lease], None] | None = None
    # Returns the condition that a pending job must also meet to be claimed.
    is_ready: Callable[[], Q] = Q
    # Called at worker start-up, to preload what the first job needs.
    warm_up: Callable[[], None] | None = None


JOB_KINDS: dict[str, JobKind] = {}
# The names of each queue's kinds, in order of registration.
QUEUES: dict[str, tuple[str, ...]] = {}


def register_job_kind(name: str, kind: JobKind) -> None:
    """Register `kind` under `name`, which is stored in `Job.kind`."""
    if kind.queue and name not in JOB_KINDS:
        QUEUES[kind.queue] = (*QUEUES.get(kind.queue, ()), name)
    JOB_KINDS[name] = kind
