"""Training, scoring and `grade` time against a scikit-learn pipeline, up to 20,000 essays."""

import argparse
import csv
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import baseline
from benchmarks.data import SCORE, EssaySet, load_asap
from scoring.embeddings.transformer.essay_encoder import suppress_essay_encoder
from scoring.task import Essay
from scoring.training import Training

ROOT = Path(__file__).parent.parent


def run(data_directory: Path, arguments: list[str]) -> None:
    parts = {
        "library": _measure_library,
        "command": _measure_command,
        "class": _measure_class,
        "growth": _measure_growth,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks speed")
    parser.add_argument("part", nargs="?", choices=parts, help="default: each")
    parser.add_argument("--prompt", type=int, choices=range(1, 9), default=1)
    options = parser.parse_args(arguments)
    essay_set = load_asap(data_directory)[options.prompt - 1]
    print("CPU time on one thread, without the essay encoder except in `class`")
    for name in [options.part] if options.part else parts:
        with tempfile.TemporaryDirectory() as directory, suppress_essay_encoder():
            parts[name](essay_set, Path(directory))


def _measure_library(essay_set: EssaySet, _: Path) -> None:
    training, test = essay_set.split_train_test(0)
    texts, test_texts = [essay.text for essay in training], [essay.text for essay in test]
    scores = [essay.scores[SCORE] for essay in training]
    baseline_model, baseline_time = _time_call(lambda: baseline.build_pipeline().fit(texts, scores))
    model, model_time = _time_call(lambda: Training(essay_set.task, training).fit())
    _print_comparison(f"Training on {len(training):,} essays, s", baseline_time, model_time)
    ms_per_essay = 1000 / len(test_texts)
    baseline_time = _time_call(lambda: baseline_model.predict(test_texts))[1] * ms_per_essay
    _print_comparison(
        "Scoring, ms an essay",
        baseline_time,
        _time_call(lambda: model.score(test_texts))[1] * ms_per_essay,
    )
    explained = _time_call(lambda: model.score(test_texts, explain=True))[1] * ms_per_essay
    _print_comparison("The same again, with explanations", baseline_time, explained)


def _measure_command(essay_set: EssaySet, directory: Path) -> None:
    training, test = essay_set.split_train_test(0)
    graded = _write_essays(directory / "graded.csv", training)
    new = _write_essays(directory / "new.csv", _splice_essays(test, 5000))
    baseline_time, _ = _run_python(
        "-m", "benchmarks.baseline", graded, new, directory / "theirs.csv"
    )
    _print_comparison(
        "Whole process, 5,000 new essays, s", baseline_time, _run_grade(essay_set, graded, new)[0]
    )


def _measure_class(essay_set: EssaySet, directory: Path) -> None:
    essays = _write_essays(directory / "class.csv", essay_set.essays[:30])
    os.environ.pop("VECTOR_CACHE_DIR", None)
    os.environ["ESSAY_ENCODER_THREADS"] = str(os.process_cpu_count())
    started = time.perf_counter()
    seconds, megabytes = _run_grade(essay_set, essays, essays, use_encoder=True)
    print(
        f"grade on a class of 30, with the encoder: {seconds:.1f} s of CPU, {megabytes:.0f} MB, "
        f"{time.perf_counter() - started:.1f} s elapsed on {os.process_cpu_count()} cores"
    )


def _measure_growth(essay_set: EssaySet, directory: Path) -> None:
    new = _write_essays(directory / "new.csv", essay_set.essays[:1])
    for count in (2500, 5000, 10_000, 20_000):
        graded = _write_essays(directory / "graded.csv", _splice_essays(essay_set.essays, count))
        seconds, megabytes = _run_grade(essay_set, graded, new)
        print(f"grade with {count:6,} graded essays: {seconds:6.1f} s, {megabytes:5.0f} MB")


def _splice_essays(essays: Sequence[Essay], count: int) -> list[Essay]:
    """Return `count` essays, each joining the first half of one essay to the second of another."""
    sentences = {essay.id: re.split(r"(?<=[.!?]) ", essay.text) for essay in essays}
    rng, spliced = random.Random(0), []
    for number in range(count):
        first, second = rng.sample(essays, 2)
        head, tail = sentences[first.id], sentences[second.id]
        text = " ".join(head[: len(head) // 2] + tail[len(tail) // 2 :])
        spliced.append(Essay(f"new-{number}", text, first.scores))
    return spliced


def _write_essays(path: Path, essays: Sequence[Essay]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [(essay.id, essay.text, essay.scores[SCORE]) for essay in essays]
        csv.writer(file).writerows([("id", "text", SCORE), *rows])
    return path


def _run_grade(
    essay_set: EssaySet, graded_path: Path, new_path: Path, *, use_encoder: bool = False
) -> tuple[float, float]:
    scale, directory = essay_set.task.traits[0].scale, new_path.parent
    options: list[str | Path] = ["--scale", f"{scale.minimum}:{scale.maximum}"]
    if not use_encoder:
        options.append("--no-encoder")
    text_options = [
        ("--prompt", essay_set.task.prompt),
        *(("--source", s) for s in essay_set.task.sources),
    ]
    for number, (option, text) in enumerate(text_options):
        (path := directory / f"{number}.txt").write_text(text, "utf-8")
        options += [option, path]
    return _run_python(
        "manage.py",
        "grade",
        new_path,
        "--graded",
        graded_path,
        "-o",
        directory / "ours.csv",
        *options,
    )


def _run_python(*arguments: str | Path) -> tuple[float, float]:
    """Run Python with `arguments`, and return its CPU seconds and peak resident megabytes."""
    child = subprocess.Popen([sys.executable, *arguments], cwd=ROOT)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments[:2]} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def _time_call[Result](function: Callable[[], Result]) -> tuple[Result, float]:
    started = time.process_time()
    return function(), time.process_time() - started


def _print_comparison(label: str, baseline_time: float, model_time: float) -> None:
    print(
        f"{label:38} baseline {baseline_time:6.2f}  ours {model_time:6.2f}  ratio "
        f"{baseline_time / model_time:5.2f}"
    )
