"""The relevance of a source to an accepted reference, such as a textbook (Chung and O'Neil)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import Space
from scoring.similarity.passages import (
    PassageVectors,
    compare_passages,
    stack_passages,
    vectorize_passages,
    vectorize_text,
)
from scoring.text.analysis import Analysis
from scoring.uses.inputs import analyse_input, analyse_inputs

MAX_REFERENCES = 100
MIN_RELEVANT_SIMILARITY = 0.3
# The (minimum, maximum) tokens of a passage. Shorter paragraphs are merged, and longer ones are
# split.
PASSAGE_TOKENS = (40, 200)


@dataclass(frozen=True)
class PassageRelevance:
    start: int
    end: int
    relevance: float
    relevant: bool


@dataclass(frozen=True)
class Relevance:
    # From 0 to 1: the similarity of the whole source to the nearest reference.
    relevance: float
    reference: int
    # The share of the source that lies in relevant passages.
    relevant_share: float
    passages: tuple[PassageRelevance, ...]


def relevance(
    sources: Sequence[str],
    references: Sequence[str],
    language: str = "en",
    space: Space | None = None,
) -> tuple[Relevance, ...]:
    """Return one result per source. No result depends on the other `sources`."""
    analyses = analyse_inputs(references, language, "reference", MAX_REFERENCES)
    documents = stack_passages([vectorize_text(text, space) for text in analyses])
    # A source passage is compared with each whole reference and with each of its passages.
    passages = stack_passages(
        [
            documents,
            *(vectorize_passages(text, _compute_passage_bounds(text), space) for text in analyses),
        ]
    )
    return tuple(
        _score_source(analyse_input(source, language), documents, passages, space)
        for source in sources
    )


def _score_source(
    source: Analysis, documents: PassageVectors, passages: PassageVectors, space: Space | None
) -> Relevance:
    if not source.word_count:
        return Relevance(0.0, 0, 0.0, ())
    overall = compare_passages(vectorize_text(source, space), documents).overall[0]
    bounds = _compute_passage_bounds(source)
    source_passages = vectorize_passages(source, bounds, space)
    best = compare_passages(source_passages, passages).overall.max(axis=1)
    return Relevance(
        relevance=float(overall.max()),
        reference=int(overall.argmax()),
        relevant_share=float(np.average(best >= MIN_RELEVANT_SIMILARITY, weights=np.diff(bounds))),
        passages=tuple(
            PassageRelevance(*span, value, value >= MIN_RELEVANT_SIMILARITY)
            for span, value in zip(source_passages.spans, best.tolist(), strict=True)
        ),
    )


def _compute_passage_bounds(analysis: Analysis) -> NDArray[np.intp]:
    min_tokens, max_tokens = PASSAGE_TOKENS
    paragraphs, end = set(analysis.paragraph_bounds.tolist()), len(analysis.tokens)
    bounds = [0]
    for start in analysis.sentence_bounds[1:-1].tolist():
        size = start - bounds[-1]
        if (
            size >= (min_tokens if start in paragraphs else max_tokens)
            and end - start >= min_tokens // 2
        ):
            bounds.append(start)
    return np.array([*bounds, end])
