"""The job protocol, with handlers that need no model."""

import logging
import threading
import time
from dataclasses import replace
from datetime import timedelta

import pytest
from celery import Celery
from django.db import connection
from django.db.models.functions import Now

from assessments import jobs
from assessments.assignments.services import submissions
from assessments.automated_scoring.selectors import scoring_status
from assessments.courses.models import Course
from assessments.jobs import runner
from assessments.jobs.kinds import JOB_KINDS
from assessments.jobs.models import Job, Worker
from scoring.errors import InputError
from tests.support import factories
from tests.support.installation import find_free_port

SCORE, TRAIN = Job.Kind.SCORE, Job.Kind.TRAIN


def queue_essays(prompt, count):
    factories.submit_essay_batch(prompt, [(f"e{n}", "Bees matter.") for n in range(count)])
    return Job.objects.filter(kind=SCORE, prompt=prompt).order_by("pk")


def claim_scoring_jobs(worker="a"):
    return jobs.claim_jobs(
        Job.objects.filter(kind=SCORE, state="pending").order_by("priority", "pk"), worker
    )


def expire_all_leases():
    Job.objects.filter(state="running").update(leased_until=Now() - timedelta(seconds=1))
    jobs.expire_leases()


def complete_lease(lease):
    with lease.complete_jobs():
        pass


def raise_unexpected_error(lease):
    raise KeyError("a sentence of the " + "essay")


def raise_input_error(lease):
    raise InputError("The prompt has no rubric.")


@pytest.fixture
def training_handler_setter(monkeypatch):
    def set_handler(handler):
        kind = replace(JOB_KINDS[TRAIN], handler=handler)
        monkeypatch.setitem(JOB_KINDS, TRAIN, kind)

    return set_handler


def test_scoring_job_without_model_consumes_no_attempt(prompt):
    essay = submissions.create_submission(prompt, "Bees matter.")
    assert runner.run_due_jobs([SCORE]) == 0
    assert scoring_status.get_scoring_status(essay) == "waiting"
    assert jobs.filter_jobs_by_subject(SCORE, essay).get().attempts == 0
    assert scoring_status.get_queue_state(prompt).waiting == 1


def test_batch_has_one_prompt_and_one_priority(prompt):
    queue_essays(prompt, 270)
    queue_essays(factories.make_prompt(), 5)
    urgent = submissions.create_submission(prompt, "Someone is waiting for this.")
    assert [job.subject_id for job in claim_scoring_jobs().jobs] == [urgent.pk]
    assert [len(claim_scoring_jobs().jobs) for _ in range(3)] == [250, 20, 5]
    assert claim_scoring_jobs() is None


def test_expired_lease_cannot_store_result(prompt):
    queue_essays(prompt, 2)
    stale = claim_scoring_jobs("slow")
    expire_all_leases()
    with pytest.raises(jobs.LeaseLostError), stale.complete_jobs():
        pytest.fail("The block must not run.")


def test_failing_job_does_not_exhaust_other_jobs_in_batch(prompt):
    failing_job, *other_jobs = queue_essays(prompt, 4)
    while lease := claim_scoring_jobs():
        if failing_job in lease.jobs:
            expire_all_leases()
        else:
            complete_lease(lease)
    failing_job.refresh_from_db()
    assert (failing_job.state, failing_job.attempts) == ("failed", 3)
    assert "tried 3 times" in failing_job.error
    assert Job.objects.filter(kind=SCORE, state="done").count() == len(other_jobs)
    assert scoring_status.get_queue_state(prompt).failed == 1

    assert jobs.retry_failed_jobs(prompt.jobs.all()) == 1
    assert claim_scoring_jobs().jobs == [failing_job]


def test_released_lease_consumes_no_attempt(prompt):
    queued = queue_essays(prompt, 3)
    claim_scoring_jobs().release_jobs()
    assert set(queued.values_list("state", "attempts")) == {("pending", 0)}


def test_requests_while_running_coalesce_into_one_rerun(prompt):
    jobs.request_job(TRAIN, prompt)
    jobs.request_job(TRAIN, prompt)
    lease = runner.claim_next_lease([TRAIN], "a")
    jobs.request_job(TRAIN, prompt)
    jobs.request_job(TRAIN, prompt)
    assert runner.claim_next_lease([TRAIN], "b") is None
    complete_lease(lease)
    complete_lease(runner.claim_next_lease([TRAIN], "b"))
    assert runner.claim_next_lease([TRAIN], "b") is None


def test_unexpected_error_is_retried_and_message_is_not_logged(
    prompt, training_handler_setter, caplog
):
    training_handler_setter(raise_unexpected_error)
    jobs.request_job(TRAIN, prompt)
    with caplog.at_level(logging.ERROR):
        for _ in range(3):
            Job.objects.update(due_at=Now() - timedelta(seconds=1))
            runner.execute_lease(runner.claim_next_lease([TRAIN], "a"))
    job = Job.objects.get()
    assert (job.state, job.attempts) == ("failed", 3)
    assert "KeyError" in caplog.text
    assert "a sentence of the essay" not in caplog.text + job.error


def test_input_error_fails_job_without_retry(prompt, training_handler_setter):
    training_handler_setter(raise_input_error)
    jobs.request_job(TRAIN, prompt)
    runner.run_due_jobs([TRAIN])
    assert Job.objects.values_list("state", "attempts", "error").get() == (
        "failed",
        1,
        "The prompt has no rubric.",
    )


def test_job_with_deleted_subject_is_deleted(db):
    course = factories.make_course()
    jobs.request_job(TRAIN, course)
    course.delete()
    with pytest.raises(jobs.LeaseLostError):
        runner.claim_next_lease([TRAIN], "a").get_subject(Course.objects.all())
    assert not Job.objects.exists()


def test_worker_with_stale_heartbeat_is_not_live(db):
    worker = Worker.objects.create(name="a", queue="scoring", seen_at=Now())
    assert jobs.has_live_scoring_worker()
    worker.seen_at = Now() - timedelta(minutes=1)
    worker.save()
    assert not jobs.has_live_scoring_worker()


def test_lease_is_renewed_while_job_runs(transactional_db, prompt, settings):
    settings.JOB_LEASE_SECONDS = 0.3
    job = queue_essays(prompt, 1)
    lease = claim_scoring_jobs()
    initial_expiry, deadline = lease.job.leased_until, time.monotonic() + 30
    with lease.keep_alive():
        while job.get().leased_until == initial_expiry and time.monotonic() < deadline:
            time.sleep(0.02)
    assert job.get().leased_until > initial_expiry


def test_concurrent_workers_claim_disjoint_jobs(transactional_db, prompt, monkeypatch):
    monkeypatch.setitem(JOB_KINDS, SCORE, replace(JOB_KINDS[SCORE], batch_size=3))
    queued = queue_essays(prompt, 90)
    claimed, barrier = [], threading.Barrier(6)

    def drain_queue(name):
        barrier.wait()
        while lease := claim_scoring_jobs(name):
            claimed.extend(job.pk for job in lease.jobs)
            complete_lease(lease)
        connection.close()

    threads = [threading.Thread(target=drain_queue, args=(str(n),)) for n in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(claimed) == [job.pk for job in queued]


def test_submission_succeeds_while_broker_is_down(transactional_db, prompt, monkeypatch):
    unreachable_app = Celery(broker=f"redis://127.0.0.1:{find_free_port()}", set_as_current=False)
    unreachable_app.conf.update(
        task_publish_retry=False, broker_transport_options={"max_retries": 0}
    )
    monkeypatch.setattr(jobs.queues, "get_celery_app", lambda: unreachable_app)
    monkeypatch.setattr(jobs.queues, "_backoff_deadline", 0)
    essay = submissions.create_submission(prompt, "Bees matter.")
    assert jobs.queues._backoff_deadline > 0
    assert jobs.filter_jobs_by_subject(SCORE, essay).get().state == "pending"


def test_batch_size_is_reduced_after_interactive_job(prompt, monkeypatch):
    monkeypatch.setattr(jobs.leases, "INTERACTIVE_WINDOW", timedelta(hours=1))
    queue_essays(prompt, 20)
    submissions.create_submission(prompt, "Someone is waiting for this.")
    complete_lease(claim_scoring_jobs())
    assert len(claim_scoring_jobs().jobs) == jobs.leases.REDUCED_BATCH_SIZE
