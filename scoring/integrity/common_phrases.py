"""Phrases that a whole class shares: stock expressions, writing templates and topic terms.

Copied essays are excluded from the counts, or a large group of copies would go undetected.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scoring.integrity.alignment import AlignmentSeeds
from scoring.integrity.word_sequence import PHRASE_WORDS, WordSequence, find_word_ranges
from scoring.text.analysis import Analysis
from scoring.text.ngram_keys import Keys, compute_key_union, deduplicate_keys

MIN_DOCUMENT_FREQUENCY = 4
# A shared range of this many words is a circulated passage, not a stock expression.
MIN_PASSAGE_WORDS = 30
# An essay with a lower fraction of unique phrases is a copy, not a completed template.
MIN_UNIQUE_FRACTION = 0.15


def find_common_phrases(classmates: Sequence[Analysis]) -> Keys:
    """Return the sorted seed keys that are too common in `classmates` to indicate copying.

    A short expression needs `MIN_DOCUMENT_FREQUENCY` essays. A long passage needs 2 sqrt(n) of
    the n essays: 11 in a class of 30.
    """
    sequences = [WordSequence.from_analysis(analysis) for analysis in classmates]
    phrases, document_frequency = _count_document_frequency([words.phrases for words in sequences])
    expression_keys, template_keys = [], []
    for words in sequences:
        is_shared = document_frequency[phrases.searchsorted(words.phrases)] > 1
        if np.count_nonzero(~is_shared) > MIN_UNIQUE_FRACTION * len(is_shared):
            passages = find_word_ranges(
                is_shared, PHRASE_WORDS, max_gap=2, min_length=MIN_PASSAGE_WORDS
            )
            expression_keys.append(
                AlignmentSeeds.from_words(words, ~words.get_range_mask(passages)).keys
            )
            template_keys.append(words.phrases)
    min_template_frequency = max(2 * math.sqrt(len(sequences)), MIN_DOCUMENT_FREQUENCY)
    return compute_key_union(
        [
            _select_frequent_keys(expression_keys, MIN_DOCUMENT_FREQUENCY),
            _select_frequent_keys(template_keys, min_template_frequency),
        ]
    )


def _select_frequent_keys(keys_by_essay: list[Keys], min_frequency: float) -> Keys:
    keys, document_frequency = _count_document_frequency(keys_by_essay)
    return keys[document_frequency >= min_frequency]


def _count_document_frequency(keys_by_essay: list[Keys]) -> tuple[Keys, NDArray[np.intp]]:
    keys = np.concatenate([np.zeros(0, dtype=np.uint64), *map(deduplicate_keys, keys_by_essay)])
    return np.unique(keys, return_counts=True)
