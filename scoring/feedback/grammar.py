"""The grammar critic: patterns for all languages, and Harper and the error detector for English."""

import re
import tomllib
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate, compress, pairwise

import numpy as np

from scoring.embeddings.transformer.essay_encoder import find_installed_english_encoder
from scoring.feedback import detected_errors, unclosed_quotes
from scoring.feedback.harper_client import HarperClient
from scoring.feedback.results import Finding, truncate_quote
from scoring.feedback.spelling import Misspellings
from scoring.text.analysis import Analysis
from scoring.text.resources import load_dictionary
from scoring.text.words import TAG_NAMES

FINDING_WEIGHT = 4.0
# Harper takes seconds on gibberish or a very long sentence, and finds nothing useful.
MAX_MISSPELT_FRACTION = 0.5
MAX_SENTENCE_CHARACTERS = 1_000
# Harper's other lint kinds are stylistic, or are handled by another critic.
REPORTED_LINT_KINDS = frozenset(
    {"Agreement", "BoundaryError", "Capitalization", "Eggcorn", "Grammar", "Malapropism"}
    | {"Miscellaneous", "Nonstandard", "Punctuation", "Typo", "Usage", "WordChoice"}
)
# These rules are reimplemented here, or fire as often on corrected sentences as on faulty ones.
DISABLED_RULES = (
    *("SpellCheck", "SplitWords", "SentenceCapitalization", "CapitalizePersonalPronouns"),
    *("DiscourseMarkers", "MissingTo", "MissingPreposition", "OrthographicConsistency"),
    *("AvoidCurses", "NationalCapitals", "DisjointPrefixes"),
)
# Replacements for Harper's messages, which are written for adults.
EXPLANATIONS = {
    "AnA": "Use “an” before a vowel sound, and “a” before any other.",
    "AdjectiveDoubleDegree": "You do not need both “more” and “-er” to compare.",
    "CommaFixes": "A comma has no space before it, and one space after it.",
    "MassNouns": "This word names something that we do not count one by one.",
    "ModalBeAdjective": "A small word may be missing after this one.",
    "PronounInflectionBe": "The verb does not match who is doing it.",
    "PronounVerbAgreement": "The verb does not match who is doing it.",
}
# An "h" that is silent, in all accents or in some.
_SILENT_H = re.compile("hono|honest|hour|heir|herb|histori(?!es)|homage")
_UNPRINTABLE = re.compile("[\r\n\t\x00\ud800-\udfff]")
harper_client = HarperClient(DISABLED_RULES)


@dataclass(frozen=True)
class _Pattern:
    rule: str
    pattern: re.Pattern[str]
    message: str
    # The rule is skipped for a sentence that matches this.
    exception: re.Pattern[str] | None
    # Whether the last word must be written in lower case.
    requires_lower_case: bool


def generate_findings(analysis: Analysis, misspellings: Misspellings) -> Iterator[Finding]:
    """Yield non-overlapping findings, skipping `misspellings`, which are reported elsewhere."""
    is_reported = np.zeros(len(analysis.text), dtype=bool)
    for token in misspellings:
        is_reported[slice(*analysis.get_span(token, token + 1))] = True
    sentences = list(pairwise(analysis.sentence_bounds.tolist()))
    is_checked = [
        is_reported[analysis.starts[first:stop]].sum()
        <= MAX_MISSPELT_FRACTION * analysis.is_word[first:stop].sum()
        for first, stop in sentences
    ]
    by_rule = [
        finding
        for first, stop in compress(sentences, is_checked)
        for finding in _check_sentence(analysis, first, stop)
    ]
    slips: list[Finding] = []
    detected: list[Finding] = []
    if analysis.language == "en" and (encoder := find_installed_english_encoder()):
        slips, detected = detected_errors.generate_findings(
            encoder, analysis, misspellings, list(map(bool, is_checked))
        )
    quotes = unclosed_quotes.generate_findings(analysis, FINDING_WEIGHT)
    # Of two findings that overlap, the one with the more specific advice comes first.
    for finding in (*by_rule, *slips, *quotes):
        if not is_reported[finding.start : finding.end].any():
            is_reported[finding.start : finding.end] = True
            yield finding
    for finding in detected:
        # A neighbouring word's finding is usually the same error.
        if not is_reported[max(finding.start - 2, 0) : finding.end + 2].any():
            yield finding


def _check_sentence(analysis: Analysis, first: int, stop: int) -> Iterator[Finding]:
    yield from _check_patterns(analysis, first, stop)
    start, end = analysis.get_span(first, stop)
    if analysis.language == "en" and end - start <= MAX_SENTENCE_CHARACTERS:
        for rule, message, lint_start, lint_end, fixes in lint_sentence(
            _UNPRINTABLE.sub(" ", analysis.text[start:end])
        ):
            yield Finding(
                rule, FINDING_WEIGHT, message, start + lint_start, start + lint_end, fixes
            )
    # The sentence splitter also splits after an abbreviation or a quoted question.
    before = analysis.tokens[max(first - 2, 0) : first]
    follows_terminator = len(before) == 2 and before[1] in ".!?" and len(before[0]) > 3
    starts_paragraph = (
        not first or analysis.paragraph_indices[first - 1] != analysis.paragraph_indices[first]
    )
    word = analysis.tokens[first]
    if (
        word.islower()
        and word.isalpha()
        and (follows_terminator or starts_paragraph)
        and stop > first + 3
    ):
        message = "Start each sentence with a capital letter."
        yield Finding("capital", FINDING_WEIGHT, message, *analysis.get_span(first, first + 1))


def _check_patterns(analysis: Analysis, first: int, stop: int) -> Iterator[Finding]:
    tags = analysis.token_attributes["tag"][first:stop].tolist()
    tagged_tokens = [
        f" {token.lower()}/{TAG_NAMES[tag]}"
        for token, tag in zip(analysis.tokens[first:stop], tags, strict=True)
    ]
    tagged_sentence, ends = "".join(tagged_tokens) + " ", list(accumulate(map(len, tagged_tokens)))
    for entry in _load_patterns(analysis.language):
        if entry.exception and entry.exception.search(tagged_sentence):
            continue
        for match in entry.pattern.finditer(tagged_sentence):
            head, last = (
                first + bisect_right(ends, offset) for offset in (match.start(1), match.end(1) - 1)
            )
            if not entry.requires_lower_case or analysis.tokens[last].islower():
                yield Finding(
                    entry.rule, FINDING_WEIGHT, entry.message, *analysis.get_span(head, last + 1)
                )


@cache
def _load_patterns(language: str) -> list[_Pattern]:
    def compile_pattern(pattern: str) -> re.Pattern[str]:
        return re.compile(re.sub(r"(?<!\\)W", "[^ /]+", pattern).replace("/T", "/[a-z_]+"))

    tables = tomllib.loads((files(__package__) / "grammar.toml").read_text("utf-8"))
    return [
        _Pattern(
            entry["rule"],
            compile_pattern(entry["pattern"]),
            entry["message"],
            compile_pattern(entry["except"]) if "except" in entry else None,
            entry.get("small", False),
        )
        for entry in tables["any"] + tables.get(language, [])
    ]


@lru_cache(5_000)
def lint_sentence(sentence: str) -> list[tuple[str, str, int, int, tuple[str, ...]]]:
    """Return (rule, message, start, end, fixes) for each reportable Harper lint of `sentence`."""
    findings = []
    for lint in harper_client.lint_sentence(sentence):
        rule, fixes = lint["rule"], tuple(lint["fixes"])
        if rule == "AnA" and _has_unknown_sound(sentence[lint["end"] :]):
            continue
        if lint["text"].strip() and (lint["kind"] in REPORTED_LINT_KINDS or rule in EXPLANATIONS):
            advice = "Read it aloud, and listen for what sounds wrong."
            if fixes:
                advice = f"Would {' or '.join(f'“{fix}”' for fix in fixes)} be right here?"
            reason = EXPLANATIONS.get(rule, f"Check “{truncate_quote(lint['text'])}”.")
            findings.append((rule, f"{reason} {advice}", lint["start"], lint["end"], fixes))
    return findings


def _has_unknown_sound(following_text: str) -> bool:
    """Return True if Harper may mistake the first sound of `following_text`.

    It reads every upper-case word as initials, and knows a silent "h" only in American spellings.
    """
    word = match.group() if (match := re.search(r"[^\W\d_]+", following_text)) else ""
    is_emphasised = len(word) > 1 and word.isupper() and word.lower() in load_dictionary("en")
    return is_emphasised or bool(_SILENT_H.match(word.lower()))
