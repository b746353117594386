"""Training a model from a task and its essays."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from hashlib import sha256
from statistics import fmean

import numpy as np

from scoring.embeddings.lsa.space import Space, build_space
from scoring.embeddings.transformer.essay_encoder import report_encoding_progress
from scoring.errors import InputError
from scoring.estimators.essay.fitting import fit_scorer
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.estimators.essay.scorer import EssayScorer
from scoring.estimators.short_answer.model import ShortAnswerEstimator
from scoring.features.inputs import (
    PreprocessedEssay,
    TrainingSet,
    encode_analyses,
    select_essay_encoder,
)
from scoring.integrity.validity import ValidityChecker, ValidityResult, fit_validity_checker
from scoring.model import Model, check_length
from scoring.numerics.gaussian_process import limit_blas_threads
from scoring.progress import ProgressCallback
from scoring.provenance import compute_fingerprint
from scoring.settings import Settings
from scoring.task import Essay, Task
from scoring.text.analysis import Analysis, analyse_text

# With fewer graded essays than this, up to `MAX_UNGRADED_ESSAYS` ungraded ones are included to
# estimate the feature distribution.
MIN_GRADED_TO_OMIT_UNGRADED = 100
MAX_UNGRADED_ESSAYS = 600
# With fewer essays than this, the task's reference answers are added to the training set.
MIN_ESSAYS_TO_OMIT_REFERENCES = 5
# Up to this many identical grades are accepted while some essays are ungraded.
MAX_IDENTICAL_GRADES = 4


class Training:
    """One training run. The result is independent of the order of `essays`.

    The constructor only validates and selects the essays, and raises InputError for unusable input.
    The expensive computation is in `build_space` and `fit`. `rubric` is the result of
    `RubricTraining` for the same `task` and `settings`.
    """

    def __init__(
        self,
        task: Task,
        essays: Sequence[Essay],
        settings: Settings | None = None,
        rubric: RubricModel | None = None,
    ) -> None:
        self.task, self.settings = task, settings or Settings()
        validate_inputs(task, essays)
        readable = sorted(
            (essay for essay in essays if any(map(str.isalnum, essay.text))), key=_get_sort_key
        )
        graded = [essay for essay in readable if essay.scores]
        ungraded = [essay for essay in readable if not essay.scores]
        selected = graded + (
            ungraded[:MAX_UNGRADED_ESSAYS] if len(graded) < MIN_GRADED_TO_OMIT_UNGRADED else []
        )
        self.essays = sorted(selected, key=_get_sort_key)
        self._is_short = ShortAnswerEstimator.is_applicable(task, self.essays, self.settings)
        self.encoder = None if self._is_short else select_essay_encoder(task, self.settings)
        self.rubric = rubric if self.settings.method == "combined" and not self._is_short else None
        if self.rubric:
            _check_rubric(self.rubric, task, self.encoder_name)
        if not self._is_short:
            _check_score_variance(task, self.essays, self.rubric)
        has_few_essays = len(self.essays) < MIN_ESSAYS_TO_OMIT_REFERENCES
        self._reference_answers = [
            Essay("", text) for text in task.references if has_few_essays and text.strip()
        ]
        if not (self.essays or self._reference_answers):
            raise InputError("There is no essay or model answer to learn from yet.")
        self._training_set: TrainingSet | None = None

    @property
    def essay_ids(self) -> tuple[str, ...]:
        """The ids of the essays from which the model stores derived data."""
        return tuple(essay.id for essay in self.essays)

    @property
    def encoder_language(self) -> str:
        """The language for which the model looks up the encoder. Empty for an essay model."""
        return self.task.language if self._is_short else ""

    @property
    def encoder_name(self) -> str | None:
        """The name of the essay encoder that training uses, if any."""
        return self.encoder.name if self.encoder else None

    @cached_property
    def fingerprint(self) -> str:
        return compute_fingerprint(
            self.task,
            self.settings,
            self.essays,
            self.encoder_name,
            self.rubric,
            encoder_language=self.encoder_language,
        )

    @cached_property
    def space_fingerprint(self) -> str:
        """The cache key of the LSA space. Grading an already selected essay does not change it."""
        texts = [essay.text for essay in self.essays]
        task = self.task
        return compute_fingerprint(
            self.settings.space_settings, task.language, task.kind, task.sources, self.corpus, texts
        )

    def build_space(self) -> Space:
        corpus = [analyse_text(text, self.task.language) for text in self.corpus]
        with limit_blas_threads():
            return build_space(self.analyses, corpus, self.settings)

    def get_training_set(self, space: Space) -> TrainingSet:
        """Return the selected essays projected into `space`, cached for the latest `space`."""
        if self._training_set is None or self._training_set.space is not space:
            rows = self.essays + self._reference_answers
            results = self._validity_fit[1] + [
                ValidityResult(analyse_text(answer.text, self.task.language), ())
                for answer in self._reference_answers
            ]
            embeddings = encode_analyses(self.encoder, [result.credited for result in results])
            preprocessed_essays = [
                PreprocessedEssay(
                    result.credited,
                    row.markup,
                    space.fold_text(result.credited),
                    result.flags,
                    embedding,
                    row.grader,
                )
                for row, result, embedding in zip(rows, results, embeddings, strict=True)
            ]
            trait_names = [trait.name for trait in self.task.traits]
            self._training_set = TrainingSet(
                self.task,
                self.settings,
                space,
                preprocessed_essays,
                np.array(
                    [[row.scores.get(name, math.nan) for name in trait_names] for row in rows],
                    float,
                ),
                np.array(
                    [
                        [_compute_mean_rating(row.ratings.get(name, ())) for name in trait_names]
                        for row in rows
                    ]
                ),
                self.essay_ids,
                len(self._reference_answers),
                self.encoder_name,
            )
        return self._training_set

    def fit(self, space: Space | None = None, progress: ProgressCallback | None = None) -> Model:
        """Train and return the model.

        `space`, if given, must come from `build_space` of a run with the same `space_fingerprint`.
        """
        report_progress = progress or (lambda fraction, step: None)
        if space is None:
            report_progress(0, "Building the semantic space")
            space = self.build_space()

        def report_reading_progress(fraction: float, step: str) -> None:
            report_progress(0.1 + 0.6 * fraction, step)

        def report_fit_progress(fraction: float, step: str) -> None:
            start = 0.7 if self.encoder else 0.3
            report_progress(start + (1 - start) * fraction, step)

        scorer: EssayScorer | ShortAnswerEstimator
        with limit_blas_threads():
            if self._is_short:
                scorer = ShortAnswerEstimator.fit(self.task, self.essays, report_fit_progress)
            else:
                with (
                    report_encoding_progress(report_reading_progress) if progress else nullcontext()
                ):
                    training_set = self.get_training_set(space)
                scorer = fit_scorer(training_set, report_fit_progress, self.rubric)
        return Model(self.task.traits, self.task.language, self._validity_fit[0], space, scorer)

    @cached_property
    def _validity_fit(self) -> tuple[ValidityChecker, list[ValidityResult]]:
        analyses = [analyse_text(essay.text, self.task.language) for essay in self.essays]
        with limit_blas_threads():
            return fit_validity_checker(
                self.task, analyses, [essay.markup for essay in self.essays]
            )

    @property
    def analyses(self) -> list[Analysis]:
        """Each essay's analysis, without the spans that the validity checker excludes."""
        return [validity.credited for validity in self._validity_fit[1]]

    @property
    def corpus(self) -> tuple[str, ...]:
        task = self.task
        task_texts = (*task.sources, *task.references, *task.key_sentences, *task.notions)
        return (*task_texts, *task.background, task.prompt)


def _get_sort_key(essay: Essay) -> tuple[bytes, str]:
    """Return a deterministic pseudorandom key, so that any slice of the essays is unbiased."""
    return sha256(essay.text.encode("utf-8", "surrogatepass")).digest(), essay.id


def _compute_mean_rating(ratings: Sequence[float]) -> float:
    return fmean(ratings) if ratings else math.nan


def validate_inputs(task: Task, essays: Sequence[Essay]) -> None:
    """Raise InputError for invalid traits, duplicate ids, overlong texts or invalid scores."""
    scales = {trait.name: trait.scale for trait in task.traits}
    if not scales or len(scales) < len(task.traits):
        raise InputError("A rubric needs at least one trait, and each trait a name of its own.")
    for essay_id, count in Counter(essay.id for essay in essays).most_common(1):
        if count > 1:
            raise InputError(f'The id "{essay_id}" is used by {count} essays.')
    for essay in essays:
        check_length(essay.text, f'Essay "{essay.id}"')
        for name, score in essay.scores.items():
            if name not in scales:
                raise InputError(f'Essay "{essay.id}" has a score for "{name}", which is no trait.')
            if not scales[name].is_in_range(score):
                raise InputError(
                    f'Essay "{essay.id}" has the score {score:g}, off the scale of {scales[name]}.'
                )


def _check_rubric(rubric: RubricModel, task: Task, encoder_name: str | None) -> None:
    """Raise InputError if `rubric` was trained for another language, encoder or scale."""
    scales = {trait.name: trait.scale for trait in task.traits}
    if (rubric.language, rubric.encoder_name) != (task.language, encoder_name) or any(
        scales.get(name) != regression.scale for name, regression in rubric.regressions.items()
    ):
        raise InputError(
            "The rubric's model was trained for another language, encoder or set of scales."
        )


def _check_score_variance(task: Task, essays: Sequence[Essay], rubric: RubricModel | None) -> None:
    """Raise InputError if a trait's grades are all identical, unless they are the first few.

    A trait that `rubric` covers can tell better from worse without differing grades.
    """
    for trait in task.traits:
        if rubric and trait.name in rubric.regressions:
            continue
        scores = [essay.scores[trait.name] for essay in essays if trait.name in essay.scores]
        if len(scores) < 2 or len(set(scores)) > 1:
            continue
        if len(scores) > MAX_IDENTICAL_GRADES or len(scores) == len(essays):
            trait_clause = f' for "{trait.name}"' if len(task.traits) > 1 else ""
            raise InputError(
                f"All {len(scores)} graded essays have the same score{trait_clause}, "
                f"{scores[0]:g}, so there is nothing to tell better from worse. "
                "Grade some that differ."
            )
