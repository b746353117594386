"""Masks of the words that can occur in an essay on any subject."""

import tomllib
from functools import cache
from importlib.resources import files

import numpy as np

from scoring.text.ngram_keys import KeyIndex, Keys
from scoring.text.token_batch import Mask
from scoring.text.words import hash_word, stem_word

GENERIC_WORD_LANGUAGE = "en"


def find_generic_words(stems: Keys, language: str) -> tuple[Mask, Mask]:
    """Return masks of the abstract `stems`, and of the generic ones: abstract or light.

    Both are all False for a `language` other than `GENERIC_WORD_LANGUAGE`.
    """
    is_abstract = np.zeros(len(stems), dtype=bool)
    if language != GENERIC_WORD_LANGUAGE:
        return is_abstract, is_abstract
    index, is_abstract_row = _load_index()
    rows, is_generic = index.find_rows(stems)
    is_abstract[is_generic] = is_abstract_row.take(rows)
    return is_abstract, is_generic


@cache
def _load_index() -> tuple[KeyIndex[np.uint64], Mask]:
    """Return the index of all generic stems, and a mask of its abstract rows."""
    lists = tomllib.loads((files(__package__) / "generic_words.toml").read_text("utf-8"))
    abstract, light = (
        np.array(
            [hash_word(stem_word(word, GENERIC_WORD_LANGUAGE)) for word in lists[name].split()],
            dtype=np.uint64,
        )
        for name in ("abstract", "light")
    )
    keys = np.union1d(abstract, light)
    return KeyIndex(keys), np.isin(keys, abstract)
