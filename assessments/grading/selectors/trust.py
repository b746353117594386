"""A summary of the model's reliability, and of whether more grading would improve it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.selectors.rubrics import get_counted_traits
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.evaluation.selectors import gates
from assessments.evaluation.selectors.prompt_evidence import PromptEvidence, load_evidence
from assessments.grading.selectors import acceptance
from assessments.grading.selectors.calibration import get_ungraded_essays
from scoring.numerics.score_calibration import MIN_TRUSTED_GRADES
from scoring.psychometrics.acceptance import estimate_rest_close_share
from scoring.psychometrics.gates import MIN_ESSAYS, count_missing_grades

MIN_SAMPLE_SIZE = 5
# The model has converged when `RECENT_GRADES` grades changed its scores by at most
# `CONVERGENCE_THRESHOLD` standard deviations (root mean square).
RECENT_GRADES = 10
CONVERGENCE_THRESHOLD = 0.15
CONVERGED_ADVICE = "Your latest grades hardly moved its other scores, so more would add little."

Stage = Literal["early", "close", "acceptable", "trusted", "untrusted"]


@dataclass(frozen=True)
class TrustSummary:
    stage: Stage
    headline: str
    # The number of essays in the evaluation.
    graded: int
    # What to expect on the ungraded essays, and the count of close scores so far.
    record: str
    advice: str
    # Whether the teacher is advised to stop grading blind.
    may_stop: bool
    # Whether the teacher is offered to accept the remaining scores unread.
    may_accept: bool = False


def assess_trust(prompt: Prompt) -> TrustSummary:
    evidence = load_evidence(prompt, prompt.active_version)
    status = acceptance.get_acceptance_status(prompt, evidence)
    ungraded_count = get_ungraded_essays(prompt).count()
    may_accept = status.state == "offered" and ungraded_count > 0
    stage, headline, advice, may_stop = _choose_advice(prompt, evidence, status, ungraded_count)
    graded_count = min((len(trait.essays) for trait in evidence.traits.values()), default=0)
    sentences = [_describe_record(evidence)]
    if ungraded_count and evidence.traits and not evidence.acceptance.missing_grade_count:
        close = estimate_rest_close_share(evidence.rubric, skip_doubtful=may_accept)
        counted_traits = get_counted_traits(list(evidence.traits))
        sentences.append(acceptance.describe_close_share(close, counted_traits))
    record = " ".join(filter(None, sentences))
    return TrustSummary(stage, headline, graded_count, record, advice, may_stop, may_accept)


def _choose_advice(
    prompt: Prompt,
    evidence: PromptEvidence,
    status: acceptance.AcceptanceStatus,
    ungraded_count: int,
) -> tuple[Stage, str, str, bool]:
    """Return the stage, the headline, the advice, and whether to stop grading blind."""
    version, traits = prompt.active_version, evidence.traits.values()
    if version is None or not traits:
        return _advise_early(evidence, MIN_ESSAYS, ungraded_count)
    states = {trait.verdict.state for trait in traits}
    # Provisional scores are never released without a person, whatever the gates say.
    provisional_count = MIN_TRUSTED_GRADES - version.graded_count
    if states == {"pass"} and provisional_count <= 0:
        further_advice = (
            CONVERGED_ADVICE
            if _has_converged(version, evidence.traits)
            else "More grades may improve it a little."
        )
        advice = f"You can stop, and review the flagged and uncertain essays. {further_advice}"
        return "trusted", "Good enough to release", advice, True
    if status.state == "offered" and ungraded_count:
        advice = "You can accept its scores, and read only the essays that need a person."
        return "acceptable", "Close enough for you to decide", advice, True
    missing_count = status.missing_grade_count or max(
        count_missing_grades(len(trait.essays), trait.scores.earlier_count) for trait in traits
    )
    if status.state == "forbidden" and "fail" not in states:
        missing_count = max(missing_count, provisional_count)
    if missing_count:
        return _advise_early(evidence, missing_count, ungraded_count)
    has_converged = _has_converged(version, evidence.traits)
    may_stop = has_converged or not ungraded_count
    if "fail" not in states and status.state != "against":
        further_advice = "More grades may settle it."
        if has_converged:
            further_advice = (
                "More grades would hardly improve it, and it may take many to prove it. "
                "You can review each essay instead, with its score as a suggestion."
            )
        advice = f"It agrees with you well enough, but too narrowly to be sure. {further_advice}"
        return "close", "Nearly there", advice, may_stop
    reasons = list(status.reasons) if status.state == "against" else _describe_failures(evidence)
    if status.state == "against" and status.weakest_trait:
        reasons.append(f"{status.weakest_trait.name} holds it back most.")
    reasons.append(
        f"{CONVERGED_ADVICE} Review each essay instead."
        if has_converged
        else "More grades may still help."
    )
    return "untrusted", "Only as a suggestion", " ".join(reasons), may_stop


def _advise_early(
    evidence: PromptEvidence, missing_count: int, ungraded_count: int
) -> tuple[Stage, str, str, bool]:
    headline = "A rough guide so far" if _describe_record(evidence) else "Too early to trust"
    if ungraded_count <= missing_count:
        advice = (
            "Too few essays are left to judge the machine, so its scores stay suggestions. "
            "Your grades will count for the next assignment on this rubric."
        )
        return "early", headline, advice, True
    advice = f"Grade {missing_count} more, and it can be judged. Until then, you check every score."
    if earlier_count := min((t.scores.earlier_count for t in evidence.traits.values()), default=0):
        headline = "A spot check will tell"
        advice = f"{earlier_count:,} earlier grades on this rubric count. {advice}"
    return "early", headline, advice, False


def _describe_failures(evidence: PromptEvidence) -> list[str]:
    return [
        reason
        for trait, reasons in gates.describe_trait_failures(evidence).items()
        if evidence.traits[trait].verdict.state == "fail"
        for reason in reasons
    ]


def _describe_record(evidence: PromptEvidence) -> str:
    """Describe agreement with the teacher on independently scored essays, or return ""."""
    traits = [trait.scores for trait in evidence.traits.values()]
    score_count = sum(len(trait.graded.raw) for trait in traits)
    if not traits or score_count < MIN_SAMPLE_SIZE * len(traits):
        return ""
    close_count = sum(trait.find_close_scores(trait.graded).sum() for trait in traits)
    exact_count = sum(
        (np.abs(trait.graded.score - trait.graded.human) < trait.step / 100).sum()
        for trait in traits
    )
    return (
        f"Without seeing your grade, it was {acceptance.describe_margin(list(evidence.traits))} on "
        f"{close_count:,} of your {score_count:,} scores, and gave exactly the same on "
        f"{exact_count:,}."
    )


def _has_converged(version: ModelVersion, traits: Iterable[Trait]) -> bool:
    """Return True if recent grades changed ungraded essays' scores by at most the threshold."""
    earlier = ModelVersion.objects.filter(
        prompt=version.prompt_id,
        number__lt=version.number,
        graded_count__lte=version.graded_count - RECENT_GRADES,
    ).first()

    if earlier is None:
        return False
    rows = MachineScore.objects.filter(
        version__in=(earlier, version), basis=MachineScore.Basis.NEW, raw__isnull=False
    )
    scores: dict[tuple[int, int], dict[int, float | None]] = defaultdict(dict)
    for version_id, trait_id, pk, raw in rows.values_list("version", "trait", "submission", "raw"):
        scores[version_id, trait_id][pk] = raw
    for trait in traits:
        before, after = scores[earlier.pk, trait.pk], scores[version.pk, trait.pk]
        pairs = np.array([(before[pk], after[pk]) for pk in before.keys() & after.keys()])
        if len(pairs) < MIN_SAMPLE_SIZE:
            return False
        if np.sqrt(np.mean(np.diff(pairs) ** 2)) > CONVERGENCE_THRESHOLD * pairs[:, 1].std():
            return False
    return True
