"""Spell checking by dictionary, word frequency and regular inflection."""

import re
import unicodedata
from functools import cache
from itertools import islice

from scoring.text.languages import UNDETERMINED_LANGUAGE
from scoring.text.resources import get_zipf_frequency, load_dictionary, load_word_frequencies

# The dictionaries lack newer words and many inflections, so a word with this Zipf frequency is also
# accepted. English needs a higher threshold because of frequent misspellings ("alot", "thier").
MIN_ACCEPTED_ZIPF = {"en": 3.7}
DEFAULT_MIN_ACCEPTED_ZIPF = 2.7
# The English dictionary is American. These rules convert British spellings to American ones.
BRITISH_SPELLING_RULES = [
    (re.compile(pattern), american)
    for pattern, american in [
        (r"(?<=..[^f])our(?=$|s$|ed|ing|ite|ful|less|abl|hood|al|er|ly)", "or"),
        (r"(?<=...[iy])s(?=e$|es$|ed$|ers?$|ing$|ation)", "z"),
        (r"(?<=[tb])re(?=s?$)", "er"),
        (r"(?<=..[ae])ll(?=ed$|ing$|ers?$|ors?$|ous)", "l"),
        (r"(?<=[fct])ence(?=s?$)", "ense"),
        (r"(?<=.)[ao]e(?=[mndc]..)|^oe", "e"),
        (r"(?<=m)oul(?=[dt])", "ol"),
    ]
]
_BRITISH_WORDS = """
    aeroplane aeroplanes aluminium cheque cheques cosy draught draughts draughty kerb kerbs
    manoeuvre manoeuvred manoeuvres manoeuvring moustache moustaches plough ploughed ploughing
    ploughs programmes pyjamas sceptic sceptical scepticism sceptics skilful skilfully sulphur
"""
BRITISH_WORDS = frozenset(_BRITISH_WORDS.split())
MIN_BRITISH_WORD_LENGTH = 5
MIN_BRITISH_ZIPF = 2.3
_FREQUENT_MISSPELLINGS = {
    "en": """
        alot dont doesnt didnt isnt wasnt arent couldnt wouldnt shouldnt havent im ive thats theres
        youre theyre whats hes shes ur
    """,
    "fr": "parceque parmis biensur biensûr language connection quelquechose jai cest malgres",
    "de": "vieleicht garnicht garnichts warscheinlich standart nähmlich wiederrum seperat",
    "es": "exelente porfavor osea aveces enserio nose porfa",
    "it": "propio aqua sopratutto daccordo apparte avvolte",
    "pt": "concerteza derrepente porisso apartir oque",
}
FREQUENT_MISSPELLINGS = {
    language: frozenset(misspellings.split())
    for language, misspellings in _FREQUENT_MISSPELLINGS.items()
}
# These dictionaries lack many regular inflections. Each pair is (inflected suffix, lemma suffix).
_INFLECTION_RULES = {
    "fr": [
        ("e?s|e", ""),
        ("es?|ent|ons|ez|ée?s?|èrent|i(ons|ez)|e?(ai[st]?|aient|ant|as?|âmes|âtes)", "er"),
        ("(?<=[ei]r)(ai[st]?|aient|as?|i?ons|i?ez|ont)", ""),
        ("iss(ent|ons|ez|ai[st]|aient|ant)|irent", "ir"),
    ],
    "es": [
        ("e?s", ""),
        ("[aá]ndo(se|me|te|nos)?(l[aoe]s?)?|aba[ns]?|ábamos|a(mos|ron|ste|n)|ad[ao]s?|ó", "ar"),
        ("(?<=[aei]r)(se|me|te|nos|l[aoe]s?|á[ns]?|é|emos|ía[ns]?|íamos)", ""),
    ],
    "it": [
        ("ando(si|mi|ci|gli)?e?(l[aoie])?|av[aoi]|avano|avamo|ano|iamo|at[aoie]|arono", "are"),
        ("(?<=[aei]r)(si|mi|ti|ci|ne|l[aoie]|gli)", "e"),
    ],
    "pt": [("e?s", ""), ("ando|ava[ms]?|ávamos|a(mos|ram|m)|ad[ao]s?|ou", "ar")],
}
INFLECTION_RULES = {
    language: [(re.compile(f"(?:{ending})$"), listed) for ending, listed in endings]
    for language, endings in _INFLECTION_RULES.items()
}
# A form that is one letter longer than its lemma and rarer by this many Zipf units is a
# misspelling: "beaucoups".
MAX_INFLECTION_ZIPF_GAP = 2.6
ACCENT_VOCABULARY_SIZE = 40_000


def is_known_word(word: str, language: str) -> bool:
    """Return True if `word` is correctly spelt in `language`. The caller must exclude names.

    `word` must be in lower case, with straight apostrophes.
    """
    if language == UNDETERMINED_LANGUAGE:
        return True
    if word in FREQUENT_MISSPELLINGS[language]:
        return False
    known_words = load_dictionary(language)
    if word in known_words:
        return True
    if language != "en" and _is_missing_accents(word, language):
        return False
    if get_zipf_frequency(word, language) >= MIN_ACCEPTED_ZIPF.get(
        language, DEFAULT_MIN_ACCEPTED_ZIPF
    ):
        return True
    if language == "en":
        return _is_english_variant(strip_accents(word).removesuffix("'s"), known_words)
    return (
        _is_compound(word, known_words)
        if language == "de"
        else _is_inflection(word, language, known_words)
    )


def strip_accents(word: str) -> str:
    if word.isascii():
        return word
    return "".join(
        character
        for character in unicodedata.normalize("NFD", word)
        if not unicodedata.combining(character)
    )


def _is_missing_accents(word: str, language: str) -> bool:
    """Return True if an accented spelling of `word` is more frequent by over 0.5 Zipf units."""
    return (
        get_zipf_frequency(_build_accent_map(language).get(word, word), language)
        > get_zipf_frequency(word, language) + 0.5
    )


@cache
def _build_accent_map(language: str) -> dict[str, str]:
    """Return the most frequent accented word for each unaccented spelling."""
    words = [
        word
        for word in islice(load_word_frequencies(language), ACCENT_VOCABULARY_SIZE)
        if not word.isascii()
    ]
    # French has allowed "connaitre" and "cout" since 1990.
    return {strip_accents(word): word for word in reversed(words) if not {"î", "û"} & set(word)}


def _is_inflection(word: str, language: str, known_words: frozenset[str]) -> bool:
    lemmas = (pattern.sub(ending, word, count=1) for pattern, ending in INFLECTION_RULES[language])
    # Frequency estimates below Zipf 2 are too noisy to compare.
    max_lemma_zipf = max(get_zipf_frequency(word, language), 2) + MAX_INFLECTION_ZIPF_GAP
    return any(
        len(lemma) > 3
        and lemma in known_words
        and (len(word) > len(lemma) + 1 or get_zipf_frequency(lemma, language) < max_lemma_zipf)
        for lemma in lemmas
    )


def _is_english_variant(word: str, known_words: frozenset[str]) -> bool:
    if word in known_words or word in BRITISH_WORDS:
        return True
    # The plural of a word that is too new for the dictionary.
    singular = word.removesuffix("s")
    if (
        singular not in known_words
        and min(get_zipf_frequency(singular, "en"), get_zipf_frequency(word, "en") + 1)
        >= MIN_ACCEPTED_ZIPF["en"]
    ):
        return singular not in FREQUENT_MISSPELLINGS["en"]
    if len(word) < MIN_BRITISH_WORD_LENGTH or get_zipf_frequency(word, "en") < MIN_BRITISH_ZIPF:
        return False
    return any(
        pattern.sub(american, word) in known_words for pattern, american in BRITISH_SPELLING_RULES
    )


def _is_compound(word: str, known_words: frozenset[str], max_splits: int = 3) -> bool:
    """Return True if `word` is a German compound of `known_words`, with an optional linking s."""
    return max_splits > 0 and any(
        (word[:split_index] in known_words or word[:split_index].removesuffix("s") in known_words)
        and (
            word[split_index:] in known_words
            or _is_compound(word[split_index:], known_words, max_splits - 1)
        )
        for split_index in range(4, min(len(word), 40) - 3)
    )
