"""Faithfulness of the named sentences: each is deleted from the text, which is scored afresh."""

import argparse
import random
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.data import SCORE, EssaySet, load_asap, load_ellipse
from scoring.model import Model
from scoring.results import Explanation
from scoring.task import Essay
from scoring.text.analysis import analyse_text
from scoring.training import Training

GRADED_COUNT = 60
ASAP_PROMPTS, ELLIPSE_PROMPTS = ("2", "3", "7"), ("Being busy", "Distance learning")


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks reasons")
    parser.add_argument("--essays", type=int, default=15, help="for each prompt")
    essay_count = parser.parse_args(arguments).essays
    essay_sets = [
        essay_set
        for essay_set in load_asap(data_directory) + load_ellipse(data_directory)
        if essay_set.name in ASAP_PROMPTS + ELLIPSE_PROMPTS
    ]
    deletions: dict[str, list[tuple[float, float]]] = defaultdict(list)
    refits, shares, seconds = [], [], np.zeros(2)
    for essay_set in essay_sets:
        essays = random.Random(0).sample(essay_set.essays, GRADED_COUNT + essay_count)
        graded, texts = essays[:GRADED_COUNT], [essay.text for essay in essays[GRADED_COUNT:]]
        model = Training(essay_set.task, graded).fit()
        grade_sd = float(np.std([essay.scores[SCORE] for essay in graded]))
        for text in texts:
            for kind, stated, measured in _measure_deletions(model, text):
                deletions[kind].append((stated / grade_sd, measured / grade_sd))
            shares.append(_compute_construct_share(_explain_text(model, text)))
        refits += [_compare_with_refit(essay_set, model, graded, index) for index in range(4)]
        for index, with_sentences in enumerate((False, True)):
            start = time.process_time()
            model.score(texts, explain=True, with_sentences=with_sentences)
            seconds[index] += time.process_time() - start

    print(f"{'Effect in SDs':20}{'count':>7}{'stated':>9}{'measured':>10}{'same sign':>11}{'r':>6}")
    for kind, pairs in sorted(deletions.items()):
        stated, measured = np.transpose(pairs)
        comparison = (
            f"{np.mean(stated * measured > 0):11.0%}{np.corrcoef(stated, measured)[0, 1]:6.2f}"
            if stated.any()
            else ""
        )
        print(f"{kind:20}{len(pairs):7}{stated.mean():9.3f}{measured.mean():10.3f}{comparison}")
    print(f"Of the reasons' absolute effects, named constructs have {np.nanmean(shares):.0%}.")
    same_count, total_count = np.sum(refits, axis=0)
    print(
        f"Graded essays: {same_count} of {total_count} sentences are also named, in the same "
        "direction, by a model that is fitted without the essay's grade."
    )
    milliseconds = 1000 * seconds / (len(essay_sets) * essay_count)
    print(f"CPU ms an essay: {milliseconds[0]:.1f}, and {milliseconds[1]:.1f} with sentences.")


def _explain_text(model: Model, text: str) -> Explanation:
    explanation = model.score([text], explain=True)[0].scores[SCORE].explanation
    assert explanation
    return explanation


def _measure_deletions(model: Model, text: str) -> list[tuple[str, float, float]]:
    """Return (kind, stated effect, measured effect) of each kind's first, and a random sentence."""
    sentences: dict[str, tuple[int, int, float]] = {
        sentence.kind: (sentence.start, sentence.end, sentence.effect)
        for sentence in reversed(_explain_text(model, text).sentences)
    }
    if not sentences:
        return []
    trials = {**sentences, "random": (*random.Random(text).choice(analyse_text(text).sentences), 0)}
    variants = [text[:start] + text[end:] for start, end, _ in trials.values()]
    whole, *scores = (result.scores[SCORE].raw for result in model.score([text, *variants]))
    return [
        (kind, stated, whole - score)
        for (kind, (_, _, stated)), score in zip(trials.items(), scores, strict=True)
    ]


def _compute_construct_share(explanation: Explanation) -> float:
    total = sum(abs(reason.effect) for reason in explanation.reasons)
    named = sum(abs(reason.effect) for reason in explanation.reasons if reason.name != "overall")
    return named / total if total else np.nan


def _compare_with_refit(
    essay_set: EssaySet, model: Model, graded: list[Essay], index: int
) -> tuple[int, int]:
    """Return how many sentences of `graded[index]` a refit without its grade names too, of all."""
    essay = graded[index]
    others = [*graded[:index], Essay(essay.id, essay.text), *graded[index + 1 :]]
    named, refitted = (
        {(each.start, each.kind == "raised") for each in _explain_text(fit, essay.text).sentences}
        for fit in (model, Training(essay_set.task, others).fit())
    )
    return len(named & refitted), len(named)
