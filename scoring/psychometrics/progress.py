"""Statistics of scores across assignments. A score here is a fraction of its scale, from 0 to 1."""

import math
from collections.abc import Hashable, Mapping, Sequence
from statistics import fmean, median, stdev
from typing import NamedTuple

from scipy.special import stdtrit

from scoring.psychometrics.estimates import Estimate

MIN_INTERVAL_COUNT = 3
MIN_CLASS_SIZE = 8
MIN_EARLIER_ASSIGNMENTS = 2
# A decline must exceed this many robust SDs of the class's changes, and this fraction of the scale.
MIN_DECLINE_Z_SCORE = 2.0
MIN_DECLINE = 0.15
# The SD of a normal distribution divided by its median absolute deviation.
SD_PER_MAD = 1.4826


class Decline[Student: Hashable](NamedTuple):
    student: Student
    # The index of the student's latest assignment.
    assignment_index: int
    earlier_mean: float
    latest: float


def estimate_mean(values: Sequence[float]) -> Estimate:
    """Return the mean of `values`, which must not be empty, with Student's 95% interval."""
    mean, count = fmean(values), len(values)
    if count < MIN_INTERVAL_COUNT:
        return Estimate(mean, count)
    margin = float(stdtrit(count - 1, 0.975)) * stdev(values) / math.sqrt(count)
    return Estimate(mean, count, mean - margin, mean + margin)


def find_weak_traits[Trait: Hashable](essays: Sequence[Mapping[Trait, float]]) -> list[Trait]:
    """Return the traits that are significantly below the same essays' other traits, weakest first.

    Each of `essays` maps traits to scores. Pairing within essays removes the writers' ability.
    """
    gaps: dict[Trait, list[float]] = {}
    for scores in essays:
        for trait, score in scores.items() if len(scores) > 1 else ():
            others_mean = (sum(scores.values()) - score) / (len(scores) - 1)
            gaps.setdefault(trait, []).append(score - others_mean)
    estimates = {trait: estimate_mean(values) for trait, values in gaps.items()}
    weak_traits = [
        trait
        for trait, gap in estimates.items()
        if gap.n >= MIN_CLASS_SIZE and gap.high is not None and gap.high < -1e-9
    ]
    return sorted(weak_traits, key=lambda trait: estimates[trait].value or 0)


def find_declines[Student: Hashable](
    assignments: Sequence[Mapping[Student, float]],
) -> list[Decline[Student]]:
    """Return the students whose latest score fell well below their earlier mean, largest first.

    `assignments` is in chronological order, and each maps students to scores. Scores are centred
    on each assignment's median, so that a hard assignment is nobody's decline. A student's own
    score must have fallen too. An assignment with under `MIN_CLASS_SIZE` scores is ignored.
    """
    histories: dict[Student, list[tuple[float, float]]] = {}
    latest_indices: dict[Student, int] = {}
    for index, scores in enumerate(assignments):
        if len(scores) >= MIN_CLASS_SIZE:
            centre = median(scores.values())
            for student, score in scores.items():
                histories.setdefault(student, []).append((score, score - centre))
                latest_indices[student] = index
    changes = {
        student: history[-1][1] - fmean(centred for _, centred in history[:-1])
        for student, history in histories.items()
        if len(history) > MIN_EARLIER_ASSIGNMENTS
    }
    if len(changes) < MIN_CLASS_SIZE:
        return []
    typical_change = median(changes.values())
    change_sd = SD_PER_MAD * median(abs(change - typical_change) for change in changes.values())
    threshold = typical_change - max(MIN_DECLINE, MIN_DECLINE_Z_SCORE * change_sd)
    declines = (
        Decline(
            student,
            latest_indices[student],
            fmean(score for score, _ in history[:-1]),
            history[-1][0],
        )
        for student, history in histories.items()
        if changes.get(student, math.inf) < threshold
    )
    return sorted(
        (decline for decline in declines if decline.earlier_mean - decline.latest >= MIN_DECLINE),
        key=lambda decline: decline.latest - decline.earlier_mean,
    )
