"""Interpretation of the level headings of a rubric table, such as "Proficient (3 points)"."""

import re
import unicodedata
from collections.abc import Sequence

from corpora.schemas.letters import LetterScale, find_standard_scale
from corpora.schemas.rubric_levels import NUMBER, Level
from corpora.tables.reader import normalize_cell, quote_cell
from scoring.errors import InputError

_SCORES = (
    rf"(?:(?:score(?: point)?|level|band|grade)(?: of)? ?)?(?P<first>{NUMBER}) ?%?"
    rf"(?: ?(?:[-–—]|to) ?(?P<last>{NUMBER}) ?%?)?(?: ?(?:points?|pts?\.?|marks?))?"
)
_PUNCTUATION = r"[ :=.,)\-–—]"
# A score in brackets has priority: "Level 2 (5 points)" is worth 5.
_NUMERIC_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<label>.*?) ?[(\[]{_SCORES}[)\]]",
        rf"{_SCORES}(?:{_PUNCTUATION}+(?P<label>.*))?",
        rf"(?P<label>\D+?){_PUNCTUATION}+?{_SCORES}",
    )
]
# Common names of levels, in ascending rank. The first match counts, so "not meeting" is low.
_RANK_PATTERNS = [
    re.compile(rf"\b(?:{words})", re.IGNORECASE)
    for words in (
        "not |no |below|begin|emerg|novice|poor|weak|limited|minimal|inadequate|insufficient"
        "|unsatisfactory|unacceptable|needs|fail|low",
        "develop|approach|partial|basic|fair|toward|apprentice|progressing",
        "proficient|meet|met\\b|good|secure|competent|adequate|satisfactory|expected|pass",
        "exceed|exemplary|excellent|advanced|outstanding|exceptional|distinguished|master|expert"
        "|strong|above|high",
    )
]
MAX_HEADING_CHARACTERS = 150


def parse_numeric_heading(heading: str) -> Level | None:
    text = normalize_cell(unicodedata.normalize("NFKC", heading))
    for pattern in _NUMERIC_PATTERNS if len(text) <= MAX_HEADING_CHARACTERS else ():
        if match := pattern.fullmatch(text):
            bounds = [
                float(part.replace(",", ".")) for part in match.group("first", "last") if part
            ]
            label = match["label"] or ""
            is_bracketed = label.startswith("(") and label.endswith(")")
            return Level(min(bounds), max(bounds), label[1:-1] if is_bracketed else label)
    return None


def get_level_likelihood(heading: str) -> float:
    """Return how strongly `heading` suggests a level and not a trait, from 0 to 1."""
    if level := parse_numeric_heading(heading):
        # Traits are often numbered or weighted too: "1. Ideas", "Ideas (30%)".
        return 0.6 if level.label and _get_rank(level.label) is None else 1
    if find_standard_scale([_split_letter_heading(heading)[0]]):
        return 1
    return 0.8 if len(heading) < 40 and _get_rank(heading) is not None else 0


def parse_letter_heading(heading: str, scale: LetterScale) -> Level | None:
    """Parse `heading`, such as "B", "B–A" or "B: Good", as a level of `scale`."""
    values = {name.casefold(): value for name, value in scale.values.items()}
    for scores, label in ((normalize_cell(heading), ""), _split_letter_heading(heading)):
        bands = [
            [scores],
            *([scores[: m.start()], scores[m.end() :]] for m in _find_dashes(scores)),
        ]
        for band in bands:
            names = [name.strip().casefold() for name in band]
            if all(name in values for name in names):
                bounds = [values[name] for name in names]
                return Level(min(bounds), max(bounds), label)
    return None


def infer_levels(headings: Sequence[str]) -> tuple[list[Level], LetterScale | None, str]:
    """Return the level of each heading, their scale if they are letters, and a note for the user.

    Raise `InputError` unless all have scores, are letter grades, or are names of a known order.
    """
    numeric_levels = list(filter(None, map(parse_numeric_heading, headings)))
    if len(numeric_levels) == len(headings):
        return numeric_levels, None, ""
    names = [_split_letter_heading(heading)[0].upper() for heading in headings]
    if standard_scale := find_standard_scale(names):
        scale = LetterScale(tuple(name for name in standard_scale if name in names))
        levels = (parse_letter_heading(heading, scale) for heading in headings)
        return list(filter(None, levels)), scale, ""
    ranks = [rank for rank in map(_get_rank, headings) if rank is not None]
    is_ordered = ranks in (sorted(ranks), sorted(ranks, reverse=True)) and len(set(ranks)) > 1
    if numeric_levels or not is_ordered:
        unscored = next(heading for heading in headings if not parse_numeric_heading(heading))
        raise InputError(
            f"the heading {quote_cell(unscored)} has no score. Give each level its score, such as "
            '"Proficient (3)", and remove what is neither a level nor a trait.'
        )
    scores = range(1, len(headings) + 1)[:: 1 if ranks[0] < ranks[-1] else -1]
    levels = (Level(n, n, normalize_cell(text)) for n, text in zip(scores, headings, strict=True))
    note = (
        f"The levels had no scores, so {quote_cell(headings[0])} is {scores[0]} "
        f"and {quote_cell(headings[-1])} is {scores[-1]}."
    )
    return list(levels), None, note


def _find_dashes(text: str) -> list[re.Match[str]]:
    return list(re.finditer("[-–—]| to ", text))


def _split_letter_heading(heading: str) -> tuple[str, str]:
    scores, *label = re.split(r":| [-–—] | \(", normalize_cell(heading), maxsplit=1)
    return scores.strip(), "".join(label).strip().removesuffix(")")


def _get_rank(heading: str) -> int | None:
    return next((rank for rank, words in enumerate(_RANK_PATTERNS) if words.search(heading)), None)
