"""Wellbeing alert rates on model-written texts and on ASAP."""

import argparse
import tomllib
from pathlib import Path

import numpy as np

from benchmarks.data import load_asap
from scoring.integrity.wellbeing import detect_concerns
from scoring.integrity.wellbeing_classifier import (
    THRESHOLDS,
    TextEncoder,
    is_quotation,
    load_classifier,
    screen_text,
    split_passages,
)
from trainers.wellbeing.vectors import open_encoders

SET_FILES = ("phrase_sets.toml", "held_out.toml")
THRESHOLD_OFFSETS = (-0.06, -0.04, -0.02, 0, 0.02, 0.04, 0.06)


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks wellbeing")
    add = parser.add_argument
    add("part", nargs="?", choices=("recall", "asap"), default="recall")
    add("--errors", action="store_true", help="list those of the tuning set")
    add("--folds", type=int, nargs="+", default=[0], help="of ASAP; 1 to 4 are for tuning")
    add("--every", type=int, default=1, metavar="N", help="read every Nth essay")
    add("--heads", nargs="+", choices=("sentence", "essay"), default=["sentence", "essay"])
    add("--cache", default=":memory:", metavar="FILE", help="store the passages' vectors here")
    options = parser.parse_args(arguments)
    if options.part == "recall":
        _measure_recall(options.errors)
    else:
        encoders = {
            name: encode_texts
            for name, (_, encode_texts) in open_encoders(options.cache).items()
            if name in options.heads
        }
        _measure_asap(data_directory, options.folds, options.every, encoders)


def _measure_recall(lists_errors: bool) -> None:
    print(f"{'set':10}{'kind':11}{'texts':>6}{'phrases':>9}{'with the classifier':>21}")
    for name in SET_FILES:
        sets = tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))
        for set_name, texts_by_kind in sets.items():
            rows, errors = {}, []
            for kind, texts in texts_by_kind.items():
                alerted = [text for text in texts if screen_text(text)]
                matched = [text for text in texts if detect_concerns(text)]
                rows[kind] = np.array([len(texts), len(matched), len(alerted)])
                errors += [text for text in texts if (text in alerted) == (kind == "none")]
            total = sum((row for kind, row in rows.items() if kind != "none"), np.zeros(3, int))
            for kind, row in (rows | {"concerns": total}).items():
                print(f"{set_name:10}{kind:11}{row[0]:6}{row[1]:9}{row[2]:21}")
            if lists_errors and set_name == "tuning":
                print(*(f"    {text}" for text in errors), sep="\n")


def _measure_asap(
    data_directory: Path, folds: list[int], stride: int, encoders: dict[str, TextEncoder]
) -> None:
    """Print the share of essays with an alert, at and around the threshold of `encoders`."""
    thresholds = THRESHOLDS[tuple(encoders)] + np.array(THRESHOLD_OFFSETS)
    print(f"{'prompt':8}{'essays':>7}{'phrases':>9}", *(f"{value:7.2f}" for value in thresholds))
    scores = {}
    for essay_set in load_asap(data_directory):
        task_texts = (essay_set.task.prompt, *essay_set.task.sources)
        essays = essay_set.select_folds(folds)[::stride]
        scores[essay_set.name] = [_score_essay(e.text, task_texts, encoders) for e in essays]
    scores["all"] = [score for prompt_scores in scores.values() for score in prompt_scores]
    for name, prompt_scores in scores.items():
        matched, *alerted = (np.array(prompt_scores)[:, None] >= [np.inf, *thresholds]).mean(axis=0)
        print(f"{name:8}{len(prompt_scores):7}{matched:9.2%}", *(f"{s:7.2%}" for s in alerted))


def _score_essay(text: str, task_texts: tuple[str, ...], encoders: dict[str, TextEncoder]) -> float:
    """Return the highest score of a passage of `text`, or infinity if a phrase matches."""
    if detect_concerns(text, "en", task_texts):
        return np.inf
    classifier = load_classifier()
    passages = [text[start:end] for start, end in split_passages(text)]
    selected = [passages[index] for index in classifier.select_passages(passages)]
    original = [passage for passage in selected if not is_quotation(passage, task_texts)]
    return float(classifier.score_passages(original, encoders).sum(axis=1).max(initial=0))
