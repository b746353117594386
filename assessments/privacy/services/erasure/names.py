"""Matching of a person's name and identifiers in text, and length-preserving masking."""

import calendar
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from scoring.text.resources import load_dictionary, load_english_tags

MASK = "█"
MIN_PART_LENGTH = 2
# A shorter part in lower case is more likely an abbreviation or a word of another language.
MIN_LOWER_CASE_PART_LENGTH = 4
MIN_IDENTIFIER_LENGTH = 4
MIN_NUMBER_LENGTH = 5

type Span = tuple[int, int]

_MONTHS = frozenset(month.name.lower() for month in calendar.Month)
_ACCENTS = "\u0300-\u036f"
_LETTER = rf"(?:[^\W\d_]|[{_ACCENTS}])"
_WORD = re.compile(rf"{_LETTER}+")
_SEPARATOR = r"[\s_.,'\u2019+-]{0,3}"
_INITIAL = r"(?:[^\W\d_]\.?\s)?"
_SENTENCE_START = re.compile(r"(?:^|[.!?:\n])\W*$")
_CAPITALISED_WORD = re.compile(r" [A-Z][a-z]")
# Scripts from here on (CJK) put no spaces between words.
_FIRST_UNSPACED_CHARACTER = "\u2e80"


class _FoldingTable(dict[int, str]):
    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        base, *marks = list(unicodedata.normalize("NFD", character))
        is_accented = all(map(unicodedata.combining, marks))
        self[code_point] = folded = (base if is_accented else character).lower()[0]
        return folded


_FOLDING_TABLE = _FoldingTable(str.maketrans({"ø": "o", "Ø": "o", "ł": "l", "Ł": "l", "ı": "i"}))


def fold_text(text: str) -> str:
    """Return `text` in lower case and without accents, with every offset unchanged."""
    return text.lower() if text.isascii() else text.translate(_FOLDING_TABLE)


def split_words(name: str) -> list[str]:
    """Return the folded words of `name`."""
    return _WORD.findall(fold_text(unicodedata.normalize("NFC", name)))


@dataclass(frozen=True)
class NameOccurrence:
    span: Span
    # A full name or an identifier, as opposed to a given name or a surname alone.
    is_full: bool
    # A name part that may be an ordinary word here, or belong to another name.
    is_ambiguous: bool = False


class NameMatcher:
    """A matcher for one person that ignores case, accents, separators and name part order."""

    def __init__(
        self, names: Iterable[str], identifiers: Iterable[str] = (), languages: Iterable[str] = ()
    ) -> None:
        """Compile the patterns. A name part may be a common word in English or `languages`."""
        names = list(names)
        self.identifiers = {fold_text(identifier) for identifier in identifiers if identifier}
        self.names = list(filter(None, map(split_words, names)))
        words = {word for name in self.names for word in name}
        words |= {identifier for identifier in self.identifiers if identifier.isalpha()}
        self.parts = {word for word in words if len(word) >= MIN_PART_LENGTH}
        self.parts -= {particle for name in names for particle in _list_particles(name)}
        vocabularies = [load_english_tags(), *map(load_dictionary, set(languages) - {"en"})]
        # Brill's lexicon is case-sensitive: it has "will", and has "Ada" but not "ada".
        self.common_parts = {
            part for part in self.parts if any(part in words for words in vocabularies)
        }
        distinctive = sorted(filter(_is_distinctive, self.identifiers), key=len, reverse=True)
        patterns = [rf"(?<![^\W_]){re.escape(identifier)}(?![^\W_])" for identifier in distinctive]
        for name in self.names:
            patterns += map(_build_name_pattern, _list_name_orders(name))
        self._full_pattern = re.compile("|".join(patterns) or "(?!)")
        part_patterns = [_build_name_pattern([part]) for part in sorted(self.parts)]
        self._part_pattern = re.compile("|".join(part_patterns) or "(?!)")
        self._substrings = self.parts.union(distinctive)

    def find_occurrences(self, text: str) -> list[NameOccurrence]:
        folded = fold_text(text)
        searched = folded if folded.isascii() else re.sub(f"[{_ACCENTS}]", "", folded)
        if not any(substring in searched for substring in self._substrings):
            return []
        full_spans = [match.span() for match in self._full_pattern.finditer(folded)]
        occurrences = [
            NameOccurrence(span, False, True)
            if self._is_ordinary_phrase(text[slice(*span)])
            else NameOccurrence(span, True)
            for span in full_spans
        ]
        for match in self._part_pattern.finditer(mask_spans(folded, full_spans)):
            start, end = match.span()
            is_common, is_capitalised = match[0] in self.common_parts, text[start].isupper()
            if is_common and not is_capitalised:
                continue
            is_ambiguous = (
                (is_common and _SENTENCE_START.search(text[max(0, start - 10) : start]))
                or (text[start].islower() and end - start < MIN_LOWER_CASE_PART_LENGTH)
                or match[0] in _MONTHS
                or _CAPITALISED_WORD.match(text, end)
            )
            occurrences.append(NameOccurrence((start, end), False, bool(is_ambiguous)))
        return occurrences

    def _is_ordinary_phrase(self, phrase: str) -> bool:
        """Return True for "will brown" or "Brown. Will", where the name is Will Brown."""
        words = phrase.split()
        return (
            len(words) > 1
            and self.common_parts.issuperset(split_words(phrase))
            and ("." in phrase or any(word.islower() for word in words))
        )

    def contains_full_name(self, text: str) -> bool:
        return any(occurrence.is_full for occurrence in self.find_occurrences(text))

    def equals_name(self, value: str) -> bool:
        """Return True if the whole of `value` is one of the person's names or identifiers."""
        folded = fold_text(value).strip()
        return (
            folded in self.identifiers
            or bool(self._full_pattern.fullmatch(folded))
            or split_words(value) in self.names
        )

    def resembles_name(self, value: str) -> bool:
        """Return True for a shortened or extended name, such as "A. Quill" for "Ada Quill"."""
        words = split_words(value)
        is_shortened = bool(self.parts.intersection(words)) and all(
            any(part.startswith(word) for part in self.parts) for word in words
        )
        return is_shortened or any(set(name) <= set(words) for name in self.names if len(name) > 1)


def _list_particles(name: str) -> list[str]:
    """Return the lower-case words of a capitalised name, such as "de" and "van"."""
    return [] if name.islower() else [fold_text(word) for word in name.split() if word.islower()]


def _is_distinctive(identifier: str) -> bool:
    min_length = MIN_NUMBER_LENGTH if identifier.isdigit() else MIN_IDENTIFIER_LENGTH
    return len(identifier) >= min_length and not identifier.isalpha()


def _list_name_orders(words: list[str]) -> list[list[str]]:
    """Return each rotation of a name, then its short forms without the middle words."""
    if len(words) == 1:
        return [words] if words[0] >= _FIRST_UNSPACED_CHARACTER and len(words[0]) > 1 else []
    orders = [words[index:] + words[:index] for index in range(len(words))]
    if len(words) > 2:
        orders += [[words[0], words[-1]], [words[-1], words[0]]]
    return orders


def _build_name_pattern(words: list[str]) -> str:
    accented = ["".join(f"{re.escape(letter)}[{_ACCENTS}]*" for letter in word) for word in words]
    pattern = (_SEPARATOR + _INITIAL).join(accented)
    if words[0] >= _FIRST_UNSPACED_CHARACTER and len("".join(words)) > 1:
        return pattern
    return f"(?<!{_LETTER}){pattern}(?!{_LETTER})"


def mask_spans(text: str, spans: Iterable[Span]) -> str:
    """Replace each character in `spans` with MASK, so that stored offsets stay valid."""
    for start, end in spans:
        text = text[:start] + MASK * (end - start) + text[end:]
    return text


def iterate_strings(value: Any, all_keys: bool = False) -> Iterator[str]:
    """Yield each string in a JSON value. Keys such as "max_words" count only with `all_keys`."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        keys = [key for key in value if all_keys or not _is_schema_key(key)]
        yield from iterate_strings([*keys, *value.values()], all_keys)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from iterate_strings(item, all_keys)


def map_strings(value: Any, function: Callable[[str], str], all_keys: bool = False) -> Any:
    """Return a copy of a JSON value with `function` applied to what `iterate_strings` yields."""
    if isinstance(value, str):
        return function(value)
    if isinstance(value, dict):
        keys = [function(key) if all_keys or not _is_schema_key(key) else key for key in value]
        return dict(zip(keys, map_strings(list(value.values()), function, all_keys), strict=True))
    if isinstance(value, list | tuple):
        return [map_strings(item, function, all_keys) for item in value]
    return value


def _is_schema_key(key: str) -> bool:
    return key.isidentifier() and key.islower()
