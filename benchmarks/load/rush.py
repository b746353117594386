"""Scoring latency when a class submits within a minute, during continuous retraining."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

from django.db.models import Min

from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.selectors import scoring_status
from assessments.automated_scoring.services import training
from assessments.jobs.models import Job
from benchmarks.client import RetryingClient
from benchmarks.data import load_asap
from benchmarks.spine import write_table, write_task_options
from scoring.task import Essay
from tests.support.installation import LocalInstallation, wait_until

BURST_SECONDS = 60
IDLE_ESSAY_COUNT = 40


def measure_part(site: LocalInstallation, data_directory: Path, count: int) -> None:
    essay_set = load_asap(data_directory)[0]
    new, graded = (
        essay_set.essays[: count + IDLE_ESSAY_COUNT],
        essay_set.essays[count + IDLE_ESSAY_COUNT :],
    )
    client = RetryingClient.from_installation(site)
    site.start_process_group("--no-demo")
    site.wait_until_healthy()
    table = write_table(site.root_directory / "graded.csv", graded)
    site.run_management_command(
        "import_essays", table, *write_task_options(essay_set, site.root_directory)
    )
    prompt = Prompt.objects.get()
    unfinished = Job.objects.filter(state__in=("pending", "running"))
    wait_until(lambda: not unfinished.exists(), "idle workers", 900, poll_interval=0.5)

    for essay in new[:IDLE_ESSAY_COUNT]:
        client.submit_essay(prompt.pk, essay.id, essay.text)
        time.sleep(0.5)
    idle = _measure_latencies(prompt, client, new[:IDLE_ESSAY_COUNT])

    rng, started = random.Random(0), time.monotonic()
    arrivals = sorted(rng.uniform(0, BURST_SECONDS) for _ in range(count))
    dimensions = itertools.count(100)
    with ThreadPoolExecutor(100) as pool:
        futures = []
        for arrival, essay in zip(arrivals, new[IDLE_ESSAY_COUNT:], strict=True):
            if not unfinished.filter(kind=Job.Kind.TRAIN).exists():
                Prompt.objects.update(k=next(dimensions))
                training.request_training(prompt)
            time.sleep(max(0, started + arrival - time.monotonic()))
            futures.append(pool.submit(client.submit_essay, prompt.pk, essay.id, essay.text))
        for future in futures:
            future.result()
    burst = _measure_latencies(prompt, client, new[IDLE_ESSAY_COUNT:])
    print(
        f"Rush of {count}, with {prompt.versions.count() - 1} trainings finished in it:",
        f"{len(client.failure_statuses)} failed requests, "
        f"{scoring_status.get_queue_state(prompt).failed} failed jobs",
        f"\nWait for a score, median: idle {median(idle):.2f} s, rush {median(burst):.2f} s,",
        f"ratio {median(burst) / median(idle):.2f};",
        f"95th percentile {quantiles(burst, n=20)[-1]:.2f} s",
    )


def _measure_latencies(prompt: Prompt, client: RetryingClient, essays: list[Essay]) -> list[float]:
    """Return the seconds from each essay's first request until its first score was stored."""
    submissions = prompt.submissions.filter(external_id__in=[essay.id for essay in essays])
    wait_until(
        lambda: not submissions.filter(machine_scores=None).exists(),
        "the scores",
        poll_interval=0.5,
    )
    scored = submissions.values_list("external_id").annotate(Min("machine_scores__created_at"))
    return [
        scored_at.timestamp() - client.sent_at_by_id[essay_id] for essay_id, scored_at in scored
    ]
