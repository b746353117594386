"""Attribution of each sentence of an essay to its two most similar source documents.

Foltz (1996) used the two nearest documents in an LSA space. A space built from few documents is
unreliable, so the similarity here is the mean of the LSA cosine and the term vector cosine.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.matrix import group_sentences
from scoring.embeddings.lsa.space import Space, Vectors, build_space, normalize_vectors
from scoring.embeddings.lsa.terms import extract_terms
from scoring.settings import Settings
from scoring.similarity.passages import average_cosines
from scoring.similarity.term_vectors import TermVectors, build_term_vectors, stack_term_vectors
from scoring.text.analysis import Analysis, Span, analyse_text, find_key_indices

MAX_ORIGINS = 2
PASSAGE_SENTENCES = 2
LSA_WEIGHT = 0.5
# Below this similarity, a sentence is not attributed to a document.
MIN_SIMILARITY = 0.35
MIN_SHARED_TERMS = 2
# Sentences are compared in batches, so that a long essay and a large corpus fit in memory.
BATCH_SENTENCES = 200


@dataclass(frozen=True)
class SourcePassage:
    document: int
    # The nearest passage of that document.
    span: Span
    similarity: float


@dataclass(frozen=True)
class Attribution:
    span: Span
    # In descending similarity. Empty if no document reaches MIN_SIMILARITY.
    origins: tuple[SourcePassage, ...]


@dataclass(frozen=True, eq=False)
class SourceFinder:
    space: Space
    # A row for each passage. Document i has the rows from bounds[i] up to bounds[i + 1].
    spans: list[Span]
    vectors: Vectors
    words: TermVectors
    bounds: list[int]

    def attribute_sentences(self, analysis: Analysis) -> list[Attribution]:
        """Return one attribution per sentence of `analysis`."""
        sentences = analysis.sentences
        if not (sentences and self.space.k):
            return [Attribution(span, ()) for span in sentences]
        words = _vectorize_known_terms(self.space, analysis, analysis.sentence_indices)
        vectors = normalize_vectors(self.space.fold_sentences(analysis))
        # Out-of-vocabulary terms do not affect the ranking, but they lower the similarity to every
        # document.
        _, tokens = extract_terms(analysis, self.space.settings)
        term_counts = np.bincount(analysis.sentence_indices[tokens], minlength=len(sentences))
        coverage = np.sqrt(words.count_terms() / np.maximum(term_counts, 1))
        origins = []
        for first in range(0, len(sentences), BATCH_SENTENCES):
            batch = slice(first, first + BATCH_SENTENCES)
            batch_words = words.select_rows(batch.start, batch.stop)
            similarities = average_cosines(
                (batch_words.compute_cosines(self.words), 1 - LSA_WEIGHT),
                (vectors[batch] @ self.vectors.T, LSA_WEIGHT),
            )
            similarities *= batch_words.count_shared_terms(self.words) >= MIN_SHARED_TERMS
            origins += [self._select_origins(row) for row in similarities * coverage[batch, None]]
        return list(map(Attribution, sentences, origins, strict=True))

    def _select_origins(self, similarities: NDArray[np.float64]) -> tuple[SourcePassage, ...]:
        origins: list[SourcePassage] = []
        while (
            len(origins) < MAX_ORIGINS
            and similarities[best := int(similarities.argmax())] >= MIN_SIMILARITY
        ):
            document = int(np.searchsorted(self.bounds, best, side="right")) - 1
            origins.append(
                SourcePassage(document, self.spans[best], min(float(similarities[best]), 1.0))
            )
            similarities[self.bounds[document] : self.bounds[document + 1]] = 0
        return tuple(origins)


def fit_source_finder(documents: Sequence[str], language: str = "en") -> SourceFinder:
    analyses = [analyse_text(text, language) for text in documents]
    settings = Settings(documents="paragraphs")
    space = build_space((), analyses, settings)
    spans: list[Span] = []
    vectors = [np.zeros((0, space.k), dtype=np.float32)]
    words: list[TermVectors] = []
    bounds = [0]
    for analysis in analyses:
        if analysis.tokens and space.k:
            passage = group_sentences(analysis, PASSAGE_SENTENCES)
            starts = np.flatnonzero(np.diff(passage, prepend=-1, append=-1)).tolist()
            spans += map(analysis.get_span, starts, starts[1:], strict=False)
            vectors.append(normalize_vectors(space.fold_segments(analysis, passage)))
            words.append(_vectorize_known_terms(space, analysis, passage))
        bounds.append(len(spans))
    return SourceFinder(space, spans, np.concatenate(vectors), stack_term_vectors(words), bounds)


def _vectorize_known_terms(
    space: Space, analysis: Analysis, passage_indices: NDArray[np.int32]
) -> TermVectors:
    """Return each passage's vector of the terms that `space` knows, with its global weights."""
    keys, tokens = extract_terms(analysis, space.settings)
    term_indices = find_key_indices(keys, space.terms)
    is_known = term_indices >= 0
    rows, weights = passage_indices[tokens[is_known]], space.weights[term_indices[is_known]]
    return build_term_vectors(int(passage_indices[-1]) + 1, rows, keys[is_known], weights)
