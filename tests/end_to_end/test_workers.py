"""`start` with real Celery workers, on the test session's database and broker."""

import os
import re
import signal
import socket
import time

from django.db.models import Count

from assessments.automated_scoring.models.scores import MachineScore
from assessments.jobs.models import Job, Worker
from tests.support.factories import generate_essay_text, import_table, submit_essay_batch
from tests.support.installation import is_process_group_alive, parse_worker_pid, wait_until

SCORING_WORKER_ARGUMENTS = ("--only", "worker", "--queue", "scoring")


def submit_generated_essays(prompt, count, start_index=0):
    numbers = range(start_index, start_index + count)
    submit_essay_batch(prompt, [(f"n{n}", generate_essay_text(n % 6 + 1, n)) for n in numbers])


def suspend_scoring_worker(prompt):
    """Send SIGSTOP to a worker that holds a lease, and return its process id."""
    running = Job.objects.filter(kind=Job.Kind.SCORE, state="running")
    while True:
        submit_generated_essays(prompt, 30, prompt.submissions.count())
        name = wait_until(
            running.values_list("worker", flat=True).first, "a claim", poll_interval=0.01
        )
        os.kill(parse_worker_pid(name), signal.SIGSTOP)
        if running.filter(worker=name).exists():
            return parse_worker_pid(name)
        os.kill(parse_worker_pid(name), signal.SIGCONT)


def assert_all_scored_once(prompt):
    unfinished = prompt.jobs.filter(kind=Job.Kind.SCORE).exclude(state="done")
    wait_until(lambda: not unfinished.exists(), "the scores")
    counts = prompt.submissions.annotate(scores=Count("machine_scores"))
    assert set(counts.values_list("scores", flat=True)) == {1}


def test_start_serves_trains_scores_and_stops_on_ctrl_c(site, prompt):
    process = site.start_process_group("--queue", "scoring", "--queue", "training")
    site.wait_until_healthy()
    assert re.search(r"password: \w{20}", site.log)
    import_table(prompt)
    assert_all_scored_once(prompt)
    assert MachineScore.objects.count() == 36

    signalled_at = time.monotonic()
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == 0
    assert time.monotonic() - signalled_at < 15
    assert not is_process_group_alive(process)
    assert not Worker.objects.exists()
    assert "Traceback" not in site.log


def test_killed_workers_lose_and_duplicate_no_scores(site, trained_prompt):
    site.start_process_group("--only", "sweeper")
    workers = site.start_process_group(*SCORING_WORKER_ARGUMENTS)

    os.kill(suspend_scoring_worker(trained_prompt), signal.SIGKILL)
    assert_all_scored_once(trained_prompt)

    suspend_scoring_worker(trained_prompt)
    site.kill_process_group(workers)
    site.start_process_group(*SCORING_WORKER_ARGUMENTS)
    assert_all_scored_once(trained_prompt)
    assert Job.objects.filter(kind=Job.Kind.SCORE, attempts=2).count() >= 2


def test_sigterm_stops_a_stuck_worker_and_releases_its_lease(site, trained_prompt):
    process = site.start_process_group(*SCORING_WORKER_ARGUMENTS)
    suspend_scoring_worker(trained_prompt)
    signalled_at = time.monotonic()
    process.terminate()
    assert process.wait(60) == 0
    assert time.monotonic() - signalled_at < 15
    assert not is_process_group_alive(process)
    unfinished = Job.objects.filter(kind=Job.Kind.SCORE).exclude(state="done")
    assert set(unfinished.values_list("state", "attempts")) == {("pending", 0)}


def test_start_reports_port_in_use_before_creating_admin(site):
    with socket.create_server(("127.0.0.1", site.port)):
        assert site.start_process_group().wait(120) == 1
    assert f"Cannot listen on 127.0.0.1, port {site.port}" in site.log
    assert "password" not in site.log
