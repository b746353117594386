"""The word count that users see. It has no heavy imports.

It differs from `Analysis.word_count`, which counts tokens and is an input of stored models.
assessments/static/secondreader/editor/words.js applies the same rule.
"""

import re

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
UNSPACED_CHARACTERS = "\u3040-\u30ff\u3400-\u9fff"
_CHUNK = re.compile(rf"[{UNSPACED_CHARACTERS}]|[^\s–—{UNSPACED_CHARACTERS}]+")
_ALPHANUMERIC = re.compile(r"[^\W_]")


def count_words(text: str) -> int:
    """Return the number of runs between white space or dashes that hold a letter or a digit.

    As in a word processor, "well-known", "and/or", "l'eau" and a URL are one word each.
    """
    return sum(1 for chunk in _CHUNK.findall(text) if _ALPHANUMERIC.search(chunk))
