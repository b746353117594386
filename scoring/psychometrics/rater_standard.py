"""The standard against which rater severity is reported.

The mean rater is unsuitable: one harsh rater moves it, which makes all the others look lenient.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from scoring.psychometrics.rasch import RaschFit

MIN_CHECK_READS = 20
BOOTSTRAP_SAMPLE_COUNT = 400

# "pair" is the midpoint of two raters, which does not show which of them is off the standard.
StandardKind = Literal["checks", "median", "pair"]
STANDARD_NAMES: dict[StandardKind, str] = {
    "checks": "the check essays' agreed scores",
    "median": "the median active rater",
    "pair": "the midpoint of the two active raters",
}


class CheckRead(NamedTuple):
    """A rater's `score` for a check essay, whose reference score is `agreed`."""

    rater: str
    score: float
    agreed: float


@dataclass(frozen=True)
class RaterStandard:
    """The position of the standard relative to the mean rater."""

    kind: StandardKind
    # In logits.
    severity: float
    standard_error: float
    # In scale points.
    point_offset: float


def estimate_standard(
    fit: RaschFit, names: Sequence[str], checks: Sequence[CheckRead], inactive: Collection[str]
) -> RaterStandard:
    """Return the check essays' standard if they have enough reads, or else the median rater's.

    `names` is parallel to the arrays of `fit`. Raters in `inactive` do not count, unless all are.
    Each check read estimates the standard's offset as the rater's offset - (score - agreed).
    """
    offsets = dict(zip(names, fit.point_offsets.tolist(), strict=True))
    active = [name for name in names if name not in inactive] or names
    is_active = np.isin(names, active)
    active_checks = [check for check in checks if check.rater in active]
    if len(active_checks) >= MIN_CHECK_READS and len({check.rater for check in active_checks}) > 1:
        estimates = np.array(
            [offsets[check.rater] - check.score + check.agreed for check in active_checks]
        )
        offset = float(estimates.mean())
        error = float(estimates.std(ddof=1) / np.sqrt(len(estimates)))
        return RaterStandard(
            "checks", -offset / fit.points_per_logit, error / fit.points_per_logit, offset
        )
    # A parametric bootstrap of the median's error relative to the mean rater.
    errors = np.random.default_rng(0).normal(
        0, fit.standard_error, (BOOTSTRAP_SAMPLE_COUNT, len(names))
    )
    medians = np.median((fit.severity + errors)[:, is_active], axis=1) - errors.mean(axis=1)
    return RaterStandard(
        "pair" if len(active) == 2 else "median",
        float(np.median(fit.severity[is_active])),
        float(medians.std()),
        float(np.median(fit.point_offsets[is_active])),
    )
