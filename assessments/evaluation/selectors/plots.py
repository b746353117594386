"""The counts and series for the dashboard's charts of machine against human scores."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from assessments.evaluation.selectors.evidence import ComparedEssay
from scoring.psychometrics.agreement import compute_agreement
from scoring.psychometrics.drift import detect_drift, split_periods
from scoring.psychometrics.raters import MIN_DRIFT
from scoring.scale import Scale

MAX_BANDS = 13

Band = tuple[float, float]


def compute_bands(values: Sequence[float], scale: Scale) -> list[Band]:
    """Return the (lowest, highest) value of each histogram bin.

    A value between scale points gets a separate bin if all bins fit within `MAX_BANDS`.
    """
    distinct = sorted({*scale.points, *values})
    if len(distinct) <= MAX_BANDS:
        return [(value, value) for value in distinct]
    width = math.ceil(scale.size / MAX_BANDS)
    groups: dict[int, list[float]] = {}
    for value in distinct:
        groups.setdefault(
            round((scale.round_to_point(value) - scale.minimum) / scale.step) // width, []
        ).append(value)
    return [(group[0], group[-1]) for group in groups.values()]


def _find_band_indices(values: Sequence[float], score_bands: list[Band]) -> list[int]:
    upper_bounds = [high for _, high in score_bands]
    return [bisect_left(upper_bounds, value) for value in values]


def build_confusion_matrix(essays: Sequence[ComparedEssay], scale: Scale) -> dict[str, Any]:
    """Return the bands, and `counts` of shape (human bands, machine bands)."""
    human, machine = [essay.human for essay in essays], [essay.score for essay in essays]
    rows, columns = compute_bands(human, scale), compute_bands(machine, scale)
    counts = np.zeros((len(rows), len(columns)), dtype=int)
    np.add.at(counts, (_find_band_indices(human, rows), _find_band_indices(machine, columns)), 1)
    return {"human": rows, "machine": columns, "counts": counts.tolist()}


def compute_distributions(essays: Sequence[ComparedEssay], scale: Scale) -> dict[str, Any]:
    """Count the essays in each band. A mean of 3.5 counts half for 3 and half for 4."""
    score_bands = compute_bands([], scale)

    def count_by_band(values: list[float]) -> list[float]:
        steps = np.clip((np.array(values) - scale.minimum) / scale.step, 0, scale.size - 1)
        below = np.floor(steps).astype(int)
        sides = ((below, 1 - steps % 1), (np.ceil(steps).astype(int), steps % 1))
        by_point = sum(np.bincount(side, weights, scale.size) for side, weights in sides)
        return (
            np.bincount(_find_band_indices(scale.points, score_bands), by_point).round(1).tolist()
        )

    return {
        "bands": score_bands,
        "human": count_by_band([essay.human for essay in essays]),
        "machine": count_by_band([essay.score for essay in essays]),
    }


def compute_agreement_over_time(essays: Sequence[ComparedEssay], scale: Scale) -> dict[str, Any]:
    """Return agreement by period, and drift alerts, for the essays that have a `rated_at`."""
    timed_rows = [
        (essay.rated_at.timestamp(), essay.human, essay.score, essay.raw)
        for essay in essays
        if essay.rated_at
    ]
    times, human, score, raw = np.reshape(timed_rows, (-1, 4)).T
    min_drift = MIN_DRIFT * float(human.std()) if timed_rows else 0
    level, error = (
        detect_drift(times, series, min_shift=threshold, series_count=2)
        for series, threshold in ((raw - human, min_drift), (np.abs(raw - human), min_drift / 2))
    )
    alerts = []
    if level.alert and (shift := level.shift.value):
        direction = "higher" if shift > 0 else "lower"
        alerts.append(
            f"Against people, the machine now scores {abs(shift):.2f} points {direction} "
            "than it did."
        )
    if error.alert and (shift := error.shift.value or 0) > 0:
        alerts.append(f"The machine's typical gap from people has grown by {shift:.2f} points.")
    return {
        "periods": [
            {"first_time": times[indices[0]], "last_time": times[indices[-1]]}
            | asdict(compute_agreement(human[indices], score[indices], scale))
            for indices in split_periods(times)
        ],
        "alerts": alerts,
    }
