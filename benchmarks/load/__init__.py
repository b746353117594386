"""Load on PostgreSQL and Redis: a burst, a bulk import, growth, and the plagiarism index."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import servers
from tests.support.installation import LocalInstallation, run_in_subprocess

# By part name, which is also the name of the part's module.
DEFAULT_ESSAY_COUNTS = {"rush": 500, "bulk": 5000, "growth": 100_000, "index": 50_000}


def run_part(part: str, data_directory: Path, essay_count: int, embedded: bool) -> None:
    with servers.run_servers() as services, tempfile.TemporaryDirectory() as directory:
        environment = {} if embedded else servers.build_environment(*services)
        with LocalInstallation(Path(directory), environment) as site:
            site.attach_current_process()
            import_module(f"{__name__}.{part}").measure_part(site, data_directory, essay_count)


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks load")
    parser.add_argument("part", nargs="?", choices=DEFAULT_ESSAY_COUNTS, help="default: each")
    parser.add_argument("--essays", type=int, help="in place of the part's usual number")
    parser.add_argument("--embedded", action="store_true", help="on SQLite")
    options = parser.parse_args(arguments)
    for part in [options.part] if options.part else DEFAULT_ESSAY_COUNTS:
        run_in_subprocess(
            run_part,
            part,
            data_directory,
            options.essays or DEFAULT_ESSAY_COUNTS[part],
            options.embedded,
        )
