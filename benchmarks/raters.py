"""Rater severity, drift alerts and linking, on simulated raters and two public data sets."""

import argparse
import time
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

import numpy as np

from benchmarks.data import read_rows
from scoring.psychometrics.drift import MIN_SERIES_LENGTH, find_shift
from scoring.psychometrics.rasch import fit_rasch
from scoring.psychometrics.raters import MIN_DRIFT, RaterPool, profile_raters
from scoring.psychometrics.reads import RaterRead, ReadArrays
from scoring.scale import Scale
from tests.support.simulated_raters import SCALE, SimulatedSession, simulate_session

SESSION_COUNT = 100
# The drift threshold was tuned on other seeds.
FIRST_SEED = 1000
MAX_DETECTION_DELAY = 100
# By rater index: the number of ratings before the shift, and the shift's size.
SHIFTS = {0: (100, 0.5), 1: (200, -0.5), 2: (50, 0.5)}


def measure_severity(data_directory: Path) -> None:
    designs: dict[str, dict[str, Any]] = {
        "12 raters, 5,000 essays, 20% read twice": {},
        "the same, each rater with a class of their own": {"streamed": True},
        "12 raters, 1,000 essays, all read twice": {"essays": 1000, "second_reads": 1},
        "12 raters, 300 essays, all read twice": {"essays": 300, "second_reads": 1},
        "Rasch model's own data, 1,000 essays": {"essays": 1000, "second_reads": 1, "rasch": True},
    }
    for label, design in designs.items():
        fitted, baseline, slopes, covered = [], [], [], []
        for seed in range(FIRST_SEED, FIRST_SEED + 20):
            session = simulate_session(seed, **design)
            reads, truth = ReadArrays.from_reads(session.reads, {}), session.true_severity
            fit = fit_rasch(reads.essays, reads.raters, reads.scores)
            means = np.bincount(reads.raters, reads.scores) / np.bincount(reads.raters)
            fitted.append(np.corrcoef(fit.severity, truth)[0, 1])
            baseline.append(np.corrcoef(-means, truth)[0, 1])
            slopes.append(fit.severity @ truth / (truth @ truth))
            covered.append(np.mean(np.abs(fit.severity - truth) < 1.96 * fit.standard_error))
        print(f"{label}: r {fmean(fitted):.3f}, lowest {min(fitted):.3f}", end="; ")
        print(f"from raters' mean scores {fmean(baseline):.3f}")
        if design.get("rasch"):
            print(
                f"  slope on the truth {fmean(slopes):.2f}; 95% intervals hold {fmean(covered):.1%}"
            )


def find_first_alerts(
    session: SimulatedSession, use_machine_scores: bool, raters: range
) -> dict[int, int | None]:
    """Return each rater's rating count at the first drift alert, testing after every rating."""
    reads = ReadArrays.from_reads(session.reads, session.machine if use_machine_scores else {})
    offsets = fit_rasch(reads.essays, reads.raters, reads.scores).point_offsets
    residuals, weights = reads.compute_residuals(offsets)
    min_shift, alerts = MIN_DRIFT * reads.scores.std(), {}
    for rater in raters:
        values, rater_weights = residuals[reads.raters == rater], weights[reads.raters == rater]
        rating_counts = range(MIN_SERIES_LENGTH, len(values) + 1)
        alerts[rater] = next(
            (
                n
                for n in rating_counts
                if find_shift(values[:n], rater_weights[:n], min_shift).alert
            ),
            None,
        )
    return alerts


def measure_drift(data_directory: Path) -> None:
    designs = {
        "machine scores, 20% read twice": (True, 5000, 0.2),
        "no machine, all read twice": (False, 3000, 1),
    }
    for label, (machine, essays, second_reads) in designs.items():
        sessions = [
            find_first_alerts(
                simulate_session(seed, 12, essays, second_reads, SHIFTS), machine, range(8)
            )
            for seed in range(FIRST_SEED, FIRST_SEED + SESSION_COUNT)
        ]
        stable = [n for alerts in sessions for rater, n in alerts.items() if rater not in SHIFTS]
        false_alerts = fmean(n is not None for n in stable)
        print(f"{label}: false alerts for {false_alerts:.1%} of {len(stable)} steady raters")
        for rater, (start, _) in sorted(SHIFTS.items(), key=lambda item: item[1]):
            delays = [n - start for alerts in sessions if (n := alerts[rater]) and n > start]
            detected = sum(delay <= MAX_DETECTION_DELAY for delay in delays) / SESSION_COUNT
            print(
                f"  shift after {start}: {detected:.0%} caught in time, "
                f"median {np.median(delays):.0f}"
            )


def measure_ellipse(data_directory: Path) -> None:
    rows = read_rows(data_directory / "raters" / "ellipse.csv")
    reads = [RaterRead(row["id"], row["rater"], float(row["score"])) for row in rows]
    started = time.process_time()
    pool = profile_raters(reads, Scale(1, 5))
    print(
        f"{len(pool.raters)} raters, {len(reads):,} ratings: {time.process_time() - started:.2f} s"
    )
    halves = [
        _get_severities(profile_raters([r for r in reads if int(str(r.essay)) % 2 == half], SCALE))
        for half in (0, 1)
    ]
    agreement = np.corrcoef([list(half.values()) for half in halves])[0, 1]
    print(f"severities from odd and even essays correlate {agreement:.3f}")


def _get_severities(pool: RaterPool) -> dict[str, float]:
    return {profile.rater: profile.severity.value or 0 for profile in pool.raters}


def measure_linking(data_directory: Path) -> None:
    """Compare the linked group difference with that of ASAP's raters, who rated both groups."""
    from assessments.cli.rater_report import predict_machine_scores
    from corpora.schemas.essays import EssayRow

    rows = read_rows(data_directory / "raters" / "two_groups.csv")
    reads = [RaterRead(("", row["id"]), row["rater"], float(row["score"])) for row in rows]
    texts = read_rows(data_directory / "raters" / "two_groups_essays.csv")
    essays = [EssayRow(row["id"], row["text"], "") for row in texts]
    machine: dict[Hashable, float] = predict_machine_scores("", essays, reads, Scale(1, 5), "en")
    asap_scores = {
        "".join(filter(str.isalpha, row["text"])): float(row["score"])
        for row in read_rows(data_directory / "asap" / "essays.csv")
    }
    scores = defaultdict(list)
    for row in texts:
        if (score := asap_scores.get("".join(filter(str.isalpha, row["text"])))) is not None:
            scores[row["group"]].append(score)
    known = scores["focal"] + scores["reference"]
    gap = (fmean(scores["focal"]) - fmean(scores["reference"])) / pstdev(known)
    print(f"focal essays minus reference essays, by ASAP's raters: {gap:.2f} SD, n = {len(known)}")
    indexed_reads = ReadArrays.from_reads(reads, machine)
    unlinked, linked = (
        fit_rasch(indexed_reads.essays, indexed_reads.raters, indexed_reads.scores, machine_scores)
        for machine_scores in (None, indexed_reads.machine)
    )
    shifts, focal = (
        linked.severity - unlinked.severity,
        np.char.startswith(indexed_reads.names, "focal"),
    )
    logits = shifts[focal].mean() - shifts[~focal].mean()
    print(
        f"linked by the machine: {logits / np.hypot(linked.quality_sd, logits / 2):.2f} "
        f"SD; unlinked: 0"
    )


PARTS = {
    "severity": measure_severity,
    "drift": measure_drift,
    "ellipse": measure_ellipse,
    "linking": measure_linking,
}


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks raters")
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args(arguments).only
    for name in [only] if only else PARTS:
        print(f"\n{name.capitalize()}")
        PARTS[name](data_directory)
