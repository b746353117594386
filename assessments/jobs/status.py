"""Job status queries and worker heartbeats."""

from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now

from assessments.jobs.leases import release_jobs
from assessments.jobs.models import Job, Worker

HEARTBEAT_SECONDS = 5
HEARTBEAT_TIMEOUT = timedelta(seconds=4 * HEARTBEAT_SECONDS)
UNFINISHED_STATES = (Job.State.PENDING, Job.State.RUNNING)


def get_deferral_reason(jobs: QuerySet[Job]) -> str:
    """Return why one of `jobs` is deferred, or an empty string if none is."""
    deferred = jobs.filter(state=Job.State.PENDING).exclude(error="")
    return next(iter(deferred.values_list("error", flat=True)[:1]), "")


def record_heartbeat(name: str, queue: str) -> None:
    if not Worker.objects.filter(name=name).update(seen_at=Now()):
        Worker.objects.create(name=name, queue=queue, seen_at=Now())


def deregister_worker(name: str) -> None:
    """Requeue the jobs of the worker `name` and delete its heartbeat, on a clean exit."""
    release_jobs(Job.objects.filter(worker=name))
    Worker.objects.filter(name=name).delete()


def get_live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gte=Now() - HEARTBEAT_TIMEOUT)


def get_live_queues() -> set[str]:
    return set(get_live_workers().values_list("queue", flat=True))


def has_live_scoring_worker() -> bool:
    """Return True if a scoring worker sent a heartbeat within `HEARTBEAT_TIMEOUT`."""
    return "scoring" in get_live_queues()
