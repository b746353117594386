"""Word lists for contradiction detection: negators, antonyms and number words."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any

from scoring.text.languages import load_word_lists
from scoring.text.words import stem_word

# Shorter words take a prefix by chance: "form" and "inform", "cover" and "discover".
MIN_UNPREFIXED_STEM_LENGTH = 6
MIN_ROOT_LENGTH = 3


@dataclass(frozen=True)
class Lexicon:
    negation: frozenset[str]
    negation_cancellers: frozenset[str]
    conditionals: frozenset[str]
    yes: frozenset[str]
    no: frozenset[str]
    skipped: frozenset[str]
    symmetric: frozenset[str]
    digits: Mapping[str, str]
    # Keyed by stem.
    antonyms: Mapping[str, frozenset[str]]
    prefixes: tuple[tuple[str, str], ...]

    def get_antonyms(self, word_stem: str) -> frozenset[str]:
        """Return the antonym stems of `word_stem`. Those derived by prefix may be non-words."""
        prefixed_stems = {
            opposite_prefix + word_stem[len(prefix) :]
            for prefix, opposite_prefix in self.prefixes
            if word_stem.startswith(prefix)
            and len(word_stem) - len(prefix)
            >= (MIN_ROOT_LENGTH if prefix and opposite_prefix else MIN_UNPREFIXED_STEM_LENGTH)
        }
        return self.antonyms.get(word_stem, frozenset()) | prefixed_stems


@cache
def load_lexicon(language: str) -> Lexicon:
    table = _load_tables().get(language, {})

    def get_word_set(name: str) -> frozenset[str]:
        return frozenset(table.get(name, "").split())

    antonyms = defaultdict(set)
    for word, other in _parse_symmetric_pairs(table.get("opposites", ())):
        antonyms[stem_word(word, language)].add(stem_word(other, language))
    return Lexicon(
        get_word_set("negation") | load_word_lists(language).classes.get("negation", frozenset()),
        negation_cancellers=get_word_set("undoing"),
        conditionals=get_word_set("supposing"),
        yes=get_word_set("yes"),
        no=get_word_set("no"),
        skipped=get_word_set("skipped"),
        symmetric=get_word_set("symmetric"),
        digits={word: str(number) for number, word in enumerate(table.get("numbers", "").split())},
        antonyms={word: frozenset(others) for word, others in antonyms.items()},
        prefixes=tuple(_parse_symmetric_pairs(table.get("opposite_prefixes", ()))),
    )


def is_non_answer(words: list[str]) -> bool:
    """Return True if the lower-case `words` only state that the writer has no answer."""
    return bool(re.fullmatch(_load_tables()["no_answer"], " ".join(words).replace("'", "")))


@cache
def _load_tables() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "words.toml").read_text("utf-8"))


def _parse_symmetric_pairs(lines: list[str]) -> list[tuple[str, str]]:
    sides = [[side.split() or [""] for side in line.split("/")] for line in lines]
    pairs = [pair for left, right in sides for pair in product(left, right)]
    return pairs + [(right, left) for left, right in pairs]
