"""The default model's human-machine agreement on ASAP, ASAP++, summaries and German texts."""

import argparse
import random
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import data as datasets
from benchmarks.data import EssaySet, strip_scores
from scoring.embeddings.transformer.essay_encoder import suppress_essay_encoder
from scoring.errors import InputError
from scoring.model import Model
from scoring.numerics.score_calibration import DOUBT_MARGIN
from scoring.psychometrics.agreement import compute_pearson_r, compute_qwk
from scoring.task import Essay, Task
from scoring.training import Training

# Fits a model from the task, the training essays and the test essays without their scores.
FitStrategy = Callable[[Task, list[Essay], list[Essay]], Model]


class FoldMetrics(NamedTuple):
    """Metrics of one trait on one test fold. The field names are the printed column headings."""

    qwk: float
    r: float
    covered: float
    # Mean interval width, as a share of the scale's range.
    width: float
    # The share of errors larger than the margin that fall in the top 20% by doubt.
    misses_doubted: float


def fit_on_all(task: Task, training: list[Essay], _: list[Essay]) -> Model:
    return Training(task, training).fit()


def make_random_sample_strategy(count: int) -> FitStrategy:
    """Return a strategy that fits on `count` random essays only, as `grade --graded` would."""

    def fit_on_sample(task: Task, training: list[Essay], test: list[Essay]) -> Model:
        return Training(task, random.Random(test[0].id).sample(training, count)).fit()

    return fit_on_sample


def fit_on_suggested(task: Task, training: list[Essay], _: list[Essay]) -> Model:
    """Fit as the workers do for a class of 150 in which the first 30 suggestions are graded."""
    essays = random.Random(training[-1].id + training[0].id).sample(training, 150)
    suggested_ids = (
        Training(task, [strip_scores(essay) for essay in essays]).fit().next_to_grade[:30]
    )
    return Training(
        task, [essay if essay.id in suggested_ids else strip_scores(essay) for essay in essays]
    ).fit()


def fit_without_grades(task: Task, _: list[Essay], test: list[Essay]) -> Model:
    """Fit a model that ranks `test`, as `grade` does without `--graded`."""
    return Training(task, test).fit()


CONDITIONS: dict[str, tuple[Callable[[Path], list[EssaySet]], FitStrategy]] = {
    "all": (datasets.load_asap, fit_on_all),
    "100": (datasets.load_asap, make_random_sample_strategy(100)),
    "30": (datasets.load_asap, make_random_sample_strategy(30)),
    "10": (datasets.load_asap, make_random_sample_strategy(10)),
    "5": (datasets.load_asap, make_random_sample_strategy(5)),
    "picked": (datasets.load_asap, fit_on_suggested),
    "none": (datasets.load_asap, fit_without_grades),
    "traits": (datasets.load_asap_traits, fit_on_all),
    "summaries": (datasets.load_summaries, fit_on_all),
    "german": (lambda data_directory: [datasets.load_german(data_directory)], fit_on_all),
}


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks essays")
    parser.add_argument("conditions", nargs="*", help=f"of {', '.join(CONDITIONS)}; default: each")
    parser.add_argument("--folds", type=int, nargs="+", default=range(datasets.FOLD_COUNT))
    parser.add_argument("--prompts", nargs="+", help="default: each")
    parser.add_argument("--no-encoder", action="store_true")
    options = parser.parse_args(arguments)
    if unknown := set(options.conditions) - set(CONDITIONS):
        parser.error(f"no such condition: {', '.join(sorted(unknown))}")
    for name in options.conditions or CONDITIONS:
        load, strategy = CONDITIONS[name]
        with suppress_essay_encoder() if options.no_encoder else nullcontext():
            results = [
                (essay_set.name, trait, fold, metrics)
                for essay_set in load(data_directory)
                if essay_set.name in (options.prompts or [essay_set.name])
                for fold in options.folds
                for trait, metrics in _evaluate_fold(essay_set, fold, strategy)
            ]
        print(f"\n{name:24}" + "".join(f"{field:>16}" for field in FoldMetrics._fields))
        for column, label in ((0, "prompt "), (1, "")):
            if len(groups := dict.fromkeys(row[column] for row in results)) > 1:
                for group in groups:
                    _print_means(
                        f"{label}{group}", [row[3] for row in results if row[column] == group]
                    )
        _print_means("fold 0 alone", [metrics for *_, fold, metrics in results if fold == 0])
        _print_means("mean", [metrics for *_, metrics in results])


def _evaluate_fold(
    essay_set: EssaySet, fold: int, strategy: FitStrategy
) -> Iterator[tuple[str, FoldMetrics]]:
    training, test = essay_set.split_train_test(fold)
    try:
        model = strategy(essay_set.task, training, [strip_scores(essay) for essay in test])
    except InputError:
        # A small sample may have one distinct score, which training rejects. Count zero agreement.
        yield from (
            (trait.name, FoldMetrics(0, 0, *[np.nan] * 3)) for trait in essay_set.task.traits
        )
        return
    results = model.score([essay.text for essay in test])
    for trait in essay_set.task.traits:
        pairs = [
            (essay.scores[trait.name], result.scores[trait.name])
            for essay, result in zip(test, results, strict=True)
            if trait.name in essay.scores and result.scores
        ]
        human, score, raw, low, high, doubt = np.array(
            [(human, s.score, s.raw, s.low, s.high, s.doubt) for human, s in pairs]
        ).T
        is_large_error = np.abs(human - score) > DOUBT_MARGIN * human.std()
        is_high_doubt = doubt >= np.quantile(doubt, 0.8)
        metrics = FoldMetrics(
            compute_qwk(human, score) or 0,
            compute_pearson_r(human, raw) or 0,
            np.mean((low <= human) & (human <= high)),
            np.mean(high - low) / (trait.scale.maximum - trait.scale.minimum),
            (is_large_error & is_high_doubt).sum() / max(is_large_error.sum(), 1),
        )
        yield trait.name, metrics


def _print_means(label: str, metrics: list[FoldMetrics]) -> None:
    if metrics:
        means = np.nanmean(metrics, axis=0)
        print(f"{label:24}" + "".join(f"{mean:16.4f}" for mean in means), flush=True)
