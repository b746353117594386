"""Word-level alignment of an answer with a reference answer."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from scoring.estimators.short_answer.answers import CONJUNCTION_TAGS, PreprocessedAnswer
from scoring.estimators.short_answer.lexicon import load_lexicon
from scoring.estimators.short_answer.question import Idea, Span

# Words of the question are down-weighted (Mohler, Bunescu and Mihalcea 2011).
QUESTION_WORD_WEIGHT = 0.2
# Word cosines in this range are mapped linearly to similarities from 0 to 1.
UNRELATED_COSINE, SYNONYM_COSINE = 0.2, 0.8
# Coverage in this range is mapped linearly to credit from 0 to 1.
NO_CREDIT_COVERAGE, FULL_CREDIT_COVERAGE = 0.06, 0.8
MIN_IDEA_COVERAGE = 0.55
MISSED_IDEA_PENALTY = 0.6
MIN_WORD_SIMILARITY = 0.5


@dataclass(frozen=True, eq=False)
class ReferenceAnswer:
    """A correct answer, with the stems of its question's prompt."""

    answer: PreprocessedAnswer
    prompt_stems: frozenset[str]

    @cached_property
    def antonyms(self) -> list[frozenset[str]]:
        language_lexicon = load_lexicon(self.answer.analysis.language)
        return [language_lexicon.get_antonyms(word.stem) for word in self.answer.words]

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        return self.compute_word_weights(self.answer)

    @cached_property
    def ideas(self) -> list[tuple[list[int], NDArray[np.float64]]]:
        """The word indices and normalised weights of each clause that adds to the prompt."""
        words = self.answer.words
        clauses = [
            list(group)
            for _, group in groupby(range(len(words)), lambda index: words[index].clause)
        ]
        stems = [
            {words[index].stem for index in group if words[index].is_content} for group in clauses
        ]
        idea_clauses = (
            [
                group
                for group, content in zip(clauses, stems, strict=True)
                if content - self.prompt_stems
            ]
            or [group for group, content in zip(clauses, stems, strict=True) if content]
            or clauses
        )
        # Words that several clauses share are down-weighted, since they do not distinguish an idea.
        clause_counts = np.array(
            [max(sum(word.stem in group for group in stems), 1) for word in words]
        )
        weights = self.weights / clause_counts**3
        return [(rows, weights[rows] / weights[rows].sum()) for rows in idea_clauses]

    def compute_word_weights(self, answer: PreprocessedAnswer) -> NDArray[np.float64]:
        is_in_prompt = [word.stem in self.prompt_stems for word in answer.words]
        return answer.weights * np.where(is_in_prompt, QUESTION_WORD_WEIGHT, 1)

    def align(self, answer: PreprocessedAnswer) -> ReferenceAlignment:
        reference = self.answer
        similarities = (
            (reference.vectors @ answer.vectors.T - UNRELATED_COSINE)
            / (SYNONYM_COSINE - UNRELATED_COSINE)
        ).clip(0, 1)
        similarities[[word.is_exact for word in reference.words]] = 0
        # An encoder gives antonyms as high a cosine as synonyms.
        answer_stems = set(answer.stems.tolist())
        for row, antonyms in enumerate(self.antonyms):
            for antonym in antonyms & answer_stems:
                similarities[row, answer.stems == antonym] = 0
        similarities[reference.stems[:, None] == answer.stems] = 1
        return ReferenceAlignment(self, answer, similarities)


@dataclass(frozen=True, eq=False)
class ReferenceAlignment:
    reference: ReferenceAnswer
    answer: PreprocessedAnswer
    # From 0 to 1, of shape (n_reference_words, n_answer_words).
    similarities: NDArray[np.float32]

    @cached_property
    def coverage(self) -> float:
        """The weighted mean of each reference word's maximum similarity to an answer word."""
        return float(np.average(self.similarities.max(axis=1), weights=self.reference.weights))

    @property
    def precision(self) -> float:
        """The weighted mean of each answer word's maximum similarity to a reference word."""
        return float(
            np.average(
                self.similarities.max(axis=0),
                weights=self.reference.compute_word_weights(self.answer),
            )
        )

    @cached_property
    def credit(self) -> float:
        """The fraction of the full score, from coverage. With several ideas, missed ones cap it."""
        credit = min(
            max(
                (self.coverage - NO_CREDIT_COVERAGE) / (FULL_CREDIT_COVERAGE - NO_CREDIT_COVERAGE),
                0,
            ),
            1,
        )
        if len(self._idea_is_covered) < 2:
            return credit
        idea_weights = [self.reference.weights[rows].sum() for rows, _ in self.reference.ideas]
        return min(
            credit,
            1
            - MISSED_IDEA_PENALTY
            * (1 - np.average(self._idea_is_covered, weights=idea_weights).item()),
        )

    def extract_ideas(
        self, reference_index: int, contradicted: Collection[int]
    ) -> tuple[Idea, ...]:
        words, text = self.reference.answer.words, self.reference.answer.analysis.text
        ideas = []
        for (rows, _), is_covered in zip(self.reference.ideas, self._idea_is_covered, strict=True):
            first = words[rows[len(rows) > 1 and words[rows[0]].tag in CONJUNCTION_TAGS]]
            start, end = first.span[0], words[rows[-1]].span[1]
            is_found = is_covered and first.clause not in contradicted
            spans = self._find_spans(rows) if is_found else ()
            ideas.append(Idea(text[start:end], is_found, spans, reference_index, (start, end)))
        return tuple(ideas)

    @cached_property
    def _idea_is_covered(self) -> list[bool]:
        max_similarities = self.similarities.max(axis=1)
        return [
            bool(max_similarities[rows] @ weights >= MIN_IDEA_COVERAGE)
            for rows, weights in self.reference.ideas
        ]

    def _find_spans(self, rows: list[int]) -> tuple[Span, ...]:
        """Return one span for each answer clause that matches the reference words at `rows`."""
        rows = [index for index in rows if self.reference.answer.words[index].is_content] or rows
        similarities, words = self.similarities[rows], self.answer.words
        clauses = np.array([word.clause for word in words])
        clause_coverage = {
            clause: self.reference.weights[rows] @ similarities[:, clauses == clause].max(axis=1)
            for clause in np.unique(clauses).tolist()
        }
        # A word that occurs twice is taken from the clause that covers most of the idea.
        preferred = similarities + 0.3 * (
            clauses == max(clause_coverage, key=clause_coverage.__getitem__)
        )
        best_columns = preferred.argmax(axis=1)
        matched_columns = sorted(
            set(
                best_columns[
                    similarities[np.arange(len(rows)), best_columns] >= MIN_WORD_SIMILARITY
                ].tolist()
            )
        )
        groups = [
            list(group) for _, group in groupby(matched_columns, lambda index: words[index].clause)
        ]
        return tuple((words[group[0]].span[0], words[group[-1]].span[1]) for group in groups)
