"""Hashed character and token n-grams of a short text, and their dense projection."""

import re
from functools import lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from scoring.numerics.arrays import Float32Array
from scoring.text.ngram_keys import Keys, compute_ngram_keys, deduplicate_keys, shorten_keys

# Sorted, distinct 32-bit n-gram hashes.
Terms = NDArray[np.uint32]

MAX_CHARACTER_NGRAM = 5
MAX_TOKEN_CHARACTERS = 64
PROJECTION_WIDTH = 384

_TOKEN = re.compile(r"\w+|\S")


def hash_character_ngrams(text: str) -> Terms:
    """Return the character 2- to 5-grams of `text`, case-folded and padded with spaces."""
    code_points = np.frombuffer(f" {text.casefold()} ".encode("utf-32-le", "replace"), np.uint32)
    return merge_keys(compute_ngram_keys(code_points.astype(np.uint64), MAX_CHARACTER_NGRAM)[1:])


def hash_word_ngrams(text: str) -> Terms:
    """Return the case-folded unigrams and bigrams of `text`. Bigrams include its two ends."""
    keys = hash_tokens(_TOKEN.findall(text.casefold()))
    return merge_keys([keys, compute_ngram_keys(np.pad(keys, 1), 2)[1]])


def hash_tokens(tokens: list[str]) -> Keys:
    """Return a key for each token. No key is 0, which is reserved for padding."""
    keys = (_hash_token(token[:MAX_TOKEN_CHARACTERS]) for token in tokens)
    return np.fromiter(keys, np.uint64, len(tokens))


def merge_keys(key_arrays: list[Keys]) -> Terms:
    return deduplicate_keys(shorten_keys(np.concatenate(key_arrays)))


def project_terms(terms: Terms) -> Float32Array:
    """Return a unit vector of shape (PROJECTION_WIDTH,), or zeros if `terms` is empty.

    This is signed feature hashing: each term adds +1 or -1 to one component, which approximately
    preserves the cosine between two sets of terms.
    """
    signs = np.where(terms >> 31, 1.0, -1.0)
    vector = np.bincount((terms >> 12) % PROJECTION_WIDTH, signs, PROJECTION_WIDTH)
    return np.asarray(vector / (np.linalg.norm(vector) or 1), dtype=np.float32)


@lru_cache(100_000)
def _hash_token(token: str) -> int:
    return crc32(token.encode("utf-8", "replace")) + 1
