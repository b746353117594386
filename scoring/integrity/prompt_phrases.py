"""An index of the phrases in the prompt and sources, and their occurrences in essays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.integrity.word_batch import WordBatch
from scoring.integrity.word_sequence import PHRASE_WORDS, WordRange, WordSequence, count_range_words
from scoring.text.analysis import Analysis, find_key_indices
from scoring.text.ngram_keys import KeyIndex, Keys, compute_key_union, compute_ngram_keys
from scoring.text.words import TokenFlag

# The minimum length of an excluded prompt range. It exceeds a normal restatement of the question.
MIN_PROMPT_WORDS = 14
# Raters reward evidence, so most source text is scored. A range is excluded only from
# MIN_BULK_WORDS words, or from MIN_PASTED_WORDS if its punctuation matches too.
MIN_SOURCE_WORDS, MIN_BULK_WORDS, MIN_PASTED_WORDS = 10, 150, 60
MIN_VERBATIM_FRACTION = 0.98
# Standalone pasted sentences are also excluded if they make up this fraction of the essay.
MIN_STANDALONE_FRACTION = 0.15

_SENTENCE_ENDS = frozenset(".!?")


@dataclass(frozen=True, eq=False)
class PromptPhraseIndex:
    """Sorted phrase keys of the prompt and the sources."""

    prompt: Keys
    sources: Keys
    # The phrases that start a source sentence.
    openings: Keys
    # Token n-grams of the sources, unstemmed and including punctuation.
    verbatim: Keys

    @classmethod
    def from_texts(cls, prompt: Analysis, documents: Sequence[Analysis]) -> PromptPhraseIndex:
        sources = [WordSequence.from_analysis(document) for document in documents]
        openings = [
            text.phrases[text.analysis.is_sentence_start[text.token_indices[: len(text.phrases)]]]
            for text in sources
        ]
        return cls(
            compute_key_union([WordSequence.from_analysis(prompt).phrases]),
            compute_key_union([text.phrases for text in sources]),
            compute_key_union(openings),
            compute_key_union(
                [
                    compute_ngram_keys(text.analysis.token_attributes["form"], PHRASE_WORDS)[-1]
                    for text in sources
                ]
            ),
        )

    def find_prompt_ranges(self, batch: WordBatch) -> defaultdict[int, list[WordRange]]:
        return batch.find_ranges(
            self._indexes[0].find_rows(batch.phrases)[1], PHRASE_WORDS, 1, MIN_PROMPT_WORDS
        )

    def find_source_ranges(self, batch: WordBatch) -> defaultdict[int, list[WordRange]]:
        """Return source ranges by essay index, omitting essays below every exclusion threshold."""
        is_phrase_start = self._indexes[1].find_rows(batch.phrases)[1]
        ranges_by_essay = batch.find_ranges(is_phrase_start, PHRASE_WORDS, 1, MIN_SOURCE_WORDS)
        for essay in list(ranges_by_essay):
            if count_range_words(ranges_by_essay[essay]) < min(
                MIN_STANDALONE_FRACTION * batch.sizes[essay], MIN_PASTED_WORDS
            ):
                del ranges_by_essay[essay]
        return ranges_by_essay

    def select_pasted_ranges(
        self, words: WordSequence, source_ranges: list[WordRange]
    ) -> list[WordRange]:
        """Return the `source_ranges` that are too long or too exact to count as cited evidence."""
        bulk, standalone = [], []
        for first, stop in source_ranges:
            if stop - first >= MIN_BULK_WORDS or (
                stop - first >= MIN_PASTED_WORDS
                and self._compute_verbatim_fraction(words, first, stop) >= MIN_VERBATIM_FRACTION
            ):
                bulk.append((first, stop))
            elif self._is_standalone(words, first, stop):
                standalone.append((first, stop))
        if count_range_words(standalone) >= MIN_STANDALONE_FRACTION * len(words):
            standalone = [
                word_range
                for word_range in standalone
                if self._compute_verbatim_fraction(words, *word_range) == 1
            ]
        if bulk or count_range_words(standalone) >= MIN_STANDALONE_FRACTION * len(words):
            return sorted(bulk + standalone)
        return []

    @cached_property
    def _indexes(self) -> tuple[KeyIndex[np.uint64], KeyIndex[np.uint64]]:
        return KeyIndex(self.prompt), KeyIndex(self.sources)

    def _compute_verbatim_fraction(self, words: WordSequence, first: int, stop: int) -> float:
        # The first and last words may match by chance, so they are omitted.
        inner = slice(words.token_indices[first + 1], words.token_indices[stop - 1])
        keys = compute_ngram_keys(words.analysis.token_attributes["form"][inner], PHRASE_WORDS)[-1]
        # Sentences can be pasted from different locations, so n-grams across a boundary are
        # omitted.
        sentence = words.analysis.sentence_indices[inner]
        keys = keys[sentence[: len(keys)] == sentence[PHRASE_WORDS - 1 :]]
        return float((find_key_indices(keys, self.verbatim) >= 0).sum() / max(len(keys), 1))

    def _is_standalone(self, words: WordSequence, first: int, stop: int) -> bool:
        """Return True if the range starts a sentence, and is unquoted or ends the essay."""
        token_index = int(words.token_indices[first])
        before = (
            words.analysis.tokens[words.token_indices[first - 1] : token_index] if first else ["."]
        )
        starts_sentence = not _SENTENCE_ENDS.isdisjoint(before) or (
            words.flags[first] & TokenFlag.CAPITALISED
            and len(before) == 1
            and find_key_indices(words.phrases[first : first + 1], self.openings)[0] >= 0
        )
        return bool(
            starts_sentence and (stop == len(words) or not words.is_quoted[(first + stop) // 2])
        )
