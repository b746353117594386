"""Quotations in a draft, and the sentence boundaries that quotation marks obscure."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from scoring.text.analysis import Analysis
from scoring.text.words import TAG, TokenFlag

# A longer quotation is more likely to be an unclosed quotation mark.
MAX_QUOTATION_TOKENS = 120
# A shorter word before a full stop may be an abbreviation or an initial.
MIN_FINAL_WORD_LETTERS = 4


def find_quotations(analysis: Analysis) -> list[tuple[int, int]]:
    """Return the token range inside each pair of quotation marks."""
    quotations, opening = [], None
    follows_space, precedes_space = _find_spaces(analysis)
    for index in np.flatnonzero(analysis.token_attributes["tag"] == TAG["quote"]).tolist():
        is_open = (
            opening is not None
            and index - opening <= MAX_QUOTATION_TOKENS
            and analysis.paragraph_indices[index] == analysis.paragraph_indices[opening]
        )
        if opening is not None and is_open and (precedes_space[index] or not follows_space[index]):
            quotations.append((opening + 1, index))
            opening = None
        elif follows_space[index] or not precedes_space[index]:
            opening = index
    return quotations


def mark_quoted_tokens(analysis: Analysis, is_copied: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a token mask of quotations, with each run of `is_copied` that has only one mark."""
    is_quoted = np.zeros(len(analysis.tokens), dtype=bool)
    is_stray_mark = np.isin(analysis.tokens, ('"', "'"))
    for first, stop in find_quotations(analysis):
        is_quoted[first:stop], is_stray_mark[first - 1 : stop + 1] = True, False
    words = np.flatnonzero(analysis.is_word)
    edges = np.flatnonzero(np.diff((is_copied & ~is_quoted)[words], prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2).tolist():
        start, end = words[first], words[stop - 1] + 1
        sentence_start = analysis.sentence_bounds[analysis.sentence_indices[start]]
        is_quoted[start:end] |= is_stray_mark[max(sentence_start - 1, 0) : end + 2].any()
    return is_quoted


def resegment_sentences(analysis: Analysis) -> Analysis:
    """Return `analysis` with its sentence boundaries repaired around quotation marks.

    The shared splitter, on which stored models depend, gives a closing mark to the next sentence,
    and does not split between two marks that it pairs wrongly.
    """
    tags = analysis.token_attributes["tag"]
    is_mark = tags == TAG["quote"]
    if not is_mark.any():
        return analysis
    follows_space, _ = _find_spaces(analysis)
    is_start = np.diff(analysis.sentence_indices, prepend=-1) > 0
    is_capital = np.append(analysis.has_flags(TokenFlag.CAPITALISED), [False, False])
    letter_counts = analysis.token_attributes["letters"]
    for period in np.flatnonzero(tags[1:-1] == TAG["period"]) + 1:
        following = period + 1 + (is_mark[period + 1] and not follows_space[period + 1])
        if following == len(tags):
            continue
        if following > period + 1 and is_start[period + 1]:
            is_start[period + 1], is_start[following] = False, True
        elif letter_counts[period - 1] >= MIN_FINAL_WORD_LETTERS and not is_capital[period - 1]:
            is_start[following] |= is_capital[following + is_mark[following]]
    return replace(analysis, sentence_indices=(is_start.cumsum() - 1).astype(np.int32))


def _find_spaces(analysis: Analysis) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return masks of the tokens that follow a space, and that precede a space or punctuation."""
    has_gap = analysis.starts[1:] > analysis.ends[:-1]
    ends_phrase = has_gap | np.isin(analysis.tokens[1:], (",", ";", ":", ")", ".", "?", "!"))
    return np.append(True, has_gap), np.append(ends_phrase, True)
