"""Checks for essays whose length misrepresents their content: vague ones, and short dense ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoring.integrity.thresholds import DECIMALS
from scoring.integrity.word_batch import WordBatch, iterate_batches
from scoring.integrity.word_sequence import Mask, Values, WordSequence, find_word_ranges
from scoring.results import Flag
from scoring.text.analysis import Analysis, find_key_indices
from scoring.text.ngram_keys import Keys, compute_key_union
from scoring.text.words import TokenFlag

# Vagueness is the log ratio of abstract to specific words. Each count gets this pseudocount.
VAGUENESS_PSEUDOCOUNT = 2
# The limit is this far above the class's median, within these bounds.
VAGUENESS_MARGIN, MIN_VAGUENESS_LIMIT, MAX_VAGUENESS_LIMIT = 1.3, 0.0, 0.5
# The median is taken with this many pseudo-essays of the usual vagueness.
PRIOR_VAGUENESS, PRIOR_ESSAY_COUNT = -1.2, 5
# A shorter essay has too few words for the ratio, and gains nothing from its length.
MIN_VAGUE_WORDS, MIN_VAGUE_LENGTH_FRACTION = 50, 0.4

# A distinct stem's information is this Zipf frequency minus its own, up to the maximum.
UNINFORMATIVE_ZIPF, MAX_STEM_INFORMATION = 5.5, 2.5
# Distinct stems grow with this power of the word count (Heaps' law).
HEAPS_EXPONENT, DENSITY_PSEUDOCOUNT = 0.8, 20
# A dense essay exceeds both of these multiples of the class's median and upper quartile.
MEDIAN_DENSITY_FACTOR, QUARTILE_DENSITY_FACTOR = 1.6, 1.35
MAX_DENSE_LENGTH_FRACTION, MIN_DENSE_WORDS, MAX_DENSE_MISSPELLING_RATE = 0.75, 25, 0.04
MIN_ESSAYS_FOR_DENSITY = 3

VAGUE_REASON = (
    "It talks about the topic in general words, with almost no specific claim, fact or example. "
    "Its length and fluency may earn it more than it deserves."
)
UNDERRATED_ADVICE = "The machine tends to score such an essay too low, so read it yourself."


@dataclass(frozen=True, eq=False)
class SubstanceMeasures:
    batch: WordBatch
    # Shape (essay_count,).
    vagueness: Values
    density: Values
    misspelling_rates: Values
    # Shape (len(batch),). A word of the prompt is neither abstract nor specific.
    is_abstract: Mask
    is_specific: Mask


@dataclass(frozen=True, eq=False)
class SubstanceDetector:
    # Sorted.
    prompt_stems: Keys
    median_word_count: int
    vagueness_limit: float
    # None if the class has too few essays to compare with.
    density_limit: float | None

    def detect_flags(self, batch: WordBatch) -> list[list[Flag]]:
        """Return the `vague` and `underrated` flags of each essay of `batch`."""
        return self.build_flags(compute_substance_measures(batch, self.prompt_stems))

    def build_flags(self, measures: SubstanceMeasures) -> list[list[Flag]]:
        sizes = measures.batch.sizes
        flags: list[list[Flag]] = [[] for _ in range(len(sizes))]
        is_vague = (measures.vagueness > self.vagueness_limit) & (
            sizes >= max(MIN_VAGUE_WORDS, MIN_VAGUE_LENGTH_FRACTION * self.median_word_count)
        )
        for essay in is_vague.nonzero()[0].tolist():
            flags[essay].append(Flag("vague", VAGUE_REASON, _find_vague_spans(measures, essay)))
        is_dense = (
            (measures.density > (self.density_limit or np.inf))
            & (sizes >= MIN_DENSE_WORDS)
            & (sizes < MAX_DENSE_LENGTH_FRACTION * self.median_word_count)
            & (measures.misspelling_rates <= MAX_DENSE_MISSPELLING_RATE)
        )
        for essay in is_dense.nonzero()[0].tolist():
            reason = (
                f"It has {sizes[essay]:,} words where a usual answer has about "
                f"{self.median_word_count:,}, but they are far more specific. {UNDERRATED_ADVICE}"
            )
            flags[essay].append(Flag("underrated", reason))
        return flags


def fit_substance_detector(
    essays: Sequence[Analysis], prompt: Analysis
) -> tuple[SubstanceDetector, dict[Analysis, list[Flag]]]:
    """Return a detector for the class of `essays`, which may be empty, and the essays' flags."""
    essays = [essay for essay in essays if essay.word_count]
    prompt_stems = compute_key_union([prompt.token_attributes["stem"][prompt.is_word]])
    measures = [
        compute_substance_measures(batch, prompt_stems) for batch in iterate_batches(essays)
    ]
    vagueness = np.concatenate(
        [[PRIOR_VAGUENESS] * PRIOR_ESSAY_COUNT, *(batch.vagueness for batch in measures)]
    )
    vagueness_limit = np.clip(
        np.median(vagueness) + VAGUENESS_MARGIN, MIN_VAGUENESS_LIMIT, MAX_VAGUENESS_LIMIT
    )
    median_word_count, density_limit = 0, None
    if len(essays) >= MIN_ESSAYS_FOR_DENSITY:
        median_word_count = round(np.median([essay.word_count for essay in essays]))
        limits = np.quantile(
            np.concatenate([batch.density for batch in measures]), [0.5, 0.75], method="lower"
        ) * (MEDIAN_DENSITY_FACTOR, QUARTILE_DENSITY_FACTOR)
        density_limit = round(float(limits.max()), DECIMALS)
    detector = SubstanceDetector(
        prompt_stems, median_word_count, round(float(vagueness_limit), DECIMALS), density_limit
    )
    flags = (flags for batch in measures for flags in detector.build_flags(batch))
    return detector, dict(zip(essays, flags, strict=True))


def compute_substance_measures(batch: WordBatch, prompt_stems: Keys) -> SubstanceMeasures:
    """Return each essay's vagueness and information density.

    With a abstract and s specific words, and the pseudocount c, vagueness is the mean of
    log((a + c) / (s + c)) over two ways to count: occurrences, and distinct stems. Density is the
    information of the distinct, correctly spelt stems, over a power of the word count.
    """
    is_abstract, is_generic = batch.generic_masks
    is_candidate = batch.has_flags(TokenFlag.CONTENT | TokenFlag.NUMBER | TokenFlag.HANDLE)
    is_candidate[is_candidate] = find_key_indices(batch.stems[is_candidate], prompt_stems) < 0
    is_abstract, is_specific = is_abstract & is_candidate, is_candidate & ~is_generic
    is_first = batch.terms.first.take(batch.terms.stem_indices) == np.arange(len(batch))
    abstract, distinct_abstract, specific, distinct_specific = (
        batch.sum_by_essay(mask) + VAGUENESS_PSEUDOCOUNT
        for mask in (is_abstract, is_abstract & is_first, is_specific, is_specific & is_first)
    )
    information = (UNINFORMATIVE_ZIPF - batch.zipf).clip(0, MAX_STEM_INFORMATION) * (
        is_first & batch.is_vocabulary & (batch.zipf > 0) & ~is_abstract
    )
    is_misspelt = batch.has_flags(TokenFlag.UNKNOWN) & ~batch.has_flags(TokenFlag.CAPITALISED)
    return SubstanceMeasures(
        batch,
        np.log(abstract * distinct_abstract / (specific * distinct_specific)) / 2,
        batch.sum_by_essay(information.astype(float))
        / (batch.sizes + DENSITY_PSEUDOCOUNT) ** HEAPS_EXPONENT,
        batch.sum_by_essay(is_misspelt) / batch.sizes,
        is_abstract,
        is_specific,
    )


def _find_vague_spans(measures: SubstanceMeasures, essay: int) -> tuple[tuple[int, int], ...]:
    """Return the spans of the sentences that have more abstract words than specific ones."""
    essay_slice = measures.batch.get_slice(essay)
    sentence_indices = measures.batch.sentence_indices[essay_slice]
    excess = np.bincount(
        sentence_indices,
        measures.is_abstract[essay_slice].astype(float) - measures.is_specific[essay_slice],
    )
    words = WordSequence.from_analysis(measures.batch.analyses[essay])
    return words.get_spans(find_word_ranges(excess[sentence_indices] > 0))
