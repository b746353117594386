"""Agreement on new prompts that share a rubric, on ELLIPSE and between two summary prompts."""

import argparse
import random
import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import data as datasets
from benchmarks.data import SCORE, EssaySet, strip_scores
from scoring.embeddings.transformer.essay_encoder import suppress_essay_encoder
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.psychometrics.agreement import compute_pearson_r, compute_qwk
from scoring.results import Score
from scoring.rubric_training import RubricTraining
from scoring.task import Essay, PooledPrompt, Task
from scoring.training import Training

CLASS_SIZE = 28
MAX_TEST_ESSAYS = 200
MIN_SUBGROUP_SIZE = 40
SUBGROUP_COLUMNS = ("gender", "race_ethnicity", "economic_status", "school_year")


class Trial(NamedTuple):
    """One trait's scores for the essays of one test class."""

    trait: str
    step: float
    essays: Sequence[Essay]
    scores: Sequence[Score]

    def compute_metrics(self) -> tuple[float, ...]:
        """Return the values of `METRIC_NAMES`."""
        human = np.array([essay.scores[self.trait] for essay in self.essays])
        point, raw, low, high = np.array([(s.score, s.raw, s.low, s.high) for s in self.scores]).T
        return (
            compute_qwk(human, point) or 0,
            compute_pearson_r(human, raw) or 0,
            float(np.mean(np.abs(human - point) <= self.step)),
            float(np.mean((low <= human) & (human <= high))),
            abs(float(np.mean(point - human))),
        )


METRIC_NAMES = ("qwk", "r", "within_step", "covered", "mean_offset")
# Yields the trials of one draw, from the prompts of a split.
Protocol = Callable[[list[EssaySet], random.Random], Iterator[Trial]]


def score_class(
    task: Task,
    graded: Sequence[Essay],
    test: Sequence[Essay],
    rubric: RubricModel | None = None,
    *,
    train_on_test: bool = True,
) -> Iterator[Trial]:
    """Score `test`. If `train_on_test`, its texts are ungraded training essays, as in a course."""
    essays = [*graded, *(map(strip_scores, test) if train_on_test else ())]
    results = Training(task, essays, rubric=rubric).fit().score([essay.text for essay in test])
    for trait in task.traits:
        scores = [result.scores[trait.name] for result in results]
        yield Trial(trait.name, trait.scale.step, test, scores)


def evaluate_new_prompts(
    class_count: int,
    own_grade_count: int,
    essay_sets: list[EssaySet],
    generator: random.Random,
    class_size: int = CLASS_SIZE,
) -> Iterator[Trial]:
    """Score a class on each prompt, after `class_count` graded classes on other prompts."""
    eligible = [item for item in essay_sets if len(item.essays) >= class_size]
    for target in eligible:
        others = [item for item in eligible if item is not target]
        pool = [
            PooledPrompt(item.name, item.task, tuple(generator.sample(item.essays, class_size)))
            for item in generator.sample(others, min(class_count, len(others)))
        ]
        essays = generator.sample(
            target.essays, min(len(target.essays), own_grade_count + CLASS_SIZE)
        )
        if len(essays) - own_grade_count >= CLASS_SIZE - 5:
            rubric = RubricTraining(target.task, pool).fit()
            yield from score_class(
                target.task, essays[:own_grade_count], essays[own_grade_count:], rubric
            )


def evaluate_mixed_prompts(
    grade_count: int, essay_sets: list[EssaySet], generator: random.Random
) -> Iterator[Trial]:
    """Treat all prompts as one task, and train on `grade_count` random essays alone."""
    task = replace(essay_sets[0].task, prompt="", school_year=None)
    essays = [essay for item in essay_sets for essay in item.essays]
    for _ in range(3):
        sample = generator.sample(essays, grade_count + MAX_TEST_ESSAYS)
        yield from score_class(
            task, sample[:grade_count], sample[grade_count:], train_on_test=False
        )


def evaluate_single_prompts(
    grade_count: int, essay_sets: list[EssaySet], generator: random.Random
) -> Iterator[Trial]:
    """Train on `grade_count` random essays of each prompt that has a class to spare."""
    for item in essay_sets:
        if len(item.essays) >= grade_count + CLASS_SIZE:
            essays = generator.sample(item.essays, len(item.essays))
            yield from score_class(
                item.task, essays[:grade_count], essays[grade_count:], train_on_test=False
            )


def evaluate_whole_prompts(essay_sets: list[EssaySet], _: random.Random) -> Iterator[Trial]:
    """Score every essay of each prompt from all grades of the other prompts."""
    prompts = [PooledPrompt(item.name, item.task, tuple(item.essays)) for item in essay_sets]
    for target in prompts:
        rubric = RubricTraining(target.task, [p for p in prompts if p is not target]).fit()
        yield from score_class(target.task, [], target.essays, rubric)


ELLIPSE_PROTOCOLS: dict[str, Protocol] = {
    "no-grades": partial(evaluate_new_prompts, 0, 0),
    "one-class": partial(evaluate_new_prompts, 1, 0),
    "five-classes": partial(evaluate_new_prompts, 5, 0),
    "two-classes-and-5": partial(evaluate_new_prompts, 2, 5),
    "five-classes-and-30": partial(evaluate_new_prompts, 5, 30),
    "30": partial(evaluate_mixed_prompts, 30),
    "150": partial(evaluate_mixed_prompts, 150),
    "30-on-prompt": partial(evaluate_single_prompts, 30),
    "150-on-prompt": partial(evaluate_single_prompts, 150),
}
SUMMARY_PROTOCOLS: dict[str, Protocol] = {
    "summaries-no-grades": partial(evaluate_new_prompts, 0, 0),
    "summaries-28": partial(evaluate_new_prompts, 1, 0),
    "summaries-140": partial(evaluate_new_prompts, 1, 0, class_size=140),
    "summaries-140-and-5": partial(evaluate_new_prompts, 1, 5, class_size=140),
}
CONDITIONS = (*ELLIPSE_PROTOCOLS, *SUMMARY_PROTOCOLS, "subgroups", "cost")


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks rubric")
    parser.add_argument("conditions", nargs="*", help=f"of {', '.join(CONDITIONS)}; default: each")
    parser.add_argument("--split", choices=("tuning", "report"), default="report")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--traits", action="store_true", help="also grade ELLIPSE's six traits")
    parser.add_argument("--no-encoder", action="store_true")
    options = parser.parse_args(arguments)
    if unknown := set(options.conditions) - set(CONDITIONS):
        parser.error(f"no such condition: {', '.join(sorted(unknown))}")
    trait_names = (SCORE, *datasets.ELLIPSE_TRAITS * options.traits)
    ellipse = datasets.load_ellipse(data_directory, trait_names)[options.split == "report" :: 2]
    print(
        f"{'':34}"
        + "".join(f"{name:>12}" for name in (*METRIC_NAMES, "qwk_se", "pooled_qwk", "classes"))
    )
    with suppress_essay_encoder() if options.no_encoder else nullcontext():
        for name in options.conditions or CONDITIONS:
            if name == "cost":
                _print_costs(ellipse)
                continue
            if name == "subgroups":
                trials = list(evaluate_whole_prompts(ellipse, random.Random(0)))
                _print_trials("all-other-prompts", trials)
                _print_subgroups(data_directory, trials)
                continue
            is_ellipse = name in ELLIPSE_PROTOCOLS
            essay_sets = ellipse if is_ellipse else datasets.load_summaries(data_directory)
            protocol = (ELLIPSE_PROTOCOLS | SUMMARY_PROTOCOLS)[name]
            _print_trials(
                name,
                [
                    trial
                    for seed in range(options.draws)
                    for trial in protocol(essay_sets, random.Random(seed))
                ],
            )


def _print_trials(name: str, trials: Sequence[Trial]) -> None:
    """Print each trait's metrics, averaged over the classes, and the QWK of all classes at once."""
    for trait in dict.fromkeys(trial.trait for trial in trials):
        selected = [trial for trial in trials if trial.trait == trait]
        metrics = np.array([trial.compute_metrics() for trial in selected])
        pooled = Trial(
            trait,
            selected[0].step,
            [essay for trial in selected for essay in trial.essays],
            [score for trial in selected for score in trial.scores],
        )
        standard_error = metrics[:, 0].std() / len(metrics) ** 0.5
        values = (*metrics.mean(axis=0), standard_error, pooled.compute_metrics()[0])
        cells = "".join(f"{value:12.3f}" for value in values)
        print(f"{name + ' ' + trait:34}{cells}{len(metrics):12}", flush=True)


def _print_costs(essay_sets: list[EssaySet]) -> None:
    """Print the CPU time and size of a rubric of 20,000 essays, and of retraining one class."""
    target, *others = sorted(essay_sets, key=lambda item: -len(item.essays))
    generator = random.Random(0)
    sources = generator.choices([item for item in others if len(item.essays) >= CLASS_SIZE], k=715)
    pool = [
        PooledPrompt(str(index), item.task, tuple(generator.sample(item.essays, CLASS_SIZE)))
        for index, item in enumerate(sources)
    ]
    start_time = time.process_time()
    rubric = RubricTraining(target.task, pool).fit()
    assert rubric is not None
    print(
        f"Rubric model from {rubric.essay_count:,} of {len(pool) * CLASS_SIZE:,} essays: "
        f"{time.process_time() - start_time:.1f} s, {len(rubric.to_bytes()) / 1000:.0f} kB"
    )
    essays = [*target.essays[:10], *map(strip_scores, target.essays[10:CLASS_SIZE])]
    space = Training(target.task, essays).build_space()
    for label, prior in (("alone", None), ("with the rubric model", rubric)):

        def fit(prior: RubricModel | None = prior) -> None:
            Training(target.task, essays, rubric=prior).fit(space)

        seconds = min(timeit.repeat(fit, number=1, repeat=5, timer=time.process_time))
        print(f"Retraining a class {label}: {seconds:.3f} s")


def _print_subgroups(data_directory: Path, trials: Sequence[Trial]) -> None:
    """Print each subgroup's mean of z(machine) - z(human), with its 95% interval, and its QWK."""
    rows = {row["id"]: row for row in datasets.read_rows(data_directory / "ellipse" / "essays.csv")}
    pairs = [
        pair
        for trial in trials
        if trial.trait == SCORE
        for pair in zip(trial.essays, trial.scores, strict=True)
    ]
    human, machine = np.array([(essay.scores[SCORE], score.score) for essay, score in pairs]).T
    differences = (machine - machine.mean()) / machine.std() - (human - human.mean()) / human.std()
    subgroups = defaultdict(list)
    for column in SUBGROUP_COLUMNS:
        for index, (essay, _) in enumerate(pairs):
            subgroups[column, rows[essay.id][column]].append(index)
    for (column, value), indices in sorted(subgroups.items()):
        if len(indices) >= MIN_SUBGROUP_SIZE:
            margin = 1.96 * differences[indices].std() / len(indices) ** 0.5
            print(
                f"{column + ': ' + value:50}{len(indices):6} essays, difference "
                f"{differences[indices].mean():+.2f} +/- {margin:.2f}, "
                f"QWK {compute_qwk(human[indices], machine[indices]):.3f}"
            )
