"""Similarity, relevance, free recall and learning gain, where public data can measure them."""

import os
import random
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks import data as datasets
from benchmarks.lsa import load_lee_corpus
from scoring.embeddings.encoder import DISABLED_SOURCE, find_encoder
from scoring.embeddings.lsa.space import Space, build_space
from scoring.psychometrics.agreement import compute_pearson_r
from scoring.settings import Settings
from scoring.text.analysis import analyse_text
from scoring.uses.matching import learning_gain
from scoring.uses.recall import free_recall
from scoring.uses.relevance import MIN_RELEVANT_SIMILARITY, relevance
from scoring.uses.similarity import similarity

SUMMARY_COUNT = 150
REFERENCE_SECTION = "heart_anatomy"


def run(data_directory: Path, arguments: list[str]) -> None:
    configurations = {"encoder": (True, False), "both": (True, True)} if find_encoder() else {}
    configurations |= {"words": (False, False), "space": (False, True)}
    columns = {}
    for name, (with_encoder, with_space) in configurations.items():
        if not with_encoder:
            os.environ["ENCODER"] = DISABLED_SOURCE
        columns[name] = {
            **_measure_similarity(data_directory, with_space),
            **_measure_relevance(data_directory, with_space),
            **_measure_recall_and_gain(data_directory, with_space),
        }
    print(f"{'':58}" + "".join(f"{name:>9}" for name in columns))
    for row in columns["words"]:
        print(f"{row:58}" + "".join(f"{column[row]:9.3f}" for column in columns.values()))


def _build_optional_space(corpus: Sequence[str], with_space: bool) -> Space | None:
    return build_space([], [*map(analyse_text, corpus)], Settings()) if with_space else None


def _measure_similarity(data_directory: Path, with_space: bool) -> dict[str, float | None]:
    texts, background, pairs = load_lee_corpus(data_directory)
    space = _build_optional_space(background, with_space)
    similarities = [similarity(texts[a], texts[b], space=space).similarity for a, b, _ in pairs]
    return {
        "similarity: r with people, Lee corpus": compute_pearson_r(
            similarities, [p[2] for p in pairs]
        )
    }


def _measure_relevance(data_directory: Path, with_space: bool) -> dict[str, float | None]:
    """Return pass rates against one section on the heart. There are no human relevance ratings."""
    sections = {
        p.stem: p.read_text("utf-8") for p in sorted((data_directory / "textbook").glob("*.txt"))
    }
    reference = sections.pop(REFERENCE_SECTION)
    heart = [text for name, text in sections.items() if "cardiac" in name or "heart" in name]
    space = _build_optional_space([reference], with_space)

    def compute_pass_rate(sources: list[str]) -> float:
        results = relevance(sources, [reference], space=space)
        return fmean(result.relevance >= MIN_RELEVANT_SIMILARITY for result in results)

    return {
        "relevance: other sections on the heart that pass": compute_pass_rate(heart),
        "relevance: news stories that pass": compute_pass_rate(load_lee_corpus(data_directory)[0]),
    }


def _measure_recall_and_gain(data_directory: Path, with_space: bool) -> dict[str, float | None]:
    essay_sets = datasets.load_summaries(data_directory)
    samples = [random.Random(0).sample(essay_set.essays, SUMMARY_COUNT) for essay_set in essay_sets]
    metrics = []
    for essay_set, essays, others in zip(essay_sets, samples, samples[::-1], strict=True):
        (source,), texts = essay_set.task.sources, [essay.text for essay in essays]
        content = [essay.scores["content"] for essay in essays]
        space = _build_optional_space([source], with_space)
        started = time.process_time()
        readers = free_recall(source, texts, space=space).readers
        seconds = time.process_time() - started
        control_readers = free_recall(source, [essay.text for essay in others], space=space).readers
        # Two writers' summaries substitute for one writer's essays before and after reading.
        pairs = zip(texts[::2], texts[1::2], strict=True)
        gains = [learning_gain(*pair, [source], space=space).gain for pair in pairs]
        metrics.append(
            {
                "recall: r of the share with the content score": compute_pearson_r(
                    [reader.share for reader in readers], content
                ),
                "recall: mean share": fmean(reader.share for reader in readers),
                "recall: mean share for summaries of another text": fmean(
                    reader.share for reader in control_readers
                ),
                "recall: milliseconds a summary": 1000 * seconds / len(texts),
                "gain: r with the difference of two content scores": compute_pearson_r(
                    gains, np.diff(content)[::2]
                ),
            }
        )
    return {row: fmean(set_metrics[row] or 0 for set_metrics in metrics) for row in metrics[0]}
