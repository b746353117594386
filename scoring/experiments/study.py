"""Chung and O'Neil's parameter study: cross-validated agreement as one setting at a time varies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray

from scoring.embeddings.lsa.space import build_space
from scoring.errors import InputError
from scoring.estimators.essay.fitting import fit_scorer
from scoring.experiments.factors import (
    FACTORS,
    TRAINING_ESSAYS,
    Level,
    apply_level,
    check_levels,
    format_level,
    get_factor,
)
from scoring.features.fitting import compute_overall_grades, select_essays
from scoring.features.inputs import TrainingSet
from scoring.numerics.arrays import Float64Array
from scoring.numerics.gaussian_process import limit_blas_threads
from scoring.progress import ProgressCallback
from scoring.psychometrics.agreement import compute_pearson_r, compute_qwk
from scoring.settings import Settings
from scoring.task import Essay, Task
from scoring.text.analysis import Analysis, analyse_text
from scoring.training import Training

FOLD_COUNT = 5
MIN_GRADED_ESSAYS = 10
MAX_ESSAYS = 1000
DEFAULT_STUDY_SETTINGS = Settings(method="nearest")

# The settings, and the number of training essays, where None means all.
Trial = tuple[Settings, int | None]


@dataclass(frozen=True)
class StudyPoint:
    value: Level | None
    label: str
    # Means over the traits. `error` is the standard error of the QWK across folds.
    qwk: float | None
    r: float | None
    error: float | None
    is_current: bool
    # The reason that the statistics are None.
    note: str = ""


@dataclass(frozen=True)
class StudyCurve:
    factor: str
    title: str
    numeric: bool
    points: tuple[StudyPoint, ...]


@dataclass(frozen=True)
class ParameterStudy:
    method: str
    essays: int
    folds: int
    traits: tuple[str, ...]
    # The result for the unmodified settings.
    baseline: StudyPoint
    curves: tuple[StudyCurve, ...]


def run_study(
    task: Task,
    essays: Sequence[Essay],
    settings: Settings = DEFAULT_STUDY_SETTINGS,
    vary: Mapping[str, Sequence[Level]] | None = None,
    progress: ProgressCallback | None = None,
) -> ParameterStudy:
    """Return the cross-validated agreement at each level of each factor in `vary`.

    `vary` maps a factor name to its levels; an empty sequence selects the default levels, and None
    selects every applicable factor. Each fold's LSA space and regression exclude that fold's
    essays. Raise InputError for an invalid factor or level, or too few graded essays.
    """
    factor_levels = _resolve_levels(settings.method, vary)
    training = _prepare_training(task, essays, settings)
    report_progress = progress or (lambda fraction, step: None)
    report_progress(0, "Reading the essays")
    training_set = training.get_training_set(training.build_space())
    folds = _assign_folds(training_set)
    max_training_size = len(folds) - int(np.bincount(folds).max())
    if TRAINING_ESSAYS in factor_levels:
        factor_levels[TRAINING_ESSAYS] = [
            *(size for size in factor_levels[TRAINING_ESSAYS] if int(size) < max_training_size),
            max_training_size,
        ]

    def build_trial(name: str, level: Level) -> Trial:
        is_subsampled = name == TRAINING_ESSAYS and level != max_training_size
        return apply_level(settings, name, level), int(level) if is_subsampled else None

    baseline_trial: Trial = (settings, None)
    trials = [
        baseline_trial,
        *(build_trial(name, level) for name in factor_levels for level in factor_levels[name]),
    ]
    corpus = [analyse_text(text, task.language) for text in training.corpus]
    with limit_blas_threads():
        outcomes = _cross_validate(training_set, corpus, folds, trials, report_progress)

    def build_point(level: Level | None, point_trial: Trial) -> StudyPoint:
        name, outcome = "as set" if level is None else format_level(level), outcomes[point_trial]
        if isinstance(outcome, str):
            return StudyPoint(level, name, None, None, None, point_trial == baseline_trial, outcome)
        return StudyPoint(
            level,
            name,
            *_compute_statistics(outcome, training_set.grades, folds),
            point_trial == baseline_trial,
        )

    curves = tuple(
        StudyCurve(
            name,
            FACTORS[name].title,
            FACTORS[name].numeric,
            tuple(build_point(level, build_trial(name, level)) for level in levels),
        )
        for name, levels in factor_levels.items()
    )
    traits = tuple(trait.name for trait in task.traits)
    return ParameterStudy(
        settings.method, len(folds), FOLD_COUNT, traits, build_point(None, baseline_trial), curves
    )


def _resolve_levels(
    method: str, vary: Mapping[str, Sequence[Level]] | None
) -> dict[str, list[Level]]:
    """Return the validated, distinct levels of each factor in `vary`, with defaults filled in."""
    if vary is None:
        vary = {name: () for name, factor in FACTORS.items() if method in factor.methods}
    factor_levels = {}
    for name, levels in vary.items():
        factor = get_factor(name)
        if method not in factor.methods:
            raise InputError(f"{name} plays no part in the {method} method.")
        check_levels(name, levels)
        distinct = list(dict.fromkeys(levels or factor.levels))
        factor_levels[name] = sorted(distinct, key=float) if factor.numeric else distinct
    return factor_levels


def _prepare_training(task: Task, essays: Sequence[Essay], settings: Settings) -> Training:
    graded = [essay for essay in essays if essay.scores]
    if len(graded) >= MIN_GRADED_ESSAYS:
        graded = Training(task, graded, settings).essays
    if len(graded) < MIN_GRADED_ESSAYS:
        raise InputError(
            f"A study needs at least {MIN_GRADED_ESSAYS} graded essays, and there are "
            f"{len(graded)}."
        )
    return Training(task, graded[:MAX_ESSAYS], settings)


def _assign_folds(training_set: TrainingSet) -> NDArray[np.intp]:
    """Return each essay's fold, of shape (n_essays,), stratified by round robin in grade order."""
    return np.argsort(np.argsort(compute_overall_grades(training_set), kind="stable")) % FOLD_COUNT


def _cross_validate(
    training_set: TrainingSet,
    corpus: Sequence[Analysis],
    folds: NDArray[np.intp],
    trials: Sequence[Trial],
    progress: ProgressCallback,
) -> dict[Trial, Float64Array | str]:
    """Return each trial's out-of-fold scores, or a message that states why it has none.

    Scores have shape (n_essays, n_traits, 2): the rounded score, then the raw score.
    """
    outcomes: dict[Trial, Float64Array | str] = {}
    trials_by_space: dict[Trial, list[Trial]] = {}
    for settings, size in dict.fromkeys(trials):
        trials_by_space.setdefault((settings.space_settings, size), []).append((settings, size))
    for space_index, ((space_settings, size), group) in enumerate(trials_by_space.items()):
        scores = {trial: np.empty((*training_set.grades.shape, 2)) for trial in group}
        outcomes.update(scores)
        for fold in range(FOLD_COUNT):
            step = f"Trying space {space_index + 1} of {len(trials_by_space)}"
            progress((space_index + fold / FOLD_COUNT) / len(trials_by_space), step)
            training_rows, test_rows = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            # Rotating by fold gives each fold a different subset when `size` is small.
            training_rows = np.roll(training_rows, -fold * len(training_rows) // FOLD_COUNT)[:size]
            space = build_space(
                [training_set.essays[row].analysis for row in training_rows.tolist()],
                corpus,
                space_settings,
            )
            if space_settings.k != training_set.settings.k and space.k < (space_settings.k or 1):
                note = f"These texts give only {space.k} dimensions."
                outcomes.update(dict.fromkeys(group, note))
                break
            essays = [
                replace(essay, vector=space.fold_text(essay.analysis))
                for essay in training_set.essays
            ]
            refolded = replace(training_set, space=space, essays=essays)
            for trial in group:
                scorer = fit_scorer(
                    replace(select_essays(refolded, training_rows), settings=trial[0])
                )
                scored = scorer.score_essays([essays[row] for row in test_rows], space)
                scores[trial][test_rows] = [
                    [(score.score, score.raw) for score in essay_scores] for essay_scores in scored
                ]
    return outcomes


def _compute_statistics(
    scores: Float64Array, grades: Float64Array, folds: NDArray[np.intp]
) -> tuple[float | None, float | None, float | None]:
    """Return the QWK, r and the QWK's standard error across folds, as means over the traits.

    `scores` has shape (n_essays, n_traits, 2), `grades` (n_essays, n_traits), and `folds`
    (n_essays,).
    """
    graded_rows = [np.flatnonzero(~np.isnan(column)) for column in grades.T]

    def compute_mean_qwk(fold: int | None = None) -> float | None:
        rows = [
            trait_rows if fold is None else trait_rows[folds[trait_rows] == fold]
            for trait_rows in graded_rows
        ]
        return _average_defined(
            compute_qwk(scores[trait_rows, trait_index, 0], grades[trait_rows, trait_index])
            for trait_index, trait_rows in enumerate(rows)
        )

    r = _average_defined(
        compute_pearson_r(scores[trait_rows, trait_index, 1], grades[trait_rows, trait_index])
        for trait_index, trait_rows in enumerate(graded_rows)
    )
    by_fold = [value for fold in range(FOLD_COUNT) if (value := compute_mean_qwk(fold)) is not None]
    error = stdev(by_fold) / len(by_fold) ** 0.5 if len(by_fold) > 1 else None
    return compute_mean_qwk(), r, error


def _average_defined(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
