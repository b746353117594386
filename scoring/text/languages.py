"""The languages that a prompt can be written in, and their closed word classes."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from scoring.errors import InputError

# ISO 639's code for "undetermined": scored without a stemmer, a dictionary or word lists.
UNDETERMINED_LANGUAGE = "und"
LANGUAGES = {
    "en": "English",
    "fr": "French",
    "de": "German",
    "es": "Spanish",
    "it": "Italian",
    "pt": "Portuguese",
    UNDETERMINED_LANGUAGE: "Another language",
}
# Languages with elision, where an apostrophe separates two tokens: l'eau, dell'anno.
ELIDING_LANGUAGES = frozenset({"fr", "it"})


@dataclass(frozen=True)
class WordLists:
    # Closed parts of speech. Together they are the language's function words.
    classes: Mapping[str, frozenset[str]]
    # Words by discourse function, such as contrast, regardless of part of speech.
    groups: Mapping[str, frozenset[str]]


def parse_language_code(spelling: str) -> str:
    """Return the code for `spelling`, such as "de" for "DE", "de-AT" or "German"."""
    normalized = spelling.strip().lower().replace("_", "-").split("-")[0]
    for code, name in LANGUAGES.items():
        if normalized in (code, name.lower()):
            return code
    supported_codes = ", ".join(code for code in LANGUAGES if code != UNDETERMINED_LANGUAGE)
    raise InputError(
        f'"{spelling}" is not a known language. Use {supported_codes}, or '
        f"{UNDETERMINED_LANGUAGE} for another."
    )


@cache
def load_word_lists(language: str) -> WordLists:
    if language == UNDETERMINED_LANGUAGE:
        return WordLists({}, {})
    tables = tomllib.loads(
        (files(__package__) / "wordlists" / f"{language}.toml").read_text("utf-8")
    )
    return WordLists(
        **{
            title: {name: frozenset(words.split()) for name, words in table.items()}
            for title, table in tables.items()
        }
    )
