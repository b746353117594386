"""Fault injection: essays arrive over HTTP while workers, Redis and PostgreSQL fail.

It runs on a temporary PostgreSQL and Redis, then on the embedded default. It needs no data set.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import servers
from tests.support.installation import LocalInstallation, run_in_subprocess

ENVIRONMENT = {"DJANGO_SETTINGS_MODULE": "benchmarks.faults.settings", "JOB_LEASE_SECONDS": "10"}
ESSAY_COUNT, SHORT_ESSAY_COUNT = 2000, 160


def run_on_servers(essay_count: int) -> Counter[str]:
    with (
        servers.run_servers() as (postgres, broker),
        tempfile.TemporaryDirectory() as directory,
        LocalInstallation(
            Path(directory), ENVIRONMENT | servers.build_environment(postgres, broker)
        ) as site,
    ):
        site.attach_current_process()
        from benchmarks.faults.scenarios import FaultInjector

        return FaultInjector(site).inject_server_faults(essay_count, postgres, broker)


def run_embedded(essay_count: int) -> Counter[str]:
    with (
        tempfile.TemporaryDirectory() as directory,
        LocalInstallation(Path(directory), ENVIRONMENT) as site,
    ):
        site.attach_current_process()
        from benchmarks.faults.scenarios import FaultInjector

        return FaultInjector(site).inject_embedded_faults(essay_count)


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks faults")
    parser.add_argument("--short", action="store_true", help="every fault, with few essays")
    essay_count = SHORT_ESSAY_COUNT if parser.parse_args(arguments).short else ESSAY_COUNT
    print("On PostgreSQL and Redis", flush=True)
    total = run_in_subprocess(run_on_servers, essay_count)
    print("On the embedded default", flush=True)
    total += run_in_subprocess(run_embedded, essay_count // 5)
    print(
        ", ".join(f"{name} {total[name]}" for name in ("accepted", "scored", "lost", "duplicated"))
    )
    sys.exit(1 if total["lost"] or total["duplicated"] or total["problems"] else 0)
