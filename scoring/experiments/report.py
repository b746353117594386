"""The model report: training data, settings, and each method's agreement with human scores."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from statistics import fmean

import numpy as np

from scoring.errors import InputError
from scoring.estimators.essay.fitting import fit_scorer
from scoring.estimators.protocol import ScoreEstimator
from scoring.experiments.factors import FACTORS, format_level
from scoring.experiments.peg_table import PegTable, build_peg_table
from scoring.features.fitting import select_essays
from scoring.features.inputs import TrainingSet
from scoring.features.peg.extractor import PAGE_PROXIES, fit_proxies
from scoring.model import Model
from scoring.numerics.arrays import Float64Array
from scoring.numerics.gaussian_process import limit_blas_threads
from scoring.psychometrics.agreement import compute_agreement, compute_pearson_r
from scoring.psychometrics.true_scores import estimate_true_score
from scoring.scale import Scale
from scoring.settings import METHOD_TITLES, METHODS, Settings
from scoring.text.languages import LANGUAGES
from scoring.training import Training

MIN_GRADES = 5
# Methods are compared on at most this many essays, which bounds the report's run time.
MAX_COMPARED_ESSAYS = 2000


@dataclass(frozen=True)
class TrainingDataSummary:
    essays: int
    graded: int
    compared: int
    median_words: int
    language: str
    sources: int
    references: int
    background: int
    # The size of the LSA space.
    terms: int
    dimensions: int


@dataclass(frozen=True)
class SettingRow:
    name: str
    title: str
    value: str


@dataclass(frozen=True)
class MethodAgreement:
    """One method's agreement on held-out scores. `r` uses the unrounded scores."""

    method: str
    title: str
    # True for the model's own method.
    chosen: bool
    qwk: float | None
    r: float | None
    rmse: float | None
    # Fractions, from 0 to 1.
    exact: float
    adjacent: float
    # The number of LSA dimensions in which the method compares texts.
    k: int | None


@dataclass(frozen=True)
class TraitReport:
    trait: str
    scale: str
    graded: int
    mean: float | None
    sd: float | None
    # (Scale point, count) for each point that occurs among the grades.
    distribution: tuple[tuple[float, int], ...]
    methods: tuple[MethodAgreement, ...]
    peg: PegTable | None


@dataclass(frozen=True)
class SkippedMethod:
    method: str
    title: str
    reason: str


@dataclass(frozen=True)
class TrainingReport:
    """A report that `dataclasses.asdict` makes JSON-serialisable. It has no essay text or id."""

    data: TrainingDataSummary
    settings: tuple[SettingRow, ...]
    traits: tuple[TraitReport, ...]
    left_out: tuple[SkippedMethod, ...]


def build_report(training: Training, model: Model) -> TrainingReport:
    """Return the report on `model`, the result of `training`, fitting each other single method."""
    full_set, task = training.get_training_set(model.space), training.task
    graded = np.flatnonzero(~np.isnan(full_set.grades).all(axis=1))
    # The essays are in pseudorandom order, so a prefix is an unbiased sample.
    comparison_set = (
        full_set
        if len(graded) <= MAX_COMPARED_ESSAYS
        else select_essays(full_set, graded[:MAX_COMPARED_ESSAYS])
    )
    scorers, skipped_methods = {training.settings.method: model.estimator}, []
    for method in METHODS if len(graded) >= MIN_GRADES else ():
        if method in ("combined", training.settings.method):
            continue
        try:
            with limit_blas_threads():
                settings = replace(training.settings, method=method)
                scorers[method] = fit_scorer(replace(comparison_set, settings=settings))
        except InputError as error:
            skipped_methods.append(SkippedMethod(method, METHOD_TITLES[method], str(error)))

    word_counts = [essay.analysis.word_count for essay in full_set.essays[: len(training.essays)]]
    data = TrainingDataSummary(
        essays=len(training.essays),
        graded=len(graded),
        compared=min(len(graded), MAX_COMPARED_ESSAYS),
        median_words=round(float(np.median(word_counts or [0]))),
        language=LANGUAGES[task.language],
        sources=len(task.sources),
        references=len(task.references),
        background=len(task.background),
        terms=len(model.space.terms),
        dimensions=model.space.k,
    )
    traits = tuple(_build_trait_reports(training, full_set, comparison_set, scorers))
    return TrainingReport(
        data, tuple(_build_setting_rows(training.settings)), traits, tuple(skipped_methods)
    )


def _build_setting_rows(settings: Settings) -> Iterator[SettingRow]:
    yield SettingRow("method", "Method", METHOD_TITLES[settings.method])
    unused_name = "cutoff" if settings.cutoff is None else "neighbours"
    for name, value in asdict(settings).items():
        if name in FACTORS and name != unused_name and settings.method in FACTORS[name].methods:
            display_value = "chosen by cross-validation" if value is None else format_level(value)
            yield SettingRow(name, FACTORS[name].title, display_value)


def _build_trait_reports(
    training: Training,
    full_set: TrainingSet,
    comparison_set: TrainingSet,
    scorers: dict[str, ScoreEstimator],
) -> Iterator[TraitReport]:
    proxies, values = fit_proxies(comparison_set, PAGE_PROXIES)
    names = [spec.name for spec in proxies.feature_specs]
    essays = {essay.id: essay for essay in training.essays}
    for trait_index, trait in enumerate(comparison_set.task.traits):
        all_grades = full_set.grades[:, trait_index][~np.isnan(full_set.grades[:, trait_index])]
        rows = np.flatnonzero(~np.isnan(comparison_set.grades[:, trait_index]))
        grades, methods, peg = comparison_set.grades[rows, trait_index], [], None
        if len(rows) >= MIN_GRADES:
            ids = [comparison_set.ids[row] for row in rows.tolist()]
            for method, scorer in scorers.items():
                is_selected, k = method == training.settings.method, scorer.lsa_dimension_count
                held_out = _get_held_out_scores(scorer, trait_index, ids)
                methods.append(
                    _compute_method_agreement(method, is_selected, k, held_out, grades, trait.scale)
                )
            ratings = [essays[essay_id].ratings.get(trait.name, ()) for essay_id in ids]
            peg = build_peg_table(names, values[rows], grades, _estimate_reliability(ratings))
        points, counts = np.unique(
            [*map(trait.scale.round_to_point, all_grades)], return_counts=True
        )
        yield TraitReport(
            trait.name,
            str(trait.scale),
            graded=len(all_grades),
            mean=float(all_grades.mean()) if len(all_grades) else None,
            sd=float(all_grades.std(ddof=1)) if len(all_grades) > 1 else None,
            distribution=tuple(zip(points.tolist(), counts.tolist(), strict=True)),
            methods=tuple(methods),
            peg=peg,
        )


def _get_held_out_scores(
    estimator: ScoreEstimator, trait_index: int, ids: list[str]
) -> Float64Array:
    """Return shape (2, len(ids)): scores, then raw scores, with NaN where `estimator` has none."""
    scores = map(estimator.get_held_out_scores(trait_index).get, ids)
    return np.array([(score.score, score.raw) if score else (np.nan, np.nan) for score in scores]).T


def _compute_method_agreement(
    method: str,
    is_selected: bool,
    k: int | None,
    held_out: Float64Array,
    grades: Float64Array,
    scale: Scale,
) -> MethodAgreement:
    """Compare `grades` (n_essays,) with `held_out` (2, n_essays): scores, then raw scores."""
    agreement = compute_agreement(grades, held_out[0], scale)
    return MethodAgreement(
        method,
        METHOD_TITLES[method],
        is_selected,
        qwk=agreement.qwk.value,
        r=compute_pearson_r(grades, held_out[1]),
        rmse=agreement.rmse.value,
        exact=(agreement.exact.value or 0) / 100,
        adjacent=(agreement.adjacent.value or 0) / 100,
        k=k,
    )


def _estimate_reliability(ratings: list[tuple[float, ...]]) -> float | None:
    """Return the reliability of an essay's mean rating: T / (T + E mean(1 / rating count)).

    T is the true-score variance and E the error variance. The result is None if T <= 0, or if fewer
    than `MIN_GRADES` essays have two ratings.
    """
    rated = [essay_ratings for essay_ratings in ratings if essay_ratings]
    if sum(len(essay_ratings) > 1 for essay_ratings in rated) < MIN_GRADES:
        return None
    table = np.full((len(rated), max(map(len, rated))), np.nan)
    for row, essay_ratings in zip(table, rated, strict=True):
        row[: len(essay_ratings)] = essay_ratings
    components = estimate_true_score(np.nanmean(table, axis=1), table)
    true_variance = components.true_variance.value or 0
    error_variance = components.error_variance.value or 0
    return (
        true_variance
        / (
            true_variance
            + error_variance * fmean(1 / len(essay_ratings) for essay_ratings in rated)
        )
        if true_variance > 0
        else None
    )
