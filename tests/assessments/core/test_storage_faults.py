"""A full disk and read-only storage, injected so that no test needs privileges."""

import errno
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DatabaseError, connection

from assessments import jobs
from assessments.assignments.services import submissions
from assessments.automated_scoring.selectors import scoring_status
from assessments.core import file_deletion, storage_faults
from assessments.core.outages import identify_outage
from assessments.courses.models import Course
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.jobs.status import record_heartbeat
from assessments.privacy.services import deletion
from config import cli
from tests.support import factories
from tests.support.factories import generate_essay_text, train_and_score

pytestmark = pytest.mark.usefixtures("isolated_storage")

FILE_FAULTS = [
    (errno.ENOSPC, "The disk is full", 507),
    (errno.EROFS, "Storage is read-only", 503),
    (errno.EACCES, "Storage is read-only", 503),
]


@contextmanager
def fail_writes(error_number):
    """Make the system calls that create or remove a file in storage fail."""
    real_open, real_remove = os.open, os.remove

    def check_path(path):
        if Path(path).is_relative_to(default_storage.location):
            raise OSError(error_number, os.strerror(error_number), str(path))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "open", lambda p, *a, **k: check_path(p) or real_open(p, *a, **k))
        patch.setattr(os, "remove", lambda p, **k: check_path(p) or real_remove(p, **k))
        yield


@contextmanager
def apply_temporary_sql(setup_sql, teardown_sql):
    with connection.cursor() as cursor:
        cursor.execute(setup_sql)
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute(teardown_sql)


def fill_database():
    """Return a context in which inserting a long essay raises the database's disk-full error."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
        return apply_temporary_sql(
            "PRAGMA max_page_count = 1", "PRAGMA max_page_count = 1000000000"
        )
    return apply_temporary_sql(
        "CREATE FUNCTION fail() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql;"
        "CREATE TRIGGER fail BEFORE INSERT ON assessments_submission EXECUTE FUNCTION fail()",
        "DROP FUNCTION fail CASCADE",
    )


def make_database_read_only():
    setting = (
        "PRAGMA query_only"
        if connection.vendor == "sqlite"
        else "SET default_transaction_read_only"
    )
    return apply_temporary_sql(f"{setting} = true", f"{setting} = false")


@pytest.mark.parametrize(("error_number", "cause", "status"), FILE_FAULTS)
def test_pages_and_health_check_report_file_fault(
    client, teacher, prompt, error_number, cause, status
):
    record_heartbeat("worker", "scoring")
    client.force_login(teacher)
    with fail_writes(error_number):
        upload = SimpleUploadedFile("essay.txt", b"Bees matter.")
        response = client.post(f"/prompts/{prompt.pk}/upload/", {"chosen": upload})
        assert (response.status_code, cause in response.text) == (status, True)
        health = client.get("/healthz")
        assert (health.status_code, cause in health.json()["detail"]) == (503, True)
    assert client.get("/healthz").json() == {"status": "ok"}


@pytest.mark.parametrize(("error_number", "cause"), [fault[:2] for fault in FILE_FAULTS[:2]])
def test_deferred_job_consumes_no_attempt_and_resumes(client, prompt, error_number, cause):
    record_heartbeat("worker", "scoring")
    factories.import_table(prompt, factories.build_essay_csv(6, 1))
    with fail_writes(error_number):
        for _ in range(4):
            jobs.resume_deferred_jobs(Job.objects.all())
            train_and_score()
    state = scoring_status.get_queue_state(prompt)
    assert (state.training.state, state.training.attempts) == ("pending", 0)
    assert cause in state.deferral_reason
    # The worker's storage may be on another machine than the web server's.
    assert cause in client.get("/healthz").json()["detail"]
    Job.objects.update(due_at=prompt.created_at)
    train_and_score()
    assert prompt.submissions.filter(machine_scores__isnull=False).count() == 7
    assert client.get("/healthz").status_code == 200


@pytest.mark.parametrize(
    ("inject_fault", "status", "code"),
    [(fill_database, 507, "disk_full"), (make_database_read_only, 503, "storage_read_only")],
)
def test_api_reports_database_fault(transactional_db, api, prompt, inject_fault, status, code):
    url, body = "submissions/", {"prompt": prompt.pk, "text": "Bees matter. " * 2000}
    with inject_fault():
        assert api.post(url, body, status)["code"] == code
        assert "database" in api.client.get("/healthz").json()["detail"]
    assert not prompt.submissions.exists()
    assert api.send_api_request("POST", url, body).status_code < 300


def test_sign_in_reports_read_only_database(transactional_db, client, teacher):
    with make_database_read_only():
        response = client.post("/login/", {"username": teacher, "password": factories.PASSWORD})
    assert (response.status_code, "database is read-only" in response.text) == (503, True)


def test_command_reports_storage_fault(transactional_db, tmp_path, monkeypatch):
    (table := tmp_path / "essays.csv").write_bytes(factories.build_essay_csv())
    monkeypatch.setattr(sys, "argv", ["secondreader", "import_essays", str(table)])
    with fail_writes(errno.ENOSPC), pytest.raises(SystemExit, match="The disk is full"):
        cli.main()
    assert not Course.objects.exists()


def test_import_deletes_upload_on_database_error(transactional_db, prompt):
    with make_database_read_only(), pytest.raises(DatabaseError):
        factories.import_table(prompt)
    assert default_storage.listdir("uploads") == ([], [])


def test_worker_retries_deferral_until_database_is_writable(transactional_db, prompt, monkeypatch):
    submissions.create_submission(prompt, generate_essay_text(3))
    lease = runner.claim_next_lease([Job.Kind.TRAIN], "worker")
    fault = make_database_read_only()
    fault.__enter__()
    monkeypatch.setattr(runner.time, "sleep", lambda seconds: fault.__exit__(None, None, None))
    runner.execute_lease(lease, exit_if_hung=True)
    job = jobs.filter_jobs_by_subject(Job.Kind.TRAIN, prompt).get()
    assert (job.state, job.attempts) == ("pending", 0)
    assert job.error == storage_faults.DATABASE_READ_ONLY.message


def test_pending_file_deletions_complete_once_storage_is_writable(
    transactional_db, trained_prompt, teacher
):
    version = trained_prompt.active_version
    file_names = [version.file.name, version.inputs.name, version.space.file.name]
    with fail_writes(errno.EROFS):
        deletion.delete_essay(trained_prompt.submissions.first(), teacher)
        assert file_deletion.delete_pending_files() == 3
    assert all(map(default_storage.exists, file_names))
    runner.sweep_jobs()
    assert not any(map(default_storage.exists, file_names))
    assert file_deletion.count_pending_deletions() == 0


def test_failed_write_leaves_no_partial_file():
    class FailingFile(ContentFile):
        def chunks(self, chunk_size=None):
            yield b"first chunk"
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        default_storage.save("models/partial.zip", FailingFile(b""))
    assert default_storage.listdir("models") == ([], [])


@pytest.mark.parametrize(
    "error", [ValueError(), FileNotFoundError(), PermissionError(errno.EACCES, "", "/elsewhere")]
)
def test_other_errors_are_not_outages(error):
    assert identify_outage(error) is None
