"""Term vectors and embeddings of a text's sentences, and their similarity."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from scoring.embeddings.encoder import Encoder
from scoring.embeddings.lsa.space import Space
from scoring.embeddings.lsa.terms import Keys
from scoring.similarity.passages import average_cosines, fold_passages
from scoring.similarity.term_vectors import TermVectors, build_term_vectors, compute_rarity
from scoring.text.analysis import Analysis, Span
from scoring.text.words import TOKEN_ATTRIBUTES_DTYPE, TokenFlag, get_attribute_encoder

Matrix = NDArray[np.float32]

# The Zipf frequency assigned to numbers.
NUMBER_ZIPF = 4
# A sentence with fewer terms is too short for a reliable similarity.
MIN_TERMS = 3
# Without the encoder, the weight of the LSA cosine. The term cosine has the remainder.
LSA_WEIGHT = 0.4


@dataclass(frozen=True, eq=False)
class SentenceVectors:
    analysis: Analysis
    # The sorted stems of the content words and numbers, and the rarity weight of each.
    terms: Keys
    weights: Matrix
    # A sparse binary array of shape (sentence_count, term_count).
    incidence: Any
    # Weighted by sqrt(weights), so that a squared entry is its term's fraction of `total_weights`.
    term_vectors: TermVectors
    # Shape (sentence_count, dimensions), from the encoder or else LSA. `dimensions` may be 0.
    vectors: Matrix
    is_encoded: bool

    def __len__(self) -> int:
        return int(self.incidence.shape[0])

    @cached_property
    def spans(self) -> list[Span]:
        return self.analysis.sentences

    @cached_property
    def term_counts(self) -> NDArray[np.intp]:
        """The number of distinct terms in each sentence."""
        return self.term_vectors.count_terms()

    @cached_property
    def has_enough_terms(self) -> NDArray[np.bool_]:
        return self.term_counts >= MIN_TERMS

    @cached_property
    def word_counts(self) -> NDArray[np.intp]:
        """The number of words in each sentence."""
        return np.bincount(
            self.analysis.sentence_indices[self.analysis.is_word], minlength=len(self)
        )

    @cached_property
    def paragraph_indices(self) -> NDArray[np.int32]:
        return self.analysis.paragraph_indices[self.analysis.sentence_bounds[:-1]]

    @cached_property
    def total_weights(self) -> Matrix:
        """The sum of each sentence's term weights, at least 1e-6."""
        return np.asarray(np.maximum(self.incidence @ self.weights, 1e-6), dtype=np.float32)

    def compute_term_cosines(self, other: SentenceVectors) -> Matrix:
        """Return shared weight / sqrt(product of total weights), shape (len(self), len(other)).

        A stem's weight depends on the forms that its text uses. The shared weight is this text's.
        """
        coverage = self.term_vectors.compute_pairwise_coverage(other.term_vectors)
        shared_weights = (coverage * self.total_weights[:, None]).astype(np.float32)
        return np.asarray(
            shared_weights / np.sqrt(np.outer(self.total_weights, other.total_weights))
        )

    def compute_similarity(self, other: SentenceVectors) -> Matrix:
        """Return similarities of shape (len(self), len(other)), at most 1."""
        cosines = self.vectors @ other.vectors.T
        if self.is_encoded:
            return cosines
        return average_cosines(
            (cosines, LSA_WEIGHT), (self.compute_term_cosines(other), 1 - LSA_WEIGHT)
        )

    @cached_property
    def pairwise_similarity(self) -> Matrix:
        """The similarity matrix of shape (len(self), len(self)), with a zero diagonal."""
        similarity = self.compute_similarity(self)
        np.fill_diagonal(similarity, 0)
        return similarity

    def contains_tokens(
        self, token_mask: NDArray[np.bool_], within: int | None = None
    ) -> NDArray[np.bool_]:
        """Return a mask of the sentences with a token of `token_mask` in their first `within`
        words.

        If `within` is None, the whole sentence is searched.
        """
        analysis = self.analysis
        if within is not None:
            word_offsets = np.concatenate(([0], analysis.is_word.cumsum()))
            token_mask = token_mask & (
                word_offsets[1:] - word_offsets[analysis.sentence_bounds[analysis.sentence_indices]]
                <= within
            )
        return np.bincount(analysis.sentence_indices[token_mask], minlength=len(self)) > 0

    def get_text(self, sentence_index: int) -> str:
        return self.analysis.text[slice(*self.spans[sentence_index])]

    def compute_term_coverage(self, terms: Keys) -> Matrix:
        """Return the fraction of each sentence's term weight that belongs to `terms`."""
        is_covered = np.isin(self.term_vectors.keys, terms)
        return self.term_vectors.compute_coverage(is_covered).astype(np.float32)


def vectorize_sentences(
    analysis: Analysis, embedder: Encoder | Space | None = None
) -> SentenceVectors:
    """Return the sentence vectors of `analysis`. Without `embedder`, only terms are used."""
    count = len(analysis.sentence_bounds) - 1
    tokens = np.flatnonzero(analysis.has_flags(TokenFlag.CONTENT | TokenFlag.NUMBER))
    attributes = analysis.token_attributes[tokens]
    terms, column = np.unique(attributes["stem"], return_inverse=True)
    zipfs = np.zeros(len(terms), dtype=np.float32)
    np.maximum.at(
        zipfs,
        column,
        np.where(attributes["flags"] & int(TokenFlag.NUMBER), NUMBER_ZIPF, attributes["zipf"]),
    )
    weights, rows = compute_rarity(zipfs), analysis.sentence_indices[tokens]
    ones = np.ones(len(tokens), dtype=np.float32)
    incidence = csc_array((ones, (rows, column)), shape=(count, len(terms)))
    incidence.data[:] = 1
    root_weights = np.sqrt(weights, dtype=float)[column]
    term_vectors = build_term_vectors(count, rows, attributes["stem"], root_weights)
    no_vectors = np.zeros((count, 0), np.float32)
    sentences = SentenceVectors(
        analysis, terms, weights, incidence, term_vectors, no_vectors, False
    )
    if isinstance(embedder, Encoder):
        # Joining the tokens applies spelling corrections and removes obfuscation.
        bounds = pairwise(analysis.sentence_bounds.tolist())
        texts = [" ".join(analysis.tokens[first:stop]) for first, stop in bounds]
        return replace(sentences, vectors=embedder.encode(texts), is_encoded=True)
    if embedder is None or not embedder.k:
        return sentences
    coverage = sentences.compute_term_coverage(embedder.terms)
    return replace(
        sentences, vectors=fold_passages(embedder, analysis, analysis.sentence_indices, coverage)
    )


def apply_corrections(analysis: Analysis, corrections: Mapping[int, str]) -> Analysis:
    """Return `analysis` with the tokens at the indices of `corrections` replaced. Offsets stay."""
    tokens, attributes = list(analysis.tokens), analysis.token_attributes.copy()
    for index, word in corrections.items():
        tokens[index] = word
        attributes[index] = np.frombuffer(
            get_attribute_encoder(analysis.language)(word.split()[-1]), TOKEN_ATTRIBUTES_DTYPE
        )[0]
    return replace(analysis, tokens=tokens, token_attributes=attributes)


def rescale_clipped(values: NDArray[np.floating], low: float, high: float) -> Matrix:
    """Return clip((values - low) / (high - low), 0, 1), with the shape of `values`."""
    return np.asarray(np.clip((values - low) / (high - low), 0, 1), dtype=np.float32)
