"""Fitting of a `ShortAnswerScorer` to a question and its graded answers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean
from zlib import crc32

import numpy as np

from scoring.embeddings.encoder import find_encoder
from scoring.errors import InputError
from scoring.estimators.short_answer.answers import (
    MAX_TOKENS,
    AnswerPreprocessor,
    PreprocessedAnswer,
)
from scoring.estimators.short_answer.network import NetworkTrainer
from scoring.estimators.short_answer.outcomes import (
    LabelTarget,
    ScoreTarget,
    build_target,
    estimate_std,
)
from scoring.estimators.short_answer.question import Grade, GradedAnswer, Question
from scoring.estimators.short_answer.references import ReferenceAnswer
from scoring.estimators.short_answer.regression import DEFAULT_COMPONENTS, fit_regression
from scoring.estimators.short_answer.scorer import (
    MAX_CONTRADICTION_CREDIT,
    ReferenceComparison,
    ShortAnswerScorer,
    compare_with_references,
    extract_prompt_stems,
    hash_normalized_text,
)
from scoring.estimators.short_answer.spelling_correction import SpellingCorrector
from scoring.numerics.arrays import Float64Array
from scoring.numerics.gaussian_process import limit_blas_threads
from scoring.progress import ProgressCallback
from scoring.text.analysis import analyse_text

# Beyond these limits a pseudo-random sample is used, which bounds time and memory.
MAX_GRADED_ANSWERS = 4_000
MAX_TRAINING_WORDS = 300_000
MAX_EXEMPLARS = 8
MAX_DISCRIMINATIVE_TERMS = 6
# Ratings are on the scores' scale if their means differ by less than this fraction of it.
SAME_SCALE_TOLERANCE = 0.05
# A contradiction is waived if this many answers that it would cap got about their estimate.
MIN_ANSWERS_TO_WAIVE = 2
# With this many, every contradiction of the same kind is waived.
MIN_ANSWERS_TO_WAIVE_KIND = 6
CONTRADICTION_KINDS = ("negated", "reversed")
MAX_WAIVED_SHORTFALL = 0.15


def fit_scorer(
    question: Question,
    graded: Sequence[GradedAnswer] = (),
    progress: ProgressCallback = lambda fraction, step: None,
) -> ShortAnswerScorer:
    """Return a scorer for `question`. The result does not depend on the order of `graded`."""
    return fit_blends(question, graded, [DEFAULT_COMPONENTS], progress)[0]


def fit_blends(
    question: Question,
    graded: Sequence[GradedAnswer],
    blends: Sequence[Collection[str]],
    progress: ProgressCallback = lambda fraction, step: None,
    fit_network: NetworkTrainer | None = None,
) -> list[ShortAnswerScorer]:
    """Return a calibrated scorer for each subset of `regression.COMPONENTS` in `blends`.

    The components are fitted once and shared, so the scorers differ only in their blend weights
    and calibration. A blend that includes "network" requires `fit_network`.
    """
    for example in graded:
        question.validate_grade(example.grade, f'Answer "{example.id}"')
    graded, target = _sample_answers(graded), build_target(question)
    preprocessor = build_preprocessor(question, [example.text for example in graded])
    references = [preprocessor.preprocess(text) for text in question.references]
    if not all(reference.words for reference in references):
        raise InputError("A reference answer holds no words.")
    answers = []
    for index, example in enumerate(graded):
        if index % 100 == 0:
            progress(0.6 * index / len(graded), "Reading the answers")
        answers.append(preprocessor.preprocess(example.text))
    graded = [example for example, answer in zip(graded, answers, strict=True) if answer.words]
    answers = [answer for answer in answers if answer.words]
    grades = [example.grade for example in graded]
    if not question.can_fit(grades):
        raise InputError("Give a reference answer, or graded answers with two different grades.")

    credits = np.array([target.get_credit(grade) for grade in grades])
    reference_answers, prompt_stems = (
        references or _select_exemplars(answers, credits),
        extract_prompt_stems(preprocessor, question),
    )
    candidates = [ReferenceAnswer(answer, prompt_stems) for answer in reference_answers]
    comparisons = [
        compare_with_references(
            answer,
            [candidate for candidate in candidates if candidate.answer is not answer] or candidates,
            bool(references),
        )
        for answer in answers
    ]
    alignment_credits = np.array([comparison.alignment.credit for comparison in comparisons])
    base_scorer = ShortAnswerScorer(
        question,
        preprocessor,
        tuple(answer.analysis.text for answer in reference_answers),
        _fit_prior_endpoints(alignment_credits, credits),
        estimate_std(target.encode_grades(grades)),
        None,
        target,
        known_grades=_collect_known_grades(target, references, answers, grades),
        discriminative_terms=None
        if references
        else _select_discriminative_terms(answers, credits, prompt_stems),
    )
    estimates = base_scorer.predict_prior(alignment_credits)

    def calibrate_scorer(scorer: ShortAnswerScorer, held_out: Float64Array) -> ShortAnswerScorer:
        scorer = replace(scorer, target=target.calibrate(held_out, grades))
        scorer = replace(
            scorer,
            waived_contradictions=_find_waived_contradictions(
                scorer.target, comparisons, held_out, credits
            ),
        )
        predictions = map(scorer.build_prediction, held_out, comparisons, strict=True)
        return replace(
            scorer, held_out=dict(zip((example.id for example in graded), predictions, strict=True))
        )

    if not answers:
        return [calibrate_scorer(base_scorer, estimates)] * len(blends)
    all_comparisons = comparisons + [
        compare_with_references(answer, candidates, True) for answer in references
    ]
    prior = base_scorer.predict_prior(
        np.array([comparison.alignment.credit for comparison in all_comparisons])
    )
    targets = target.encode_grades(
        [*_pool_ratings(question, graded), *[target.best_grade] * len(references)]
    )
    residuals = ((targets - prior) / base_scorer.target_std).astype(np.float32)
    with limit_blas_threads():
        regression, component_estimates = fit_regression(
            answers + references,
            np.array([comparison.similarity_features for comparison in all_comparisons]),
            residuals,
            len(answers),
            lambda fraction: progress(0.6 + 0.4 * fraction, "Learning from the grades"),
            fit_network,
        )
        regressions = [
            regression.fit_blend(component_estimates, residuals[: len(answers)], components)
            for components in blends
        ]
    return [
        calibrate_scorer(
            replace(base_scorer, regression=blended),
            estimates + base_scorer.target_std * (blended.blend_weights @ component_estimates),
        )
        for blended in regressions
    ]


def build_preprocessor(question: Question, answers: Sequence[str]) -> AnswerPreprocessor:
    language, encoder = question.language, find_encoder(question.language)
    teacher_texts = [
        analyse_text(text, language) for text in (*question.references, question.prompt)
    ]
    corrector = SpellingCorrector.fit(
        language, teacher_texts, (analyse_text(text, language) for text in answers)
    )
    return AnswerPreprocessor(encoder.name if encoder else None, corrector)


def _sample_answers(graded: Sequence[GradedAnswer]) -> list[GradedAnswer]:
    ordered = sorted(
        graded, key=lambda example: (crc32(example.text.encode("utf-8", "replace")), example.id)
    )
    cumulative_words = np.cumsum([min(len(example.text) // 5, MAX_TOKENS) for example in ordered])
    return ordered[
        : min(MAX_GRADED_ANSWERS, int(cumulative_words.searchsorted(MAX_TRAINING_WORDS)))
    ]


def _pool_ratings(question: Question, graded: Sequence[GradedAnswer]) -> list[Grade]:
    """Return (score + 3 * mean rating) / 4 for each answer, which reduces rater noise.

    The grades are returned unchanged unless the ratings are on the scores' scale.
    """
    grades, scale = [example.grade for example in graded], question.scale
    rated = [
        (float(example.grade), fmean(example.ratings)) for example in graded if example.ratings
    ]
    if not (rated and scale):
        return grades
    if abs(fmean(score - mean for score, mean in rated)) > SAME_SCALE_TOLERANCE * (
        scale.maximum - scale.minimum
    ):
        return grades
    return [
        (float(example.grade) + 3 * fmean(example.ratings or [float(example.grade)])) / 4
        for example in graded
    ]


def _select_exemplars(
    answers: Sequence[PreprocessedAnswer], credits: Float64Array
) -> list[PreprocessedAnswer]:
    best = [
        answer for answer, credit in zip(answers, credits, strict=True) if credit == credits.max()
    ]
    centroid = np.mean([answer.embedding for answer in best], axis=0)
    return sorted(best, key=lambda answer: -answer.embedding @ centroid)[:MAX_EXEMPLARS]


def _fit_prior_endpoints(
    alignment_credits: Float64Array, credits: Float64Array
) -> tuple[float, float]:
    """Return the least-squares line of `credits` on `alignment_credits`, evaluated at 0 and 1.

    Both have shape (n_answers,). The pseudo-observations (0, 0) and (1, 1) are added.
    """
    alignment_credits, credits = np.append(alignment_credits, (0, 1)), np.append(credits, (0, 1))
    lower, upper = np.linalg.lstsq(
        np.column_stack((1 - alignment_credits, alignment_credits)), credits
    )[0].tolist()
    return lower, upper


def _collect_known_grades(
    target: ScoreTarget | LabelTarget,
    references: Sequence[PreprocessedAnswer],
    answers: Sequence[PreprocessedAnswer],
    grades: Sequence[Grade],
) -> dict[str, Grade]:
    grades_by_digest = defaultdict(set)
    for answer, grade in zip(answers, grades, strict=True):
        grades_by_digest[hash_normalized_text(answer)].add(grade)
    unanimous = {
        digest: distinct_grades.pop()
        for digest, distinct_grades in grades_by_digest.items()
        if len(distinct_grades) == 1
    }
    return unanimous | {
        hash_normalized_text(reference): target.best_grade for reference in references
    }


def _select_discriminative_terms(
    answers: Sequence[PreprocessedAnswer], credits: Float64Array, prompt_stems: frozenset[str]
) -> dict[str, str]:
    """Return the stems whose answers most exceed the mean credit, each with its commonest form.

    A stem must occur in at least two answers. Its gain is sum(credit - mean) / sqrt(count + 2).
    """
    answers_by_stem, forms = defaultdict(set), defaultdict[str, Counter[str]](Counter)
    for index, answer in enumerate(answers):
        for word in answer.words:
            if word.is_content and word.stem not in prompt_stems:
                answers_by_stem[word.stem].add(index)
                forms[word.stem][word.form] += 1
    gains = {
        stem: (credits[sorted(indices)] - credits.mean()).sum() / np.sqrt(len(indices) + 2)
        for stem, indices in answers_by_stem.items()
        if len(indices) > 1
    }
    best = sorted(gains, key=lambda stem: (-gains[stem], stem))[:MAX_DISCRIMINATIVE_TERMS]
    return {stem: forms[stem].most_common(1)[0][0] for stem in best if gains[stem] > 0.05}


def _find_waived_contradictions(
    target: ScoreTarget | LabelTarget,
    comparisons: Sequence[ReferenceComparison],
    estimates: Float64Array,
    credits: Float64Array,
) -> tuple[str, ...]:
    shortfalls = defaultdict(list)
    for comparison, estimate, credit in zip(comparisons, estimates, credits.tolist(), strict=True):
        if comparison.contradiction and (grade := target.decode(estimate).grade) is not None:
            expected = target.get_credit(grade)
            if expected > MAX_CONTRADICTION_CREDIT:
                for key in {comparison.contradiction_key, comparison.contradiction.flag.kind}:
                    shortfalls[key].append(expected - credit)
    return tuple(
        key
        for key, values in sorted(shortfalls.items())
        if len(values)
        >= (MIN_ANSWERS_TO_WAIVE_KIND if key in CONTRADICTION_KINDS else MIN_ANSWERS_TO_WAIVE)
        and np.mean(values) < MAX_WAIVED_SHORTFALL
    )
