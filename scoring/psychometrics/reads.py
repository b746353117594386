"""The ratings of one trait, as arrays for the per-rater statistics."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scoring.errors import InputError
from scoring.psychometrics.estimates import FloatArray, IndexArray

MAX_RATERS = 500
MIN_REGRESSION_READS = 10


class RaterRead(NamedTuple):
    """One rater's score for one essay. `seconds` is the duration of the read."""

    essay: Hashable
    rater: str
    score: float
    # Any value that increases with time. A read without one is excluded from drift detection.
    time: float | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class ReadArrays:
    """Each rater's first read of each essay, as arrays of shape (n_reads,). NaN means unknown."""

    names: tuple[str, ...]
    essays: IndexArray
    raters: IndexArray
    scores: FloatArray
    times: FloatArray
    seconds: FloatArray
    # The same rater's score on a later read of the same essay.
    remarks: FloatArray
    # Machine scores. This array alone has shape (n_essays,).
    machine: FloatArray

    @classmethod
    def from_reads(
        cls, reads: Iterable[RaterRead], machine: Mapping[Hashable, float]
    ) -> ReadArrays:
        """Build the arrays, treating a rater's later read of an essay as a re-mark.

        Raise InputError if `reads` has more than `MAX_RATERS` raters.
        """
        first_reads: dict[tuple[Hashable, str], RaterRead] = {}
        remarks = {}
        for read in reads:
            if read[:2] in first_reads:
                remarks[read[:2]] = read.score
            else:
                first_reads[read[:2]] = read
        names = tuple(sorted({rater for _, rater in first_reads}))
        if len(names) > MAX_RATERS:
            raise InputError(f"There are {len(names):,} raters, and the limit is {MAX_RATERS:,}.")
        raters = {name: index for index, name in enumerate(names)}
        essays = {
            key: index for index, key in enumerate(dict.fromkeys(essay for essay, _ in first_reads))
        }
        numeric_fields = np.array([read[2:] for read in first_reads.values()], dtype=float).reshape(
            -1, 3
        )
        return cls(
            names=names,
            essays=np.array([essays[essay] for essay, _ in first_reads], dtype=np.intp),
            raters=np.array([raters[rater] for _, rater in first_reads], dtype=np.intp),
            scores=numeric_fields[:, 0],
            times=numeric_fields[:, 1],
            seconds=numeric_fields[:, 2],
            remarks=np.array([remarks.get(key) for key in first_reads], dtype=float),
            machine=np.array([machine.get(essay) for essay in essays], dtype=float),
        )

    def select_peer_scores(self) -> FloatArray:
        """Return one other rater's score for each read's essay, or NaN, with shape (n_reads,).

        Using exactly one peer makes a rater's sample size a count of essays.
        """
        order = np.argsort(self.essays, kind="stable")
        sizes = np.bincount(self.essays)
        size, start = (
            per_essay[self.essays[order]] for per_essay in (sizes, np.cumsum(sizes) - sizes)
        )
        peer_indices = order[start + (np.arange(len(order)) - start + 1) % size]
        peers = np.empty(len(order))
        peers[order] = np.where(size > 1, self.scores[peer_indices], np.nan)
        return peers

    def compute_residuals(self, offsets: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each score minus its least-squares prediction from peers and machine, and weights.

        Both results have shape (n_reads,), with NaN if there is no prediction. The weights are
        inverse error variances. `offsets`, of shape (n_raters,), are the raters' leniencies in
        scale points. They are subtracted from peer scores, so that a change of peer is not detected
        as drift.
        """
        adjusted = self.scores - offsets[self.raters]
        peer_counts = np.bincount(self.essays)[self.essays] - 1
        peers = (np.bincount(self.essays, adjusted)[self.essays] - adjusted) / np.maximum(
            peer_counts, 1
        )
        machine = self.machine[self.essays]
        predictors = np.column_stack([np.ones(len(adjusted)), peers, np.nan_to_num(machine)])
        # Each combination of peer count and machine availability has a separate regression and
        # error variance.
        strata = 2 * np.minimum(peer_counts, 3) + ~np.isnan(machine)
        residuals, weights = np.full((2, len(adjusted)), np.nan)
        for stratum in np.unique(strata[strata > 0]):
            in_stratum = strata == stratum
            if in_stratum.sum() >= MIN_REGRESSION_READS:
                predicted = (
                    predictors[in_stratum]
                    @ np.linalg.lstsq(predictors[in_stratum], adjusted[in_stratum])[0]
                )
                residuals[in_stratum] = self.scores[in_stratum] - predicted
                error_variance = np.sum((adjusted[in_stratum] - predicted) ** 2) / (
                    in_stratum.sum() - predictors.shape[1]
                )
                weights[in_stratum] = 1 / max(error_variance, 0.01 * adjusted.var(), 1e-9)
        return residuals, weights
