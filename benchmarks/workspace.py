"""The server time and query count of opening the next essay, at 30 and 2,000 essays."""

import argparse
import sys
from functools import partial
from pathlib import Path

from benchmarks.page_timing import Timings, create_installation, measure_best_time
from tests.support.installation import LocalInstallation, run_in_subprocess

ESSAY_COUNTS = (30, 2_000)
MAX_SECONDS = 0.1
REPEAT_COUNT = 9


def measure_next_essay(site: LocalInstallation, essay_count: int) -> Timings:
    site.attach_current_process()
    from django.db import connection
    from django.test import Client

    from tests.support.factories import make_course, make_user
    from tests.support.workspace_class import list_next_essay_urls, make_half_graded_class

    course = make_course()
    teacher = make_user(course=course, role="teacher")
    prompt = make_half_graded_class(course, teacher, essay_count)
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(teacher, "django.contrib.auth.backends.ModelBackend")

    def open_essay(url: str) -> None:
        if b'id="grading"' not in client.get(url, follow=True).content:
            raise RuntimeError(f"{url} did not open the workspace")

    return {
        label: measure_best_time(partial(open_essay, url), REPEAT_COUNT)
        for label, url in list_next_essay_urls(prompt).items()
    }


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks workspace")
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    options = parser.parse_args(arguments)
    results = []
    for essay_count in ESSAY_COUNTS:
        with create_installation(options.postgres) as site:
            results.append(run_in_subprocess(measure_next_essay, site, essay_count))
    print(f"{'':16}" + "".join(f"{count:>17,} essays" for count in ESSAY_COUNTS))
    has_passed = True
    for label in results[0]:
        row = [result[label] for result in results]
        print(f"{label:16}" + "".join(f"{1000 * s:9.0f} ms,{n:3} queries" for s, n in row))
        has_passed &= all(seconds < MAX_SECONDS and count <= row[0][1] for seconds, count in row)
    if not has_passed:
        sys.exit(f"A time is over {1000 * MAX_SECONDS:.0f} ms, or a query count grows.")
