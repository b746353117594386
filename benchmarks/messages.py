"""Message classification: Banking77, book club chat, classroom talk, and unseen labels."""

import argparse
import random
import resource
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.data import FOLD_COUNT, read_rows
from scoring.estimators.classification.examples import LabelledExample, Message, Prediction
from scoring.estimators.classification.training import fit_classifier
from scoring.numerics.probability_calibration import compute_calibration_error

DRAW_COUNT = 5
FEW_SHOT_EXAMPLE_COUNT = 10
UNSEEN_LABEL_STEP = 4


def run(data_directory: Path, arguments: list[str]) -> None:
    parts = {
        "banking": _measure_banking,
        "few": _measure_few_shot,
        "left-out": _measure_unseen_labels,
        "chat": _measure_chat,
        "classroom": _measure_classroom,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks messages")
    parser.add_argument("--only", choices=parts, action="append")
    for name in parser.parse_args(arguments).only or parts:
        parts[name](data_directory)


def _measure_banking(data_directory: Path) -> None:
    training, test = _load_splits(data_directory / "banking77")
    started = time.process_time()
    classifier = fit_classifier(training)
    print(f"Banking77: trained in {time.process_time() - started:.0f} s")
    _print_metrics("Banking77", test, classifier.predict(_get_messages(test)))


def _measure_few_shot(data_directory: Path) -> None:
    training, test = _load_splits(data_directory / "banking77")
    by_label = defaultdict(list)
    for example in training:
        by_label[example.label].append(example)
    predictions = []
    for rng in map(random.Random, range(DRAW_COUNT)):
        sample = [
            example
            for label_examples in by_label.values()
            for example in rng.sample(label_examples, FEW_SHOT_EXAMPLE_COUNT)
        ]
        predictions += fit_classifier(sample).predict(_get_messages(test))
    _print_metrics(
        f"Banking77, {FEW_SHOT_EXAMPLE_COUNT} examples a label, {DRAW_COUNT} draws",
        test * DRAW_COUNT,
        predictions,
    )


def _measure_unseen_labels(data_directory: Path) -> None:
    """Measure rejection of every fourth label, excluded from training, and of unrelated chat."""
    training, test = _load_splits(data_directory / "banking77")
    unknown = set(sorted({example.label for example in training})[::UNSEEN_LABEL_STEP])
    classifier = fit_classifier([example for example in training if example.label not in unknown])
    is_unknown = np.array([example.label in unknown for example in test])
    predictions = classifier.predict(_get_messages(test))
    for threshold in (0, 0.5, 0.8, 0.9):
        rejected = np.array([v.label is None or v.confidence < threshold for v in predictions])
        print(
            f"{len(unknown)} labels left out, least confidence {threshold}: "
            '"none of these" is right '
            f"{is_unknown[rejected].mean():.3f} of the time, "
            f"finds {rejected[is_unknown].mean():.3f} "
            f"of their messages, and takes {rejected[~is_unknown].mean():.3f} of the others"
        )
    chat = [
        Message(row["text"])
        for row in read_rows(data_directory / "book_club_chat" / "messages.csv")
    ]
    share = fmean(prediction.label is None for prediction in classifier.predict(chat))
    print(f'Unrelated messages: "none of these" for {share:.3f}')


def _measure_chat(data_directory: Path) -> None:
    """Cross-validate on book club chat. Test turns remain in training as unlabelled context."""
    rows = read_rows(data_directory / "book_club_chat" / "messages.csv")
    folds = list(np.random.default_rng(0).permutation(len(rows)) % FOLD_COUNT)
    for title, contextual in (("Book club chat", True), ("The same, each message alone", False)):
        examples = [
            _build_example(row, f"{row['book_id']} {row['group']}" if contextual else "")
            for row in rows
        ]
        tested, predictions = [], []
        for fold in range(FOLD_COUNT):
            masked = [
                LabelledExample(
                    example.id, example.message, "" if assigned == fold else example.label
                )
                for example, assigned in zip(examples, folds, strict=True)
            ]
            predicted = fit_classifier(masked).predict(_get_messages(examples))
            tested += [
                example
                for example, assigned in zip(examples, folds, strict=True)
                if assigned == fold
            ]
            predictions += [
                prediction
                for prediction, assigned in zip(predicted, folds, strict=True)
                if assigned == fold
            ]
        _print_metrics(f"{title}, {FOLD_COUNT} folds", tested, predictions)


def _measure_classroom(data_directory: Path) -> None:
    training, test = _load_splits(data_directory / "classroom_talk")
    started = time.process_time()
    classifier = fit_classifier(training)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"Classroom talk: {len(training):,} messages trained in "
        f"{time.process_time() - started:.0f} s, with a peak of {peak:.2f} GB"
    )
    _print_metrics("Classroom talk", test, classifier.predict(_get_messages(test)))


def _load_splits(directory: Path) -> tuple[list[LabelledExample], list[LabelledExample]]:
    rows = read_rows(directory / "messages.csv")
    training, test = (
        [_build_example(row, row.get("transcript_id", "")) for row in rows if row["split"] == split]
        for split in ("train", "test")
    )
    return training, test


def _build_example(row: dict[str, str], conversation: str) -> LabelledExample:
    return LabelledExample(
        row["id"], Message(row["text"], row.get("speaker", ""), conversation), row["label"]
    )


def _get_messages(examples: Sequence[LabelledExample]) -> list[Message]:
    return [example.message for example in examples]


def _print_metrics(
    title: str, examples: Sequence[LabelledExample], predictions: Sequence[Prediction]
) -> None:
    """Print accuracy, macro F1 and calibration error. An abstention counts as an error."""
    expected, predicted = (
        [item.label for item in examples],
        [item.label or "" for item in predictions],
    )
    is_correct = np.array(expected) == np.array(predicted)
    error = compute_calibration_error(
        np.array([item.confidence for item in predictions]), is_correct
    )
    f1 = f1_score(
        expected, predicted, labels=sorted(set(expected)), average="macro", zero_division=0
    )
    print(
        f"{title}: accuracy {is_correct.mean():.4f}, macro F1 {f1:.3f}, "
        f"calibration error {error:.3f}, "
        f'"none of these" {predicted.count("") / len(predicted):.4f}',
        flush=True,
    )
