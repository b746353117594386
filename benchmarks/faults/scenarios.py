"""Fault scenarios, and the count of lost and duplicated results.

Import this module only after Django is configured for the installation.
"""

import itertools
import os
import random
import signal
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from django.db import connection
from django.db.models import Count

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.selectors import scoring_status
from assessments.automated_scoring.services import training
from assessments.demo import loader
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.jobs.status import get_live_workers
from benchmarks.client import RetryingClient
from benchmarks.faults.instrumentation import COMMIT_LOG_TABLE, CRASHING_ESSAY_ID
from benchmarks.servers import Postgres, Redis
from tests.support.installation import LocalInstallation, parse_worker_pid, wait_until

SENDER_THREAD_COUNT = 4
SCORING_WORKER_ARGUMENTS = ("--only", "worker", "--queue", "scoring")
DRAIN_TIMEOUT_SECONDS = 900


class FaultInjector:
    def __init__(self, site: LocalInstallation) -> None:
        """Train three versions of the demo prompt, so that promoting version 2 pins it."""
        self.site, self.problem_count, self.essay_numbers = site, 0, itertools.count()
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE {COMMIT_LOG_TABLE} (submission bigint, version bigint)")
        self.prompt = loader.load_demo().prompts.earliest("pk")
        Prompt.objects.exclude(pk=self.prompt.pk).delete()
        self.words = " ".join(self.prompt.submissions.values_list("text", flat=True)).split()
        runner.run_due_jobs([Job.Kind.TRAIN])
        for k in (10, 20):
            Prompt.objects.update(version_pinned=True, k=k)
            training.request_training(self.prompt)
            runner.run_due_jobs([Job.Kind.TRAIN])
        self.client = RetryingClient.from_installation(site)

    def inject_server_faults(
        self, essay_count: int, postgres: Postgres, broker: Redis
    ) -> Counter[str]:
        self.site.start_process_group("--only", "web")
        self.site.start_process_group("--only", "sweeper")
        workers = [self.site.start_process_group(*SCORING_WORKER_ARGUMENTS) for _ in range(2)]
        self.site.wait_until_healthy()
        batch_size = essay_count // 10

        with self.send_in_background(batch_size, "kill -9 of a worker's child"):
            os.kill(self.wait_for_scoring_worker(), signal.SIGKILL)
        with self.send_in_background(batch_size, "kill -9 of a whole worker"):
            process_group = os.getpgid(self.wait_for_scoring_worker())
            self.site.kill_process_group(
                next(worker for worker in workers if worker.pid == process_group)
            )
            self.site.start_process_group(*SCORING_WORKER_ARGUMENTS)
        broker.stop()
        with self.send_in_background(batch_size, "Redis stopped"):
            pass
        self.wait_until_idle()
        broker.start()
        with self.send_in_background(batch_size, "Redis flushed"):
            for _ in range(20):
                broker.client.flushall()
                time.sleep(0.05)
        with self.send_in_background(batch_size, "PostgreSQL crashed and restarted", may_fail=True):
            self.wait_for_scoring_worker(suspend=False)
            postgres.stop()
            postgres.start()
            connection.close()
        with self.send_in_background(batch_size, "messages repeated"):
            for _ in range(100):
                jobs.wake_worker("scoring")
        with self.send_in_background(batch_size, "every request sent twice", copies=2):
            pass
        broker.suspend_process()
        with self.send_in_background(batch_size, "Redis frozen"):
            pass
        broker.resume_process()
        with self.send_in_background(batch_size, "a model promoted"):
            self.wait_for_scoring_worker(suspend=False)
            training.promote_version(self.prompt.versions.get(number=2))
        with self.send_in_background(
            essay_count - 9 * batch_size, "an essay that crashes its worker"
        ):
            RetryingClient(self.client.url, self.client.token).submit_essay(
                self.prompt.pk, CRASHING_ESSAY_ID, self.generate_text(0)
            )
        self.wait_until_idle()
        # Workers also poll for jobs, which could mask a worker that has lost its broker connection.
        wait_until(lambda: not broker.client.llen("scoring"), "the workers to take their messages")
        crashed = Job.objects.get(kind=Job.Kind.SCORE, submission__external_id=CRASHING_ESSAY_ID)
        self.report_check(
            f'the crashing essay is {crashed.state}: "{crashed.error}"', crashed.state == "failed"
        )
        return self.count_results()

    def inject_embedded_faults(self, essay_count: int) -> Counter[str]:
        server = self.site.start_process_group("--queue", "scoring")
        for _ in range(2):
            self.site.wait_until_healthy()
            with self.send_in_background(essay_count // 2, "kill -9 of everything", may_fail=True):
                self.wait_for_scoring_worker()
                self.site.kill_process_group(server)
                server = self.site.start_process_group("--queue", "scoring")
        self.wait_until_idle()
        return self.count_results()

    def generate_text(self, number: int) -> str:
        """Return a distinct text for seed `number`, built from trigrams of the demo essays."""
        rng = random.Random(number)
        starts = (rng.randrange(len(self.words)) for _ in range(rng.randint(30, 60)))
        return " ".join(word for start in starts for word in self.words[start : start + 3])

    @contextmanager
    def send_in_background(
        self, count: int, fault: str, copies: int = 1, may_fail: bool = False
    ) -> Iterator[None]:
        """Send `count` essays during the block. A failed request is a problem unless `may_fail`."""
        self.client.failure_statuses.clear()
        self.client.latencies.clear()
        numbers = [
            number for number in itertools.islice(self.essay_numbers, count) for _ in range(copies)
        ]
        with ThreadPoolExecutor(SENDER_THREAD_COUNT) as pool:
            results = pool.map(self.send_essay, numbers)
            yield
            list(results)
        failure_count, max_latency = len(self.client.failure_statuses), max(self.client.latencies)
        summary = (
            f"{failure_count} of {len(self.client.latencies)} requests failed, "
            f"slowest {max_latency:.1f} s"
        )
        self.report_check(f"{fault}: {summary}", may_fail or not failure_count)

    def send_essay(self, number: int) -> None:
        self.client.submit_essay(self.prompt.pk, f"drill-{number}", self.generate_text(number))

    def wait_for_scoring_worker(self, suspend: bool = True) -> int:
        """Return the process id of a worker that holds a lease, after SIGSTOP if `suspend`."""
        worker_names = get_live_workers().values("name")
        running = Job.objects.filter(kind=Job.Kind.SCORE, state="running", worker__in=worker_names)

        def find_lease_holder() -> int | None:
            if not jobs.get_due_jobs(Job.Kind.SCORE).exists() and not running.exists():
                self.send_essay(next(self.essay_numbers))
            for name in set(running.values_list("worker", flat=True)):
                with suppress(ProcessLookupError):
                    os.kill(parse_worker_pid(name), signal.SIGSTOP if suspend else 0)
                    if running.filter(worker=name).exists():
                        return parse_worker_pid(name)
                    os.kill(parse_worker_pid(name), signal.SIGCONT)
            return None

        return wait_until(find_lease_holder, "a worker with a lease", poll_interval=0.01)

    def wait_until_idle(self) -> None:
        def is_idle() -> bool:
            state = scoring_status.get_queue_state(self.prompt)
            return not state.queued and not state.running

        wait_until(is_idle, "the queue to empty", DRAIN_TIMEOUT_SECONDS, poll_interval=0.5)

    def report_check(self, line: str, passed: bool) -> None:
        self.problem_count += not passed
        print(f"  {line}{'' if passed else '  <- WRONG'}", flush=True)

    def count_results(self) -> Counter[str]:
        """Count accepted, scored, lost and duplicated essays.

        An essay is scored if the active model version has a score for each of its traits.
        """
        self.prompt.refresh_from_db()
        accepted, trait_count = self.client.sent_at_by_id, self.prompt.traits.count()
        current = MachineScore.objects.filter_current().filter(version=self.prompt.active_version)
        counts = dict(current.values_list("submission__external_id").annotate(Count("pk")))
        lost_ids = [essay_id for essay_id in accepted if counts.get(essay_id) != trait_count]
        scored_count = len(accepted) - len(lost_ids)
        for job in Job.objects.filter(kind=Job.Kind.SCORE, submission__external_id__in=lost_ids):
            self.report_check(
                f"{job} is {job.state} after {job.attempts} attempts. {job.error}", False
            )
        stored = Counter(
            self.prompt.submissions.values_list("text", flat=True).exclude(
                external_id=CRASHING_ESSAY_ID
            )
        )
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT submission, version FROM {COMMIT_LOG_TABLE}")
            committed = Counter(cursor.fetchall())
        duplicate_count = sum(counter.total() - len(counter) for counter in (stored, committed))
        self.report_check(
            f"{committed.total():,} results were committed", committed.total() >= scored_count
        )
        return Counter(
            accepted=len(accepted),
            scored=scored_count,
            lost=len(lost_ids),
            duplicated=duplicate_count,
            problems=self.problem_count,
        )
