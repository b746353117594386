"""The full evaluation of machine scores against human ratings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from scoring.psychometrics.agreement import (
    Agreement,
    Moments,
    compute_agreement,
    compute_moment_terms,
    compute_point_indices,
)
from scoring.psychometrics.estimates import (
    Estimate,
    FloatArray,
    build_undefined_estimate,
    compute_jackknife_estimate,
)
from scoring.psychometrics.fairness import MIN_GROUP_SIZE, Fairness, evaluate_fairness
from scoring.psychometrics.true_scores import (
    PanelCorrelations,
    TrueScoreStatistics,
    compute_panel_correlations,
    estimate_true_score,
)
from scoring.scale import Scale

NO_SECOND_READS = "No essay was read twice."


@dataclass(frozen=True)
class Evaluation:
    # The machine against the first rater: unrounded, and rounded to scale points.
    continuous: Agreement
    rounded: Agreement
    # The second rater against the first.
    human_human: Agreement
    # The machine-human statistic minus the human-human one, so a degradation is negative.
    degradation_continuous: Mapping[str, Estimate]
    degradation_rounded: Mapping[str, Estimate]
    true_score: TrueScoreStatistics
    panels: tuple[PanelCorrelations, ...]
    fairness: tuple[Fairness, ...]


def evaluate_scores(
    machine: ArrayLike,
    humans: ArrayLike | Sequence[Sequence[float | None]],
    scale: Scale,
    *,
    rounded: ArrayLike | None = None,
    subgroups: Mapping[str, Sequence[str]] | None = None,
    min_group_size: int = MIN_GROUP_SIZE,
) -> Evaluation:
    """Return the agreement, true-score and fairness statistics of `machine` against `humans`.

    `machine` has shape (n_essays,). `humans` has shape (n_essays,) or (n_essays, n_reads), with
    None or NaN for a missing rating. `rounded` defaults to the nearest scale points of `machine`.
    `subgroups` maps a category name to each essay's group label, or "" if unknown. Groups smaller
    than `min_group_size` are suppressed.
    """
    machine_scores, ratings = np.asarray(machine, dtype=float), np.asarray(humans, dtype=float)
    ratings = ratings[:, None] if ratings.ndim == 1 else ratings
    if rounded is None:
        rounded = scale.minimum + compute_point_indices(machine_scores, scale) * scale.step
    points = np.asarray(rounded, dtype=float)
    first = ratings[:, 0]
    second = ratings[:, 1] if ratings.shape[1] > 1 else np.full(len(first), np.nan)
    human_agreement = compute_agreement(
        first, second, scale, peers=True, empty_reason=NO_SECOND_READS
    )
    continuous = compute_agreement(first, machine_scores, scale)
    rounded_agreement = compute_agreement(first, points, scale)

    def compute_degradations(
        scores: FloatArray, agreement: Agreement, names: Sequence[str]
    ) -> dict[str, Estimate]:
        degradations = {
            name: _compute_degradation(getattr(agreement, name), getattr(human_agreement, name))
            for name in names
        }
        terms = np.vstack(
            [compute_moment_terms(first, scores), compute_moment_terms(first, second)]
        )
        for name, statistic in (("qwk", Moments.compute_qwk), ("r", Moments.compute_correlation)):
            if degradations[name].value is not None:
                degradations[name] = replace(
                    _compute_paired_degradation(statistic, terms), n=human_agreement.n
                )
        return degradations

    is_rated = ~np.isnan(first)
    scores = first[is_rated], machine_scores[is_rated], points[is_rated]
    return Evaluation(
        continuous=continuous,
        rounded=rounded_agreement,
        human_human=human_agreement,
        degradation_continuous=compute_degradations(
            machine_scores, continuous, ("qwk", "r", "smd")
        ),
        degradation_rounded=compute_degradations(
            points, rounded_agreement, ("qwk", "r", "smd", "exact", "adjacent", "kappa")
        ),
        true_score=estimate_true_score(machine_scores, ratings),
        panels=compute_panel_correlations(machine_scores, ratings),
        fairness=tuple(
            evaluate_fairness(
                category, list(compress(labels, is_rated)), *scores, scale, min_group_size
            )
            for category, labels in (subgroups or {}).items()
        ),
    )


def _compute_degradation(machine: Estimate, human: Estimate) -> Estimate:
    if human.value is None or machine.value is None:
        return build_undefined_estimate(human.n, human.why or machine.why)
    return Estimate(machine.value - human.value, human.n)


def _compute_paired_degradation(
    statistic: Callable[[Moments], FloatArray], terms: FloatArray
) -> Estimate:
    """Return the machine-human `statistic` minus the human-human one, with a paired jackknife.

    `terms` stacks the moment terms of both comparisons, with shape (12, n_essays). Both use the
    same first ratings, so each replicate omits an essay from both.
    """

    def compute_difference(sums: FloatArray) -> FloatArray:
        machine, human = np.split(sums, 2)
        return statistic(Moments(machine)) - statistic(Moments(human))

    return compute_jackknife_estimate(compute_difference, terms)
