"""The release policy: which scores may become grades, and why the others are held back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.selectors import scoring_status
from assessments.courses.models import ClassGroup, Enrolment
from assessments.evaluation.selectors import gates
from assessments.evaluation.selectors.prompt_evidence import PromptEvidence, load_evidence
from assessments.grading.selectors.grade_records import EssayIds
from assessments.grading.selectors.grading_drafts import find_drafted_ids
from assessments.grading.selectors.grading_states import GradingState, get_grading_states
from assessments.ratings.selectors.requirements import Requirement, get_requirements


@dataclass(frozen=True)
class Hold:
    """Why an essay's scores cannot be released."""

    # Messages for display. There are none if the scores can be released.
    reasons: list[str]
    # What holds it besides `flags`: the scoring plan, a pending scoring job (which needs no action
    # by a user), a model that may not release unread, or something about this essay.
    cause: Literal["rater", "rescoring", "model", "essay"] = "essay"
    # The undecided flags, whose messages come first in `reasons`.
    flags: Sequence[Flag] = ()

    @property
    def is_rescoring(self) -> bool:
        return self.cause == "rescoring"


RESCORING_HOLD = Hold(["The machine is scoring it again."], "rescoring")
UNSAVED_GRADE_MESSAGE = "Someone has begun to grade it, and has not saved."


class ReleasePolicy:
    """The rule shared by bulk release, single release and the review queue of `prompt`.

    It is valid only for the essays in `essay_ids`.
    """

    def __init__(self, prompt: Prompt, essay_ids: EssayIds) -> None:
        self.prompt, self.essay_ids = prompt, essay_ids

    @classmethod
    def for_essay(cls, essay: Submission) -> Self:
        return cls(essay.prompt, [essay.pk])

    @cached_property
    def requirements(self) -> Mapping[int, Mapping[int, Requirement]]:
        return get_requirements(self.prompt, self.essay_ids)

    @cached_property
    def is_busy(self) -> bool:
        return scoring_status.get_queue_state(self.prompt).is_updating_scores

    @cached_property
    def drafted_ids(self) -> set[int]:
        return find_drafted_ids(self.prompt)

    @cached_property
    def evidence(self) -> PromptEvidence:
        """Lazy, because it reads every rating."""
        return load_evidence(self.prompt, self.prompt.active_version)

    @cached_property
    def gate_failures(self) -> Mapping[Trait, Sequence[str]]:
        return gates.describe_trait_failures(self.evidence)

    def needs_review(self, grading_state: GradingState) -> bool:
        """Return True if the essay belongs in the review queue: it is unread, or held back."""
        if grading_state.regrade_request:
            return True
        if grading_state.is_released or grading_state.is_unenrolled:
            return False
        is_decided = grading_state.is_settled or grading_state.is_accepted_unread
        return not is_decided or bool(self.get_hold_reasons(grading_state))

    def get_rater_hold(self, grading_state: GradingState) -> str:
        """Return why the essay waits for a rater, or "". A final score ends the wait."""
        by_trait = self.requirements.get(grading_state.essay.pk, {})
        unmet = (
            by_trait[mark.trait.pk] for mark in grading_state.marks if mark.trait.pk in by_trait
        )
        return next((requirement.label for requirement in unmet), "")

    def get_hold_reasons(self, grading_state: GradingState) -> list[str]:
        """Return why the essay's present scores cannot be released. Empty if they can."""
        return self.get_hold(grading_state).reasons

    def get_hold(self, grading_state: GradingState) -> Hold:
        if rater_hold := self.get_rater_hold(grading_state):
            return Hold([rater_hold], "rater")
        if grading_state.human_code:
            return Hold([])
        if grading_state.total is None:
            return self._explain_missing_total(grading_state)
        flags = _get_undecided_flags(grading_state)
        hold = self._check_machine_scores(grading_state)
        reasons = [*(f"Flagged: {flag.title.lower()}." for flag in flags), *hold.reasons]
        return Hold(list(dict.fromkeys(reasons)), hold.cause, flags)

    def _check_machine_scores(self, grading_state: GradingState) -> Hold:
        if grading_state.grade and not grading_state.is_released and not grading_state.is_settled:
            return Hold(["Nobody has read the new essay."])
        if not grading_state.is_settled and grading_state.essay.pk in self.drafted_ids:
            return Hold([UNSAVED_GRADE_MESSAGE])
        if grading_state.is_accepted_unread:
            return Hold([])
        unread = [mark for mark in grading_state.marks if not mark.is_settled and mark.machine]
        scores = [mark.machine for mark in unread if mark.machine]
        if any(score.provisional for score in scores):
            return Hold(["The score is provisional, as too few essays have been graded."], "model")
        if scores and self.is_busy:
            return RESCORING_HOLD
        # The gates evaluate only the active version.
        if any(score.version_id != self.prompt.active_version_id for score in scores):
            return Hold(["The score is from an earlier model."])
        failures = (reason for mark in unread for reason in self.gate_failures.get(mark.trait, ()))
        return Hold(list(failures), "model")

    def _explain_missing_total(self, grading_state: GradingState) -> Hold:
        if grading_state.code:
            return Hold(
                [f"No score: {grading_state.code.lower()}. Give scores, or confirm a code."]
            )
        if grading_state.is_hand_graded:
            return Hold(["The student is exempt from machine scoring, so it needs your grade."])
        # A released essay is not rescored.
        if not grading_state.is_released and self.is_busy:
            return RESCORING_HOLD
        unscored = [mark.trait.name for mark in grading_state.marks if mark.value is None]
        if len(unscored) < len(grading_state.marks):
            return Hold([f"It has no score for {', '.join(unscored)}."])
        return Hold(["It has no score yet."])


def _get_undecided_flags(grading_state: GradingState) -> Sequence[Flag]:
    """Return the flags that hold a machine score, as nobody has accepted it in view of them."""
    from_machine = [m for m in grading_state.marks if m.human is None and m.value is not None]
    if not from_machine:
        return []
    if grading_state.review is None or any(mark.accepted is None for mark in from_machine):
        return grading_state.flags
    flag_states = grading_state.review.flag_states
    return [flag for flag in grading_state.flags if flag_states.get(flag.kind) != flag.state]


@dataclass(frozen=True)
class ReleaseSummary:
    """The essays of a prompt or class, partitioned by release state and sorted by name."""

    # Students on the roster who have no submission.
    missing: list[Enrolment]
    released: list[GradingState] = field(default_factory=list)
    ready: list[GradingState] = field(default_factory=list)
    held: list[tuple[GradingState, list[str]]] = field(default_factory=list)
    # The part of `held` that waits for a scoring job.
    rescoring: list[GradingState] = field(default_factory=list)
    # The part of `released` that is out of date, each with what holds back a new release.
    outdated: list[tuple[GradingState, list[str]]] = field(default_factory=list)
    # Essays of students who were removed from the course. They are in no other list.
    unenrolled: list[GradingState] = field(default_factory=list)
    # Set by `build_release_summary`.
    policy: ReleasePolicy | None = None

    @property
    def graded(self) -> list[GradingState]:
        return sorted([*self.released, *self.ready], key=_get_name_sort_key)

    @property
    def is_updating(self) -> bool:
        return bool(self.rescoring)


def get_current_essays(prompt: Prompt, group: ClassGroup | None = None) -> QuerySet[Submission]:
    essays = prompt.submissions.filter(replacement=None)
    return essays.filter(student__enrolments__group=group) if group else essays


def build_release_summary(
    prompt: Prompt,
    group: ClassGroup | None = None,
    *,
    essay_ids: Collection[int] | None = None,
    with_texts: bool = False,
    with_details: bool = False,
) -> ReleaseSummary:
    """Apply the release policy. `with_details` loads the texts and the explanations.

    `essay_ids` limits the summary to those essays, and leaves `missing` empty.
    """
    essays = get_current_essays(prompt, group)
    essays = essays if essay_ids is None else essays.filter(pk__in=essay_ids)
    policy = ReleasePolicy(prompt, essays.values("pk"))
    # Read before the active version and the scores, so that a promotion is never missed.
    policy.is_busy = scoring_status.get_queue_state(prompt).is_updating_scores
    prompt.refresh_from_db()
    essays = essays.select_related("student", "source_file")
    grading_states = get_grading_states(
        prompt,
        essays if with_texts or with_details else essays.defer("text"),
        with_explanations=with_details,
    )
    writers = {grading_state.essay.student_id for grading_state in grading_states}
    roster = prompt.get_roster() if essay_ids is None else Enrolment.objects.none()
    roster = roster.filter(group=group) if group else roster
    summary = ReleaseSummary(
        [enrolment for enrolment in roster if enrolment.user_id not in writers], policy=policy
    )
    for grading_state in sorted(grading_states, key=_get_name_sort_key):
        if grading_state.is_unenrolled:
            summary.unenrolled.append(grading_state)
        elif grading_state.grade:
            summary.released.append(grading_state)
            if grading_state.outdated_reasons:
                summary.outdated.append((grading_state, policy.get_hold_reasons(grading_state)))
        elif (hold := policy.get_hold(grading_state)).reasons:
            summary.held.append((grading_state, hold.reasons))
            if hold.is_rescoring:
                summary.rescoring.append(grading_state)
        else:
            summary.ready.append(grading_state)
    return summary


def _get_name_sort_key(grading_state: GradingState) -> tuple[str, str]:
    student = grading_state.essay.student
    surname = student.last_name if student else grading_state.essay.student_name.rpartition(" ")[2]
    return (surname or grading_state.name).casefold(), grading_state.name.casefold()
