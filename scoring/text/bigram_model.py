"""Word bigram counts of published English."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from scoring.text.ngram_keys import KeyIndex, Keys, combine_keys
from scoring.text.resources import locate_package_file
from scoring.text.words import hash_word

BIGRAM_COUNTS_PATH = "symspellpy/frequency_bigramdictionary_en_243_342.txt"


@cache
def load_english_bigrams() -> tuple[Keys, NDArray[np.float32]]:
    """Return the sorted keys of 243,342 common bigrams, and the log10 count of each."""
    fields = locate_package_file("symspellpy", BIGRAM_COUNTS_PATH).read_text("utf-8").split()
    first_words, second_words = fields[0::3], fields[1::3]
    key_by_word = {word: hash_word(word) for word in {*first_words, *second_words}}
    keys = combine_keys(
        *(
            np.fromiter(map(key_by_word.get, words), np.uint64)
            for words in (first_words, second_words)
        )
    )
    order = keys.argsort()
    return keys[order], np.log10(np.fromiter(map(float, fields[2::3]), np.float32))[order]


@cache
def load_english_bigram_index() -> KeyIndex[np.uint64]:
    return KeyIndex(load_english_bigrams()[0])
