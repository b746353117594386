"""Per-rater statistics and inter-rater agreement for one trait."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from scoring.psychometrics.agreement import (
    Agreement,
    Moments,
    compute_agreement,
    compute_point_indices,
)
from scoring.psychometrics.drift import Drift, detect_drift
from scoring.psychometrics.estimates import Z_95, Estimate, FloatArray, build_undefined_estimate
from scoring.psychometrics.rasch import RaschFit, fit_rasch
from scoring.psychometrics.rater_standard import (
    CheckRead,
    RaterStandard,
    StandardKind,
    estimate_standard,
)
from scoring.psychometrics.reads import RaterRead, ReadArrays
from scoring.scale import Scale

# The smallest shift that raises a drift alert, in SDs of all scores.
MIN_DRIFT = 0.25
MIN_PAIR_ESSAYS = 5


@dataclass(frozen=True)
class RaterProfile:
    """One rater's statistics for one trait. The field names are JSON keys."""

    rater: str
    n: int
    # In logits from the pool's standard. Higher is harsher.
    severity: Estimate
    standard_error: float | None
    # The offset from the standard in scale points. Its sign is opposite to `severity`.
    points: float | None
    # The same offset, from only the reads that drift detection uses.
    monitored_points: Estimate
    infit: float | None
    outfit: float | None
    subset: int
    mean: float
    sd: float
    # (Scale point, count) for each point that the rater used.
    used: tuple[tuple[float, int], ...]
    # The SD of the rater's scores divided by the SD of peers' scores for the same essays.
    spread: Estimate
    peers: Agreement
    machine: Agreement
    checks: Agreement
    remarks: Agreement
    median_seconds: Estimate
    drift: Drift


@dataclass(frozen=True)
class RaterPair:
    """The agreement of two raters on their shared essays. `second` is None for the machine."""

    first: str
    second: str | None
    n: int
    r: float | None
    qwk: float | None


@dataclass(frozen=True)
class RaterPool:
    raters: tuple[RaterProfile, ...]
    pairs: tuple[RaterPair, ...]
    subsets: int
    machine_linked: bool
    # The separation reliability: 1 - mean squared standard error / variance of the severities.
    separation: Estimate
    standard: StandardKind = "median"

    @property
    def linking(self) -> str:
        """A caveat on comparing severities across subsets, or "" if all raters are connected."""
        if self.subsets < 2:
            return ""
        fact = f"The raters fall into {self.subsets} subsets that share no essay."
        if self.machine_linked:
            return f"{fact} Their severities are linked through the machine's scores."
        return (
            f"{fact} Severities compare across subsets only if each subset's essays were "
            "equally good. Have some essays read across subsets, or supply machine scores "
            "that follow the ratings, to link them."
        )


def profile_raters(
    rater_reads: Iterable[RaterRead],
    scale: Scale,
    machine: Mapping[Hashable, float] | None = None,
    checks: Sequence[CheckRead] = (),
    *,
    trait_count: int = 1,
    inactive: Collection[str] = (),
) -> RaterPool:
    """Return the profile of each rater in `rater_reads`, and the agreement of each pair.

    `machine` maps an essay to its machine score on the raters' `scale`. `trait_count` is the number
    of traits tested for drift, which share one false alert rate. Raters in `inactive` are measured,
    but do not set the standard.
    """
    reads = ReadArrays.from_reads(rater_reads, machine or {})
    if not reads.names:
        return RaterPool((), (), 0, False, build_undefined_estimate(0, "There are no ratings."))
    fit = standard = None
    if len(reads.names) > 1 and np.ptp(reads.scores) > 0:
        fit = fit_rasch(reads.essays, reads.raters, reads.scores, reads.machine)
        standard = estimate_standard(fit, reads.names, checks, inactive)
    check_scores = defaultdict(list)
    for check in checks:
        check_scores[check.rater].append((check.agreed, check.score))
    peers = reads.select_peer_scores()
    residuals, weights = reads.compute_residuals(
        fit.point_offsets if fit else np.zeros(len(reads.names))
    )
    min_shift = MIN_DRIFT * float(reads.scores.std())

    def build_profile(rater_index: int, name: str) -> RaterProfile:
        read_indices = np.flatnonzero(reads.raters == rater_index)
        scores = reads.scores[read_indices]
        drift_indices = read_indices[~np.isnan(residuals + reads.times)[read_indices]]
        points, counts = np.unique(compute_point_indices(scores, scale), return_counts=True)
        agreed, answered = np.reshape(check_scores[name], (-1, 2)).T
        machine_scores = reads.machine[reads.essays[read_indices]]
        reason = "It needs two raters." if len(reads.names) < 2 else "Every score is the same."
        rater_profile = RaterProfile(
            rater=name,
            n=len(read_indices),
            severity=build_undefined_estimate(len(read_indices), reason),
            standard_error=None,
            points=None,
            monitored_points=_estimate_mean(
                residuals[drift_indices] - (standard.point_offset if standard else 0)
            ),
            infit=None,
            outfit=None,
            subset=0,
            mean=float(scores.mean()),
            sd=float(scores.std()),
            used=tuple(zip(map(scale.get_point, points.tolist()), counts.tolist(), strict=True)),
            spread=_estimate_sd_ratio(scores, peers[read_indices]),
            peers=compute_agreement(
                peers[read_indices], scores, scale, peers=True, empty_reason="No essay was shared."
            ),
            machine=compute_agreement(
                scores, machine_scores, scale, empty_reason="There are no machine scores."
            ),
            checks=compute_agreement(
                agreed, answered, scale, peers=True, empty_reason="No check essay was read."
            ),
            remarks=compute_agreement(
                scores,
                reads.remarks[read_indices],
                scale,
                peers=True,
                empty_reason="No essay was re-marked.",
            ),
            median_seconds=_estimate_median_duration(reads.seconds[read_indices]),
            drift=detect_drift(
                *(series[drift_indices] for series in (reads.times, residuals, weights)),
                min_shift=min_shift,
                series_count=trait_count,
            ),
        )
        if fit and standard:
            return _add_rasch_statistics(rater_profile, fit, standard, rater_index)
        return rater_profile

    profiles = tuple(
        build_profile(rater_index, name) for rater_index, name in enumerate(reads.names)
    )
    if fit is None or standard is None:
        return RaterPool(
            profiles, _compute_pair_agreement(reads), 1, False, replace(profiles[0].severity, n=0)
        )
    reliability = 1 - np.mean(fit.standard_error**2) / max(fit.severity.var(ddof=1), 1e-12)
    separation = Estimate(max(0.0, float(reliability)), len(profiles))
    return RaterPool(
        profiles,
        _compute_pair_agreement(reads),
        int(fit.subset.max()) + 1,
        fit.machine_linked,
        separation,
        standard.kind,
    )


def _add_rasch_statistics(
    profile: RaterProfile, fit: RaschFit, standard: RaterStandard, rater_index: int
) -> RaterProfile:
    severity = float(fit.severity[rater_index]) - standard.severity
    error = float(np.hypot(fit.standard_error[rater_index], standard.standard_error))
    return replace(
        profile,
        severity=Estimate(severity, profile.n, severity - Z_95 * error, severity + Z_95 * error),
        standard_error=error,
        points=float(fit.point_offsets[rater_index]) - standard.point_offset,
        infit=float(fit.infit[rater_index]),
        outfit=float(fit.outfit[rater_index]),
        subset=int(fit.subset[rater_index]),
    )


def _estimate_mean(values: FloatArray) -> Estimate:
    if len(values) < 2:
        return build_undefined_estimate(len(values), "It needs timed reads.")
    mean, margin = float(values.mean()), Z_95 * float(values.std(ddof=1) / np.sqrt(len(values)))
    return Estimate(mean, len(values), mean - margin, mean + margin)


def _estimate_sd_ratio(scores: FloatArray, peers: FloatArray) -> Estimate:
    """Return SD(`scores`) / SD(`peers`) where `peers` is not NaN. Both have shape (n_reads,)."""
    has_peer = ~np.isnan(peers)
    n = int(has_peer.sum())
    if n < 2 or np.ptp(peers[has_peer]) == 0:
        return build_undefined_estimate(
            n, "It needs shared essays on which the peers' scores vary."
        )
    return Estimate(float(scores[has_peer].std() / peers[has_peer].std()), n)


def _estimate_median_duration(seconds: FloatArray) -> Estimate:
    durations = seconds[~np.isnan(seconds)]
    if not len(durations):
        return build_undefined_estimate(0, "No read was timed.")
    return Estimate(float(np.median(durations)), len(durations))


def _compute_pair_agreement(reads: ReadArrays) -> tuple[RaterPair, ...]:
    """Return r and QWK for each pair of raters, including the machine, that shares an essay.

    All moment sums are products of sparse (n_essays, n_raters + 1) matrices of score powers.
    """
    names = [*reads.names, None]
    scored = np.flatnonzero(~np.isnan(reads.machine))
    coordinates = (
        np.r_[reads.essays, scored],
        np.r_[reads.raters, np.full(len(scored), len(names) - 1)],
    )
    scores = np.r_[reads.scores, reads.machine[scored]] - reads.scores.mean()
    indicators, values, squares = (
        sparse.csr_array((scores**power, coordinates), shape=(len(reads.machine), len(names)))
        for power in range(3)
    )
    products = (
        (indicators, indicators),
        (values, indicators),
        (indicators, values),
        (squares, indicators),
        (indicators, squares),
        (values, values),
    )
    sums = np.stack([(left.T @ right).toarray() for left, right in products])
    first_indices, second_indices = np.nonzero(np.triu(sums[0], 1))
    moments = Moments(sums[:, first_indices, second_indices])
    statistics = np.stack([moments.compute_correlation(), moments.compute_qwk()], axis=1)
    statistics[moments.n < MIN_PAIR_ESSAYS] = np.nan
    return tuple(
        RaterPair(
            reads.names[first],
            names[second],
            int(n),
            *(None if np.isnan(value) else value for value in pair_statistics),
        )
        for first, second, n, pair_statistics in zip(
            first_indices, second_indices, moments.n, statistics.tolist(), strict=True
        )
    )
