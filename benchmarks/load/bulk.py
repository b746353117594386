"""Throughput of `import_essays` with workers, compared with `grade` on the same essays."""

import time
from pathlib import Path

from assessments.jobs.kinds import QUEUES
from assessments.jobs.status import get_live_workers
from benchmarks.data import load_asap
from benchmarks.spine import write_table, write_task_options
from tests.support.installation import LocalInstallation, wait_until

SCORING_WORKERS = 2


def measure_part(site: LocalInstallation, data_directory: Path, essay_count: int) -> None:
    essay_set, *other_sets = load_asap(data_directory)
    graded, test = essay_set.split_train_test(0)
    # No prompt has enough essays, and synthetic ones would all be similar to their originals.
    new = [*test, *(essay for other in other_sets for essay in other.essays)][:essay_count]
    options, directory = write_task_options(essay_set, site.root_directory), site.root_directory

    started = time.perf_counter()
    tables = (
        write_table(directory / "new.csv", (), new),
        write_table(directory / "graded.csv", graded),
    )
    site.run_management_command("grade", tables[0], "--graded", tables[1], *options)
    grade_rate = essay_count / (time.perf_counter() - started)

    site.environment = {**site.environment, "SCORING_WORKERS": str(SCORING_WORKERS)}
    site.start_process_group("--no-demo")
    # One worker for each other queue except mail. Their start-up is excluded from the timing.
    wait_until(
        lambda: get_live_workers().count() == SCORING_WORKERS + len(QUEUES) - 2, "the workers"
    )
    started = time.perf_counter()
    site.run_management_command(
        "import_essays", write_table(directory / "all.csv", graded, new), *options
    )
    seconds = time.perf_counter() - started
    print(
        f"Training on {len(graded):,} essays and scoring {essay_count:,} new ones, "
        "new essays a second:",
        f"grade {grade_rate:.0f}, import {essay_count / seconds:.0f}, "
        f"ratio {essay_count / seconds / grade_rate:.2f}",
    )
