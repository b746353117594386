"""Helpers that run management commands, in a subprocess or in this process."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

from django.core.management import call_command

MANAGE = Path(__file__).parents[2] / "manage.py"


def run_command(*arguments, cwd=None, **environment):
    inherited = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
    return subprocess.run(
        [sys.executable, MANAGE, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env=inherited | environment,
        timeout=300,
    )


def get_command_output(*arguments, **options):
    result = run_command(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def get_command_rows(*arguments, **options):
    return list(csv.DictReader(io.StringIO(get_command_output(*arguments, **options))))


def get_command_error(*arguments, **options):
    """Assert that the command exits with status 1 and one line of stderr, and return that line."""
    result = run_command(*arguments, **options)
    assert (result.returncode, result.stdout) == (1, "")
    (message,) = result.stderr.splitlines()
    return message


def write_csv(path, header, records):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *records])
    return path


def call_in_process(*arguments):
    """Run a command without subprocess start-up, and return its stdout and stderr."""
    stdout, stderr = io.StringIO(), io.StringIO()
    call_command(*map(str, arguments), stdout=stdout, stderr=stderr)
    return stdout.getvalue(), stderr.getvalue()


def get_rows_in_process(*arguments):
    return list(csv.DictReader(io.StringIO(call_in_process(*arguments)[0])))


def parse_rows_by_id(output: str) -> dict[str, dict[str, str]]:
    return {row["id"]: row for row in csv.DictReader(io.StringIO(output))}
