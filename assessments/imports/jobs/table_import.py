"""The job that imports a table."""

from assessments import jobs
from assessments.assignments.models.batches import Import
from assessments.imports.services.import_options import ImportOptions
from assessments.imports.services.import_plans import plan_import
from assessments.imports.services.imports import (
    delete_hidden_rows,
    delete_import_file,
    write_import,
)
from scoring.errors import InputError


def run_import_job(lease: jobs.Lease) -> None:
    """Import the table of `lease.job`. On InputError, delete its hidden rows and its file."""
    batch = Import.objects.select_related("course").get(job=lease.job)
    if not batch.file:
        raise InputError(f"{batch.file_name} was refused and not kept. Upload it again.")
    options = ImportOptions(**batch.options)
    lease.report_progress(0, "Checking the table")
    delete_hidden_rows(batch)
    with batch.file.open("rb") as file:
        content = file.read()
    try:
        plans = plan_import(batch.course, batch.file_name, content, options)
        write_import(batch, plans, options, lease, lease.report_progress)
    except InputError:
        delete_hidden_rows(batch)
        delete_import_file(batch)
        raise
