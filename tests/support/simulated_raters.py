"""Simulated rating sessions with known parameters. Inter-rater QWK is about 0.72, as on ASAP."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from scoring.psychometrics.estimates import FloatArray
from scoring.psychometrics.reads import RaterRead
from scoring.scale import Scale

SCALE = Scale(1, 6)
# In points. The essays' true scores have an SD of 1.
SEVERITY_SD = 0.25
RATER_ERROR_SD = 0.5
MACHINE_ERROR_SD = 0.45


@dataclass(frozen=True)
class SimulatedSession:
    reads: list[RaterRead]
    machine: dict[Hashable, float]
    # In points, or in logits for a session drawn from the Rasch model.
    true_severity: FloatArray


def format_rater_name(rater_index: int) -> str:
    return f"rater {rater_index:02}"


def simulate_session(
    seed: int,
    raters: int = 12,
    essays: int = 5000,
    second_reads: float = 0.2,
    shifts: Mapping[int, tuple[int, float]] | None = None,
    *,
    streamed: bool = False,
    rasch: bool = False,
) -> SimulatedSession:
    """Return a session of `raters` raters and `essays` essays, with a share `second_reads` reread.

    A score is 3.5 + quality - severity + noise, rounded and clipped to 1-6. With `rasch` it is
    drawn from a rating scale model instead.

    `shifts` maps a rater index to the number of ratings before a shift and its size in points.
    With `streamed`, each rater's first reads come from one class, and class means differ.
    """
    rng = np.random.default_rng(seed)
    severity = rng.normal(0, 0.7 if rasch else SEVERITY_SD, raters)
    first_raters = rng.integers(raters, size=essays)
    quality = rng.normal(size=essays) + streamed * rng.normal(0, 0.4, raters)[first_raters]
    second_raters = (first_raters + rng.integers(1, raters, essays)) % raters
    double_rated = np.flatnonzero(rng.random(essays) < second_reads)
    essay, rater = (
        np.r_[np.arange(essays), double_rated],
        np.r_[first_raters, second_raters[double_rated]],
    )
    order = np.argsort(essay, kind="stable")
    essay, rater = essay[order], rater[order]
    if rasch:
        steps = 2 * quality[essay, None] - severity[rater, None] - np.linspace(-4, 4, 5)
        logits = np.c_[np.zeros(len(essay)), np.cumsum(steps, axis=1)]
        scores = 1 + np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    else:
        latent_scores = (
            3.5 + quality[essay] - severity[rater] + rng.normal(0, RATER_ERROR_SD, len(essay))
        )
        for drifting_rater, (start, size) in (shifts or {}).items():
            latent_scores[np.flatnonzero(rater == drifting_rater)[start:]] += size
        scores = np.clip(np.round(latent_scores), 1, 6)
    reads = [
        RaterRead(essay_index, format_rater_name(int(rater_index)), float(score), time)
        for time, (essay_index, rater_index, score) in enumerate(
            zip(essay.tolist(), rater, scores, strict=True)
        )
    ]
    machine = 3.5 + quality + rng.normal(0, MACHINE_ERROR_SD, essays)
    return SimulatedSession(reads, dict(enumerate(machine.tolist())), severity - severity.mean())
