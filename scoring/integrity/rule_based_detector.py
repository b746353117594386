"""Fixed validity rules, used while there are too few essays for a cohort detector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoring.integrity.indicators import INDICATORS
from scoring.integrity.word_batch import WordBatch
from scoring.integrity.word_sequence import Mask, WordSequence
from scoring.results import Flag
from scoring.text.analysis import Analysis, find_key_indices
from scoring.text.bigram_model import load_english_bigrams
from scoring.text.ngram_keys import Keys, combine_keys, compute_key_union
from scoring.text.words import TokenFlag

MIN_WORDS = 10
# Of the bigrams that English has in only one order, normal essays have 0.95 in that order.
MIN_ORDERED_FRACTION, MIN_ASYMMETRIC_BIGRAMS = 0.7, 12
# The minimum fraction of an answer's topic words that occur in a source with this many stems.
MIN_TOPIC_FRACTION, REFERENCE_STEM_COUNT = 0.15, 300
MAX_TOPIC_ZIPF, MIN_TOPIC_WORDS = 5.2, 20
# An answer of this many words uses a topic word of a prompt that has this many.
MIN_WORDS_FOR_PROMPT_RULE, MIN_PROMPT_STEMS = 80, 10


@dataclass(frozen=True, eq=False)
class RuleBasedDetector:
    # The sorted stems of the task's texts, or None if there is only a prompt, which is too short.
    topic_stems: Keys | None
    # The sorted stems of the prompt, or None if it has fewer than `MIN_PROMPT_STEMS`.
    prompt_stems: Keys | None

    @classmethod
    def from_texts(cls, task_texts: Sequence[Analysis]) -> RuleBasedDetector:
        """Build the detector from `task_texts`, the first of which is the prompt."""
        stems = [
            text.stems[_get_topic_word_mask(text)]
            for text in map(WordSequence.from_analysis, task_texts)
        ]
        prompt_stems = compute_key_union(stems[:1])
        return cls(
            compute_key_union(stems) if task_texts[1:] else None,
            prompt_stems if len(prompt_stems) >= MIN_PROMPT_STEMS else None,
        )

    def detect_flags(self, batch: WordBatch) -> list[list[Flag]]:
        return [
            self._detect_essay_flags(WordSequence.from_analysis(essay)) for essay in batch.analyses
        ]

    def _detect_essay_flags(self, words: WordSequence) -> list[Flag]:
        if len(words) < MIN_WORDS:
            return [Flag("too_short", f"Words that earn credit: {len(words)}.", words.full_spans)]
        flags = []
        if words.analysis.language == "en" and _is_shuffled(words):
            flags.append(Flag("nonsense", INDICATORS["disorder"].reason, words.full_spans))
        stems = words.stems[_get_topic_word_mask(words)]
        if self.topic_stems is not None and len(stems) >= MIN_TOPIC_WORDS:
            min_fraction = MIN_TOPIC_FRACTION * min(len(self.topic_stems) / REFERENCE_STEM_COUNT, 1)
            if (find_key_indices(stems, self.topic_stems) >= 0).mean() < min_fraction:
                reason = "It has almost none of the words of the source or the model answers."
                flags.append(Flag("off_topic", reason, words.full_spans))
        if (
            self.prompt_stems is not None
            and len(words) >= MIN_WORDS_FOR_PROMPT_RULE
            and (find_key_indices(words.stems, self.prompt_stems) < 0).all()
        ):
            reason = "It has none of the question's key words."
            flags.append(Flag("off_topic", reason, words.full_spans))
        return flags


def _get_topic_word_mask(words: WordSequence) -> Mask:
    return (
        words.has_flags(TokenFlag.CONTENT)
        & ~words.has_flags(TokenFlag.UNKNOWN)
        & (words.zipf < MAX_TOPIC_ZIPF)
    )


def _is_shuffled(words: WordSequence) -> bool:
    forms = words.analysis.token_attributes["form"]
    bigram_keys = load_english_bigrams()[0]
    forwards = find_key_indices(combine_keys(forms[:-1], forms[1:]), bigram_keys) >= 0
    backwards = find_key_indices(combine_keys(forms[1:], forms[:-1]), bigram_keys) >= 0
    is_in_order = forwards[forwards != backwards]
    return bool(
        len(is_in_order) >= MIN_ASYMMETRIC_BIGRAMS and np.mean(is_in_order) < MIN_ORDERED_FRACTION
    )
