"""For each held-back essay, the one reason to show and the step that resolves it."""

from typing import Literal, NamedTuple

from assessments.automated_scoring.models.flags import Flag
from assessments.grading.selectors.acceptance import UNCHECKED_MESSAGE, AcceptanceOffer
from assessments.grading.selectors.grading_states import GradingState
from assessments.grading.selectors.release_policy import Hold, ReleaseSummary

type HoldStep = Literal["wait", "plan", "flag", "accept", "spot_check", "calibrate", "grade"]


class HoldAdvice(NamedTuple):
    reason: str
    step: HoldStep
    # The id of the prompt, flag or essay whose page has `step`.
    target_id: int


def get_hold_advice(
    summary: ReleaseSummary, offer: AcceptanceOffer | None
) -> dict[int, HoldAdvice]:
    """Return the advice by essay id. `offer` is that of `summary`, and None if nothing is held."""
    if offer is None or summary.policy is None:
        return {}
    acceptable_ids = {state.essay.pk for state in offer.acceptable}
    reasons_to_read = {state.essay.pk: reason for state, reason in offer.needs_person}

    def build_advice(state: GradingState, hold: Hold) -> HoldAdvice:
        essay, reason = state.essay, hold.reasons[0]
        if hold.cause == "rater":
            return HoldAdvice(reason, "plan", essay.prompt_id)
        # A confirmed flag is decided, so only a grade finishes its essay.
        if hold.flags and hold.flags[0].state == Flag.State.OPEN:
            return HoldAdvice(reason, "flag", hold.flags[0].pk)
        if hold.flags or hold.cause == "essay":
            return HoldAdvice(reason, "grade", essay.pk)
        if hold.is_rescoring:
            reason = reason if state.machine_total else "The machine is scoring it."
            return HoldAdvice(reason, "wait", essay.pk)
        if essay.pk in acceptable_ids:
            return HoldAdvice("Nobody has read or accepted its score.", "accept", essay.prompt_id)
        is_untouched = not state.review and not any(mark.human for mark in state.marks)
        if offer.status.state == "spot_check" and is_untouched:
            is_short = offer.status.missing_grade_count < len(summary.held)
            return HoldAdvice(reason, "spot_check" if is_short else "calibrate", essay.prompt_id)
        reason = reasons_to_read.get(essay.pk, reason)
        return HoldAdvice(reason, "wait" if reason == UNCHECKED_MESSAGE else "grade", essay.pk)

    return {
        state.essay.pk: build_advice(state, summary.policy.get_hold(state))
        for state, _ in summary.held
    }
