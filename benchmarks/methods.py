"""Agreement of each single scoring method on ASAP, the summaries and the German texts."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import data as datasets
from benchmarks.data import EssaySet
from scoring.estimators.essay.fitting import fit_scorer
from scoring.features.inputs import PreprocessedEssay
from scoring.psychometrics.agreement import compute_pearson_r, compute_qwk
from scoring.settings import METHODS, Settings
from scoring.task import Essay, Markup, Task
from scoring.text.analysis import analyse_text
from scoring.training import Training

SINGLE_METHODS = [method for method in METHODS if method != "combined"]
REFERENCE_METHODS = {"expert", "sentence-match", "key-sentences", "notions"}
KEY_SENTENCE_COUNT = 10
NOTION_COUNT = 5


class MethodMetrics(NamedTuple):
    method: str
    column: str
    fold: int
    qwk: float
    r: float


def run(data_directory: Path, arguments: list[str]) -> None:
    loaders = {
        "asap": datasets.load_asap,
        "summaries": datasets.load_summaries,
        "german": lambda data_directory: [_keep_first_trait(datasets.load_german(data_directory))],
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks methods")
    parser.add_argument("--sets", nargs="+", choices=loaders, default=list(loaders))
    parser.add_argument("--folds", type=int, nargs="+", default=range(datasets.FOLD_COUNT))
    options = parser.parse_args(arguments)
    for name in options.sets:
        results = [
            metrics
            for essay_set in loaders[name](data_directory)
            for fold in options.folds
            for metrics in _evaluate_fold(essay_set, fold)
        ]
        _print_results(name, results)


def _evaluate_fold(essay_set: EssaySet, fold: int) -> Iterator[MethodMetrics]:
    """Yield each method's metrics, using one validity checker and space fitted without `fold`."""
    graded, test = essay_set.split_train_test(fold)
    training = Training(essay_set.task, graded, Settings(method="length"))
    model = training.fit()
    sample, reference_task = (
        training.get_training_set(model.space),
        _add_substitute_references(essay_set.task, training.essays),
    )
    analyses = [analyse_text(essay.text, essay_set.task.language) for essay in test]
    credited = [
        model.validity_checker.check_essay(analysis, Markup()).credited for analysis in analyses
    ]
    preprocessed = [
        PreprocessedEssay(analysis, Markup(), model.space.fold_text(analysis))
        for analysis in credited
    ]
    for method in SINGLE_METHODS:
        task = reference_task if method in REFERENCE_METHODS else essay_set.task
        scorer = fit_scorer(replace(sample, task=task, settings=Settings(method=method)))
        scores = scorer.score_essays(preprocessed, model.space)
        for number, trait in enumerate(task.traits):
            human = [essay.scores[trait.name] for essay in test]
            yield MethodMetrics(
                method,
                trait.name if len(task.traits) > 1 else essay_set.name,
                fold,
                compute_qwk(human, [row[number].score for row in scores]) or 0,
                compute_pearson_r(human, [row[number].raw for row in scores]) or 0,
            )


def _add_substitute_references(task: Task, essays: Sequence[Essay]) -> Task:
    """Return `task` with the top-scored `essays` as references, which the data sets lack."""
    ranked = sorted(essays, key=lambda essay: -essay.scores[task.traits[0].name])
    best = [essay.text for essay in ranked[:NOTION_COUNT]]
    sentences = [text[a:b] for text in best for a, b in analyse_text(text, task.language).sentences]
    return replace(
        task,
        references=() if task.sources else (best[0],),
        key_sentences=tuple(sentences[:KEY_SENTENCE_COUNT]),
        notions=tuple(best),
    )


def _keep_first_trait(essay_set: EssaySet) -> EssaySet:
    trait = essay_set.task.traits[0]
    essays = [
        replace(essay, scores={trait.name: essay.scores[trait.name]}) for essay in essay_set.essays
    ]
    return replace(essay_set, task=replace(essay_set.task, traits=(trait,)), essays=essays)


def _print_results(name: str, results: list[MethodMetrics]) -> None:
    columns = list(dict.fromkeys(metrics.column for metrics in results))
    print(f"\n{name + ', QWK':16}" + "".join(f"{c:>9}" for c in (*columns, "mean", "fold 0", "r")))
    for method in SINGLE_METHODS:
        method_results = [metrics for metrics in results if metrics.method == method]
        groups = [
            *(
                [metrics.qwk for metrics in method_results if metrics.column == column]
                for column in columns
            ),
            [metrics.qwk for metrics in method_results],
            [metrics.qwk for metrics in method_results if metrics.fold == 0],
            [metrics.r for metrics in method_results],
        ]
        cells = "".join(f"{fmean(group):9.3f}" if group else f"{'-':>9}" for group in groups)
        print(f"{method:16}{cells}", flush=True)
