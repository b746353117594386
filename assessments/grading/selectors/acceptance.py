"""The offer to accept machine scores unread: its evidence, its essays, and those it leaves out.

It depends only on stored scores and ratings, so it applies to any kind of prompt.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from django.conf import settings

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.selectors.rubrics import get_counted_traits
from assessments.evaluation.selectors.gates import FAILURE_MESSAGES, prefix_trait_name
from assessments.evaluation.selectors.prompt_evidence import PromptEvidence
from assessments.grading.models import build_alert_condition
from assessments.grading.selectors.grading_states import GradingState, get_max_points
from assessments.grading.selectors.release_policy import (
    UNSAVED_GRADE_MESSAGE,
    ReleasePolicy,
    ReleaseSummary,
)
from assessments.ratings.models.plans import ScoringPlan
from scoring.psychometrics import acceptance
from scoring.psychometrics.estimates import Estimate
from scoring.psychometrics.forecast import get_close_margin
from scoring.psychometrics.rubric_evidence import ScoreTable

FORBIDDEN_MESSAGE = "Your administrator does not allow scores to be accepted unread."
PLAN_MESSAGE = "This assignment has a scoring plan, which decides who reads each essay."
UPDATING_MESSAGE = "The machine is updating its scores."
DOUBTFUL_MESSAGE = "The machine is unsure of its score."
# It does not name the alert, because only the alert's readers may know of it.
PERSONAL_READING_MESSAGE = "It needs to be read by a person."
UNCHECKED_MESSAGE = "It is still being checked."
OBSTACLE_MESSAGES: dict[acceptance.ObstacleKind, str] = {
    "distant": "Too many of the machine's scores would be far from yours.",
    "spot_check": "The machine missed too many of your latest grades.",
    "ranking": "The machine does not tell stronger essays from weaker ones as you do.",
    "lenient": "The machine scores higher than you do.",
    "harsh": "The machine scores lower than you do.",
}
# A failure of one of these gates also withholds the offer.
BLOCKING_GATES = ("subgroup", "degradation_qwk", "degradation_r")

OfferState = Literal["forbidden", "updating", "spot_check", "against", "offered"]


@dataclass(frozen=True)
class AcceptanceStatus:
    state: OfferState
    # Why nothing is offered. Empty if `state` is "offered".
    reasons: Sequence[str] = ()
    missing_grade_count: int = 0
    # The trait on which the machine does worst, if the rubric has several.
    weakest_trait: Trait | None = None


@dataclass(frozen=True)
class AcceptanceOffer:
    status: AcceptanceStatus
    # The unreleased essays that nobody has read. Both lists are empty unless there is an offer.
    acceptable: list[GradingState] = field(default_factory=list)
    needs_person: list[tuple[GradingState, str]] = field(default_factory=list)
    # The percentage of `acceptable` to expect within the margin: on the grade, and by trait.
    close: Estimate | None = None
    close_by_trait: dict[Trait, Estimate] = field(default_factory=dict)

    @property
    def forecast_text(self) -> str:
        traits = get_counted_traits(list(self.close_by_trait))
        return describe_close_share(self.close, traits) if self.close else ""


def get_restriction(prompt: Prompt) -> str:
    """Return why no score of `prompt` may be accepted unread whatever the evidence, or ""."""
    if not settings.ALLOW_UNREAD_ACCEPTANCE:
        return FORBIDDEN_MESSAGE
    return PLAN_MESSAGE if ScoringPlan.objects.filter(prompt=prompt).exists() else ""


def get_acceptance_status(prompt: Prompt, evidence: PromptEvidence) -> AcceptanceStatus:
    """Judge `evidence`, which is incomplete while the queue of `prompt` is busy."""
    if restriction := get_restriction(prompt):
        return AcceptanceStatus("forbidden", [restriction])
    if not evidence.traits:
        return AcceptanceStatus("against", ["The assignment has no rubric yet."])
    verdict, traits = evidence.acceptance, list(evidence.traits)
    if count := verdict.missing_grade_count:
        reason = f"Grade {count} more without seeing the machine's score, and it can be judged."
        return AcceptanceStatus("spot_check", [reason], count)
    reasons = [
        OBSTACLE_MESSAGES[kind]
        if index is None
        else prefix_trait_name(OBSTACLE_MESSAGES[kind], traits[index].name)
        for index, kind in verdict.obstacles
    ]
    reasons += dict.fromkeys(
        FAILURE_MESSAGES[gate.name]
        for trait_evidence in evidence.traits.values()
        for gate in trait_evidence.verdict.gates
        if gate.name in BLOCKING_GATES and gate.state == "fail"
    )
    index = verdict.weakest_trait_index
    weakest_trait = None if index is None else traits[index]
    return AcceptanceStatus("against" if reasons else "offered", reasons, 0, weakest_trait)


def build_offer(summary: ReleaseSummary) -> AcceptanceOffer:
    """Return the offer for the essays of `summary`, from `build_release_summary`."""
    policy = summary.policy
    assert policy is not None
    if policy.is_busy and not get_restriction(policy.prompt):
        return AcceptanceOffer(AcceptanceStatus("updating", [UPDATING_MESSAGE]))
    offer = AcceptanceOffer(get_acceptance_status(policy.prompt, policy.evidence))
    if offer.status.state != "offered":
        return offer
    candidates = []
    wellbeing_reasons = _get_wellbeing_reasons(policy.prompt)
    for state in (*summary.graded, *(state for state, _ in summary.held)):
        if state.is_released or not policy.needs_review(state):
            continue
        reason = _find_reason_to_read(state, policy) or wellbeing_reasons.get(state.essay.pk)
        if reason:
            offer.needs_person.append((state, reason))
        else:
            candidates.append(state)
    rubric = policy.evidence.rubric
    if candidates:
        doubts = acceptance.find_doubtful_essays(rubric, _build_score_table(candidates))
        for state, is_doubtful in zip(candidates, doubts.tolist(), strict=True):
            if is_doubtful:
                offer.needs_person.append((state, DOUBTFUL_MESSAGE))
            else:
                offer.acceptable.append(state)
    if not offer.acceptable:
        return offer
    total, *by_trait = acceptance.estimate_close_shares(
        rubric, _build_score_table(offer.acceptable)
    )
    return replace(
        offer, close=total, close_by_trait=dict(zip(policy.evidence.traits, by_trait, strict=True))
    )


def get_accepted_states(summary: ReleaseSummary) -> list[GradingState]:
    """Return the essays of `summary` whose scores rest on an acceptance, released or not."""
    states = (*summary.graded, *(state for state, _ in summary.held))
    return [state for state in states if state.is_accepted_unread]


def compute_score_fingerprint(state: GradingState) -> str:
    """Return a digest of the essay's id, scales and scores, with which a request names them."""
    entries = [state.essay.pk, *([m.trait.pk, str(m.trait.scale), m.value] for m in state.marks)]
    return hashlib.sha256(json.dumps(entries).encode()).hexdigest()[:16]


def describe_margin(traits: Sequence[Trait]) -> str:
    """Return a phrase such as "within 1 point" for the weighted mean of `traits`."""
    margins = {(get_close_margin(trait.scale), bool(trait.letters)) for trait in traits}
    if len(margins) == 1:
        margin, has_letters = margins.pop()
        unit = "grade" if has_letters else "point"
        return f"within {margin:g} {unit}{'' if margin == 1 else 's'}"
    if all(get_close_margin(trait.scale) == trait.scale.step for trait in traits):
        return "within one step"
    return "within one step (a tenth of a long scale)"


def describe_close_share(close: Estimate, counted_traits: Sequence[Trait]) -> str:
    """Return the forecast `close` as a sentence for teachers."""
    target = f"{describe_margin(counted_traits)} of your own grade"
    if len(counted_traits) > 1 and all(t.notation == Trait.Notation.POINTS for t in counted_traits):
        margin = sum(trait.weight * get_close_margin(trait.scale) for trait in counted_traits)
        points = f"{round(margin, 2):g} point{'' if margin == 1 else 's'}"
        target = f"within {points} of your own total out of {get_max_points(counted_traits):g}"
    elif len(counted_traits) > 1:
        target += ", on average over the traits"
    # A forecast is never certain, so it is not rounded up to 100.
    return (
        f"Expect about {min(round(close.value or 0), 99)}% of the rest to be {target} "
        f"(it could be {close.low:.0f}% to {close.high:.0f}%)."
    )


def _get_wellbeing_reasons(prompt: Prompt) -> dict[int, str]:
    """Map the id of each essay that has an alert, or waits for the classifier, to a message."""
    alerted = prompt.submissions.filter(build_alert_condition())
    queued_ids = prompt.queued_texts.values_list("submission", flat=True)
    messages: dict[int, str] = {pk: UNCHECKED_MESSAGE for pk in queued_ids if pk is not None}
    alerted_ids: list[int] = list(alerted.values_list("pk", flat=True))
    messages.update(dict.fromkeys(alerted_ids, PERSONAL_READING_MESSAGE))
    return messages


def _find_reason_to_read(state: GradingState, policy: ReleasePolicy) -> str:
    """Return why the essay needs a person whatever its score, or ""."""
    if state.flags:
        return f"Flagged: {', '.join(flag.title.lower() for flag in state.flags)}."
    if state.regrade_request:
        return "The student has asked for another look."
    if state.is_hand_graded or (state.enrolment and state.enrolment.exempt_from_mechanics):
        return "The student has an exemption, which the spot check does not cover."
    if state.grade:
        return "It replaces an essay whose grade was released."
    if state.review or any(mark.human for mark in state.marks):
        return "Someone has begun to grade it."
    if state.essay.pk in policy.drafted_ids:
        return UNSAVED_GRADE_MESSAGE
    scores = [mark.machine for mark in state.marks]
    if not all(mark.suggestion for mark in state.marks):
        return "It has no score."
    if any(score and score.version_id != policy.prompt.active_version_id for score in scores):
        return "The score is from an earlier model."
    return ""


def _build_score_table(states: Sequence[GradingState]) -> ScoreTable:
    """Return the machine scores of `states`, which have one for every trait."""
    cells = np.array(
        [[(m.machine.raw, m.machine.score) for m in state.marks if m.machine] for state in states]
    )
    return ScoreTable.from_machine_scores(cells[..., 0], cells[..., 1])
