"""The levels of weak and strong classes without grades, and the effect of one stray grade."""

import argparse
import random
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import data as datasets
from benchmarks.data import SCORE, EssaySet, strip_scores
from scoring.embeddings.transformer.essay_encoder import suppress_essay_encoder
from scoring.psychometrics.agreement import compute_pearson_r
from scoring.task import Essay, Task
from scoring.training import Training

CLASS_SIZE = 28
STRAY_DRAW_COUNT = 5


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks priors")
    parser.add_argument("--prompts", nargs="+", help="of ASAP; default: each")
    parser.add_argument("--no-encoder", action="store_true")
    options = parser.parse_args(arguments)
    correlations = []
    print("prompt: mean of the weak class and the strong class, by people | by the model")
    with suppress_essay_encoder() if options.no_encoder else nullcontext():
        for essay_set in datasets.load_asap(data_directory):
            if essay_set.name in (options.prompts or [essay_set.name]):
                _print_class_levels(essay_set)
                correlations += _measure_stray_grades(essay_set)
    print(
        f"With one stray grade among five, r is {np.mean(correlations):.2f} on average and "
        f"{min(correlations):.2f} at worst. It is negative in "
        f"{np.sum(np.array(correlations) < 0)} of {len(correlations)} draws."
    )


def _print_class_levels(essay_set: EssaySet) -> None:
    """Score a class from the lowest quarter of fold 0 and one from the highest, each alone."""
    ranked = sorted(essay_set.select_folds([0]), key=lambda essay: essay.scores[SCORE])
    quarters = ranked[: len(ranked) // 4], ranked[-len(ranked) // 4 :]
    classes = [random.Random(0).sample(quarter, CLASS_SIZE) for quarter in quarters]
    human = [np.mean([essay.scores[SCORE] for essay in essays]) for essays in classes]
    machine = [
        np.mean(_compute_raw_scores(essay_set.task, [*map(strip_scores, essays)], essays))
        for essays in classes
    ]
    print(f"{essay_set.name}: {human[0]:.1f} {human[1]:.1f} | {machine[0]:.1f} {machine[1]:.1f}")


def _measure_stray_grades(essay_set: EssaySet) -> list[float]:
    """Give the longest of five essays the minimum, or the shortest the maximum, and return r."""
    training, test = essay_set.split_train_test(0)
    scale, correlations = essay_set.task.traits[0].scale, []
    for seed in range(STRAY_DRAW_COUNT):
        generator = random.Random(seed)
        sample = sorted(generator.sample(training, 5), key=lambda essay: len(essay.text))
        essays = generator.sample(test, CLASS_SIZE)
        for index, grade in ((-1, scale.minimum), (0, scale.maximum)):
            graded = [replace(essay, ratings={}) for essay in sample]
            graded[index] = replace(graded[index], scores={SCORE: grade})
            if len({essay.scores[SCORE] for essay in graded}) > 1:
                raw_scores = _compute_raw_scores(essay_set.task, graded, essays)
                human = [essay.scores[SCORE] for essay in essays]
                correlations.append(compute_pearson_r(human, raw_scores) or 0)
    return correlations


def _compute_raw_scores(task: Task, training: list[Essay], test: list[Essay]) -> list[float]:
    results = Training(task, training).fit().score([essay.text for essay in test])
    return [result.scores[SCORE].raw for result in results]
