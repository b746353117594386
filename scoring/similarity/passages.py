"""The similarity of passages by their words, by the encoder and in an LSA space.

Words are weighted by their rarity in the language, not in the compared texts. Two passages
therefore need no corpus, and their similarity never depends on a third.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.encoder import find_encoder
from scoring.embeddings.lsa.space import Space, Vectors, normalize_vectors
from scoring.embeddings.lsa.terms import TermOccurrences, extract_terms, get_term_keys
from scoring.numerics.arrays import Float64Array
from scoring.settings import Settings
from scoring.similarity.term_vectors import (
    TermVectors,
    build_term_vectors,
    compute_rarity,
    stack_term_vectors,
)
from scoring.text.analysis import Analysis, Span, find_key_indices
from scoring.text.languages import UNDETERMINED_LANGUAGE

MAX_RARITY = 4.5
# Without word frequencies, a word's length up to this limit is its weight.
MAX_WEIGHTED_LETTERS = 7
# The encoder reads this many tokens of a longer passage, in evenly spaced excerpts.
MAX_ENCODED_TOKENS, EXCERPT_COUNT = 800, 8
WORD_WEIGHT, ENCODER_WEIGHT, LSA_WEIGHT = 1.0, 1.0, 0.5


@dataclass(frozen=True, eq=False)
class PassageVectors:
    spans: list[Span]
    words: TermVectors
    # One row per passage, or None where there is no encoder or no space.
    encoder: Vectors | None
    lsa: Vectors | None


@dataclass(frozen=True, eq=False)
class PassageCosines:
    """Matrices of shape (row passages, column passages)."""

    words: Float64Array
    encoder: Float64Array | None
    lsa: Float64Array | None

    @property
    def overall(self) -> Float64Array:
        """The weighted mean, in [0, 1]. The root puts word cosines on the scale of the others."""
        components = [
            (self.words**0.5, WORD_WEIGHT),
            (self.encoder, ENCODER_WEIGHT),
            (self.lsa, LSA_WEIGHT),
        ]
        return average_cosines(
            *((cosines.clip(0, 1), weight) for cosines, weight in components if cosines is not None)
        )


def average_cosines(*components: tuple[NDArray[np.floating], float]) -> NDArray:
    """Return sum(weight * cosines) / sum(weight) over (cosines, weight) pairs of one shape."""
    weighted_sum = sum(weight * cosines for cosines, weight in components)
    return np.asarray(weighted_sum / sum(weight for _, weight in components))


def fold_passages(
    space: Space,
    analysis: Analysis,
    passage_indices: NDArray[np.int32],
    coverage: NDArray[np.floating],
) -> Vectors:
    """Return LSA vectors of shape (passage_count, space.k), each of length sqrt(coverage).

    `passage_indices` gives each token's passage. `coverage` is the fraction of each passage's term
    weight that `space` knows, so that one known word cannot represent a whole passage.
    """
    lengths = np.sqrt(coverage.astype(np.float32))
    return normalize_vectors(space.fold_segments(analysis, passage_indices)) * lengths[:, None]


def vectorize_text(analysis: Analysis, space: Space | None) -> PassageVectors:
    """Return the vectors of the whole text as one passage."""
    return vectorize_passages(analysis, np.array([0, len(analysis.tokens)]), space)


def vectorize_passages(
    analysis: Analysis, bounds: NDArray[np.intp], space: Space | None
) -> PassageVectors:
    """Return the vectors of passages i, which hold the tokens bounds[i] up to bounds[i + 1]."""
    ranges = list(pairwise(bounds.tolist()))
    passage_indices = np.repeat(np.arange(len(ranges), dtype=np.int32), np.diff(bounds))
    stems, tokens = get_content_stems(analysis)
    rarity = _compute_token_rarity(analysis)[tokens]
    words = build_term_vectors(len(ranges), passage_indices[tokens], stems, rarity, "log")

    encoded = folded = None
    if encoder := find_encoder(analysis.language):
        encoded = encoder.encode([_join_excerpts(analysis, start, stop) for start, stop in ranges])
    if space is not None and space.k:
        folded = np.zeros((len(ranges), space.k), dtype=np.float32)
        if len(passage_indices):
            # An unstemmed space knows a stem if it knows the form of its first occurrence.
            vocabulary, first_indices = np.unique(stems, return_index=True)
            space_keys = get_term_keys(analysis, space.settings)[tokens[first_indices]]
            is_known = find_key_indices(space_keys, space.terms) >= 0
            coverage = words.compute_coverage(is_known[vocabulary.searchsorted(words.keys)])
            folded = fold_passages(space, analysis, passage_indices, coverage)
    spans = [analysis.get_span(start, stop) if start < stop else (0, 0) for start, stop in ranges]
    return PassageVectors(spans, words, encoded, folded)


def stack_passages(blocks: Sequence[PassageVectors]) -> PassageVectors:
    """Return the passages of several texts, in order."""
    encoded = [block.encoder for block in blocks if block.encoder is not None]
    folded = [block.lsa for block in blocks if block.lsa is not None]
    return PassageVectors(
        [span for block in blocks for span in block.spans],
        stack_term_vectors([block.words for block in blocks]),
        np.vstack(encoded) if encoded else None,
        np.vstack(folded) if folded else None,
    )


def compare_passages(rows: PassageVectors, columns: PassageVectors) -> PassageCosines:
    return PassageCosines(
        np.minimum(rows.words.compute_cosines(columns.words), 1),
        _compute_dense_cosines(rows.encoder, columns.encoder),
        _compute_dense_cosines(rows.lsa, columns.lsa),
    )


def get_content_stems(analysis: Analysis) -> TermOccurrences:
    """Return the stems and token indices of the content words, or of all words if it has none."""
    stems, tokens = extract_terms(analysis, Settings())
    return (
        (stems, tokens) if len(stems) else extract_terms(analysis, Settings(drop_stop_words=False))
    )


def _compute_token_rarity(analysis: Analysis) -> Float64Array:
    if analysis.language == UNDETERMINED_LANGUAGE:
        return np.minimum(analysis.token_attributes["letters"], MAX_WEIGHTED_LETTERS).astype(float)
    return compute_rarity(analysis.token_attributes["zipf"].astype(float), MAX_RARITY)


def _join_excerpts(analysis: Analysis, start: int, stop: int) -> str:
    if not analysis.is_word[start:stop].any():
        return ""
    ranges = [(start, stop)]
    if stop - start > MAX_ENCODED_TOKENS:
        size = MAX_ENCODED_TOKENS // EXCERPT_COUNT
        offsets = np.linspace(start, stop - size, EXCERPT_COUNT).astype(int)
        ranges = [(offset, offset + size) for offset in offsets]
    return " ".join(analysis.text[slice(*analysis.get_span(*bounds))] for bounds in ranges)


def _compute_dense_cosines(rows: Vectors | None, columns: Vectors | None) -> Float64Array | None:
    if rows is None or columns is None:
        return None
    return np.asarray(np.clip(rows @ columns.T, -1, 1), dtype=float)
