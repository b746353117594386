"""Dense and binary features of the answers to one question, fitted without their grades."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import normalize_vectors
from scoring.estimators.short_answer.answers import PreprocessedAnswer
from scoring.numerics.arrays import Float32Array
from scoring.text.analysis import find_key_indices
from scoring.text.ngram_keys import Keys, compute_ngram_keys, deduplicate_keys

# A concept is a cluster of word or phrase vectors. These are the phrase lengths in words.
PHRASE_SIZES = (1, 3)
MAX_CONCEPTS = 600
MAX_CLUSTERED_WORDS = 10_000
# Indices into the blocks that `DenseFeatureExtractor.transform` returns.
LENGTH_BLOCK, FIRST_CONCEPT_BLOCK = 1, 3
# A stem n-gram is a feature if this many answers contain it and it is among the most frequent.
MIN_DOCUMENT_FREQUENCY, MAX_NGRAMS = 5, 6000
CONCEPT_QUANTILES = (0.5, 0.75, 0.9)
SIZE_QUANTILES = np.linspace(0.05, 0.95, 48)


@dataclass(frozen=True, eq=False)
class DenseFeatureExtractor:
    mean_word_vector: Float32Array
    concepts: tuple[Float32Array, ...]

    @classmethod
    def fit(cls, answers: Sequence[PreprocessedAnswer]) -> DenseFeatureExtractor:
        word_count = sum(len(answer.words) for answer in answers)
        vector_sum = np.sum([answer.vectors.sum(axis=0) for answer in answers], axis=0)
        # The pseudo-count keeps the vectors of a single answer from centring to zero.
        mean_word = (vector_sum / (word_count + 20)).astype(np.float32)
        sample = answers[:: math.ceil(word_count / MAX_CLUSTERED_WORDS / 2)]
        word_vectors = [normalize_vectors(answer.vectors - mean_word) for answer in sample]
        phrases = (
            np.vstack([_embed_phrases(vectors, size) for vectors in word_vectors])
            for size in PHRASE_SIZES
        )
        return cls(mean_word, tuple(map(_fit_centroids, phrases)))

    def center_word_vectors(self, answer: PreprocessedAnswer) -> Float32Array:
        return normalize_vectors(answer.vectors - self.mean_word_vector)

    def transform(
        self, answer: PreprocessedAnswer, similarity_features: Float32Array
    ) -> list[Float32Array]:
        """Return the 1-D feature blocks of `answer`.

        They are its embedding, log(1 + word count), `similarity_features`, and for each phrase size
        the maximum cosine of its phrases with each concept.
        """
        word_vectors = self.center_word_vectors(answer)
        concept_similarities = [
            (_embed_phrases(word_vectors, size) @ centres.T).max(axis=0)
            for size, centres in zip(PHRASE_SIZES, self.concepts, strict=True)
        ]
        return [
            answer.embedding,
            np.log1p([len(word_vectors)], dtype=np.float32),
            similarity_features,
            *concept_similarities,
        ]


@dataclass(frozen=True, eq=False)
class BinaryFeatureEncoder:
    """Binary features: the presence of a stem n-gram, or a dense feature above a threshold."""

    stem_ngrams: Keys
    # Shape (n_quantiles, n_block_features) for each block from `LENGTH_BLOCK` on.
    thresholds: tuple[NDArray[np.floating], ...]

    @classmethod
    def fit(
        cls, answers: Sequence[PreprocessedAnswer], blocks: Sequence[Float32Array]
    ) -> BinaryFeatureEncoder:
        keys, frequencies = np.unique(
            np.concatenate(list(map(_hash_stem_ngrams, answers))), return_counts=True
        )
        most_frequent = np.argsort(-frequencies, kind="stable")[:MAX_NGRAMS]
        thresholds = (
            np.quantile(
                block, SIZE_QUANTILES if index < FIRST_CONCEPT_BLOCK else CONCEPT_QUANTILES, axis=0
            )
            for index, block in enumerate(blocks[LENGTH_BLOCK:], LENGTH_BLOCK)
        )
        return cls(
            np.sort(keys[most_frequent[frequencies[most_frequent] >= MIN_DOCUMENT_FREQUENCY]]),
            tuple(thresholds),
        )

    def transform(
        self, answer: PreprocessedAnswer, blocks: Sequence[Float32Array]
    ) -> NDArray[np.bool_]:
        has_ngram = find_key_indices(self.stem_ngrams, _hash_stem_ngrams(answer)) >= 0
        pairs = zip(blocks[LENGTH_BLOCK:], self.thresholds, strict=True)
        return np.concatenate(
            [has_ngram, *((block > thresholds).ravel() for block, thresholds in pairs)]
        )


def _hash_stem_ngrams(answer: PreprocessedAnswer) -> Keys:
    analysis = answer.analysis
    return deduplicate_keys(
        np.concatenate(compute_ngram_keys(analysis.token_attributes["stem"][analysis.is_word], 3))
    )


def _embed_phrases(word_vectors: Float32Array, size: int) -> Float32Array:
    """Return the normalised sum of each `size` consecutive rows of `word_vectors`.

    The shape is (max(n_words - size + 1, 1), n_dimensions). A shorter text is one phrase.
    """
    phrase_count = max(len(word_vectors) - size + 1, 1)
    return normalize_vectors(
        np.sum(
            [
                word_vectors[start : start + phrase_count]
                for start in range(min(size, len(word_vectors)))
            ],
            axis=0,
        )
    )


def _fit_centroids(vectors: Float32Array) -> Float32Array:
    """Return at most `MAX_CONCEPTS` unit centroids, by three iterations of spherical k-means."""
    vectors = vectors[np.random.default_rng(0).permutation(len(vectors))[:MAX_CLUSTERED_WORDS]]
    centroids = vectors[:MAX_CONCEPTS]
    for _ in range(3 if len(vectors) > MAX_CONCEPTS else 0):
        sums = centroids * np.float32(1e-3)
        np.add.at(sums, (vectors @ centroids.T).argmax(axis=1), vectors)
        centroids = normalize_vectors(sums)
    return centroids
