"""Token attributes, computed once per distinct token and cached."""

import struct
import threading
from collections.abc import Callable
from enum import IntEnum
from functools import cache, lru_cache
from hashlib import blake2b

import numpy as np
import Stemmer

from scoring.text import resources
from scoring.text.homoglyphs import deobfuscate_token
from scoring.text.languages import UNDETERMINED_LANGUAGE, load_word_lists
from scoring.text.spelling import is_known_word
from scoring.text.syllables import count_syllables

TOKEN_CACHE_SIZE = 100_000
# No real word is longer. Truncation bounds the cache's memory and the time per token.
MAX_WORD_LENGTH = 64
STRAIGHT_QUOTE_TABLE = str.maketrans("’‘´`ʼ“”„«»", "'''''\"\"\"\"\"")


class TokenFlag(IntEnum):
    """The bit flags of a token."""

    WORD = 1 << 0
    NUMBER = 1 << 1
    # An @handle, or an anonymiser's placeholder for a name.
    HANDLE = 1 << 2
    CAPITALISED = 1 << 3
    UPPER_CASE = 1 << 4
    # Not in the dictionary: a misspelling, unless its position or the source identifies a name.
    UNKNOWN = 1 << 5
    FUNCTION = 1 << 6
    # A word that is neither a function word, a number nor a handle.
    CONTENT = 1 << 7
    COMMON = 1 << 8
    FAMILIAR = 1 << 9
    APOSTROPHE = 1 << 10
    OBFUSCATED = 1 << 11
    SUBJECT = 1 << 12
    ANAPHOR = 1 << 13
    FIRST_PERSON = 1 << 14
    SECOND_PERSON = 1 << 15
    MODAL = 1 << 16
    CONNECTIVE = 1 << 17
    SEQUENCE = 1 << 18
    CONTRAST = 1 << 19
    CAUSE = 1 << 20
    EVIDENCE = 1 << 21
    CONCLUSION = 1 << 22


# Open word classes are distinguished in English only; other languages use the tag `open`.
_TAG_NAMES = """
    determiner pronoun preposition coordinator relative subordinator auxiliary negation particle
    noun plural name verb verb_s past participle gerund adjective comparative adverb open number
    period comma question exclamation colon semicolon quote parenthesis hyphen dash slash
    apostrophe symbol
"""
TAG_NAMES = _TAG_NAMES.split()
TAG = {name: index for index, name in enumerate(TAG_NAMES)}
PUNCTUATION_TAGS = {
    mark: name
    for name, marks in {
        "period": ".。",
        "comma": ",，、",
        "question": "?？",
        "exclamation": "!！",
        "colon": ":",
        "semicolon": ";",
        "quote": '"',
        "parenthesis": "()",
        "hyphen": "-‐",
        "dash": "–—―",
        "slash": "/",
        "apostrophe": "'",
    }.items()
    for mark in marks
}
PENN_TAGS = {
    "NN": "noun",
    "NNS": "plural",
    "NNP": "name",
    "NNPS": "name",
    "VB": "verb",
    "VBP": "verb",
    "VBZ": "verb_s",
    "VBD": "past",
    "VBN": "participle",
    "VBG": "gerund",
    "JJ": "adjective",
    "JJR": "comparative",
    "JJS": "comparative",
    "RB": "adverb",
    "RBR": "adverb",
    "CD": "number",
}

# `form` and `stem` are the `hash_word` keys of the lower-case token and of its stem.
TOKEN_ATTRIBUTES_DTYPE = np.dtype(
    [
        ("form", "<u8"),
        ("stem", "<u8"),
        ("flags", "<u4"),
        ("zipf", "<f4"),
        ("letters", "u1"),
        ("syllables", "u1"),
        ("tag", "u1"),
    ],
    align=True,
)
_TOKEN_ATTRIBUTES_STRUCT = struct.Struct("<QQIfBBB5x")
_stemmer_lock = threading.Lock()


def hash_word(word: str) -> int:
    """Return a platform-independent 64-bit BLAKE2b hash of `word`."""
    digest = blake2b(word.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


@lru_cache(TOKEN_CACHE_SIZE)
def normalize_token(token: str) -> str:
    """Return `token` deobfuscated, truncated and with straight quotes. Letter case is preserved."""
    if token.isascii():
        return token[:MAX_WORD_LENGTH].replace("`", "'")
    return deobfuscate_token(token.translate(STRAIGHT_QUOTE_TABLE))[0][:MAX_WORD_LENGTH]


def stem_word(word: str, language: str) -> str:
    """Return the Snowball stem of a lower-case `word`."""
    if language == UNDETERMINED_LANGUAGE:
        return word
    # PyStemmer's objects must not be used by two threads at once.
    with _stemmer_lock:
        return str(_get_stemmer(language).stemWord(word))


@cache
def get_attribute_encoder(language: str) -> Callable[[str], bytes]:
    """Return a cached function from a token to the bytes of its `TOKEN_ATTRIBUTES_DTYPE` record."""
    return lru_cache(TOKEN_CACHE_SIZE)(lambda token: _encode_token_attributes(token, language))


@cache
def _get_stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)


@cache
def _index_word_lists(language: str) -> dict[str, tuple[int, str | None]]:
    """Return the flags and the closed word class of each word in the lists of `language`."""
    lists = load_word_lists(language)
    entries: dict[str, tuple[int, str | None]] = {}
    for name, words in reversed(list(lists.classes.items())):
        entries.update(dict.fromkeys(words, (TokenFlag.FUNCTION, name)))
    for name, words in lists.groups.items():
        for word in words:
            flags, tag = entries.get(word, (0, None))
            entries[word] = (flags | TokenFlag[name.upper()], tag)
    return entries


def _encode_token_attributes(token: str, language: str) -> bytes:
    form = normalize_token(token)
    lower = stemmed = form.lower()
    flags = TokenFlag.OBFUSCATED if not token.isascii() and deobfuscate_token(token)[1] else 0
    zipf, letters, syllables = 0.0, sum(map(str.isalnum, form)), 0
    if not letters:
        tag = "dash" if form.startswith("--") else PUNCTUATION_TAGS.get(form[:1], "symbol")
    elif form.startswith("@"):
        # Placeholders that differ only by their number count as one word.
        lower = stemmed = lower.rstrip("0123456789")
        flags, tag, syllables = (
            flags | TokenFlag.WORD | TokenFlag.HANDLE | TokenFlag.CAPITALISED,
            "name",
            2,
        )
    elif form[0].isdigit():
        flags, tag, syllables = flags | TokenFlag.WORD | TokenFlag.NUMBER, "number", 1
    else:
        listed_flags, closed_class = _index_word_lists(language).get(lower, (0, None))
        flags |= listed_flags | _compute_word_flags(form, lower, language, closed_class is not None)
        tag = closed_class or _get_open_class_tag(lower, language)
        stemmed, zipf = stem_word(lower, language), resources.get_zipf_frequency(lower, language)
        syllables = count_syllables(lower, language)
    keys = hash_word(lower), hash_word(stemmed)
    return _TOKEN_ATTRIBUTES_STRUCT.pack(*keys, flags, zipf, letters, syllables, TAG[tag])


def _compute_word_flags(form: str, lower: str, language: str, is_function_word: bool) -> int:
    conditions = {
        TokenFlag.WORD: True,
        TokenFlag.CONTENT: not is_function_word,
        TokenFlag.CAPITALISED: form[0].isupper(),
        TokenFlag.UPPER_CASE: len(form) > 1 and form.isupper(),
        TokenFlag.UNKNOWN: not (is_function_word or is_known_word(lower, language)),
        TokenFlag.COMMON: lower.rstrip("'").casefold() in resources.load_common_words(language),
        TokenFlag.FAMILIAR: language == "en" and _is_familiar(lower),
        TokenFlag.APOSTROPHE: "'" in form,
    }
    return sum(flag for flag, is_set in conditions.items() if is_set)


def _is_familiar(word: str) -> bool:
    """Return True if `word` is in the Dale-Chall list or is a regular inflection of an entry."""
    return word in resources.load_dale_chall_words() or (
        word.endswith(("s", "ed", "ing", "er", "est", "ly"))
        and stem_word(word, "en") in _load_familiar_stems()
    )


@cache
def _load_familiar_stems() -> frozenset[str]:
    return frozenset(stem_word(word, "en") for word in resources.load_dale_chall_words())


def _get_open_class_tag(word: str, language: str) -> str:
    if language != "en":
        return "open"
    tags = resources.load_english_tags()
    return PENN_TAGS.get(tags.get(word) or tags.get(word.capitalize(), ""), "open")
