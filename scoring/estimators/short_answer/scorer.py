"""The fitted scorer of one short-answer question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b

import numpy as np

from scoring import archive
from scoring.estimators.short_answer.answers import (
    MAX_TOKENS,
    AnswerPreprocessor,
    PreprocessedAnswer,
)
from scoring.estimators.short_answer.contradictions import Contradiction, detect_contradiction
from scoring.estimators.short_answer.outcomes import LabelTarget, ScoreTarget
from scoring.estimators.short_answer.question import AnswerPrediction, Grade, Idea, Question
from scoring.estimators.short_answer.references import ReferenceAlignment, ReferenceAnswer
from scoring.estimators.short_answer.regression import AnswerRegressor
from scoring.numerics.arrays import Float32Array, Float64Array
from scoring.results import Flag

# Maximum credit of an answer that contradicts a reference or only lists its keywords.
MAX_CONTRADICTION_CREDIT = 0.4
# An exemplar is another student's answer. Contradicting it counts only at this coverage.
MIN_EXEMPLAR_COVERAGE = 0.7
# A longer exemplar makes several points in an order that another answer need not follow.
MAX_CONTRADICTED_EXEMPLAR_WORDS = 25
DUPLICATE_CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class ReferenceComparison:
    """An answer's alignment with the reference that it covers best."""

    reference_index: int
    alignment: ReferenceAlignment
    contradiction: Contradiction | None

    @property
    def contradiction_key(self) -> str:
        """The contradiction's kind and location, so that each one can be waived separately."""
        if self.contradiction is None:
            return ""
        kind, clauses = self.contradiction.flag.kind, sorted(self.contradiction.clauses)
        return f"{kind} {self.reference_index} {clauses}" if clauses else kind

    @property
    def similarity_features(self) -> Float32Array:
        alignment = self.alignment
        cosine = alignment.answer.embedding @ alignment.reference.answer.embedding
        return np.array([alignment.coverage, alignment.precision / 2, cosine], dtype=np.float32)


def compare_with_references(
    answer: PreprocessedAnswer, references: Sequence[ReferenceAnswer], are_references: bool
) -> ReferenceComparison:
    """Return the best comparison. `are_references` is False if `references` are exemplars."""
    alignments = [reference.align(answer) for reference in references]
    fallback = None
    for index in sorted(
        range(len(references)), key=lambda candidate: -alignments[candidate].coverage
    ):
        alignment = alignments[index]
        # References are alternatives, so a similarly good one without a contradiction is accepted.
        if fallback and (not are_references or alignment.credit < fallback.alignment.credit - 0.1):
            break
        contradiction = (
            detect_contradiction(alignment)
            if are_references
            else _detect_exemplar_contradiction(alignment)
        )
        if contradiction is None:
            return ReferenceComparison(index, alignment, None)
        fallback = fallback or ReferenceComparison(index, alignment, contradiction)
    assert fallback
    return fallback


def _detect_exemplar_contradiction(alignment: ReferenceAlignment) -> Contradiction | None:
    contradiction = (
        detect_contradiction(alignment) if alignment.coverage >= MIN_EXEMPLAR_COVERAGE else None
    )
    is_long = len(alignment.reference.answer.words) > MAX_CONTRADICTED_EXEMPLAR_WORDS
    return None if contradiction and contradiction.clauses and is_long else contradiction


def hash_normalized_text(answer: PreprocessedAnswer) -> str:
    return blake2b(answer.normalized_text.encode("utf-8", "replace"), digest_size=12).hexdigest()


@dataclass(frozen=True, eq=False)
class ShortAnswerScorer:
    question: Question
    preprocessor: AnswerPreprocessor
    # The references or, without any, the most typical of the highest-graded answers.
    reference_texts: tuple[str, ...]
    # The prior mean credit at alignment credit 0 and 1. The regressor predicts the residual.
    prior_endpoints: tuple[float, float]
    target_std: float
    regression: AnswerRegressor | None
    target: ScoreTarget | LabelTarget
    # The contradiction keys that the graded answers show the teacher does not penalise.
    waived_contradictions: tuple[str, ...] = ()
    # The unanimous human grade of each `hash_normalized_text` digest.
    known_grades: Mapping[str, Grade] | None = None
    # Without a reference: each stem that discriminates the better answers, with a surface form.
    discriminative_terms: Mapping[str, str] | None = None
    # The cross-validated prediction of each graded answer, by id.
    held_out: Mapping[str, AnswerPrediction] | None = None

    def predict(self, text: str) -> AnswerPrediction:
        """Return the prediction for `text`. A duplicate of a graded answer gets that grade."""
        answer = self.preprocessor.preprocess(text)
        grade = (
            (self.known_grades or {}).get(hash_normalized_text(answer)) if answer.words else None
        )
        if answer.unscorable and (grade is None or not self.target.get_credit(grade)):
            return AnswerPrediction(answer.word_count, unscorable=answer.unscorable)
        comparison = compare_with_references(
            answer, self.references, bool(self.question.references)
        )
        if grade is not None and self.target.get_credit(grade) > MAX_CONTRADICTION_CREDIT:
            comparison = replace(comparison, contradiction=None)
        estimates = self.predict_prior(np.array(comparison.alignment.credit))[0]
        if self.regression:
            estimates += self.target_std * self.regression.predict(
                answer, comparison.similarity_features
            )
        prediction = self.build_prediction(estimates, comparison)
        if grade is not None:
            prediction = self.target.override_grade(
                prediction, grade, max(DUPLICATE_CONFIDENCE, prediction.confidence or 0)
            )
        return replace(prediction, ideas=self._extract_ideas(comparison))

    def predict_prior(self, credits: Float64Array) -> Float64Array:
        return self.target.encode_credits(
            self.prior_endpoints[0] + (self.prior_endpoints[1] - self.prior_endpoints[0]) * credits
        )

    def build_prediction(
        self, estimates: Float64Array, comparison: ReferenceComparison
    ) -> AnswerPrediction:
        """Decode `estimates`, cap the result for an unwaived contradiction, and add the flags."""
        answer, contradiction = (
            comparison.alignment.answer,
            self._get_unwaived_contradiction(comparison),
        )
        prediction, flags = self.target.decode(estimates), []
        if contradiction:
            is_contradiction = bool(contradiction.clauses)
            max_credit = (
                0 if contradiction.flag.kind == "mostly_prompt" else MAX_CONTRADICTION_CREDIT
            )
            prediction = self.target.cap_credit(prediction, max_credit, is_contradiction)
            flags.append(contradiction.flag)
        if answer.is_truncated:
            reason = f"Only the first {MAX_TOKENS} words and marks were read."
            truncated_span = int(answer.analysis.ends[-1]), len(answer.analysis.text)
            flags.append(Flag("too_long", reason, (truncated_span,)))
        return replace(prediction, word_count=answer.word_count, flags=tuple(flags))

    @cached_property
    def references(self) -> list[ReferenceAnswer]:
        prompt_stems = extract_prompt_stems(self.preprocessor, self.question)
        return [
            ReferenceAnswer(self.preprocessor.preprocess(text), prompt_stems)
            for text in self.reference_texts
        ]

    @property
    def encoder_name(self) -> str | None:
        return self.preprocessor.encoder_name

    def to_bytes(self) -> bytes:
        return archive.pack_object(self)

    @classmethod
    def from_bytes(cls, packed: bytes) -> ShortAnswerScorer:
        return archive.unpack_object(cls, packed)

    def _get_unwaived_contradiction(self, comparison: ReferenceComparison) -> Contradiction | None:
        contradiction = comparison.contradiction
        is_waived = contradiction and {comparison.contradiction_key, contradiction.flag.kind} & {
            *self.waived_contradictions
        }
        return None if is_waived else contradiction

    def _extract_ideas(self, comparison: ReferenceComparison) -> tuple[Idea, ...]:
        if self.question.references:
            contradiction = self._get_unwaived_contradiction(comparison)
            return comparison.alignment.extract_ideas(
                comparison.reference_index, contradiction.clauses if contradiction else ()
            )
        words = comparison.alignment.answer.words
        return tuple(
            Idea(form, bool(spans), spans)
            for stem, form in (self.discriminative_terms or {}).items()
            for spans in [tuple(word.span for word in words if word.stem == stem)]
        )


def extract_prompt_stems(preprocessor: AnswerPreprocessor, question: Question) -> frozenset[str]:
    return frozenset(word.stem for word in preprocessor.preprocess(question.prompt).words)
