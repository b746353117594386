"""Agreement statistics compared with the expected values of RSMTool's test fixtures."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from corpora.schemas.agreement import EXPECTED_HEADINGS, read_scores
from corpora.tables.reader import load_table
from scoring.psychometrics.evaluation import evaluate_scores
from scoring.scale import Scale

TOLERANCE = 1e-6


def compute_statistics(path: Path) -> dict[str, Any]:
    """Return the statistics of the score table at `path`, in the layout of expected.json."""
    table = read_scores(load_table(path, EXPECTED_HEADINGS), [])
    statistics = asdict(
        evaluate_scores(
            table.machine, table.humans, Scale(0, 6), subgroups=table.subgroups, min_group_size=1
        )
    )
    for fairness in statistics["fairness"]:
        statistics["subgroups"] = {
            group["name"]: group | group["agreement"] for group in fairness["groups"]
        }
        statistics["fairness_adjusted_r2"] = fairness
    return statistics


def iterate_differences(
    expected: Mapping[str, Any], actual: Any, path: str
) -> Iterator[tuple[str, float]]:
    """Yield the key path and absolute difference of each number in `expected`.

    The difference is 0 if both values are None, and 1 if only one is.
    """
    for key, expected_value in expected.items():
        if isinstance(expected_value, str):
            continue
        entry = actual[key.removesuffix("_pct")]
        if isinstance(expected_value, dict):
            yield from iterate_differences(expected_value, entry, f"{path} {key}")
            continue
        value = entry["value"] if isinstance(entry, dict) else entry
        are_defined = None not in (expected_value, value)
        yield (
            f"{path} {key}",
            abs(expected_value - value) if are_defined else float(expected_value is not value),
        )


def run(data_directory: Path, arguments: list[str]) -> None:
    cases = json.loads((data_directory / "agreement" / "expected.json").read_text("utf-8"))
    errors = {
        path: error
        for name, expected in cases.items()
        for path, error in iterate_differences(
            expected, compute_statistics(data_directory / "agreement" / expected["file"]), name
        )
    }
    mismatches = [path for path, error in errors.items() if error > TOLERANCE]
    print(
        f"{len(errors)} figures, {len(mismatches)} wrong; "
        f"the largest gap is {max(errors.values()):.1e}"
    )
    for path in mismatches:
        print(f"{path}: off by {errors[path]:.1e}")
