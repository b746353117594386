"""Acceptance criteria for unreviewed machine scores, from Williamson, Xi and Breyer (2012)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from scoring.psychometrics.estimates import Z_95, Estimate, build_undefined_estimate
from scoring.psychometrics.evaluation import NO_SECOND_READS, Evaluation
from scoring.psychometrics.fairness import MIN_GROUP_SIZE, Fairness
from scoring.psychometrics.forecast import ScoreEvidence

MIN_AGREEMENT = 0.70
MAX_DEGRADATION = 0.10
MAX_SMD = 0.15
MAX_SUBGROUP_SMD = 0.10

# A verdict requires this many compared essays, and that many of them on the present prompt.
MIN_ESSAYS = 30
MIN_SPOT_CHECK_SIZE = 5
# A forecast passes if it reaches `MIN_AGREEMENT` with at least this probability.
PASS_PROBABILITY = 0.94
# The probability that any group fails while every true difference is at its limit.
SUBGROUP_ERROR_RATE = 0.05
# In a table of fewer essays, agreement must exceed its limit by a one-sided 95% margin.
MIN_ESSAYS_WITHOUT_MARGIN = 100
Z_ONE_SIDED = 1.644854
# Stops floating-point error from failing a statistic that equals its limit.
LIMIT_TOLERANCE = 1e-9

GateState = Literal["pass", "fail", "too_few", "inconclusive", "not_checked"]
GateName = Literal["qwk", "r", "degradation_qwk", "degradation_r", "smd", "subgroup"]

_AGREEMENT_LIMIT = f"at least {MIN_AGREEMENT:.2f}"
_DEGRADATION_LIMIT = f"at least -{MAX_DEGRADATION:.2f}"
_LABELS_AND_LIMITS: dict[GateName, tuple[str, str]] = {
    "qwk": ("QWK", _AGREEMENT_LIMIT),
    "r": ("Correlation", _AGREEMENT_LIMIT),
    "degradation_qwk": ("QWK minus that of two readers", _DEGRADATION_LIMIT),
    "degradation_r": ("Correlation minus that of two readers", _DEGRADATION_LIMIT),
    "smd": ("Standardised mean difference", f"within ±{MAX_SMD:.2f}"),
}


@dataclass(frozen=True)
class Gate:
    name: GateName
    label: str
    limit: str
    figure: Estimate
    state: GateState


@dataclass(frozen=True)
class GateReport:
    """Every gate, and the overall state: "fail" takes precedence over "too_few" and "pass"."""

    state: GateState
    n: int
    gates: tuple[Gate, ...]


def check_gates(evaluation: Evaluation) -> GateReport:
    """Return the state of every gate for a table of scores. Only r uses unrounded scores."""
    gates = (
        _check_sample_agreement("qwk", evaluation.rounded.qwk),
        _check_sample_agreement("r", evaluation.continuous.r),
        *_check_degradations(evaluation),
        _build_gate("smd", evaluation.rounded.smd, _judge_smd(evaluation.rounded.smd)),
        *_check_subgroups(evaluation.fairness),
    )
    return _build_report(gates, evaluation.rounded.n)


def check_forecast_gates(
    evidence: ScoreEvidence,
    fairness: Sequence[Fairness] = (),
    against_reader: Evaluation | None = None,
) -> GateReport:
    """Return the state of every gate for the ungraded essays of `evidence`.

    `against_reader` compares the machine with single ratings, so that both terms of a degradation
    refer to one rater. Without it, degradation is not checked.
    """
    forecast = evidence.forecast
    states: dict[GateName, GateState] = dict.fromkeys(("qwk", "r", "smd"), "too_few")
    if not count_missing_grades(forecast.graded_count, forecast.earlier_count):
        for name in ("qwk", "r"):
            draws = evidence.draws[name]
            if not np.median(draws) >= MIN_AGREEMENT:
                states[name] = "fail"
            elif np.mean(draws >= MIN_AGREEMENT) >= PASS_PROBABILITY:
                states[name] = "pass"
        if forecast.smd.value is None or is_biased(forecast.smd):
            states["smd"] = "fail"
        elif abs(forecast.smd.value) <= MAX_SMD:
            states["smd"] = "pass"
    gates = (
        _build_gate("qwk", forecast.qwk, states["qwk"]),
        _build_gate("r", forecast.r, states["r"]),
        *_check_degradations(against_reader),
        _build_gate("smd", forecast.smd, states["smd"]),
        *_check_subgroups(fairness),
    )
    return _build_report(gates, forecast.graded_count)


def count_missing_grades(
    graded_count: int, earlier_count: int, spot_check_size: int = MIN_SPOT_CHECK_SIZE
) -> int:
    """Return how many more blind grades of the present prompt a verdict requires."""
    return max(spot_check_size - graded_count, MIN_ESSAYS - graded_count - earlier_count, 0)


def is_biased(smd: Estimate) -> bool:
    """Return True if the whole interval of `smd` lies beyond `MAX_SMD`."""
    return (smd.low or 0) > MAX_SMD or (smd.high or 0) < -MAX_SMD


def _build_gate(name: GateName, figure: Estimate, state: GateState) -> Gate:
    return Gate(name, *_LABELS_AND_LIMITS[name], figure, state)


def _build_report(gates: tuple[Gate, ...], essay_count: int) -> GateReport:
    states = {gate.state for gate in gates}
    state: GateState = "fail" if "fail" in states else "too_few" if "too_few" in states else "pass"
    return GateReport(state, essay_count, gates)


def _get_gate_state(is_within_limit: bool, n: int) -> GateState:
    if n < MIN_ESSAYS:
        return "too_few"
    return "pass" if is_within_limit else "fail"


def _check_sample_agreement(name: Literal["qwk", "r"], estimate: Estimate) -> Gate:
    """Return the gate for `estimate`. The small-sample margin is on Fisher's z scale."""
    value = estimate.value or 0
    state = _get_gate_state(value >= MIN_AGREEMENT - LIMIT_TOLERANCE, estimate.n)
    if state == "pass" and estimate.n < MIN_ESSAYS_WITHOUT_MARGIN:
        margin = Z_ONE_SIDED / math.sqrt(estimate.n - 3)
        if value < math.tanh(math.atanh(MIN_AGREEMENT) + margin):
            state = "too_few"
    return _build_gate(name, estimate, state)


def _check_degradations(evaluation: Evaluation | None) -> Iterator[Gate]:
    """Yield both gates, "not_checked" with too few second ratings, as for a single teacher."""
    unread = build_undefined_estimate(0, NO_SECOND_READS)
    estimates: dict[GateName, Estimate] = {
        "degradation_qwk": evaluation.degradation_rounded["qwk"] if evaluation else unread,
        "degradation_r": evaluation.degradation_continuous["r"] if evaluation else unread,
    }
    for name, estimate in estimates.items():
        state: GateState = "not_checked"
        if estimate.value is not None and estimate.n >= MIN_ESSAYS:
            state = "pass" if estimate.value >= -MAX_DEGRADATION - LIMIT_TOLERANCE else "fail"
        yield _build_gate(name, estimate, state)


def _judge_smd(estimate: Estimate) -> GateState:
    return _get_gate_state(
        estimate.value is not None and abs(estimate.value) <= MAX_SMD + LIMIT_TOLERANCE, estimate.n
    )


def _check_subgroups(categories: Sequence[Fairness]) -> Iterator[Gate]:
    """Yield a gate per group. One fails if its DSM exceeds the limit beyond sampling error.

    The one-sided test has Bonferroni's correction for the number of groups. A DSM that is beyond
    the limit but not significantly so is "inconclusive", which does not change the overall state.
    """
    groups = [(fairness.category, group) for fairness in categories for group in fairness.groups]
    for category, group in groups:
        estimate = group.dsm_rounded
        state: GateState = "not_checked"
        if estimate.value is not None and group.n >= MIN_GROUP_SIZE:
            z = NormalDist().inv_cdf(1 - SUBGROUP_ERROR_RATE / len(groups))
            # The first-order Cornish-Fisher expansion of Student's t quantile.
            quantile = z + (z**3 + z) / (4 * (group.n - 1))
            margin = 0 if estimate.high is None else (estimate.high - estimate.value) / Z_95
            excess = abs(estimate.value) - MAX_SUBGROUP_SMD - LIMIT_TOLERANCE
            state = (
                "fail" if excess > quantile * margin else "inconclusive" if excess > 0 else "pass"
            )
        label = f"Difference for {category}: {group.name}"
        yield Gate("subgroup", label, f"within ±{MAX_SUBGROUP_SMD:.2f}", estimate, state)
