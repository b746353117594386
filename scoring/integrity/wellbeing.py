"""Detection of phrases that suggest self-harm, abuse or a threat, for prompt human review.

This is phrase matching, not a screening tool. It runs in the web process, so it uses neither
NumPy nor the text analysis. `wellbeing_classifier.screen_text` adds the classifier.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files

import regex

from scoring.results import Flag
from scoring.text.homoglyphs import INVISIBLE, deobfuscate_token

CONCERNS = {
    "self_harm": "Possible self-harm",
    "abuse": "Possible abuse",
    "threat": "Possible threat",
}
REASONS = {
    "self_harm": "Some wording may speak of self-harm or of not wanting to live.",
    "abuse": "Some wording may speak of being hurt, neglected or unsafe.",
    "threat": "Some wording may threaten harm to other people.",
}
CAVEAT = "It may be fiction or a figure of speech. Please read it."
# A phrase is a quotation if a task text contains it with this many words of context on one side.
QUOTATION_CONTEXT_WORDS = 2

_TOKEN = re.compile(rf"\w[\w{INVISIBLE}\u0300-\u036f]*(?:['’´`]\w+)*|[.!?;]")
_MACRO = re.compile(r"<(\w+)>")
_IGNORED_CHARACTERS = re.compile("['’´`\u0300-\u036f]")


def detect_concerns(
    text: str, language: str = "en", task_texts: Sequence[str] = ()
) -> tuple[Flag, ...]:
    """Return at most one flag per kind, ignoring phrases quoted from `task_texts`.

    English phrases are matched in every `language`, as a writer in distress may switch to it.
    """
    normalized = normalize_text(text)
    spans: dict[str, list[tuple[int, int]]] = {}
    token_spans: list[tuple[int, int]] = []
    for match in _find_phrases(normalized, language):
        if any(_is_quoted(match, normalize_task_text(source)) for source in task_texts):
            continue
        token_spans = token_spans or [token.span() for token in _TOKEN.finditer(text)]
        first = normalized.count(" ", 0, match.start())
        last = first + match.group().count(" ") - 1
        spans.setdefault(str(match.lastgroup), []).append(
            (token_spans[first][0], token_spans[last][1])
        )
    return build_concerns(spans)


def build_concerns(spans: Mapping[str, Iterable[tuple[int, int]]]) -> tuple[Flag, ...]:
    """Return a flag for each kind in `spans`, in the order of `CONCERNS`."""
    return tuple(
        Flag(kind, f"{REASONS[kind]} {CAVEAT}", tuple(sorted(spans[kind])))
        for kind in CONCERNS
        if kind in spans
    )


def normalize_text(text: str) -> str:
    """Return space-delimited words and terminators, lower-cased, without accents or apostrophes."""
    words = _TOKEN.findall(text)
    if not text.isascii():
        words = [word if word.isascii() else _normalize_word(word) for word in words]
    return _IGNORED_CHARACTERS.sub("", f" {' '.join(words)} ".lower())


@lru_cache(32)
def normalize_task_text(text: str) -> str:
    return normalize_text(text)


def _normalize_word(word: str) -> str:
    letters = deobfuscate_token(_IGNORED_CHARACTERS.sub("", word))[0].casefold()
    return unicodedata.normalize("NFD", letters).replace(" ", "")


def _is_quoted(match: re.Match[str], source: str) -> bool:
    if match.group() not in source:
        return False
    before = match.string[max(match.start() - 100, 0) : match.start()].split()[
        -QUOTATION_CONTEXT_WORDS:
    ]
    after = match.string[match.end() : match.end() + 100].split()[:QUOTATION_CONTEXT_WORDS]
    words = match.group().split()
    return any(
        len(context) == QUOTATION_CONTEXT_WORDS and " ".join(passage) in source
        for context, passage in ((before, before + words), (after, words + after))
    )


def _find_phrases(normalized: str, language: str) -> Iterator[re.Match[str]]:
    """Yield the matches of `finditer`, trying only the tenth of words that can begin a phrase."""
    pattern, offset, end = _compile_phrase_pattern(language), 0, 0
    for word in normalized[1:-1].split(" "):
        is_candidate = offset >= end and _can_begin_phrase(word, language)
        if is_candidate and (match := pattern.match(normalized, offset)):
            end = match.end()
            yield match
        offset += len(word) + 1


@lru_cache(50_000)
def _can_begin_phrase(word: str, language: str) -> bool:
    return _compile_partial_pattern(language).match(f" {word} ", partial=True) is not None


@cache
def _compile_partial_pattern(language: str) -> regex.Pattern[str]:
    """Return the phrase pattern in `regex`, which unlike `re` has partial matching."""
    return regex.compile(_compile_phrase_pattern(language).pattern)


@cache
def _compile_phrase_pattern(language: str) -> re.Pattern[str]:
    tables = tomllib.loads((files(__package__) / "wellbeing.toml").read_text("utf-8"))
    selected = [tables[code] for code in dict.fromkeys(("en", language)) if code in tables]
    groups = (
        f"(?P<{kind}>"
        f"{'|'.join(_expand_macros(p, table) for table in selected for p in table[kind])})"
        for kind in CONCERNS
    )
    return re.compile(f" (?:{'|'.join(groups)})(?= )")


def _expand_macros(phrase: str, table: dict[str, dict[str, str]]) -> str:
    """Return `phrase` with each <name> replaced recursively by `table["words"][name]`."""
    return _MACRO.sub(lambda name: f"(?:{_expand_macros(table['words'][name[1]], table)})", phrase)
