"""Whether a teacher may accept machine scores unread, and which essays are too doubtful for it.

The release gates ask whether the machine can replace a reader. This asks less: that most scores
are close, and that no evidence is against the model. A person takes the decision.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.psychometrics.error_model import ScorePairs
from scoring.psychometrics.estimates import Estimate
from scoring.psychometrics.forecast import ScoreEvidence
from scoring.psychometrics.gates import (
    MIN_ESSAYS,
    MIN_SPOT_CHECK_SIZE,
    count_missing_grades,
    is_biased,
)
from scoring.psychometrics.rubric_evidence import RubricEvidence, ScoreTable

MAX_SPOT_CHECK_SIZE = 20
# An essay goes to a person if its grade is close with a lower probability than this.
MIN_CLOSE_PROBABILITY = 0.75
# If the margin is a larger fraction of the scale's range, nearly every score is close, even from
# an uninformative model. Only QWK can then tell.
MAX_INFORMATIVE_MARGIN = 0.15


class _Limits(NamedTuple):
    close_percentage: float
    qwk: float
    short_scale_qwk: float
    # The share of the spot check's scores that must be close.
    spot_check_share: float


# A single trait is noisier than the grade, and an error in it matters less.
TOTAL_LIMITS = _Limits(close_percentage=75, qwk=0.3, short_scale_qwk=0.5, spot_check_share=0.6)
TRAIT_LIMITS = _Limits(close_percentage=65, qwk=0.15, short_scale_qwk=0.3, spot_check_share=0.4)

ObstacleKind = Literal["distant", "spot_check", "ranking", "lenient", "harsh"]


class Obstacle(NamedTuple):
    """Evidence against the model, on the trait `trait_index`, or on the total if that is None."""

    trait_index: int | None
    kind: ObstacleKind


@dataclass(frozen=True, eq=False)
class AcceptanceVerdict:
    # The blind grades that the spot check still requires. Until it is 0, there are no obstacles.
    missing_grade_count: int
    obstacles: tuple[Obstacle, ...] = ()
    # The trait with the lowest expected share of close scores, among those with an obstacle if any.
    weakest_trait_index: int | None = None

    @property
    def is_offered(self) -> bool:
        return not self.missing_grade_count and not self.obstacles


def get_spot_check_size(essay_count: int) -> int:
    """Return the square root of `essay_count`, rounded down and clipped to the size limits."""
    return min(max(math.isqrt(essay_count), MIN_SPOT_CHECK_SIZE), MAX_SPOT_CHECK_SIZE)


def count_recent_grades(essay_count: int) -> int:
    """Return how many of the latest grades are compared with scores recorded before them."""
    return 2 * get_spot_check_size(essay_count)


def is_spot_check_due(graded_count: int, earlier_count: int, essay_count: int) -> bool:
    """Return True if the next essay must be a random one, and not the most informative."""
    missing_count = count_missing_grades(
        graded_count, earlier_count, get_spot_check_size(essay_count)
    )
    return missing_count > 0 and graded_count + earlier_count >= MIN_ESSAYS - MIN_SPOT_CHECK_SIZE


def select_spot_check_essay[Id](essay_ids: Iterable[Id]) -> Id | None:
    """Return the first of `essay_ids` in a fixed pseudo-random order, independent of any score."""
    return min(
        essay_ids,
        key=lambda essay_id: hashlib.sha256(f"spot check:{essay_id}".encode()).digest(),
        default=None,
    )


def evaluate_acceptance(
    evidence: RubricEvidence, own_grades: ScoreTable, essay_count: int
) -> AcceptanceVerdict:
    """Judge the total and each trait.

    `own_grades` holds the rows of `evidence.graded` that belong to the present prompt, oldest
    first. The latest of them are the spot check. The prompt has `essay_count` essays.
    """
    size, recent_count = get_spot_check_size(essay_count), count_recent_grades(essay_count)
    own_pairs = [own_grades.get_compared_pairs(row) for row in np.eye(len(evidence.traits))]
    total_pairs = own_grades.get_compared_pairs(evidence.total_weights)
    judged: list[tuple[int | None, ScoreEvidence, ScorePairs, _Limits]] = [
        (None, evidence.total, total_pairs, TOTAL_LIMITS)
    ]
    if len(evidence.traits) > 1:
        judged += [
            (index, trait, own_pairs[index], TRAIT_LIMITS)
            for index, trait in enumerate(evidence.traits)
            if trait is not evidence.total
        ]
    missing_count = max(
        count_missing_grades(
            len(pairs.raw), len(part.graded.raw) - len(pairs.raw) + part.earlier_count, size
        )
        for _, part, pairs, _ in judged
    )
    if missing_count:
        return AcceptanceVerdict(missing_count)
    obstacles = tuple(
        Obstacle(index, kind)
        for index, part, pairs, limits in judged
        for kind in _find_obstacles(part, ScorePairs(*(v[-recent_count:] for v in pairs)), limits)
    )
    indices = [index for index, _ in obstacles if index is not None] or [
        index for index, *_ in judged if index is not None and evidence.weights[index] > 0
    ]
    weakest_index = min(
        indices, key=lambda index: evidence.traits[index].forecast.close.value or 0, default=None
    )
    return AcceptanceVerdict(0, obstacles, weakest_index)


def find_doubtful_essays(evidence: RubricEvidence, essays: ScoreTable) -> NDArray[np.bool_]:
    """Return a mask of `essays`, which have every machine score, that a person should read."""
    raw, score, _ = essays.combine_traits(evidence.total_weights)
    return evidence.total.compute_close_probabilities(raw, score) < MIN_CLOSE_PROBABILITY


def estimate_close_shares(evidence: RubricEvidence, essays: ScoreTable) -> list[Estimate]:
    """Return the percentage of `essays` to expect within the margin: the total's, then by trait."""
    raw, score, _ = essays.combine_traits(evidence.total_weights)
    return [evidence.total.estimate_close_share(raw, score)] + [
        trait.estimate_close_share(essays.raw[:, index], essays.score[:, index])
        for index, trait in enumerate(evidence.traits)
    ]


def estimate_rest_close_share(evidence: RubricEvidence, *, skip_doubtful: bool) -> Estimate:
    """Return the total's forecast on all ungraded essays, or on those that are not doubtful."""
    total = evidence.total
    if skip_doubtful and len(total.raw):
        is_kept = total.compute_close_probabilities(total.raw, total.score) >= MIN_CLOSE_PROBABILITY
        if is_kept.any():
            return total.estimate_close_share(total.raw[is_kept], total.score[is_kept])
    return total.forecast.close


def _find_obstacles(
    evidence: ScoreEvidence, spot_check: ScorePairs, limits: _Limits
) -> Iterator[ObstacleKind]:
    forecast = evidence.forecast
    if is_biased(forecast.smd):
        yield "lenient" if (forecast.smd.value or 0) > 0 else "harsh"
    if evidence.find_close_scores(spot_check).mean() < limits.spot_check_share:
        yield "spot_check"
    elif (forecast.close.value or 0) < limits.close_percentage:
        yield "distant"
    is_short = evidence.margin > MAX_INFORMATIVE_MARGIN * (evidence.maximum - evidence.minimum)
    if (forecast.qwk.value or 0) < (limits.short_scale_qwk if is_short else limits.qwk):
        yield "ranking"
