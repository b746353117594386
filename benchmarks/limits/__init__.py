"""Boundary tests of each documented limit, under memory and time limits."""

import argparse
import sys
from importlib.resources import files
from pathlib import Path

from benchmarks.data import read_rows
from benchmarks.limits import api, commands
from benchmarks.limits.trials import ProseGenerator


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks limits")
    parser.add_argument("--past", action="store_true", help="only the refusals; it needs no data")
    parser.add_argument("--only", default="", metavar="WORDS", help="limits whose name has these")
    options = parser.parse_args(arguments)
    essay_directory = (
        Path(str(files("assessments") / "demo")) if options.past else data_directory / "asap"
    )
    prose = ProseGenerator([row["text"] for row in read_rows(essay_directory / "essays.csv")])
    exceed_options = (True,) if options.past else (False, True)
    failure_count = 0
    for part in (commands, api):
        for trial in part.run_trials(prose, exceed_options, options.only):
            print(trial, flush=True)
            failure_count += not trial.passed
    if failure_count:
        sys.exit(f"{failure_count} trials failed.")
