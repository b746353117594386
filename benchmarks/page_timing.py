"""Timing of requests on a temporary installation."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import servers
from tests.support.installation import LocalInstallation

REPEAT_COUNT = 5

# Seconds and query count, by step name.
Timings = dict[str, tuple[float, int]]


def measure_best_time(
    step: Callable[[], object], repeat_count: int = REPEAT_COUNT
) -> tuple[float, int]:
    """Return the minimum seconds over `repeat_count` calls of `step`, and the last query count."""
    from django.db import connection

    # PostgreSQL runs in another process, whose time only the wall clock includes.
    clock = time.process_time if connection.vendor == "sqlite" else time.perf_counter
    seconds, queries = [], [0]

    def count_query(execute: Callable[..., object], *arguments: object) -> object:
        queries[0] += 1
        return execute(*arguments)

    for _ in range(repeat_count):
        with connection.execute_wrapper(count_query):
            queries[0], started = 0, clock()
            step()
            seconds.append(clock() - started)
    return min(seconds), queries[0]


@contextmanager
def create_installation(use_postgres: bool) -> Iterator[LocalInstallation]:
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = (
            servers.build_environment(*stack.enter_context(servers.run_servers()))
            if use_postgres
            else {}
        )
        yield LocalInstallation(directory, environment)
