"""The storage health check."""

from django.db import connection

from assessments.core import storage_faults
from assessments.core.storage_faults import Outage
from assessments.jobs.models import Job


def find_storage_fault() -> Outage | None:
    """Return a fault of this machine's directories, of the database, or of a worker's storage."""
    return storage_faults.probe_directories() or _probe_database() or _find_worker_fault()


def _probe_database() -> Outage | None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SHOW transaction_read_only")
            if cursor.fetchone()[0] == "on":
                return storage_faults.DATABASE_READ_ONLY
    # No query reports whether a database server's disk is full.
    return storage_faults.get_recent_database_fault()


def _find_worker_fault() -> Outage | None:
    faults = {fault.job_error_code: fault for fault in storage_faults.FAULTS}
    deferred = Job.objects.filter(state=Job.State.PENDING, error_code__in=faults)
    return next((faults[job.error_code] for job in deferred[:1]), None)
