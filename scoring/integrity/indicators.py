"""Anomaly indicators: per-essay statistics whose high values raise a flag."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from scoring.integrity.corpus_statistics import CorpusStatistics, WordStatistics
from scoring.integrity.off_topic import TopicProfile, compute_off_topic_scores
from scoring.integrity.padding import find_padding
from scoring.integrity.thresholds import ThresholdPrior
from scoring.integrity.word_batch import WordBatch
from scoring.integrity.word_sequence import (
    Mask,
    Values,
    WordRange,
    find_max_subarray,
    find_word_ranges,
)
from scoring.text.ngram_keys import combine_keys
from scoring.text.words import TAG, TokenFlag


@dataclass(frozen=True)
class AnomalyIndicator:
    kind: str
    reason: str
    prior: ThresholdPrior
    # Above the class's median length, the limit rises by this per unit of log length. A strong
    # writer's essay is long, and has more examples and phrases that the class lacks.
    length_slope: float = 0.0


# If two indicators raise the same kind of flag, the first supplies the reason.
INDICATORS = {
    "off_topic": AnomalyIndicator(
        "off_topic",
        "It has few of the words that other answers to this prompt use, and many that they do not.",
        ThresholdPrior(spread=3.5, spread_multiplier=2.0, min_threshold=0, max_flag_rate=0.012),
    ),
    "disorder": AnomalyIndicator(
        "nonsense",
        "The words do not follow one another as they do in sentences.",
        ThresholdPrior(spread=2.6, spread_multiplier=4.0, min_threshold=10),
    ),
    "padding": AnomalyIndicator(
        "padded",
        "One passage has little to do with the topic or with the rest of the essay.",
        ThresholdPrior(spread=2.65, spread_multiplier=1.78, min_threshold=10.5, max_flag_rate=0.02),
        length_slope=1.5,
    ),
    "grand_words": AnomalyIndicator(
        "buzzwords",
        "It has far more long, rare words than the rest of its vocabulary suggests.",
        ThresholdPrior(spread=1.3, spread_multiplier=2.5, min_threshold=2.5, is_count=True),
        length_slope=1.8,
    ),
    "intruders": AnomalyIndicator(
        "buzzwords",
        "Words from the topic stand where they do not fit the sentence.",
        ThresholdPrior(spread=2.0, spread_multiplier=2.5, min_threshold=3.2, is_count=True),
        length_slope=2.5,
    ),
    "connectives": AnomalyIndicator(
        "buzzwords",
        "It has far more linking words, such as “moreover”, than other answers of its length.",
        ThresholdPrior(spread=1.2, spread_multiplier=2.6, min_threshold=2.8, is_count=True),
    ),
    "semicolons": AnomalyIndicator(
        "unusual",
        "It has far more semicolons than other answers of its length.",
        ThresholdPrior(spread=0.8, spread_multiplier=5, min_threshold=3.2, is_count=True),
    ),
    "commas": AnomalyIndicator(
        "unusual",
        "It has far more commas than other answers of its length.",
        ThresholdPrior(spread=2.4, spread_multiplier=3.0, min_threshold=5.5, is_count=True),
    ),
}

# A word is rare in a class if at most this fraction of the essays contains it.
MAX_RARE_DOCUMENT_FRACTION = 0.02
MAX_BUZZWORD_ZIPF, MIN_BUZZWORD_LETTERS = 3.8, 9
# A large vocabulary also has short rare words, so the exposure for buzzwords is their count plus
# this fraction of all words.
MAX_UNCOMMON_ZIPF, MAX_UNCOMMON_LETTERS, BASE_EXPOSURE_FRACTION = 4.3, 7, 0.02
MIN_TOPIC_WORD_LETTERS = 7
# A strong writer's long words are mostly ordinary ones. Buzzwords must be at least this fraction of
# the other long words.
MIN_BUZZWORD_FRACTION = 0.16
# Fluency is clipped so that one very frequent bigram cannot offset many improbable ones.
MAX_FLUENCY = 2.0


@dataclass(frozen=True, eq=False)
class IndicatorModels:
    """The linear models of two indicators. They are stored, as their thresholds depend on them."""

    padding_weights: Mapping[str, float]
    off_topic_weights: Mapping[str, float]
    topic_profile: TopicProfile | None


@dataclass(frozen=True, eq=False)
class IndicatorValues:
    batch: WordBatch
    # Shape (essay_count, len(INDICATORS)). NaN where an indicator is undefined.
    values: Values
    # The same shape: the denominator of each count, usually the word count.
    exposures: Values
    # The same shape: False where an indicator must not raise a flag, whatever its value.
    is_applicable: Mask
    # The words that contribute to each indicator. For disorder, a weight per word.
    word_masks: dict[str, Mask]
    disorder: Values

    def locate_indicator(self, essay: int, indicator_name: str) -> list[WordRange]:
        """Return the word ranges behind an indicator. An empty list means the whole essay."""
        essay_slice = self.batch.get_slice(essay)
        if indicator_name == "disorder":
            first, stop = find_max_subarray(self.disorder[essay_slice])
            # Each weight belongs to a bigram, so the range includes one more word.
            return [(first, min(stop + 1, int(self.batch.sizes[essay])))]
        return (
            find_word_ranges(self.word_masks[indicator_name][essay_slice])
            if indicator_name in self.word_masks
            else []
        )


def compute_indicators(
    word_statistics: WordStatistics, statistics: CorpusStatistics, models: IndicatorModels
) -> IndicatorValues:
    """Return the value of each of `INDICATORS` for each essay of `word_statistics.batch`."""
    batch = word_statistics.batch
    is_rare = (
        word_statistics.document_frequency
        <= MAX_RARE_DOCUMENT_FRACTION * word_statistics.class_size + 0.5
    )
    is_rare_content = is_rare & batch.is_vocabulary & ~batch.has_flags(TokenFlag.CAPITALISED)
    is_uncommon = (
        is_rare_content & (batch.zipf < MAX_UNCOMMON_ZIPF) & (batch.letters <= MAX_UNCOMMON_LETTERS)
    )
    exposures = dict.fromkeys(INDICATORS, batch.sizes.astype(float))
    exposures["grand_words"] = (
        batch.sum_by_essay(is_uncommon) + BASE_EXPOSURE_FRACTION * batch.sizes
    )
    word_masks = {
        "grand_words": is_rare_content
        & (batch.zipf < MAX_BUZZWORD_ZIPF)
        & (batch.letters >= MIN_BUZZWORD_LETTERS),
        "connectives": batch.has_flags(TokenFlag.CONNECTIVE),
        "semicolons": batch.next_tags == TAG["semicolon"],
        "commas": batch.next_tags == TAG["comma"],
    }
    values = {name: batch.sum_by_essay(mask) for name, mask in word_masks.items()}
    disorder = -np.minimum(word_statistics.fluency, MAX_FLUENCY)
    values["disorder"] = batch.compute_max_subarray_sums(disorder)
    values["off_topic"] = compute_off_topic_scores(
        word_statistics, models.topic_profile, models.off_topic_weights
    )
    values["padding"], word_masks["padding"] = find_padding(word_statistics, models.padding_weights)
    values["intruders"], word_masks["intruders"] = _find_inserted_keywords(
        word_statistics, statistics, is_rare
    )
    columns = (
        np.column_stack([table[name] for name in INDICATORS]) for table in (values, exposures)
    )
    long_word_counts = batch.sum_by_essay(
        batch.is_vocabulary & (batch.letters >= MIN_TOPIC_WORD_LETTERS) & ~word_masks["grand_words"]
    )
    is_applicable = np.ones((len(batch.sizes), len(INDICATORS)), dtype=bool)
    is_applicable[:, list(INDICATORS).index("grand_words")] = (
        values["grand_words"] > MIN_BUZZWORD_FRACTION * long_word_counts
    )
    return IndicatorValues(batch, next(columns), next(columns), is_applicable, word_masks, disorder)


def _find_inserted_keywords(
    word_statistics: WordStatistics, statistics: CorpusStatistics, is_rare: Mask
) -> tuple[Values, Mask]:
    """Return per-essay counts and a word mask of long topic words in two improbable bigrams.

    A word counts twice if its two neighbours form a known bigram.
    """
    batch = word_statistics.batch
    is_improbable = word_statistics.fluency <= 0
    is_inserted = (
        batch.is_vocabulary & (batch.letters >= MIN_TOPIC_WORD_LETTERS) & is_improbable & ~is_rare
    )
    is_inserted[1:] &= is_improbable[:-1]
    is_inserted[batch.starts] = is_inserted[batch.stops - 1] = False
    indices = is_inserted.nonzero()[0]
    splits_bigram = statistics.has_bigrams(
        combine_keys(batch.stems[indices - 1], batch.stems[indices + 1])
    )
    return np.bincount(batch.essay_indices[indices], 1.0 + splits_bigram, len(batch.sizes)).astype(
        float
    ), is_inserted
