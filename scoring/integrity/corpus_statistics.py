"""Unigram and bigram statistics of a class, and per-word scores relative to them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from scoring.integrity.word_batch import WordBatch, iterate_batches
from scoring.integrity.word_sequence import Mask, Values
from scoring.text.analysis import Analysis
from scoring.text.ngram_keys import KeyIndex, Keys, deduplicate_keys, shorten_keys

# Additive smoothing of the observed and expected document frequencies.
SMOOTHING = 0.3
# Lower Zipf frequencies are clipped to this value.
MIN_ZIPF = 2.0
# For a word with no Zipf frequency, the ratio of expected to observed document frequency.
UNLISTED_RATE = 0.3


@dataclass(frozen=True, eq=False)
class WordStatistics:
    """Leave-one-out class statistics of a batch's words. Arrays have shape (len(batch),)."""

    batch: WordBatch
    # The number of other essays, and how many of them use the word's stem.
    class_size: Values
    document_frequency: Values
    # Whether another essay has the bigram that starts at the word.
    is_known_bigram: Mask
    # log(document frequency / the value expected from the word's frequency in the language).
    topicality: Values
    # log(bigram document frequency / the value expected under random word order).
    fluency: Values
    # 1 / sqrt(count of the stem in its essay), which discounts repetition, for correctly spelt
    # content words and for function words respectively. Other words have 0.
    content_weights: Values
    function_weights: Values


@dataclass(frozen=True, eq=False)
class CorpusStatistics:
    # Sorted stem and bigram keys, with the essay count and the occurrence count of each.
    keys: NDArray[np.uint32]
    document_frequency: NDArray[np.uint16]
    collection_frequency: NDArray[np.uint32]
    word_count: int
    # The signatures of the essays that were counted.
    essay_signatures: Keys

    def compute_word_statistics(self, batch: WordBatch) -> WordStatistics:
        """Return the statistics of each word, leaving a training essay out of its counts."""
        terms, essay_indices = batch.terms, range(len(batch.sizes))
        is_member = np.array(
            [
                compute_sequence_signature(batch.stems[batch.get_slice(index)])
                in self._signature_set
                for index in essay_indices
            ]
        )
        class_sizes = np.maximum(len(self.essay_signatures) - is_member, 1)
        mean_words = (
            np.maximum(self.word_count - is_member * batch.sizes, 1) / class_sizes
        ).repeat(batch.sizes)
        class_size, is_member = (
            class_sizes.astype(float).repeat(batch.sizes),
            is_member.astype(float).repeat(batch.sizes),
        )

        rows, is_known = self._index.find_rows(terms.keys)
        term_document_frequency, term_collection_frequency = np.zeros((2, len(is_known)))
        known_terms = is_known.nonzero()[0]
        term_document_frequency[known_terms], term_collection_frequency[known_terms] = (
            self.document_frequency.take(rows),
            self.collection_frequency.take(rows),
        )
        document_frequency = term_document_frequency.take(terms.stem_indices) - is_member
        bigram_frequency = term_document_frequency.take(terms.bigram_indices) - is_member
        bigram_frequency[batch.stops - 1] = 0
        counts = terms.counts.take(terms.stem_indices).astype(float)
        rate = (
            term_collection_frequency.take(terms.stem_indices) - is_member * counts
        ) / class_size

        # Under a Poisson model with r occurrences per essay, a fraction 1 - e^-r of the essays has
        # at least one.
        frequency = np.exp((np.maximum(batch.zipf, MIN_ZIPF) - 9) * math.log(10))
        expected_frequency = -class_size * np.expm1(-frequency * mean_words)
        np.copyto(
            expected_frequency, UNLISTED_RATE * (document_frequency + 1), where=batch.zipf == 0
        )
        expected_bigram_frequency = -class_size * np.expm1(
            -rate * batch.shift_left(rate, 1) / mean_words
        )
        weight = 1 / np.sqrt(counts)
        return WordStatistics(
            batch,
            class_size,
            document_frequency,
            bigram_frequency > 0,
            np.log((document_frequency + SMOOTHING) / (expected_frequency + SMOOTHING)),
            np.log((bigram_frequency + SMOOTHING) / (expected_bigram_frequency + SMOOTHING)),
            weight * batch.is_vocabulary,
            weight * batch.is_function,
        )

    def has_bigrams(self, bigram_keys: Keys) -> Mask:
        """Return a mask of the `bigram_keys` in at least two essays, so that one cannot decide."""
        rows, is_known = self._index.find_rows(shorten_keys(bigram_keys))
        is_known[is_known] = self.document_frequency.take(rows) > 1
        return is_known

    @cached_property
    def _index(self) -> KeyIndex[np.uint32]:
        return KeyIndex(self.keys)

    @cached_property
    def _signature_set(self) -> frozenset[int]:
        return frozenset(self.essay_signatures.tolist())


def compute_sequence_signature(stems: Keys) -> int:
    """Return an order-dependent 64-bit hash of `stems`."""
    return int.from_bytes(blake2b(stems.tobytes(), digest_size=8).digest(), "little")


def fit_corpus_statistics(
    batches: Sequence[WordBatch], task_texts: Sequence[Analysis]
) -> CorpusStatistics:
    """Count the terms of `batches`, whose essays must be distinct. `task_texts` count as one."""
    task_keys = [
        batch.terms.keys
        for batch in iterate_batches([text for text in task_texts if text.word_count])
    ]
    unique_task_keys = deduplicate_keys(np.concatenate([np.zeros(0, dtype=np.uint32), *task_keys]))
    keys = np.concatenate([*(batch.terms.keys for batch in batches), unique_task_keys])
    counts = np.concatenate(
        [*(batch.terms.counts for batch in batches), np.ones(len(unique_task_keys))]
    )
    keys, term_indices, document_frequency = np.unique(
        keys, return_inverse=True, return_counts=True
    )
    signatures = [
        compute_sequence_signature(batch.stems[batch.get_slice(index)])
        for batch in batches
        for index in range(len(batch.sizes))
    ]
    return CorpusStatistics(
        keys,
        document_frequency.astype(np.uint16),
        np.bincount(term_indices, counts).astype(np.uint32),
        sum(map(len, batches)),
        np.array(sorted(signatures), dtype=np.uint64),
    )
