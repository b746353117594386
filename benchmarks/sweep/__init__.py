"""CPU time of every feature through every interface, for 30 and for 1,900 students."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.sweep.inputs import SweepInputs, Timings
from tests.support.installation import LocalInstallation, run_in_subprocess

STUDENT_COUNTS = (30, 1900)
PARTS = ("site", "commands")


def run_part(part: str, data_directory: Path, student_count: int) -> Timings:
    with tempfile.TemporaryDirectory() as directory, LocalInstallation(Path(directory)) as site:
        if part == "site":
            site.attach_current_process()
        timings: Timings = import_module(f"{__name__}.{part}").measure_part(
            site, SweepInputs(data_directory, student_count)
        )
        return timings


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks sweep")
    parser.add_argument("part", nargs="?", choices=PARTS, help="default: each")
    selected_part = parser.parse_args(arguments).part
    print(f"{'CPU milliseconds':64}{STUDENT_COUNTS[0]:9,}{STUDENT_COUNTS[1]:9,}")
    for part in [selected_part] if selected_part else PARTS:
        small, large = (
            run_in_subprocess(run_part, part, data_directory, size) for size in STUDENT_COUNTS
        )
        for step in sorted(small, key=lambda step: (step[0], -large[step])):
            times = f"{1000 * small[step]:9,.0f}{1000 * large[step]:9,.0f}"
            print(f"{step[0]:9}{step[1]:55}{times}", flush=True)
