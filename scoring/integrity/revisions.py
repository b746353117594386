"""Comparison of two revisions of a text. It runs on autosave, so it does not use NumPy."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from rapidfuzz import fuzz, process

# An added word with this `fuzz.ratio` to a removed word is a spelling correction.
MIN_CORRECTION_RATIO = 75
# With more distinct added words than this, the quadratic search for corrections is skipped.
MAX_CORRECTED_WORDS = 50
SENTENCE_TERMINATORS = ".!?。"

_WORD = re.compile(r"\w+")
_APOSTROPHE = re.compile("['’]")
_SENTENCE = re.compile(rf"\w[^{SENTENCE_TERMINATORS}\r\n]*[{SENTENCE_TERMINATORS}]*")


def normalize_words(text: str) -> str:
    """Return the case-folded words of `text`, without punctuation, joined by spaces."""
    return " ".join(_WORD.findall(_APOSTROPHE.sub("", text).casefold()))


def count_added_words(old_text: str, new_text: str) -> int:
    """Return the number of words added in `new_text`, ignoring moves and spelling corrections."""
    old_words, new_words = (Counter(normalize_words(text).split()) for text in (old_text, new_text))
    added, removed = new_words - old_words, list(old_words - new_words)
    if len(added) > MAX_CORRECTED_WORDS:
        return added.total()
    return sum(
        count
        for word, count in added.items()
        if not process.extractOne(
            word, removed, scorer=fuzz.ratio, score_cutoff=MIN_CORRECTION_RATIO
        )
    )


def find_new_sentences(text: str, known_texts: Iterable[str]) -> list[re.Match[str]]:
    """Return the sentences of `text` that are not a prefix of any sentence in `known_texts`."""
    known = "\n".join(
        f" {normalize_words(sentence)}"
        for known_text in known_texts
        for sentence in _SENTENCE.findall(known_text)
    )
    known_sentences = set(known.split("\n"))
    return [
        match
        for match in _SENTENCE.finditer(text)
        if (words := f" {normalize_words(match.group())}") not in known_sentences
        and f"\n{words}" not in f"\n{known}"
    ]


def has_new_complete_sentence(old_text: str, new_text: str) -> bool:
    """Return True if `new_text` has a terminated sentence that `old_text` does not."""
    old_sentences = set(_SENTENCE.findall(old_text))
    return any(
        sentence[-1] in SENTENCE_TERMINATORS and sentence not in old_sentences
        for sentence in _SENTENCE.findall(new_text)
    )


def select_missing_sentences(sentences: Sequence[str], text: str) -> list[str]:
    """Return the `sentences` that have a word which the most similar sentence of `text` lacks."""
    candidates = _SENTENCE.findall(text) or [""]
    return [
        sentence
        for sentence in sentences
        if count_added_words(
            process.extract(sentence, candidates, scorer=fuzz.ratio, limit=1)[0][0], sentence
        )
    ]
