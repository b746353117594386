"""The word sequence of a text without punctuation, and operations on word ranges."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scoring.text.analysis import Analysis, Span
from scoring.text.ngram_keys import Keys, combine_keys
from scoring.text.words import TAG, TokenFlag

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Values = NDArray[np.float64]
# A half-open range of word indices, [start, stop).
WordRange = tuple[int, int]

PHRASE_WORDS = 4
# Prose has a function word fraction of about 0.5. Another language has a few by coincidence.
MIN_FUNCTION_WORD_FRACTION = 0.15


@dataclass(frozen=True, eq=False)
class WordSequence:
    """The words of an analysis. Arrays have shape (word_count,)."""

    analysis: Analysis
    # The token index of each word.
    token_indices: Indices
    stems: Keys
    flags: NDArray[np.uint32]
    letters: NDArray[np.uint8]
    zipf: NDArray[np.float32]

    @classmethod
    def from_analysis(cls, analysis: Analysis) -> WordSequence:
        token_indices = analysis.is_word.nonzero()[0]
        attributes = analysis.token_attributes.take(token_indices)
        return cls(
            analysis,
            token_indices,
            attributes["stem"],
            attributes["flags"],
            attributes["letters"],
            attributes["zipf"],
        )

    def __len__(self) -> int:
        return len(self.token_indices)

    def has_flags(self, flags: int) -> Mask:
        return (self.flags & int(flags)).astype(bool)

    def get_spans(self, ranges: Iterable[WordRange]) -> tuple[Span, ...]:
        return tuple(
            self.analysis.get_span(self.token_indices[start], self.token_indices[stop - 1] + 1)
            for start, stop in ranges
        )

    @property
    def full_spans(self) -> tuple[Span, ...]:
        return self.get_spans([(0, len(self))] if len(self) else [])

    def get_range_mask(self, ranges: Iterable[WordRange]) -> Mask:
        covered = np.zeros(len(self), dtype=bool)
        for first, stop in ranges:
            covered[first:stop] = True
        return covered

    def exclude_ranges(self, ranges: Sequence[WordRange]) -> Analysis:
        """Return the analysis without the words in `ranges` and the punctuation after each."""
        if not ranges:
            return self.analysis
        word_before = np.maximum(self.analysis.is_word.cumsum() - 1, 0)
        return self.analysis.select_tokens(~self.get_range_mask(ranges)[word_before])

    @cached_property
    def phrases(self) -> Keys:
        """The key of each n-gram of `PHRASE_WORDS` stems, indexed by its first word."""
        bigrams = combine_keys(self.stems[:-1], self.stems[1:])
        return combine_keys(bigrams[:-2], bigrams[2:])

    @cached_property
    def is_in_language(self) -> bool:
        return is_in_language(self.analysis)

    @cached_property
    def is_quoted(self) -> Mask:
        """A mask of the words between a pair of quotation marks within one paragraph."""
        analysis = self.analysis
        is_quoted = np.zeros(len(analysis.tokens), dtype=bool)
        tags = analysis.token_attributes["tag"]
        open_quotes: dict[int, int] = {}
        for index in ((tags == TAG["quote"]) | (tags == TAG["apostrophe"])).nonzero()[0].tolist():
            start, kind = int(analysis.starts[index]), int(tags[index])
            before, after = analysis.text[start - 1 : start], analysis.text[start + 1 : start + 2]
            first = open_quotes.get(kind)
            if (
                first is not None
                and analysis.paragraph_indices[first] != analysis.paragraph_indices[index]
            ):
                first = None
            # Spacing determines the direction of a quotation mark. Its glyph cannot: „ “ and “ ”
            # are both pairs.
            looks_opening = after.isalnum() and not before.strip()
            looks_closing = bool(before.strip()) and not after.isalnum() and before not in ":,"
            if first is not None and not looks_opening:
                is_quoted[first:index] = True
                del open_quotes[kind]
            elif not looks_closing:
                open_quotes[kind] = index
        return is_quoted[self.token_indices]


def is_in_language(analysis: Analysis) -> bool:
    """Return True if the function word fraction is normal for `analysis.language`."""
    function_words = np.count_nonzero(analysis.has_flags(TokenFlag.FUNCTION))
    return bool(function_words >= MIN_FUNCTION_WORD_FRACTION * max(analysis.word_count, 1))


def find_word_ranges(
    is_start: Mask, width: int = 1, max_gap: int = 0, min_length: int = 1
) -> list[WordRange]:
    """Merge the `width`-word windows at `is_start` into ranges of at least `min_length` words.

    Windows up to `max_gap` words apart are merged, so that a copying error does not split a range.
    """
    indices = is_start.nonzero()[0]
    first, last = find_cluster_edges(indices, width + max_gap)
    ranges = zip(indices[first].tolist(), (indices[last] + width).tolist(), strict=True)
    return [(start, stop) for start, stop in ranges if stop - start >= min_length]


def find_cluster_edges(indices: Indices, max_step: int) -> tuple[Mask, Mask]:
    """Return masks of the first and last of each cluster of sorted `indices` within `max_step`."""
    breaks = np.ones(len(indices) + 1, dtype=bool)
    breaks[1:-1] = indices[1:] - indices[:-1] > max_step
    return breaks[:-1], breaks[1:]


def find_max_subarray(weights: Values) -> WordRange:
    """Return the range with the maximum sum of `weights`, which has shape (word_count,)."""
    sums = np.append(0, weights.cumsum())
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    return stop - int(sums[stop::-1].argmin()), stop


def count_range_words(ranges: Iterable[WordRange]) -> int:
    return sum(stop - first for first, stop in ranges)
