"""Free recall: the source sentences that readers' retellings reproduce (Foltz 1996)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoring.embeddings.lsa.space import Space
from scoring.errors import InputError
from scoring.numerics.arrays import Float64Array
from scoring.similarity.passages import (
    PassageVectors,
    compare_passages,
    vectorize_passages,
)
from scoring.text.analysis import Analysis, Span
from scoring.uses.inputs import analyse_input

MAX_SENTENCES = 3000
# A retold sentence recalls its most similar source sentence if the similarity reaches this.
MIN_RECALL_SIMILARITY = 0.45
# It recalls another if its remaining terms reach this fraction of that sentence's weight, and this
# count.
MIN_EXTRA_COVERAGE, MIN_EXTRA_TERMS = 0.35, 2
# A retold sentence below this similarity to every source sentence is an addition by the reader.
MAX_ADDITION_SIMILARITY = 0.3


@dataclass(frozen=True)
class RecalledSentence:
    # The index of the source sentence.
    sentence: int
    strength: float
    # The span in the retelling.
    start: int
    end: int


@dataclass(frozen=True)
class ReaderRecall:
    # The share of the source's sentences that were recalled.
    share: float
    recalled: tuple[RecalledSentence, ...]
    added: tuple[Span, ...]


@dataclass(frozen=True)
class SentenceRecall:
    start: int
    end: int
    # The share of the readers who recalled it.
    share: float
    # The mean, over all the readers, of its similarity to the nearest of their sentences.
    strength: float


@dataclass(frozen=True)
class Recall:
    sentences: tuple[SentenceRecall, ...]
    readers: tuple[ReaderRecall, ...]


def free_recall(
    source: str, retellings: Sequence[str], language: str = "en", space: Space | None = None
) -> Recall:
    """Return the recall of `source` by sentence and by reader, with one reader per retelling."""
    original = _vectorize_sentences(analyse_input(source, language, "The source"), space)
    recalls, strengths = np.zeros((2, len(original.spans)))
    readers = []
    for text in retellings:
        retold = _vectorize_sentences(analyse_input(text, language), space)
        similarities = compare_passages(retold, original).overall
        readers.append(_score_retelling(retold, original, similarities))
        recalls[[entry.sentence for entry in readers[-1].recalled]] += 1
        strengths += similarities.max(axis=0, initial=0)
    count = max(len(readers), 1)
    means = zip(
        original.spans, (recalls / count).tolist(), (strengths / count).tolist(), strict=True
    )
    return Recall(
        tuple(SentenceRecall(*span, share, mean) for span, share, mean in means), tuple(readers)
    )


def _vectorize_sentences(analysis: Analysis, space: Space | None) -> PassageVectors:
    if (count := len(analysis.sentence_bounds) - 1) > MAX_SENTENCES:
        raise InputError(
            f"Recall is measured on texts of up to {MAX_SENTENCES:,} sentences, not {count:,}."
        )
    return vectorize_passages(analysis, analysis.sentence_bounds, space)


def _score_retelling(
    retold: PassageVectors, original: PassageVectors, similarities: Float64Array
) -> ReaderRecall:
    recalled: dict[int, RecalledSentence] = {}
    added = []
    for index, (span, row) in enumerate(zip(retold.spans, similarities, strict=True)):
        is_shared = np.isin(original.words.keys, retold.words.keys[retold.words.rows == index])
        source_indices = _find_recalled_sentences(original, is_shared, row)
        if not source_indices and row.max() < MAX_ADDITION_SIMILARITY:
            added.append(span)
        for sentence in source_indices:
            if sentence not in recalled or row[sentence] > recalled[sentence].strength:
                recalled[sentence] = RecalledSentence(sentence, float(row[sentence]), *span)
    ordered = tuple(recalled[sentence] for sentence in sorted(recalled))
    return ReaderRecall(len(recalled) / len(original.spans), ordered, tuple(added))


def _find_recalled_sentences(
    original: PassageVectors, is_shared: np.ndarray, similarities: Float64Array
) -> list[int]:
    """Return the indices of the source sentences that one retold sentence recalls.

    Selection is greedy, and each term is assigned to the first sentence that it helps to recall.
    Otherwise a sentence that names the subject would recall every sentence that names it.
    """
    rows, stems, weights = (
        original.words.rows[is_shared],
        original.words.keys[is_shared],
        original.words.weights[is_shared],
    )
    indices = [int(similarities.argmax())] if similarities.max() >= MIN_RECALL_SIMILARITY else []
    while len(rows):
        if indices:
            is_unused = ~np.isin(stems, stems[rows == indices[-1]])
            rows, stems, weights = rows[is_unused], stems[is_unused], weights[is_unused]
        coverage = np.bincount(rows, weights**2, 1) * (
            np.bincount(rows, None, 1) >= MIN_EXTRA_TERMS
        )
        if coverage.max() < MIN_EXTRA_COVERAGE:
            break
        indices.append(int(coverage.argmax()))
    return indices
