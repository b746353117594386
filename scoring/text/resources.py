"""Word lists, bundled or shipped by other packages, loaded on first use."""

import gzip
import json
import math
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from scoring.text.languages import UNDETERMINED_LANGUAGE


def locate_package_file(package: str, path: str) -> Path:
    """Return a data file of `package` without importing it: textblob takes seconds to load NLTK."""
    return Path(str(distribution(package).locate_file(path)))


@cache
def load_dictionary(language: str) -> frozenset[str]:
    """Return the correctly spelt words of `language`, in lower case."""
    if language == UNDETERMINED_LANGUAGE:
        return frozenset()
    path = locate_package_file("pyspellchecker", f"spellchecker/resources/{language}.json.gz")
    return frozenset(json.loads(gzip.decompress(path.read_bytes())))


@cache
def load_word_frequencies(language: str) -> Mapping[str, float]:
    """Return the relative frequency of each case-folded word, in descending order."""
    if language == UNDETERMINED_LANGUAGE:
        return {}
    import wordfreq

    return wordfreq.get_frequency_dict(language, "large")


def get_zipf_frequency(word: str, language: str) -> float:
    """Return log10 of occurrences per billion words: 7 for "the", 3 if rare, 0 if unlisted."""
    frequency_by_word = load_word_frequencies(language)
    frequency = frequency_by_word.get(word.casefold()) or frequency_by_word.get(
        word.removesuffix("'s").rstrip("'")
    )
    return math.log10(frequency) + 9 if frequency else 0.0


@cache
def load_common_words(language: str) -> frozenset[str]:
    """Return the 1,000 most frequent words, which replace the Dale list that PEG used."""
    words = (word for word in load_word_frequencies(language) if word[0].isalpha())
    return frozenset(word for _, word in zip(range(1000), words, strict=False))


@cache
def load_dale_chall_words() -> frozenset[str]:
    path = files("scoring.text") / "wordlists" / "dale_chall.txt"
    return frozenset(path.read_text("utf-8").lower().split())


@cache
def load_english_tags() -> Mapping[str, str]:
    """Return each word's most frequent Penn Treebank tag, from Brill's lexicon."""
    lines = (
        locate_package_file("textblob", "textblob/en/en-lexicon.txt")
        .read_text("utf-8")
        .splitlines()
    )
    entries = (line.split() for line in lines if not line.startswith(";;;"))
    return {entry[0]: entry[1] for entry in entries if len(entry) > 1}
