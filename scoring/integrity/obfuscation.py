"""Flags for homoglyphs, invisible characters and hidden text, which the analysis ignores."""

import re

import numpy as np

from scoring.integrity.word_sequence import find_word_ranges
from scoring.results import Flag
from scoring.task import Markup
from scoring.text.analysis import Analysis
from scoring.text.words import TokenFlag

# A single such word can result from switching keyboard layouts.
MIN_OBFUSCATED_WORDS = 2
# Text pasted from a web page normally contains a few zero-width characters.
MIN_INVISIBLE_CHARACTERS = 10
MAX_QUOTED_CHARACTERS = 200

_INVISIBLE_CHARACTER = "[\u200b-\u200d\u2060-\u2064\ufeff\U000e0000-\U000e01ef]"
# Between ASCII characters, where no script or emoji needs them.
_INVISIBLE_RUN = re.compile(
    f"{_INVISIBLE_CHARACTER}(?<=[ -~].){_INVISIBLE_CHARACTER}*+(?![^ -~\r\n])"
)


def detect_obfuscation(analysis: Analysis, markup: Markup) -> list[Flag]:
    """Return the `disguised` and `hidden_text` flags of an essay."""
    flags = []
    if not analysis.text.isascii():
        flags += _detect_character_obfuscation(analysis)
    hidden = " ".join(" ".join(markup.hidden).split())
    if any(map(str.isalpha, hidden)):
        quotation = (
            hidden if len(hidden) <= MAX_QUOTED_CHARACTERS else f"{hidden[:MAX_QUOTED_CHARACTERS]}…"
        )
        reason = (
            f"The file holds text that a reader cannot see, which was not scored: “{quotation}”"
        )
        flags.append(Flag("hidden_text", reason))
    return flags


def _detect_character_obfuscation(analysis: Analysis) -> list[Flag]:
    # A formula such as sinα does not become a word when its Greek letter is replaced.
    token_flags = analysis.token_attributes["flags"] & int(
        TokenFlag.WORD | TokenFlag.OBFUSCATED | TokenFlag.UNKNOWN
    )
    is_obfuscated = token_flags == int(TokenFlag.WORD | TokenFlag.OBFUSCATED)
    if (count := np.count_nonzero(is_obfuscated)) >= MIN_OBFUSCATED_WORDS:
        reason = (
            f"{count} words hold look-alike letters or invisible characters. "
            "They were read as they appear on the page."
        )
        return [
            Flag(
                "disguised",
                reason,
                tuple(
                    analysis.get_span(*token_range)
                    for token_range in find_word_ranges(is_obfuscated)
                ),
            )
        ]
    text = analysis.text
    invisible_spans = [match.span() for match in _INVISIBLE_RUN.finditer(text)]
    if (
        invisible_count := sum(end - start for start, end in invisible_spans)
    ) >= MIN_INVISIBLE_CHARACTERS:
        reason = f"The text holds {invisible_count} invisible characters, which were ignored."
        # Each span includes the preceding character, so that the highlight is visible.
        return [
            Flag("disguised", reason, tuple((start - 1, end) for start, end in invisible_spans))
        ]
    return []
