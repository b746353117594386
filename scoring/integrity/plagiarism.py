"""Pairwise detection of shared passages. A match is evidence for review, not a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scoring.integrity.alignment import AlignedPassage, AlignmentSeeds, MatchKind, align_passages
from scoring.integrity.common_phrases import find_common_phrases
from scoring.integrity.index import select_fingerprints
from scoring.integrity.word_sequence import (
    PHRASE_WORDS,
    Mask,
    WordSequence,
    find_word_ranges,
)
from scoring.task import Task
from scoring.text.analysis import Analysis, Span, analyse_text, find_key_indices
from scoring.text.boilerplate import remove_boilerplate
from scoring.text.ngram_keys import Keys, compute_key_union, deduplicate_keys

CLASS_SAMPLE_SIZE = 200
# A match needs MIN_MATCH_FRACTION of the shorter essay, clipped to [MIN_REQUIRED_WORDS,
# MAX_REQUIRED_WORDS], or else MIN_VERBATIM_WORDS copied words.
MIN_MATCH_FRACTION = 0.2
MIN_REQUIRED_WORDS, MAX_REQUIRED_WORDS, MIN_VERBATIM_WORDS = 25, 60, 40
# Answers to one prompt paraphrase each other by chance, so paraphrased words have a lower weight.
CLASSMATE_PARAPHRASE_WEIGHT = 0.5
# Near-duplicates, which share this fraction of their phrases, need only this many eligible words.
MIN_DUPLICATE_FRACTION, MIN_DUPLICATE_WORDS = 0.9, 12
# Higher thresholds: writers are expected to use an assigned source, and correct short answers are
# similar.
MIN_ASSIGNED_SOURCE_FRACTION = 0.9
MIN_SHORT_ANSWER_WORDS = 40
# Quotation marks are ignored if they enclose at least this fraction of the words.
MAX_QUOTED_FRACTION = 0.9


@dataclass(frozen=True)
class MatchedPassage:
    span: Span
    other_span: Span
    kind: MatchKind


@dataclass(frozen=True)
class TextMatch:
    kind: MatchKind
    # The fraction of each text's words that lies in the passages.
    share: float
    other_share: float
    passages: tuple[MatchedPassage, ...]

    @property
    def reason(self) -> str:
        how = "has the same wording as" if self.kind == "copied" else "closely follows"
        return (
            f"{max(self.share, 0.01):.0%} of this essay {how} another text. "
            "That alone does not show who wrote it first."
        )

    def swap_texts(self) -> TextMatch:
        """Return the same match with the roles of the two texts exchanged."""
        passages = (
            MatchedPassage(passage.other_span, passage.span, passage.kind)
            for passage in self.passages
        )
        ordered = tuple(sorted(passages, key=lambda passage: passage.span))
        return TextMatch(self.kind, self.other_share, self.share, ordered)


@dataclass(frozen=True, eq=False)
class PlagiarismMatcher:
    task: Task
    # Sorted seed keys of the prompt, of the corpora, and of the class's common phrases.
    prompt_keys: Keys
    corpus_keys: Keys
    common_keys: Keys
    corpora: tuple[AlignmentSeeds, ...]

    def compute_fingerprints(self, analysis: Analysis) -> list[int]:
        """Return the essay's index keys. They do not depend on classmates, so they stay valid."""
        words = WordSequence.from_analysis(remove_boilerplate(analysis))
        if len(words) < self._min_words:
            return []
        return select_fingerprints(_build_essay_seeds(words, self.prompt_keys, self.corpus_keys))

    def compare_essays(self, analysis: Analysis, other: Analysis) -> TextMatch | None:
        """Return the match of two essays, ignoring quotations, task text and common phrases."""
        return self.match_seeds(self.prepare_essay(analysis), self.prepare_essay(other))

    def prepare_essay(self, analysis: Analysis) -> AlignmentSeeds:
        """Return the seeds for `match_seeds`, which can be reused across comparisons."""
        return _build_essay_seeds(
            WordSequence.from_analysis(remove_boilerplate(analysis)),
            self.prompt_keys,
            self.corpus_keys,
            self.common_keys,
        )

    def match_seeds(self, essay: AlignmentSeeds, other: AlignmentSeeds) -> TextMatch | None:
        # A canonical alignment direction makes the result independent of the argument order.
        sort_key, other_sort_key = (
            (len(seeds.words), seeds.words.analysis.text) for seeds in (essay, other)
        )
        if other_sort_key < sort_key:
            match = self.match_seeds(other, essay)
            return match and match.swap_texts()
        if len(essay.words) >= self._min_words and _is_near_duplicate(essay.words, other.words):
            # In near-duplicates, the excluded words between the shared ones are also verbatim.
            passages = [replace(passage, kind="copied") for passage in align_passages(essay, other)]
            return _build_match(essay, other, passages, required_words=MIN_DUPLICATE_WORDS)
        return _build_match(
            essay,
            other,
            align_passages(essay, other),
            self._get_required_words(essay),
            CLASSMATE_PARAPHRASE_WEIGHT,
        )

    def find_corpus_matches(self, analysis: Analysis) -> list[tuple[int, TextMatch]]:
        """Return (index, match) pairs. Indices cover the sources, background and references."""
        if not self.corpora:
            return []
        essay = _build_essay_seeds(
            WordSequence.from_analysis(remove_boilerplate(analysis)), self.prompt_keys
        )
        source_count = len(self.task.sources)
        matches = []
        for index, document in enumerate(self.corpora):
            match = _build_match(
                essay, document, align_passages(essay, document), self._get_required_words(essay)
            )
            if match and (index >= source_count or _is_full_copy(match)):
                matches.append((index, match))
        return matches

    @property
    def _min_words(self) -> int:
        return MIN_SHORT_ANSWER_WORDS if self.task.kind == "short" else MIN_REQUIRED_WORDS

    def _get_required_words(self, essay: AlignmentSeeds) -> float:
        return min(max(MIN_MATCH_FRACTION * len(essay.words), self._min_words), MAX_REQUIRED_WORDS)


def fit_matcher(task: Task, classmates: Sequence[Analysis]) -> PlagiarismMatcher:
    """Return a matcher for `task`. The sample `classmates` determines the common phrases."""
    prompt = _build_document_seeds(task.prompt, task.language)
    documents = (*task.sources, *task.background, *task.references)
    corpora = tuple(_build_document_seeds(text, task.language) for text in documents)
    corpus_keys = compute_key_union([document.keys for document in corpora])
    return PlagiarismMatcher(
        task, deduplicate_keys(prompt.keys), corpus_keys, find_common_phrases(classmates), corpora
    )


def _build_match(
    essay: AlignmentSeeds,
    other: AlignmentSeeds,
    aligned: list[AlignedPassage],
    required_words: float,
    paraphrase_weight: float = 1,
) -> TextMatch | None:
    """Return a match if copied + `paraphrase_weight` * paraphrased words reach `required_words`.

    `MIN_VERBATIM_WORDS` copied words are also sufficient.
    """
    word_counts = {"copied": 0, "paraphrased": 0}
    for passage in aligned:
        word_counts[passage.kind] += int(essay.is_eligible[slice(*passage.word_range)].sum())
    weighted_count = word_counts["copied"] + paraphrase_weight * word_counts["paraphrased"]
    if weighted_count < required_words and word_counts["copied"] < MIN_VERBATIM_WORDS:
        return None
    kind: MatchKind = (
        "copied" if word_counts["copied"] >= word_counts["paraphrased"] else "paraphrased"
    )
    other_mask = (
        other.words.get_range_mask(passage.other_range for passage in aligned) & other.is_eligible
    )
    passages = map(
        MatchedPassage,
        essay.words.get_spans(passage.word_range for passage in aligned),
        other.words.get_spans(passage.other_range for passage in aligned),
        (passage.kind for passage in aligned),
        strict=True,
    )
    share = sum(word_counts.values()) / len(essay.words)
    return TextMatch(kind, share, float(other_mask.mean()), tuple(passages))


def _is_near_duplicate(words: WordSequence, other: WordSequence) -> bool:
    """Return True if the texts share at least `MIN_DUPLICATE_FRACTION` of their phrases."""
    is_shared = find_key_indices(words.phrases, deduplicate_keys(other.phrases)) >= 0
    return bool(
        np.count_nonzero(is_shared)
        >= MIN_DUPLICATE_FRACTION * max(len(is_shared), len(other.phrases))
    )


def _build_document_seeds(text: str, language: str) -> AlignmentSeeds:
    words = WordSequence.from_analysis(analyse_text(text, language))
    return AlignmentSeeds.from_words(words, np.ones(len(words), dtype=bool))


def _build_essay_seeds(words: WordSequence, *excluded_keys: Keys) -> AlignmentSeeds:
    """Return an essay's seeds, without its quotations and the phrases in `excluded_keys`."""
    is_eligible = np.ones(len(words), dtype=bool)
    if np.count_nonzero(words.is_quoted) < MAX_QUOTED_FRACTION * len(words):
        is_eligible &= ~words.is_quoted
    tables = [table for table in excluded_keys if len(table)]
    for table in tables:
        is_eligible &= ~_get_phrase_mask(words, table)
    seeds = AlignmentSeeds.from_words(words, is_eligible)
    for table in tables:
        seeds = seeds.exclude_keys(table)
    return seeds


def _get_phrase_mask(words: WordSequence, table: Keys) -> Mask:
    return words.get_range_mask(
        find_word_ranges(find_key_indices(words.phrases, table) >= 0, PHRASE_WORDS)
    )


def _is_full_copy(match: TextMatch) -> bool:
    return match.kind == "copied" and match.share >= MIN_ASSIGNED_SOURCE_FRACTION
