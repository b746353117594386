"""The concatenated tokens of several essays, so that one array operation serves them all.

A single essay is too short to amortise the fixed cost of a NumPy call, and scoring makes hundreds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring.text.analysis import Analysis
from scoring.text.ngram_keys import Keys, compute_ngram_keys, deduplicate_keys
from scoring.text.words import TAG, TOKEN_ATTRIBUTES_DTYPE, TokenFlag

Counts = NDArray[np.intp]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Values = NDArray[np.float64]

# A qualified key holds the item's key in this many low bits, and the essay's index above them.
KEY_BITS = 48


@dataclass(frozen=True, eq=False)
class EssayItems:
    """Items, such as tokens or sentences, grouped by essay.

    Arguments have shape (item_count,) and aggregates have shape (essay_count,). A mask may omit
    trailing items, as a mask over bigrams does.
    """

    # The index of each item's essay, in non-decreasing order.
    essay_indices: Indices
    essay_count: int

    def select(self, mask: Mask) -> EssayItems:
        return EssayItems(self.essay_indices.compress(mask), self.essay_count)

    @property
    def sizes(self) -> Counts:
        return np.bincount(self.essay_indices, minlength=self.essay_count)

    def count(self, mask: Mask) -> Counts:
        return np.bincount(self.essay_indices.compress(mask), minlength=self.essay_count)

    def sum(self, values: NDArray[np.integer | np.floating]) -> Values:
        return np.bincount(self.essay_indices, values, self.essay_count).astype(float)

    def std(self, values: NDArray[np.integer | np.floating]) -> Values:
        """Return the population standard deviation, sqrt(E[x^2] - E[x]^2), or 0 with no items."""
        sizes = np.maximum(self.sizes, 1)
        variance = self.sum(values**2) / sizes - (self.sum(values) / sizes) ** 2
        return np.asarray(np.sqrt(np.maximum(variance, 0)))

    def sum_largest(self, values: Counts, count: int) -> Values:
        """Return the sum of each essay's `count` largest `values`, which must be non-negative."""
        ascending = np.sort(self.qualify_keys(values)) % (1 << KEY_BITS)
        ranks = self.sizes.cumsum()[self.essay_indices] - np.arange(len(self.essay_indices))
        return self.sum(ascending * (ranks <= count))

    def count_by_category(self, categories: NDArray[np.integer], category_count: int) -> Counts:
        """Return counts of shape (category_count, essay_count)."""
        cells = self.essay_indices * category_count + categories
        counts = np.bincount(cells, minlength=self.essay_count * category_count)
        return counts.reshape(self.essay_count, category_count).T

    def qualify_keys(self, keys: NDArray[np.integer]) -> Keys:
        """Return `keys` prefixed with the essay index: they sort by essay and match within one."""
        low_bits = keys.astype(np.uint64) & np.uint64((1 << KEY_BITS) - 1)
        high_bits = self.essay_indices.astype(np.uint64) << KEY_BITS
        return np.asarray(high_bits | low_bits, dtype=np.uint64)

    def count_distinct(self, keys: NDArray[np.integer], mask: Mask | None = None) -> Counts:
        qualified = self.qualify_keys(keys)
        unique_keys = deduplicate_keys(qualified if mask is None else qualified.compress(mask))
        return np.bincount((unique_keys >> KEY_BITS).astype(np.intp), minlength=self.essay_count)

    def get_ngram_mask(self, length: int) -> Mask:
        """Return, for each window of `length` items, whether it lies within one essay."""
        last_indices = self.essay_indices[length - 1 :]
        return np.asarray(self.essay_indices[: len(last_indices)] == last_indices)

    def get_ngrams(self, keys: Keys, length: int) -> tuple[EssayItems, Keys]:
        """Return the n-grams of `keys` that lie within one essay, and the key of each."""
        mask = self.get_ngram_mask(length)
        return self.select(mask), compute_ngram_keys(keys, length)[-1].compress(mask)


class TokenBatch:
    """The attributes of `analyses` as contiguous arrays of shape (len(batch),).

    With `words_only`, the batch omits punctuation. Essay i has the `sizes[i]` tokens from
    `starts[i]` up to `stops[i]`.
    """

    def __init__(self, analyses: Sequence[Analysis], words_only: bool = False) -> None:
        self.analyses = analyses
        # Joining the bytes is several times as fast as concatenating structured arrays.
        records = np.frombuffer(
            b"".join(analysis.token_attributes.tobytes() for analysis in analyses),
            TOKEN_ATTRIBUTES_DTYPE,
        )
        self._all_records = records
        self._all_stops: Indices = np.cumsum([len(analysis.tokens) for analysis in analyses])
        self._word_indices: Indices | None = None
        self.stops = self._all_stops
        if words_only:
            self._word_indices = (records["flags"] & int(TokenFlag.WORD)).nonzero()[0]
            self.stops = self._word_indices.searchsorted(self._all_stops)
        self.sizes: Counts = self.stops.copy()
        self.sizes[1:] -= self.stops[:-1]
        self.starts: Indices = self.stops - self.sizes
        self.essay_indices: Indices = np.arange(len(analyses)).repeat(self.sizes)
        self.tokens = EssayItems(self.essay_indices, len(analyses))

        self._records = self._select_tokens(records)
        self.stems: Keys = self._records["stem"].copy()
        self.flags: NDArray[np.uint32] = self._records["flags"].copy()
        self.letters: NDArray[np.uint8] = self._records["letters"].copy()
        self.zipf: NDArray[np.float32] = self._records["zipf"].copy()
        self.tags: NDArray[np.uint8] = self._records["tag"].copy()
        # Numbered from 0 within each essay.
        self.sentence_indices = self.concatenate(
            [analysis.sentence_indices for analysis in analyses]
        )

    def __len__(self) -> int:
        return len(self.stems)

    @cached_property
    def forms(self) -> Keys:
        return self._records["form"].copy()

    @cached_property
    def syllables(self) -> NDArray[np.uint8]:
        return self._records["syllables"].copy()

    @cached_property
    def next_tags(self) -> NDArray[np.uint8]:
        """The tag of the following token, punctuation included. A period follows each essay."""
        tags = np.roll(self._all_records["tag"], -1)
        tags[self._all_stops - 1] = TAG["period"]
        return self._select_tokens(tags)

    def concatenate(self, arrays: Sequence[NDArray]) -> NDArray:
        """Return one batch array from `arrays`, which has a per-token array for each analysis."""
        return self._select_tokens(np.concatenate(arrays))

    def has_flags(self, flags: int) -> Mask:
        """Return a mask of the tokens that have any of the `TokenFlag` bits in `flags`."""
        return (self.flags & int(flags)).astype(bool)

    def get_slice(self, essay_index: int) -> slice:
        return slice(self.starts[essay_index], self.stops[essay_index])

    def _select_tokens(self, values: NDArray) -> NDArray:
        return values if self._word_indices is None else values.take(self._word_indices)
