"""Counts and token masks that several proxies share, computed once per batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scoring.numerics.arrays import Float64Array
from scoring.task import Task
from scoring.text.analysis import Analysis, analyse_text
from scoring.text.ngram_keys import Keys, compute_key_union, compute_ngram_keys
from scoring.text.token_batch import Counts, EssayItems, Mask, TokenBatch
from scoring.text.words import TAG, TokenFlag

# The minimum denominator of a rate, so that one comma in a short text is not an outlier.
MIN_RATE_WORD_COUNT = 20
BORROWED_NGRAM_LENGTH = 4


@dataclass(frozen=True, eq=False)
class PromptVocabulary:
    """Sorted keys of the words and n-grams in a task's prompt, sources and reference texts."""

    # These word forms are treated as correctly spelt, even if the dictionary lacks them.
    forms: Keys
    prompt_stems: Keys
    source_stems: Keys
    ngrams: Keys
    # For each topic keyword, the keys of its synonyms. A phrase has the key of its stem n-gram.
    keywords: tuple[Keys, ...]
    max_keyword_length: int

    @classmethod
    def from_task(cls, task: Task) -> PromptVocabulary:
        def analyse_texts(*texts: str) -> list[Analysis]:
            return [analyse_text(text, task.language) for text in texts]

        def collect_stems(texts: list[Analysis]) -> Keys:
            return compute_key_union(
                [text.token_attributes["stem"][text.has_flags(TokenFlag.CONTENT)] for text in texts]
            )

        prompt, sources = analyse_texts(task.prompt), analyse_texts(*task.sources)
        answers = analyse_texts(*task.references, *task.key_sentences, *task.notions)
        keywords = [
            [synonym for synonym in analyse_texts(*group) if synonym.tokens]
            for group in task.keywords
        ]
        synonyms = [synonym for group in keywords for synonym in group]
        return cls(
            forms=compute_key_union(
                [text.token_attributes["form"] for text in (*prompt, *sources, *answers, *synonyms)]
            ),
            prompt_stems=collect_stems(prompt),
            source_stems=collect_stems(sources + answers),
            ngrams=compute_key_union(
                [
                    compute_ngram_keys(text.token_attributes["stem"], BORROWED_NGRAM_LENGTH)[-1]
                    for text in prompt + sources
                ]
            ),
            keywords=tuple(
                compute_key_union(
                    [
                        compute_ngram_keys(synonym.token_attributes["stem"], len(synonym.tokens))[
                            -1
                        ]
                        for synonym in group
                    ]
                )
                for group in keywords
            ),
            max_keyword_length=max((len(synonym.tokens) for synonym in synonyms), default=0),
        )


class ProxyCounts(TokenBatch):
    """A token batch with the counts that proxies share. Per-essay counts have shape (n_essays,)."""

    def __init__(self, analyses: Sequence[Analysis], prompt_vocabulary: PromptVocabulary) -> None:
        super().__init__(analyses)
        self.is_word = self.has_flags(TokenFlag.WORD)
        self.opens_sentence = self.concatenate(
            [analysis.is_sentence_start for analysis in analyses]
        )
        self.is_misspelt = self.concatenate(
            [analysis.get_misspelling_mask(prompt_vocabulary.forms) for analysis in analyses]
        )
        # True where whitespace separates a token from the next.
        starts = self.concatenate([analysis.starts for analysis in analyses])
        self.has_space_after = (
            starts[1:] > self.concatenate([analysis.ends for analysis in analyses])[:-1]
        )
        self.closes_sentence = np.ones(len(self), dtype=bool)
        self.closes_sentence[:-1] = (
            np.diff(self.sentence_indices) != 0
        ) | ~self.tokens.get_ngram_mask(2)
        # Sentence indices that continue through the whole batch.
        self.batch_sentence = self.closes_sentence.cumsum() - self.closes_sentence
        self.prompt_vocabulary, self.language = prompt_vocabulary, analyses[0].language
        self.words = self.tokens.select(self.is_word)
        self.word_counts = self.words.sizes
        self.sentence_starts = self.tokens.select(self.opens_sentence)
        # Only correctly spelt words count as vocabulary, so that typing nonsense adds none.
        self.is_vocabulary = self.has_flags(TokenFlag.CONTENT) & ~self.is_misspelt
        occurrences = np.flatnonzero(self.is_vocabulary)
        _, first_indices, self.stem_counts = np.unique(
            self.tokens.qualify_keys(self.stems)[occurrences], return_index=True, return_counts=True
        )
        # The token index of the first occurrence of each of an essay's stems.
        self.first_occurrences = occurrences[first_indices]
        self.vocabulary = EssayItems(
            self.tokens.essay_indices[self.first_occurrences], len(analyses)
        )
        self.distinct_stem_counts = self.vocabulary.sizes
        # Only sentences with a word are included, so the lengths align with `sentence_starts`.
        lengths = np.bincount(self.batch_sentence.compress(self.is_word))
        self.sentence_lengths = lengths[lengths > 0]
        self.sentence_counts = np.maximum(self.sentence_starts.sizes, 1)
        self.tag_counts = self.tokens.count_by_category(self.tags, len(TAG))
        self._word_flags = self.flags.compress(self.is_word)

    def count_tags(self, *tags: str) -> Counts:
        """Return each essay's number of tokens that have any of `tags`."""
        return np.asarray(self.tag_counts[[TAG[tag] for tag in tags]].sum(axis=0))

    def has_tag(self, *tags: str) -> Mask:
        is_selected = np.zeros(len(TAG), dtype=bool)
        is_selected[[TAG[tag] for tag in tags]] = True
        return is_selected.take(self.tags)

    def count_flagged_words(self, flags: int) -> Counts:
        return self.words.count(self._word_flags & int(flags) > 0)

    def compute_rate(self, counts: Counts | Float64Array) -> Float64Array:
        """Return sqrt(`counts` per 100 words). The root stabilises the variance of rare events."""
        return np.asarray(np.sqrt(100 * counts / np.maximum(self.word_counts, MIN_RATE_WORD_COUNT)))

    def compute_sentence_fraction(self, counts: Counts) -> Float64Array:
        """Return `counts` / (sentence count + 2), which shrinks towards 0 for few sentences."""
        return np.asarray(counts / (self.sentence_counts + 2))

    def compute_opening_fraction(self, token_mask: Mask) -> Float64Array:
        """Return the smoothed fraction of each essay's sentences whose first word is in
        `token_mask`.
        """
        return self.compute_sentence_fraction(self.tokens.count(token_mask & self.opens_sentence))
