"""The words that a misspelling may stand for.

Children often spell by sound, so candidates are retrieved by phonetic key as well as by letters.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA, Indel

from scoring.text.resources import get_zipf_frequency, load_dictionary, load_word_frequencies
from scoring.text.spelling import FREQUENT_MISSPELLINGS, is_known_word, strip_accents

LEXICON_SIZE = 40_000
# The most frequent words are also searched at greater distances.
COMMON_WORD_COUNT = 6_000
# The number of candidates that each kind of search contributes.
MAX_MATCHES = 20
# English words this frequent that the American dictionary lacks are checked as British spellings.
BRITISH_SEARCH_SIZE = 20_000
# In a key, every vowel is "a".
_PHONETIC_RULES = {
    "en": [
        *((r"^[kg]n", "n"), (r"^wr", "r"), (r"mb(?=(ed|ing|s)?$)", "m"), (r"wh", "w")),
        *((r"ph|(?<=[nrct][oa]u)gh(?!t)", "f"), (r"(?<=[iu])gh|(?<=i)g(?=n(s|ed)?$)", "")),
        *((r"(?<=s)t(?=le|en)|(?<=[ao])l(?=k)|(?<=ou)l(?=d$)|(?<=[gq])ue$", ""), (r"^gu", "gg")),
        *((r"t?ch|t(?=ure)", "C"), (r"sh|s?[tsc]i(?=[oae][nlu])", "S"), (r"th", "T")),
        *((r"s?c(?=[eiy])|z", "s"), (r"(?<!g)d?g(?=[eiy])", "j"), (r"x", "ks"), (r"qu", "kw")),
        *((r"[cq]", "k"), (r"(?<=[^aeiou\n])le(?=[sd]?$)", "al"), (r"(?<=..[kpsfCS])ed$", "t")),
        *((r"(?<=..)e(?=[sd]?$)", ""), (r"(?<=[aeo])w|[aeiouy]", "a")),
    ],
    "fr": [
        *((r"ph", "f"), (r"ch", "S"), (r"h", ""), (r"e?au", "o"), (r"[ae]i", "e"), (r"y", "i")),
        *((r"s?c(?=[ei])|t(?=ion)|z", "s"), (r"g(?=[ei])", "j"), (r"qu?|c", "k")),
        *((r"[ae][nm](?![aeiounm])", "A"), (r"(?<=..)e?[stxd]?$", "")),
    ],
}
PHONETIC_RULES = {
    language: [(re.compile(letters, re.MULTILINE), sound) for letters, sound in rules]
    for language, rules in _PHONETIC_RULES.items()
}
# Many accents do not sound an "r" that no vowel follows.
_SILENT_R = re.compile("(?<=a)r(?!a)")
_PHRASES = "a lot,a bit,a little,as well,at least,each other,in fact,in front,of course,thank you"
CONCATENATED_PHRASES = {phrase.replace(" ", ""): phrase for phrase in _PHRASES.split(",")}
# Never suggested, regardless of edit distance.
_PROFANITY = re.compile(
    r".*(fuck|shit|bitch|wank|whore|nigg|porn|scheiß).*|(cunt|cock|dick|tit|twat|slut|fag|"
    r"faggot|ass|arse|asshole|bastard|prick|pussy|conne|connard|pute|putain|salope|merde|"
    r"cul|puta|mierda|joder|cazzo|merda|porra)s?|piss.*"
)
_DOUBLED = re.compile(r"(.)\1+")


class WordKeys(NamedTuple):
    """A word at three levels of detail."""

    # Without accents, apostrophes and spaces.
    letters: str
    sounds: str
    consonants: str


class _Lexicon(NamedTuple):
    # In descending frequency.
    words: list[str]
    letters: list[str]
    sounds: list[str]
    consonants: list[str]
    keys_by_word: dict[str, WordKeys]


def find_candidates(word: str, language: str) -> set[str]:
    """Return lexicon words that are close in spelling or in sound, and two-word splits."""
    lexicon, keys = _load_lexicon(language), compute_keys(word, language)
    # Each is (query, choices, metric, maximum distance). A tie goes to the more frequent word.
    searches = (
        (keys.letters, lexicon.letters, OSA.distance, 2 + (len(word) > 7)),
        (keys.sounds, lexicon.sounds, OSA.distance, 1 + (len(word) > 7)),
        (keys.letters, lexicon.letters[:COMMON_WORD_COUNT], Indel.distance, 5),
        (keys.sounds, lexicon.sounds[:COMMON_WORD_COUNT], Indel.distance, 3),
        (keys.consonants, lexicon.consonants[:COMMON_WORD_COUNT], Indel.distance, 1),
    )
    candidates = {
        lexicon.words[index]
        for query, choices, scorer, max_distance in searches
        for *_, index in process.extract(
            query, choices, scorer=scorer, score_cutoff=max_distance, limit=MAX_MATCHES
        )
    }
    halves = [(word[:index], word[index:]) for index in range(1, len(word) - 1)]
    candidates.update(
        " ".join(pair)
        for pair in halves
        if all(
            half in lexicon.keys_by_word
            and get_zipf_frequency(half, language) > max(3, 8 - len(half))
            for half in pair
        )
    )
    return candidates


def get_keys(word: str, language: str) -> WordKeys:
    return _load_lexicon(language).keys_by_word.get(word) or compute_keys(word, language)


def compute_keys(word: str, language: str) -> WordKeys:
    return next(iter(_compute_all_keys([word], language)))


def _compute_all_keys(words: list[str], language: str) -> Iterable[WordKeys]:
    # The rules run once over all the words, one on each line.
    letters = sounds = strip_accents("\n".join(words)).replace("'", "").replace(" ", "")
    for pattern, replacement in PHONETIC_RULES.get(language, ()):
        sounds = pattern.sub(replacement, sounds)
    sounds = _DOUBLED.sub(r"\1", sounds)
    consonants = (_SILENT_R.sub("", sounds) if language == "en" else sounds).replace("a", "")
    return map(
        WordKeys, letters.split("\n"), sounds.split("\n"), consonants.split("\n"), strict=True
    )


@cache
def _load_lexicon(language: str) -> _Lexicon:
    known_words = load_dictionary(language)
    # The frequency list folds case, which also turns German's sharp s into ss.
    word_by_folded = {word.casefold(): word for word in known_words if "ß" in word}
    ranked_words = (word_by_folded.get(word, word) for word in load_word_frequencies(language))
    correct_words = (
        word
        for rank, word in enumerate(ranked_words)
        if word in known_words
        or (language == "en" and rank < BRITISH_SEARCH_SIZE and _is_unlisted_word(word))
    )
    excluded = FREQUENT_MISSPELLINGS[language]
    words = [
        word
        for word in islice(correct_words, LEXICON_SIZE)
        if word not in excluded and not _PROFANITY.fullmatch(word)
    ]
    keys = list(_compute_all_keys(words, language)) if words else []
    return _Lexicon(
        words,
        [key.letters for key in keys],
        [key.sounds for key in keys],
        [key.consonants for key in keys],
        dict(zip(words, keys, strict=True)),
    )


def _is_unlisted_word(word: str) -> bool:
    return len(word) > 4 and word.isalpha() and is_known_word(word, "en")
