"""Anomaly detection relative to the other essays of the same prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scoring.integrity import off_topic, padding
from scoring.integrity.corpus_statistics import (
    CorpusStatistics,
    compute_sequence_signature,
    fit_corpus_statistics,
)
from scoring.integrity.indicators import (
    INDICATORS,
    IndicatorModels,
    IndicatorValues,
    compute_indicators,
)
from scoring.integrity.thresholds import Thresholds, fit_thresholds
from scoring.integrity.word_batch import WordBatch, iterate_batches
from scoring.integrity.word_sequence import WordSequence
from scoring.results import Flag
from scoring.text.analysis import Analysis

MIN_ESSAYS = 10
# More essays barely improve the estimates, and enlarge the stored model.
MAX_ESSAYS = 3000
# Too short is under a tenth of the median length, or under ten words and a quarter of it.
SHORT_FRACTION, SHORT_WORDS, VERY_SHORT_FRACTION = 0.25, 10, 0.1
# Unusually long is this many times the length of the essay at the 90th percentile.
MAX_LENGTH_FACTOR = 2.5
# The usual mean of max(log(length / median), 0). Subtracting it keeps the mean limit unchanged.
MEAN_EXCESS_LOG_LENGTH = 0.15
# Above this median word count, prior spreads scale with the relative length to this power.
REFERENCE_WORD_COUNT, SPREAD_EXPONENT = 300, 0.3
# Essays about a source reuse its vocabulary, which raises the off-topic score of a personal answer.
MIN_OFF_TOPIC_THRESHOLD_WITH_SOURCE = 2.5


@dataclass(frozen=True, eq=False)
class CohortDetector:
    statistics: CorpusStatistics
    thresholds: Thresholds
    median_word_count: int
    max_word_count: int
    models: IndicatorModels

    def detect_flags(self, batch: WordBatch) -> list[list[Flag]]:
        """Return the flags of each essay of `batch`."""
        word_statistics = self.statistics.compute_word_statistics(batch)
        return self._build_flags(compute_indicators(word_statistics, self.statistics, self.models))

    def _build_flags(self, indicators: IndicatorValues) -> list[list[Flag]]:
        sizes, median_length = indicators.batch.sizes, self.median_word_count
        is_short = sizes < max(
            VERY_SHORT_FRACTION * median_length, min(SHORT_WORDS, SHORT_FRACTION * median_length)
        )
        is_long = sizes > self.max_word_count
        margins = np.outer(
            np.log(np.maximum(sizes / median_length, 1)) - MEAN_EXCESS_LOG_LENGTH,
            [indicator.length_slope for indicator in INDICATORS.values()],
        )
        exceeded = indicators.is_applicable & self.thresholds.find_exceeded(
            indicators.values, indicators.exposures, margins
        )
        flags_by_essay: list[list[Flag]] = [[] for _ in range(len(sizes))]
        for essay in (is_short | is_long | exceeded.any(axis=1)).nonzero()[0].tolist():
            words = WordSequence.from_analysis(indicators.batch.analyses[essay])
            length_message = (
                f"Words that earn credit: {len(words):,}. "
                f"A usual answer has about {median_length:,}."
            )
            if is_short[essay]:
                flags_by_essay[essay] = [Flag("too_short", length_message, words.full_spans)]
                continue
            names = [
                name
                for name, is_exceeded in zip(INDICATORS, exceeded[essay], strict=True)
                if is_exceeded
            ]
            # If the whole text is off topic or shuffled, the indicators for local anomalies are
            # meaningless.
            for name in [name for name in names if name in ("off_topic", "disorder")] or names:
                spans = (
                    words.get_spans(indicators.locate_indicator(essay, name)) or words.full_spans
                )
                flags_by_essay[essay].append(
                    Flag(INDICATORS[name].kind, INDICATORS[name].reason, spans)
                )
            if is_long[essay]:
                flags_by_essay[essay].append(
                    Flag("unusual", f"It is very long. {length_message}", words.full_spans)
                )
        return flags_by_essay


def fit_cohort_detector(
    essays: Sequence[Analysis], task_texts: Sequence[Analysis]
) -> tuple[CohortDetector | None, dict[Analysis, list[Flag]]]:
    """Return a detector and the flags of its training essays, or (None, {}) below `MIN_ESSAYS`.

    `task_texts` holds the prompt, followed by the teacher's other texts.
    """
    # Duplicates count once. Signature order is pseudo-random and independent of the input order.
    sorted_essays = sorted(
        (essay for essay in essays if essay.word_count), key=lambda essay: essay.text
    )
    essay_by_signature = {
        compute_sequence_signature(essay.token_attributes["stem"][essay.is_word]): essay
        for essay in sorted_essays
    }
    sample = [essay_by_signature[key] for key in sorted(essay_by_signature)[:MAX_ESSAYS]]
    if len(sample) < MIN_ESSAYS:
        return None, {}
    batches = list(iterate_batches(sample))
    statistics = fit_corpus_statistics(batches, task_texts)
    word_statistics = [statistics.compute_word_statistics(batch) for batch in batches]
    models = IndicatorModels(
        padding.WEIGHTS,
        off_topic.WEIGHTS,
        off_topic.TopicProfile.fit(word_statistics, task_texts[0]),
    )
    batch_results = [compute_indicators(words, statistics, models) for words in word_statistics]
    median_length, p90_length = np.quantile(
        np.concatenate([batch.sizes for batch in batches]), [0.5, 0.9]
    )
    spread_factor = max(median_length / REFERENCE_WORD_COUNT, 1) ** SPREAD_EXPONENT
    priors = {
        name: replace(indicator.prior, spread=indicator.prior.spread * spread_factor)
        for name, indicator in INDICATORS.items()
    }
    if task_texts[1:]:
        priors["off_topic"] = replace(
            priors["off_topic"], min_threshold=MIN_OFF_TOPIC_THRESHOLD_WITH_SOURCE
        )
    thresholds = fit_thresholds(
        list(priors.values()),
        np.concatenate([result.values for result in batch_results]),
        np.concatenate([result.exposures for result in batch_results]),
    )
    detector = CohortDetector(
        statistics, thresholds, round(median_length), round(MAX_LENGTH_FACTOR * p90_length), models
    )
    flags = (flags for result in batch_results for flags in detector._build_flags(result))
    return detector, dict(zip(sample, flags, strict=True))
