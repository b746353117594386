"""N-grams of words or characters as 64-bit hash keys, so that sets of them are NumPy arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

MAX_INDEX_BITS = 22

_SHIFT = np.uint64(29)
# Odd, with well-mixed bits: 2^64 divided by the golden ratio.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def combine_keys(first: Keys, second: Keys) -> Keys:
    """Return the order-dependent key of each pair (first[i], second[i])."""
    return (first ^ (first >> _SHIFT)) * _MULTIPLIER + second


def compute_ngram_keys(symbols: Keys, max_length: int) -> list[Keys]:
    """Return the n-gram keys of `symbols` for n from 1 to `max_length`.

    Entry n - 1 has shape (len(symbols) - n + 1,) and is indexed by the n-gram's start.
    """
    keys_by_length = [symbols]
    for offset in range(1, max_length):
        keys_by_length.append(combine_keys(keys_by_length[-1][:-1], symbols[offset:]))
    return keys_by_length


def shorten_keys(keys: Keys) -> NDArray[np.uint32]:
    """Return 32-bit hashes of `keys`, for tables that tolerate a rare collision."""
    return ((keys * _MULTIPLIER) >> np.uint64(32)).astype(np.uint32)


def deduplicate_keys[Key: np.integer](keys: NDArray[Key]) -> NDArray[Key]:
    """Return the same result as `np.unique(keys)`, faster for essay-sized arrays."""
    sorted_keys = keys.copy()
    sorted_keys.sort()
    is_first = np.empty(len(sorted_keys), dtype=bool)
    is_first[:1] = True
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_first[1:])
    return sorted_keys.compress(is_first)


def compute_key_union(groups: Sequence[Keys]) -> Keys:
    return np.unique(np.concatenate([np.zeros(0, dtype=np.uint64), *groups]))


class KeyIndex[Key: np.integer]:
    """A lookup of uniformly distributed keys in a sorted table.

    A key's top bits select a bucket of a few rows. This takes a fifth of the time of a binary
    search.
    """

    def __init__(self, table: NDArray[Key]) -> None:
        bits = min(len(table).bit_length() + 2, MAX_INDEX_BITS)
        self._shift = table.dtype.type(8 * table.itemsize - bits)
        sizes = np.bincount((table >> self._shift).astype(np.intp), minlength=2**bits)
        self._bucket_starts = (sizes.cumsum() - sizes).astype(np.int32)
        # The sentinel is the maximum key, so every search ends on a row.
        self._table = np.append(table, table.dtype.type(np.iinfo(table.dtype).max))

    def find_rows(self, keys: NDArray[Key]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Return the table rows of the `keys` that are present, and a mask of those keys."""
        # `take` converts indices of any other type on every call.
        rows = self._bucket_starts.take((keys >> self._shift).astype(np.intp)).astype(np.intp)
        rows += self._table.take(rows) < keys
        row_keys = self._table.take(rows)
        # Few keys lie past the second row of their bucket.
        pending = (row_keys < keys).nonzero()[0]
        rows[pending] = found_rows = self._table.searchsorted(keys.take(pending))
        row_keys[pending] = self._table.take(found_rows)
        is_present = (row_keys == keys) & (rows < len(self._table) - 1)
        return rows.compress(is_present), is_present
