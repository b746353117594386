"""ASAP prompts 1 and 4 through import, real workers and export, compared with `grade`.

Fold 0 is imported without its scores. It runs on the embedded default, then on PostgreSQL with
Redis.
"""

import argparse
import csv
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks import servers
from benchmarks.data import SCORE, EssaySet, load_asap
from scoring.psychometrics.agreement import compute_qwk
from scoring.task import Essay
from tests.support.commands import parse_rows_by_id
from tests.support.installation import LocalInstallation

# QWK of edX's open-source scorer EASE on the same fold, by prompt.
EASE_QWK = {"1": 0.830, "4": 0.705}


def write_table(path: Path, graded: Sequence[Essay], new: Sequence[Essay] = ()) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("id", "text", "score", "rater1", "rater2"))
        writer.writerows((e.id, e.text, e.scores[SCORE], *e.ratings[SCORE]) for e in graded)
        writer.writerows((e.id, e.text, "", "", "") for e in new)
    return path


def write_task_options(essay_set: EssaySet, directory: Path) -> list[object]:
    """Write the task's texts to `directory`, and return options for `import_essays` or `grade`."""
    scale = essay_set.task.traits[0].scale
    options: list[object] = ["--scale", f"{scale.minimum:g}:{scale.maximum:g}"]
    texts = [
        ("prompt", essay_set.task.prompt),
        *(("source", text) for text in essay_set.task.sources),
    ]
    for name, text in texts:
        (directory / f"{name}.txt").write_text(text, "utf-8")
        options += [f"--{name}", directory / f"{name}.txt"]
    return options


def _measure_pipeline(
    name: str, environment: Mapping[str, str], essay_sets: Sequence[EssaySet]
) -> None:
    with (
        tempfile.TemporaryDirectory() as directory,
        LocalInstallation(Path(directory), environment) as site,
    ):
        site.start_process_group("--no-demo", "--queue", "scoring", "--queue", "training")
        site.wait_until_healthy()
        for essay_set in essay_sets:
            graded, new = essay_set.split_train_test(0)
            options = write_task_options(essay_set, site.root_directory)
            started = time.perf_counter()
            table = write_table(site.root_directory / "all.csv", graded, new)
            site.run_management_command(
                "import_essays", table, "--course", essay_set.name, *options
            )
            seconds = time.perf_counter() - started
            stored = parse_rows_by_id(
                site.run_management_command("export_scores", "--course", essay_set.name)
            )

            options += ["--graded", write_table(site.root_directory / "graded.csv", graded)]
            table = write_table(site.root_directory / "new.csv", (), new)
            direct = parse_rows_by_id(site.run_management_command("grade", table, *options))
            equal_count = sum(
                all(stored[e.id][key] == direct[e.id][key] for key in ("score", "low", "high"))
                for e in new
            )
            human = [essay.scores[SCORE] for essay in new]
            agreement = compute_qwk(human, [float(stored[essay.id]["score"]) for essay in new])
            print(
                f"{name}, prompt {essay_set.name}:",
                f"QWK {agreement:.3f} (EASE {EASE_QWK[essay_set.name]:.3f}),",
                f"{equal_count} of {len(new)} the same as grade,",
                f"{len(stored):,} essays imported, trained and scored in {seconds:.0f} s",
                flush=True,
            )


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks spine")
    parser.add_argument("--only", choices=("embedded", "postgres"))
    only = parser.parse_args(arguments).only
    essay_sets = [
        essay_set for essay_set in load_asap(data_directory) if essay_set.name in EASE_QWK
    ]
    if only != "postgres":
        _measure_pipeline("SQLite", {}, essay_sets)
    if only != "embedded":
        with servers.run_servers() as services:
            _measure_pipeline(
                "PostgreSQL and Redis", servers.build_environment(*services), essay_sets
            )
