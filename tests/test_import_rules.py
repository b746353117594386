"""Import rules for tests and benchmarks. import-linter's wildcards cannot match `test_*`."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def find_imports(source):
    """Yield each name that `source` imports, split at dots. A relative one starts with ""."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from ([*module.split("."), alias.name] for alias in node.names)


def is_forbidden_in_tests(parts):
    is_test_module = parts[0] in ("tests", "") and any(part.startswith("test_") for part in parts)
    return is_test_module or parts[0] == "benchmarks"


def is_forbidden_in_benchmarks(parts):
    return parts[0] == "tests" and parts[:2] != ["tests", "support"]


@pytest.mark.parametrize(
    ("directory", "is_forbidden"),
    [("tests", is_forbidden_in_tests), ("benchmarks", is_forbidden_in_benchmarks)],
)
def test_directory_has_no_forbidden_import(directory, is_forbidden):
    violations = [
        f"{path.relative_to(ROOT)} imports {'.'.join(parts)}"
        for path in (ROOT / directory).rglob("*.py")
        for parts in find_imports(path.read_bytes())
        if is_forbidden(parts)
    ]
    assert violations == []


@pytest.mark.parametrize(
    ("source", "is_forbidden"),
    [
        ("import benchmarks.data", is_forbidden_in_tests),
        ("from tests.corpora import test_limits", is_forbidden_in_tests),
        ("from .test_limits import create_file", is_forbidden_in_tests),
        ("from tests import conftest", is_forbidden_in_benchmarks),
    ],
)
def test_forbidden_import_is_detected(source, is_forbidden):
    assert any(map(is_forbidden, find_imports(source)))
