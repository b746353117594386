"""Checks of the project as a whole: its docs' examples, its lock files and its test policy."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PYTHON_EXAMPLES = {
    f"{page.name}-{index}": source
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    for index, source in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


def read_pins(lock_name):
    """Return the pinned version of each package in the lock file `lock_name`."""
    lines = (ROOT / lock_name).read_text().splitlines()
    return dict(line.split()[0].split("==") for line in lines if not line.startswith("#"))


@pytest.mark.parametrize("name", PYTHON_EXAMPLES)
def test_python_example_in_docs_runs_and_prints_a_result(name, capsys):
    exec(compile(PYTHON_EXAMPLES[name], name, "exec"), {})
    assert capsys.readouterr().out.strip()


def test_lock_files_satisfy_the_declared_ranges():
    runtime_pins, development_pins = map(read_pins, ("requirements.txt", "requirements-dev.txt"))
    assert runtime_pins.items() <= development_pins.items()
    for pins, ranges in (
        (runtime_pins, PROJECT["project"]["dependencies"]),
        (development_pins, PROJECT["dependency-groups"]["dev"]),
    ):
        for requirement in map(Requirement, ranges):
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier


@pytest.mark.parametrize("lock_name", ["requirements.txt", "requirements-dev.txt"])
def test_lock_file_has_no_address_and_no_benchmark_peer(lock_name):
    assert "://" not in (ROOT / lock_name).read_text()
    peers = {Requirement(peer).name for peer in PROJECT["dependency-groups"]["peers"]}
    assert not peers & read_pins(lock_name).keys()


def test_package_and_image_require_the_pinned_python():
    version = (ROOT / ".python-version").read_text().strip()
    assert PROJECT["project"]["requires-python"].startswith(f">={version},")
    assert f"FROM python:{version}-slim" in (ROOT / "Dockerfile").read_text()


@pytest.mark.parametrize(
    "source",
    ["def test_one(): pytest.skip('absent')", "pytest.importorskip('absent_module')"],
    ids=["test", "module"],
)
def test_skip_fails_only_in_ci(source, tmp_path):
    (tmp_path / "test_skipping.py").write_text(f"import pytest\n{source}")
    (tmp_path / "test_passing.py").write_text("def test_two(): pass")
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.no_skips"]
    local, in_ci = (
        subprocess.run(command, cwd=tmp_path, env=environment | {"CI": value}, capture_output=True)
        for value in ("", "true")
    )
    assert local.returncode == 0
    assert in_ci.returncode != 0
    assert b"A skipped test is a failure in CI" in in_ci.stdout
