"""The job that screens an import's submissions."""

from assessments import jobs
from assessments.assignments.models.batches import Import
from assessments.wellbeing.services.screening import BATCH_SIZE, screen_submissions


def screen_import(lease: jobs.Lease) -> None:
    essays, last_pk = (
        lease.get_subject(Import.objects.all()).submissions.select_related("prompt"),
        0,
    )
    # Paginated, because SQLite cannot start a write while an older read cursor is open.
    while page := list(essays.filter(pk__gt=last_pk)[:BATCH_SIZE]):
        screen_submissions(page)
        last_pk = page[-1].pk
    with lease.complete_jobs():
        pass
