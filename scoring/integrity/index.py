"""An inverted index of essay fingerprints, for retrieving plagiarism candidates.

A store keeps the first `MAX_POSTINGS` essays per key. A key with more is a common phrase, so
the limit costs little recall, and lookup time is nearly independent of the number of essays.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scoring.integrity.alignment import AlignmentSeeds, extract_skipgrams
from scoring.text.analysis import find_key_indices
from scoring.text.ngram_keys import deduplicate_keys
from scoring.text.words import TokenFlag

MAX_POSTINGS = 20
MAX_CANDIDATES = 8
TARGET_KEY_COUNT = 70
MAX_KEYS = 400
# Up to this window size, a copied passage of 50 words contains several selected keys.
MAX_WINDOW_SIZE = 6
# A misspelling is rare, but a copy may correct it, so it is ranked with a medium frequency.
MISSPELT_ZIPF = 4.5
# A candidate's minimum shared key count and weight. A key's weight is 1 / sqrt(posting count).
MIN_SHARED_KEYS = 3
MIN_SHARED_WEIGHT = 1.8


def select_fingerprints(seeds: AlignmentSeeds) -> list[int]:
    """Return the key of the rarest content word bigram in each window, as signed integers.

    This is winnowing (Schleimer, Wilkerson and Aiken 2003), ranked by rarity instead of by hash.
    A narrow window selects every key that a wider one does, so long and short essays share keys.
    """
    words = seeds.words
    if words.is_in_language:
        keys, first, second = extract_skipgrams(words, 1)
        zipf = np.where(
            words.has_flags(TokenFlag.UNKNOWN | TokenFlag.NUMBER), MISSPELT_ZIPF, words.zipf
        )
        rank = zipf[first] + zipf[second] + keys / 2.0**70
    else:
        keys, rank = words.phrases, words.phrases / 1.0
    is_seed = find_key_indices(keys, seeds.keys) >= 0
    keys, rank = keys[is_seed], rank[is_seed]
    if len(keys) > TARGET_KEY_COUNT:
        window_size = min(math.ceil(2 * len(keys) / TARGET_KEY_COUNT) - 1, MAX_WINDOW_SIZE)
        windows = sliding_window_view(rank, max(window_size, math.ceil(2 * len(keys) / MAX_KEYS)))
        keys = keys[windows.argmin(axis=1) + np.arange(len(windows))]
    fingerprints: list[int] = deduplicate_keys(keys)[:MAX_KEYS].view(np.int64).tolist()
    return fingerprints


def rank_candidates[Id: Hashable](
    posting_lists: Iterable[Collection[Id]], excluded_ids: Collection[Id] = ()
) -> list[Id]:
    """Return up to `MAX_CANDIDATES` essays, best first, from the postings of one essay's keys."""
    shared_counts: Counter[Id] = Counter()
    weight: defaultdict[Id, float] = defaultdict(float)
    for essays in posting_lists:
        others = [essay for essay in essays if essay not in excluded_ids]
        shared_counts.update(others)
        key_weight = 1 / math.sqrt(len(others) or 1)
        for essay in others:
            weight[essay] += key_weight
    candidates = [
        essay
        for essay, count in shared_counts.items()
        if count >= MIN_SHARED_KEYS and weight[essay] >= MIN_SHARED_WEIGHT
    ]
    return sorted(candidates, key=lambda essay: -weight[essay])[:MAX_CANDIDATES]


class MemoryIndex:
    """An in-memory inverted index for one run over a set of files. Essay ids are integers."""

    def __init__(self) -> None:
        self._postings: defaultdict[int, list[int]] = defaultdict(list)

    def add_essay(self, essay: int, keys: Iterable[int]) -> None:
        for key in keys:
            if len(postings := self._postings[key]) < MAX_POSTINGS:
                postings.append(essay)

    def find_candidates(self, keys: Iterable[int], excluded_ids: Collection[int] = ()) -> list[int]:
        return rank_candidates((self._postings.get(key, ()) for key in keys), excluded_ids)
