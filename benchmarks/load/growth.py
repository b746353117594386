"""Time per essay and worker memory as an installation grows tenfold, in prompts of 100 essays."""

import csv
import random
import time
from pathlib import Path

import psutil

from assessments.jobs.status import get_live_workers
from benchmarks.data import SCORE, load_asap
from tests.support.installation import LocalInstallation, parse_worker_pid, wait_until

CLASS_SIZE, GRADED_COUNT = 100, 30
MEGABYTE = 2**20


def measure_part(site: LocalInstallation, data_directory: Path, essay_count: int) -> None:
    essays = load_asap(data_directory)[3].essays
    site.start_process_group("--only", "sweeper")
    site.start_process_group("--only", "worker", "--queue", "scoring", "--queue", "training")
    wait_until(lambda: get_live_workers().count() == 2, "workers")
    workers = {
        worker.queue: psutil.Process(parse_worker_pid(worker.name)) for worker in get_live_workers()
    }
    prompt_count = essay_count // CLASS_SIZE
    for numbers in (range(prompt_count // 10), range(prompt_count // 10, prompt_count)):
        with (table := site.root_directory / "essays.csv").open(
            "w", encoding="utf-8", newline=""
        ) as file:
            writer = csv.writer(file)
            writer.writerow(("prompt", "id", "text", "score"))
            for number in numbers:
                for index, essay in enumerate(random.Random(number).sample(essays, CLASS_SIZE)):
                    score = essay.scores[SCORE] if index < GRADED_COUNT else ""
                    writer.writerow((number, essay.id, essay.text, score))
        started, before = time.perf_counter(), _sum_cpu_seconds(workers)
        site.run_management_command("import_essays", table, "--scale", "0:3")
        ms_per_essay = 1000 / (len(numbers) * CLASS_SIZE)
        print(
            f"Up to {numbers.stop * CLASS_SIZE:,} essays in {numbers.stop:,} prompts:",
            f"{(time.perf_counter() - started) * ms_per_essay:.1f} ms an essay,",
            f"{(_sum_cpu_seconds(workers) - before) * ms_per_essay:.1f} ms of the workers' CPU;",
            *(
                f"{name} {worker.memory_info().rss // MEGABYTE} MB"
                for name, worker in workers.items()
            ),
            flush=True,
        )


def _sum_cpu_seconds(workers: dict[str, psutil.Process]) -> float:
    return sum(sum(worker.cpu_times()[:2]) for worker in workers.values())
