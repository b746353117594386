"""Binary n-gram features of an essay, in families that each have a cosine kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from scoring.numerics.arrays import Float32Array
from scoring.results import Aspect
from scoring.text.analysis import Analysis
from scoring.text.ngram_keys import (
    KeyIndex,
    Keys,
    compute_ngram_keys,
    deduplicate_keys,
    shorten_keys,
)
from scoring.text.words import TokenFlag

NgramKeys = NDArray[np.uint32]

# Each family's display name and aspect, in the key order of `get_ngrams`.
NGRAM_FAMILIES: dict[str, Aspect] = {
    "topic words": "content",
    "word combinations": "content",
    "word parts": "content",
    "word pairs": "style",
    "grammar patterns": "style",
    "letter patterns": "style",
    "punctuation and spelling patterns": "mechanics",
}
# A key's top bits are its family index, so one sort and one search cover all families.
FAMILY_BITS = 3
FAMILY_OFFSETS = np.arange(len(NGRAM_FAMILIES) + 1, dtype=np.uint32) << (32 - FAMILY_BITS)
WORD_PART_OFFSET, CHARACTER_FAMILY_OFFSETS = FAMILY_OFFSETS[2], FAMILY_OFFSETS[5:7]
# An odd multiplier with well-mixed bits. Character n-grams are few enough for 32-bit hashes, which
# are twice as fast as 64-bit ones.
HASH_MULTIPLIER = np.uint32(0x9E3779B1)
MAX_PAIR_DISTANCE = 4
# Bounds the cache's memory when training on many essays.
MAX_CACHED_ESSAYS = 3000
# With at least this many essays, n-grams with a document frequency of 1 are pruned.
MIN_ESSAYS_TO_PRUNE = 300
# Dense products are about 600 times as fast per pair of essays, so they are used for n-grams above
# this relative document frequency.
MIN_DENSE_FREQUENCY = 1 / 25
DENSE_BLOCK_SIZE = 4096


_ngram_cache: WeakKeyDictionary[Analysis, NgramKeys] = WeakKeyDictionary()


def get_ngrams(analysis: Analysis) -> NgramKeys:
    """Return the sorted, distinct keys of all families, of shape (n_ngrams,).

    The result is cached, because both the typicality extractor and the regression use it.
    """
    if (ngrams := _ngram_cache.get(analysis)) is None:
        ngrams = _extract_ngrams(analysis)
        if len(_ngram_cache) < MAX_CACHED_ESSAYS:
            _ngram_cache[analysis] = ngrams
    return ngrams


def _extract_ngrams(analysis: Analysis) -> NgramKeys:
    attributes, is_content = analysis.token_attributes, analysis.has_flags(TokenFlag.CONTENT)
    stems = attributes["stem"].copy()
    content_stems = stems.compress(is_content)
    pattern_keys = np.where(is_content, attributes["tag"], attributes["form"])
    keys_by_family = [
        [content_stems],
        _extract_skip_bigrams(content_stems, analysis.sentence_indices.compress(is_content)),
        [],
        compute_ngram_keys(stems, 2),
        compute_ngram_keys(pattern_keys, 3),
    ]
    keys = (
        shorten_keys(np.concatenate([part for parts in keys_by_family for part in parts]))
        >> FAMILY_BITS
    )
    keys |= FAMILY_OFFSETS[: len(keys_by_family)].repeat(
        [sum(map(len, parts)) for parts in keys_by_family]
    )
    return deduplicate_keys(
        np.concatenate((keys, *_extract_character_ngrams(analysis, is_content)))
    )


def _extract_skip_bigrams(stems: Keys, sentence_indices: NDArray[np.int32]) -> list[Keys]:
    """Return keys of unordered stem pairs in one sentence, for each distance up to the maximum."""
    return [
        (stems[:-distance] + stems[distance:]).compress(
            sentence_indices[:-distance] == sentence_indices[distance:]
        )
        for distance in range(1, MAX_PAIR_DISTANCE + 1)
    ]


def _extract_character_ngrams(analysis: Analysis, is_content: NDArray[np.bool_]) -> list[NgramKeys]:
    """Return the keys of character 4-grams inside content words, and of all 3-grams and 5-grams.

    A 3-gram or 5-gram that overlaps a non-word token or a misspelling is in the mechanics family.
    """
    text = " ".join(analysis.tokens).lower().encode("utf-32-le", "surrogatepass")
    code_points = np.frombuffer(text, dtype=np.uint32)
    if len(code_points) < 5:
        return []
    hashes = [code_points * HASH_MULTIPLIER]
    for offset in range(1, 5):
        hashes.append((hashes[-1][:-1] + code_points[offset:]) * HASH_MULTIPLIER)
    trigrams, four_grams, five_grams = (keys >> FAMILY_BITS for keys in hashes[2:])

    in_token = code_points != ord(" ")
    # Unicode normalisation can insert a space in a token, so these indices can be out of range.
    token_indices = (~in_token).cumsum()
    in_content = is_content.take(token_indices, mode="clip") & in_token
    is_mechanics = (~analysis.is_word | analysis.get_misspelling_mask()).take(
        token_indices, mode="clip"
    ) & in_token
    is_mechanics_trigram = is_mechanics[:-2] | is_mechanics[1:-1] | is_mechanics[2:]
    return [
        four_grams.compress(in_content[1:-2] & in_content[2:-1]) | WORD_PART_OFFSET,
        trigrams | CHARACTER_FAMILY_OFFSETS.take(is_mechanics_trigram),
        five_grams
        | CHARACTER_FAMILY_OFFSETS.take(is_mechanics_trigram[:-2] | is_mechanics_trigram[2:]),
    ]


def count_ngrams_by_family(ngrams: NgramKeys) -> NDArray[np.intp]:
    """Return the number of the sorted `ngrams` in each family, with shape (n_families,)."""
    bounds = ngrams.searchsorted(FAMILY_OFFSETS)
    return bounds[1:] - bounds[:-1]


def _compute_inverse_norms(ngrams: NgramKeys) -> Float32Array:
    """Return 1 / |binary n-gram vector| for each family, with shape (n_families,)."""
    return np.asarray(1 / np.sqrt(np.maximum(count_ngrams_by_family(ngrams), 1)), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class NgramWeights:
    """Primal regression weights, of shape (n_ngrams, n_traits), for the sorted n-gram `keys`."""

    keys: NgramKeys
    weights: Float32Array

    def score_essays(self, analyses: Sequence[Analysis]) -> NDArray[np.float64]:
        """Return each family's term of each estimate, with shape (n_essays, n_traits, n_families).

        A term is the sum of the essay's n-gram weights over the square root of its n-gram count.
        """
        sums = np.zeros((len(analyses), self.weights.shape[1], len(NGRAM_FAMILIES)))
        for index, analysis in enumerate(analyses if len(self.keys) else ()):
            sums[index] = self._score_essay(analysis)
        return sums

    def _score_essay(self, analysis: Analysis) -> NDArray[np.float64]:
        ngrams = get_ngrams(analysis)
        rows, is_known = self._index.find_rows(ngrams)
        weights = self.weights.take(rows, axis=0)
        bounds = ngrams.compress(is_known).searchsorted(FAMILY_OFFSETS).tolist()
        sums = [weights[start:stop].sum(axis=0, dtype=float) for start, stop in pairwise(bounds)]
        return np.asarray(np.array(sums).T * _compute_inverse_norms(ngrams))

    @cached_property
    def _index(self) -> KeyIndex[np.uint32]:
        return KeyIndex(self.keys)

    @classmethod
    def sum_weights(cls, parts: Sequence[NgramWeights], trait_count: int) -> NgramWeights:
        """Return the sum of `parts` over the union of their keys."""
        if len(parts) == 1:
            return parts[0]
        keys = deduplicate_keys(
            np.concatenate([np.zeros(0, np.uint32), *(part.keys for part in parts)])
        )
        weights = np.zeros((len(keys), trait_count), dtype=np.float32)
        for part in parts:
            weights[keys.searchsorted(part.keys)] += part.weights
        return cls(keys, weights)


class NgramMatrix:
    """The sparse binary matrix of one training block, of shape (n_ngrams, n_essays)."""

    def __init__(self, analyses: Sequence[Analysis]) -> None:
        from scipy.sparse import csr_array

        ngrams = [get_ngrams(analysis) for analysis in analyses]
        self._inverse_norms = np.array(
            [_compute_inverse_norms(essay_ngrams) for essay_ngrams in ngrams]
        )
        occurrences = np.concatenate(
            [
                essay_ngrams.astype(np.uint64) << 32 | index
                for index, essay_ngrams in enumerate(ngrams)
            ]
        )
        occurrences.sort()
        essay_indices, keys = occurrences.astype(np.int32), (occurrences >> 32).astype(np.uint32)
        is_row_start = np.ones(len(keys) + 1, dtype=bool)
        is_row_start[1:-1] = keys[1:] != keys[:-1]
        starts = np.flatnonzero(is_row_start).astype(np.int32)
        shape = (len(starts) - 1, len(ngrams))
        matrix = csr_array((np.ones(len(keys), np.float32), essay_indices, starts), shape=shape)
        retained_rows = np.flatnonzero(np.diff(starts) > (len(ngrams) >= MIN_ESSAYS_TO_PRUNE))
        self._keys, self._matrix = keys[starts[retained_rows]], matrix[retained_rows]
        self._bounds = self._keys.searchsorted(FAMILY_OFFSETS)

    def compute_cosine_kernels(self) -> list[Float32Array]:
        """Return a matrix of shape (n_essays, n_essays) for each family.

        For the n-gram sets A and B of two essays, the entry is |A & B| / sqrt(|A| |B|).
        """
        return [
            self._compute_cosine_kernel(family_index) for family_index in range(len(NGRAM_FAMILIES))
        ]

    def _compute_cosine_kernel(self, family_index: int) -> Float32Array:
        start, stop = self._bounds[family_index : family_index + 2]
        document_frequencies = np.diff(self._matrix.indptr[start : stop + 1])
        is_common = document_frequencies > MIN_DENSE_FREQUENCY * len(self._inverse_norms) + 1
        rare = self._matrix[start + np.flatnonzero(~is_common)]
        kernel: Float32Array = (rare.T @ rare).toarray(order="C")
        common = start + np.flatnonzero(is_common)
        for offset in range(0, len(common), DENSE_BLOCK_SIZE):
            dense = self._matrix[common[offset : offset + DENSE_BLOCK_SIZE]].toarray()
            kernel += dense.T @ dense
        kernel *= self._inverse_norms[:, family_index]
        kernel *= self._inverse_norms[:, family_index, None]
        np.fill_diagonal(kernel, 1)
        return kernel

    def compute_weights(self, coefficients: NDArray[np.float64]) -> NgramWeights:
        """Return the primal weights for dual `coefficients` (n_families, n_essays, n_traits)."""
        weights = [
            self._matrix[self._bounds[family_index] : self._bounds[family_index + 1]]
            @ (coefficients[family_index] * self._inverse_norms[:, family_index, None]).astype(
                np.float32
            )
            for family_index in range(len(NGRAM_FAMILIES))
        ]
        return NgramWeights(self._keys, np.concatenate(weights))
