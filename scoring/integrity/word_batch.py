"""A token batch without punctuation, and the operations that the validity checks need on it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring.integrity.generic_words import find_generic_words
from scoring.integrity.word_sequence import PHRASE_WORDS, WordRange, find_cluster_edges
from scoring.text.analysis import Analysis
from scoring.text.ngram_keys import Keys, combine_keys, shorten_keys
from scoring.text.token_batch import Counts, Indices, Mask, TokenBatch, Values
from scoring.text.words import TokenFlag

# A batch of this size fits in the processor's cache.
MAX_BATCH_ESSAYS, MAX_BATCH_TOKENS = 64, 12_000


@dataclass(frozen=True, eq=False)
class BatchTerms:
    """Each essay's distinct stems and stem bigrams, all sorted by key."""

    keys: NDArray[np.uint32]
    counts: Counts
    # The word indices of each term's first and last occurrence.
    first: Indices
    last: Indices
    # For each word: the term index of its stem, and of the bigram that it starts.
    stem_indices: Indices
    bigram_indices: Indices


class WordBatch(TokenBatch):
    """The words of `analyses`, each of which must have at least one."""

    def __init__(self, analyses: Sequence[Analysis]) -> None:
        super().__init__(analyses, words_only=True)
        self.is_function = self.has_flags(TokenFlag.FUNCTION)
        # Correctly spelt content words.
        self.is_vocabulary: Mask = self.flags & int(TokenFlag.CONTENT | TokenFlag.UNKNOWN) == int(
            TokenFlag.CONTENT
        )
        # The bigram of an essay's last word has 0 as its second key.
        self.bigrams = combine_keys(self.stems, self.shift_left(self.stems, 1))

    def shift_left(self, values: NDArray, offset: int) -> NDArray:
        """Return values[i + offset] for each word i, or 0 past the end of its essay."""
        shifted = np.zeros_like(values)
        shifted[:-offset] = values[offset:]
        for distance in range(1, offset + 1):
            shifted[np.maximum(self.stops - distance, self.starts)] = 0
        return shifted

    def sum_by_essay(self, values: Values | Mask) -> Values:
        """Return sums of shape (essay_count,). `reduceat` is valid as no essay is empty."""
        return np.add.reduceat(values, self.starts, dtype=float)

    def compute_max_subarray_sums(self, weights: Values) -> Values:
        """Return, for each essay, the largest sum of `weights` over consecutive words, or 0."""
        # Offsetting each essay below all earlier ones confines the running minimum to it.
        offsets = self.sum_by_essay(np.abs(weights)).cumsum()
        sums = weights.cumsum() - np.append(0, 2 * offsets[:-1]).repeat(self.sizes)
        gains = sums - np.minimum.accumulate(sums - weights)
        return np.maximum(np.maximum.reduceat(gains, self.starts), 0)

    def find_ranges(
        self, is_start: Mask, width: int, max_gap: int, min_length: Counts | int
    ) -> defaultdict[int, list[WordRange]]:
        """Return `find_word_ranges` by essay index, in word indices within each essay."""
        indices = is_start.nonzero()[0]
        essay_indices = self.essay_indices.take(indices)
        first, last = find_cluster_edges(
            indices + essay_indices * (width + max_gap), width + max_gap
        )
        essay_indices = essay_indices[first]
        offsets = self.starts[essay_indices]
        starts, stops = indices[first] - offsets, indices[last] + width - offsets
        min_lengths = np.broadcast_to(min_length, len(self.sizes))[essay_indices]
        ranges = np.column_stack((essay_indices, starts, stops))[stops - starts >= min_lengths]
        ranges_by_essay = defaultdict(list)
        for essay_index, start, stop in ranges.tolist():
            ranges_by_essay[essay_index].append((start, stop))
        return ranges_by_essay

    @cached_property
    def generic_masks(self) -> tuple[Mask, Mask]:
        """The result of `find_generic_words` for the batch's words."""
        return find_generic_words(self.stems, self.analyses[0].language)

    @cached_property
    def phrases(self) -> Keys:
        """The key of the `PHRASE_WORDS` stems starting at each word, as in `WordSequence`."""
        return combine_keys(self.bigrams, self.shift_left(self.bigrams, PHRASE_WORDS // 2))

    @cached_property
    def terms(self) -> BatchTerms:
        size = len(self)
        # With its index in the low half of each key, a plain sort serves as a stable argsort.
        packed = np.empty((2 * size, 2), dtype="<u4")
        packed[:, 0] = np.arange(2 * size)
        packed[:size, 1], packed[size:, 1] = shorten_keys(self.stems), shorten_keys(self.bigrams)
        packed.view("<u8").sort(axis=0)
        order, keys = packed[:, 0].astype(np.intp), packed[:, 1].copy()
        word_indices = np.tile(np.arange(size), 2).take(order)
        essay_indices = self.essay_indices.take(word_indices)
        is_new = np.ones(2 * size + 1, dtype=bool)
        is_new[1:-1] = (keys[1:] != keys[:-1]) | (essay_indices[1:] != essay_indices[:-1])
        bounds = is_new.nonzero()[0]
        starts, stops = bounds[:-1], bounds[1:]
        term_indices = np.empty(2 * size, dtype=np.intp)
        term_indices[order] = is_new[:-1].cumsum() - 1
        first, last = word_indices.take(starts), word_indices.take(stops - 1)
        return BatchTerms(
            keys.take(starts), stops - starts, first, last, term_indices[:size], term_indices[size:]
        )


def iterate_batches(analyses: Sequence[Analysis]) -> Iterator[WordBatch]:
    """Yield `analyses` in order, ending each batch at MAX_BATCH_ESSAYS or MAX_BATCH_TOKENS."""
    start = token_count = 0
    for stop, analysis in enumerate(analyses, 1):
        token_count += len(analysis.tokens)
        is_full = stop - start == MAX_BATCH_ESSAYS or token_count >= MAX_BATCH_TOKENS
        if is_full or stop == len(analyses):
            yield WordBatch(analyses[start:stop])
            start, token_count = stop, 0
