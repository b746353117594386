"""Word ranges that are excluded from scoring: repetitions, copied task text and word lists."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from scoring.integrity.prompt_phrases import PromptPhraseIndex
from scoring.integrity.word_batch import WordBatch
from scoring.integrity.word_sequence import (
    PHRASE_WORDS,
    WordRange,
    WordSequence,
    count_range_words,
    find_max_subarray,
    find_word_ranges,
)
from scoring.results import Flag
from scoring.text.analysis import Analysis
from scoring.text.words import TAG, TokenFlag

# The minimum length of an excluded repetition. It exceeds a normal restatement of a thesis.
MIN_REPEATED_WORDS = 14
# The minimum size of a range with almost no new stems, which indicates a reordered or abridged
# repetition.
MIN_REDUNDANT_WORDS, MIN_REDUNDANT_FRACTION = 25, 0.3
# Normal prose has at most 12 repeated stems per new stem, plus one for each 300 words of length.
REPEATS_PER_NEW_STEM, WORDS_PER_EXTRA_REPEAT = 12, 300
# A range with no function word except coordinators is a list if it has this many long words, or
# this many words in total.
MIN_LIST_LONG_WORDS, MIN_LIST_WORDS, MIN_LONG_WORD_LETTERS = 9, 20, 6

# The flag threshold of each kind, as a fraction of the essay's words or as a word count.
MIN_REPEATED_FRACTION = 0.3
# A learner reuses phrases all through an essay. Without one repetition of this fraction of the
# essay, the threshold is the higher one.
MIN_LONGEST_REPETITION_FRACTION, MIN_SCATTERED_REPEATED_FRACTION = 0.2, 0.5
MIN_PROMPT_FRACTION = 0.75
MIN_PASTED_FRACTION = 0.5
MIN_SOURCE_FRACTION = 0.85
MIN_FLAGGED_LIST_WORDS = 18
# A long near-copy of the source is still scored, so it is flagged for review.
MIN_NEAR_COPY_WORDS, MIN_NEAR_COPY_FRACTION = 80, 0.25
_NO_CREDIT = ", and earn nothing"


@dataclass(frozen=True, eq=False)
class ExcludedSpans:
    credited: Analysis
    flags: list[Flag]


def find_exclusions(
    batch: WordBatch, phrase_index: PromptPhraseIndex, prose_indices: Collection[int]
) -> dict[int, ExcludedSpans]:
    """Return the exclusions by essay index. Word lists are detected only in `prose_indices`."""
    repeated, restated, copied = (
        find_repetitions(batch),
        phrase_index.find_prompt_ranges(batch),
        phrase_index.find_source_ranges(batch),
    )
    listed = find_word_lists(batch, prose_indices)
    exclusions = {}
    for essay in {*repeated, *restated, *copied, *listed}:
        words = WordSequence.from_analysis(batch.analyses[essay])
        word_count = len(words)
        pasted = phrase_index.select_pasted_ranges(words, copied[essay])
        near_copies = [
            word_range
            for word_range in copied[essay]
            if word_range[1] - word_range[0] >= MIN_NEAR_COPY_WORDS and word_range not in pasted
        ]
        # Technical prose has several short lists, whose total length must not raise a flag.
        lists = [
            run
            for run in listed[essay]
            if run[1] - run[0] >= min(MIN_FLAGGED_LIST_WORDS, word_count)
        ]
        longest_repetition = max((stop - first for first, stop in repeated[essay]), default=0)
        min_repeated_fraction = (
            MIN_REPEATED_FRACTION
            if longest_repetition >= MIN_LONGEST_REPETITION_FRACTION * word_count
            else MIN_SCATTERED_REPEATED_FRACTION
        )
        flags = [
            Flag(
                kind,
                f"{count_range_words(ranges):,} of its {word_count:,} words {description}.",
                words.get_spans(ranges),
            )
            for kind, ranges, min_fraction, description in (
                ("repeated", repeated[essay], min_repeated_fraction, f"repeat others{_NO_CREDIT}"),
                (
                    "mostly_prompt",
                    restated[essay],
                    MIN_PROMPT_FRACTION,
                    f"are the prompt's{_NO_CREDIT}",
                ),
                (
                    "mostly_source",
                    pasted,
                    MIN_PASTED_FRACTION,
                    f"are pasted from the source{_NO_CREDIT}",
                ),
                ("mostly_source", copied[essay], MIN_SOURCE_FRACTION, "are the source's"),
                (
                    "mostly_source",
                    near_copies,
                    MIN_NEAR_COPY_FRACTION,
                    "follow the source without a break",
                ),
                ("buzzwords", lists, 0, f"are a list{_NO_CREDIT}"),
            )
            if ranges and count_range_words(ranges) / word_count >= min_fraction
        ]
        excluded_ranges = repeated[essay] + restated[essay] + pasted + listed[essay]
        exclusions[essay] = ExcludedSpans(words.exclude_ranges(excluded_ranges), flags)
    return exclusions


def find_repetitions(batch: WordBatch) -> defaultdict[int, list[WordRange]]:
    """Return the ranges that repeat earlier text, verbatim or reordered, by essay index."""
    terms, word_indices = batch.terms, np.arange(len(batch))
    is_repeated_bigram = terms.first.take(terms.bigram_indices) < word_indices
    is_phrase_start = (
        is_repeated_bigram
        & batch.shift_left(is_repeated_bigram, 1)
        & batch.shift_left(is_repeated_bigram, 2)
    )
    min_lengths = np.clip(batch.sizes // 2, PHRASE_WORDS, MIN_REPEATED_WORDS)
    ranges_by_essay = batch.find_ranges(is_phrase_start, PHRASE_WORDS, 1, min_lengths)
    novelty_weights = (1 + REPEATS_PER_NEW_STEM + batch.sizes // WORDS_PER_EXTRA_REPEAT).repeat(
        batch.sizes
    )
    redundancy = 1.0 - novelty_weights * (terms.first.take(terms.stem_indices) == word_indices)
    min_lengths_redundant = np.maximum(MIN_REDUNDANT_WORDS, MIN_REDUNDANT_FRACTION * batch.sizes)
    for essay in (
        (batch.compute_max_subarray_sums(redundancy) >= min_lengths_redundant / 2)
        .nonzero()[0]
        .tolist()
    ):
        first, stop = find_max_subarray(redundancy[batch.get_slice(essay)])
        if stop - first >= min_lengths_redundant[essay]:
            covered = WordSequence.from_analysis(batch.analyses[essay]).get_range_mask(
                [*ranges_by_essay[essay], (first, stop)]
            )
            ranges_by_essay[essay] = find_word_ranges(covered)
    return ranges_by_essay


def find_word_lists(
    batch: WordBatch, essay_indices: Collection[int]
) -> defaultdict[int, list[WordRange]]:
    """Return the ranges that are bare word lists, for each of `essay_indices`."""
    is_structural = batch.is_function & (batch.tags != TAG["coordinator"])
    is_long = batch.is_vocabulary & (batch.letters >= MIN_LONG_WORD_LETTERS)
    ranges_by_essay = defaultdict(list)
    for essay, ranges in batch.find_ranges(~is_structural, 1, 0, MIN_LIST_LONG_WORDS).items():
        long_words = is_long[batch.get_slice(essay)]
        for first, stop in ranges if essay in essay_indices else ():
            if (
                stop - first >= MIN_LIST_WORDS
                or long_words[first:stop].sum() >= MIN_LIST_LONG_WORDS
            ):
                ranges_by_essay[essay].append((first, stop))
    for essay, ranges in ranges_by_essay.items():
        words = WordSequence.from_analysis(batch.analyses[essay])
        ranges[:] = [run for run in ranges if not _is_letterhead(words, *run)]
    return ranges_by_essay


def _is_letterhead(words: WordSequence, first: int, stop: int) -> bool:
    """Return True if the range looks like an address or signature: lines of names and numbers."""
    flags = words.flags[first:stop]
    start, end = words.get_spans([(first, stop)])[0]
    return bool(
        len(words.analysis.text[start:end].splitlines()) > 1
        and np.count_nonzero(flags & int(TokenFlag.CAPITALISED | TokenFlag.NUMBER)) > len(flags) / 2
        and ((flags & int(TokenFlag.NUMBER)).any() or stop - first < MIN_LIST_WORDS)
    )
