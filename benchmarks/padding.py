"""Fitted weights of the padding features, on ASAP folds 1 to 4 and ELLIPSE's tuning prompts.

This is multiple-instance logistic regression: an essay's log-odds are a smooth maximum over its
passages, plus an intercept for its class.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

from benchmarks.attacks import AttackContext, make_padding_attack
from benchmarks.data import SCORE, load_asap, load_ellipse
from scoring.integrity.corpus_statistics import fit_corpus_statistics
from scoring.integrity.padding import (
    MIN_WORDS,
    WEIGHTS,
    CandidatePassages,
    compute_passage_features,
)
from scoring.integrity.word_batch import iterate_batches
from scoring.task import Essay, Task
from scoring.text.analysis import analyse_text

FILLER_KINDS = (*["essays"] * 5, "empty prose", "empty prose", *["news"] * 3)
POSITIONS = ("start", "middle", "middle", "end", "end")
CLASS_SIZE, MAX_HONEST_ESSAYS, MAX_PADDED_ESSAYS = 28, 500, 450
# Each essay keeps this many passages: the best by the shipped weights, and a third more of others.
PASSAGE_COUNT = 30
INVERSE_TEMPERATURE = 2
# The costs of a false positive, relative to a false negative.
HONEST_WEIGHT, HIGH_SCORER_WEIGHT = 6, 18
FALSE_POSITIVE_RATE = 0.02
SHIPPED_WEIGHTS = np.array(list(WEIGHTS.values()))

# The class's name, the filler kind ("" if unpadded), the loss weight, and the features, of shape
# (n_passages, n_features).
type Example = tuple[str, str, float, np.ndarray]


def run(data_directory: Path, arguments: list[str]) -> None:
    argparse.ArgumentParser(prog="python -m benchmarks padding").parse_args(arguments)
    classes, fillers, costs, features = map(
        np.array, zip(*_generate_examples(data_directory), strict=True)
    )
    class_indices = np.unique(classes, return_inverse=True)[1]
    weights = _fit_weights(features, fillers != "", costs, class_indices)
    print(f"{'':56}shipped  fitted")
    for (name, shipped), fitted in zip(WEIGHTS.items(), weights, strict=True):
        print(f"{name:56}{shipped:7.2f}{fitted:8.2f}")
    detections = []
    for candidate_weights in (SHIPPED_WEIGHTS, weights):
        evidence = (features @ candidate_weights).max(axis=1)
        limits = [
            np.quantile(
                evidence[(class_indices == index) & (fillers == "")], 1 - FALSE_POSITIVE_RATE
            )
            for index in range(class_indices.max() + 1)
        ]
        detections.append(evidence > np.array(limits)[class_indices])
    for kind in dict.fromkeys(FILLER_KINDS):
        shares = "".join(f"{mask[fillers == kind].mean():8.1%}" for mask in detections)
        print(f"{f'found at {FALSE_POSITIVE_RATE:.0%} of honest essays: {kind}':55}{shares}")


def _fit_weights(
    features: np.ndarray, is_padded: np.ndarray, costs: np.ndarray, class_indices: np.ndarray
) -> np.ndarray:
    """Return weights for `features`, of shape (n_essays, n_passages, n_features)."""
    sds = features.std(axis=(0, 1))
    z_scores, feature_count = (features - features.mean(axis=(0, 1))) / sds, len(sds)

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercepts = parameters[:feature_count], parameters[feature_count:]
        scores = z_scores @ weights.astype(np.float32) * INVERSE_TEMPERATURE
        log_odds = logsumexp(scores, axis=1) / INVERSE_TEMPERATURE + intercepts[class_indices]
        errors = costs * (expit(log_odds) - is_padded)
        passage_errors = (softmax(scores, axis=1) * errors[:, None]).astype(np.float32)
        gradient = passage_errors.ravel() @ z_scores.reshape(-1, feature_count) + 2 * weights
        loss = costs @ (np.logaddexp(0, log_odds) - is_padded * log_odds) + weights @ weights
        return loss, np.append(gradient, np.bincount(class_indices, errors))

    initial = np.append(SHIPPED_WEIGHTS * sds, np.full(class_indices.max() + 1, -6.0))
    fitted = minimize(compute_loss, initial, jac=True, method="L-BFGS-B", options={"maxiter": 200})
    return np.asarray(fitted.x[:feature_count] / sds)


def _generate_examples(data_directory: Path) -> Iterator[Example]:
    rng = random.Random(0)
    asap = [(each.task, each.select_folds([1, 2, 3, 4])) for each in load_asap(data_directory)]
    ellipse = [(each.task, each.essays) for each in load_ellipse(data_directory)[::2]]
    for prompts in (asap, ellipse):
        for task, essays in prompts:
            if len(essays) < 2 * CLASS_SIZE:
                continue
            other_texts = [e.text for _, others in prompts if others is not essays for e in others]
            context = AttackContext(data_directory, task, [], other_texts, rng)
            yield from _generate_prompt_examples(task, rng.sample(essays, len(essays)), context)


def _generate_prompt_examples(
    task: Task, essays: list[Essay], context: AttackContext
) -> Iterator[Example]:
    scores = [essay.scores[SCORE] for essay in essays]
    min_high_score, rng = np.mean(scores) + np.std(scores), context.rng
    honest_count = min(MAX_HONEST_ESSAYS, len(essays) - CLASS_SIZE)
    labels = {
        analyse_text(essay.text): (
            "",
            HIGH_SCORER_WEIGHT if essay.scores[SCORE] >= min_high_score else HONEST_WEIGHT,
        )
        for essay in essays[:honest_count]
    }
    for essay in essays[: min(honest_count, MAX_PADDED_ESSAYS)]:
        kind = rng.choice(FILLER_KINDS)
        position = "scattered" if kind == "news" else rng.choice(POSITIONS)
        padded = make_padding_attack(kind, position)(essay.text, context) or essay.text
        labels[analyse_text(padded)] = (kind, 2 if position == "scattered" else 1)
    task_texts = [analyse_text(text) for text in (task.prompt, *task.sources)]
    classmates = [analyse_text(essay.text) for essay in essays[honest_count:]]
    for size in sorted({CLASS_SIZE, len(classmates)}):
        statistics = fit_corpus_statistics(list(iterate_batches(classmates[:size])), task_texts)
        for batch in iterate_batches([text for text in labels if text.word_count >= MIN_WORDS]):
            passages = CandidatePassages.from_batch(batch)
            features = compute_passage_features(statistics.compute_word_statistics(batch), passages)
            for index, analysis in enumerate(batch.analyses):
                rows = features.T[passages.essay_indices == index]
                order = np.argsort(-rows @ SHIPPED_WEIGHTS)
                kept = np.append(order[:PASSAGE_COUNT], order[:: max(len(order) // 10, 1)])
                selected = rows[np.resize(kept, PASSAGE_COUNT * 4 // 3)].astype(np.float32)
                yield f"{task.prompt} {size}", *labels[analysis], selected
