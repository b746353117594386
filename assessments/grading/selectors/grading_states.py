"""Each essay's grading state. A human score overrides an accepted one, then the machine's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sumprod
from statistics import fmean

from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import ConditionCode, Submission
from assessments.assignments.selectors.rubrics import get_counted_traits
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.courses.models import Enrolment
from assessments.grading.models import AcceptedEssay, Grade, RegradeRequest, Review
from assessments.grading.selectors.grade_records import (
    EssayIds,
    find_outdated_grades,
    get_grades_of_record,
)
from assessments.ratings.models.ratings import ResolvedScore


@dataclass(frozen=True)
class SuggestedScore:
    """The machine score and its interval, adjusted for the student's exemptions."""

    score: float
    low: float
    high: float


def build_suggestion(
    machine: MachineScore | None, without_mechanics: bool
) -> SuggestedScore | None:
    if machine is None or None in (machine.score, machine.low, machine.high):
        return None
    points = [value or 0.0 for value in (machine.score, machine.low, machine.high)]
    # An exemption removes a negative mechanics contribution, and keeps a positive one.
    if without_mechanics and (explanation := machine.explanation):
        penalty = max(0.0, -explanation["shares"].get("mechanics", 0.0))
        scale = machine.trait.scale
        gain = max(0.0, scale.round_to_point((machine.raw or 0.0) + penalty) - points[0])
        points = [scale.round_to_point(point + gain) for point in points]
    return SuggestedScore(*points)


@dataclass(frozen=True)
class TraitGradingState:
    trait: Trait
    human: ResolvedScore | None
    accepted: float | None
    machine: MachineScore | None
    suggestion: SuggestedScore | None
    # The machine score that a teacher accepted without reading the essay.
    bulk_accepted: float | None = None

    @property
    def is_settled(self) -> bool:
        """True if a person has given or accepted the score."""
        return self.human is not None or self.accepted is not None

    @property
    def value(self) -> float | None:
        if self.human:
            return self.human.value
        if self.accepted is not None:
            return self.accepted
        if self.bulk_accepted is not None:
            return self.bulk_accepted
        return self.suggestion.score if self.suggestion else None

    @property
    def label(self) -> str:
        if self.value is None:
            return ""
        in_points = self.trait.notation == Trait.Notation.POINTS
        return self.trait.format_score(self.value) + (
            f" of {self.trait.maximum:g}" if in_points else ""
        )

    @property
    def code(self) -> str:
        """The display name of the code that explains a missing value, or ""."""
        coded = self.human or self.machine
        return coded.get_code_display() if coded and self.value is None else ""


@dataclass(frozen=True)
class GradeTotal:
    points: float
    out_of: float
    label: str


def _is_averaged(counted: Sequence[Trait]) -> bool:
    """Return True for letters or percentages on one scale. Points are summed instead."""
    scales = {(trait.notation, trait.minimum, trait.maximum) for trait in counted}
    return len(scales) == 1 and counted[0].notation != Trait.Notation.POINTS


def get_max_points(rubric: Sequence[Trait]) -> float:
    counted = get_counted_traits(rubric)
    if _is_averaged(counted):
        return counted[0].maximum
    return round(sum(trait.weight * trait.maximum for trait in counted), 2)


def compute_total(
    rubric: Sequence[Trait], values: Mapping[Trait, float | None]
) -> GradeTotal | None:
    """Return the grade, or None if a counted trait's value is None.

    It is the weighted sum of points, or the weighted mean of letters or percentages.
    A trait absent from `values`, as for an exempt student, is prorated from the others.
    """
    counted = get_counted_traits(rubric)
    applicable_traits = [trait for trait in counted if trait in values]
    scores = [value for trait in applicable_traits if (value := values[trait]) is not None]
    if not applicable_traits or len(scores) < len(applicable_traits):
        return None
    max_points = get_max_points(rubric)
    weights = [trait.weight for trait in applicable_traits]
    if _is_averaged(counted):
        mean = round(fmean(scores, weights), 2)
        return GradeTotal(mean, max_points, counted[0].format_score(mean))
    applicable_maximum = sumprod((trait.maximum for trait in applicable_traits), weights)
    proration = max_points / applicable_maximum if applicable_maximum else 1
    points = round(sumprod(scores, weights) * proration, 2)
    return GradeTotal(points, max_points, f"{points:g} of {max_points:g}")


@dataclass(frozen=True)
class GradingState:
    essay: Submission
    enrolment: Enrolment | None
    rubric: Sequence[Trait]
    # One for each trait that applies to this student.
    marks: Sequence[TraitGradingState]
    review: Review | None
    # The grade of record. It may have been released for an essay that this one replaced.
    grade: Grade | None
    # The flags that are not dismissed.
    flags: Sequence[Flag]
    regrade_request: RegradeRequest | None
    # Why `grade` is out of date. Empty if it is not.
    outdated_reasons: Sequence[str] = ()

    @property
    def is_released(self) -> bool:
        """True if `grade` was released or kept for this essay, not only for an earlier one."""
        if self.grade is None:
            return False
        return self.essay.pk in (self.grade.submission_id, self.grade.inputs.get("essay_id"))

    @property
    def is_unenrolled(self) -> bool:
        """True if the essay's student has been removed from the course."""
        return self.essay.student_id is not None and self.enrolment is None

    @property
    def comment(self) -> str:
        """The latest review's comment, or else the released one."""
        source = self.review or self.grade
        return source.comment if source else ""

    @property
    def human_code(self) -> str:
        """The `Code` that a person gave instead of a score that the total needs, or ""."""
        if self.total is not None or not self.is_settled:
            return ""
        return next((mark.human.code for mark in self.marks if mark.human and mark.human.code), "")

    @property
    def pending_label(self) -> str:
        """The label that a release would give now, or "" if there is neither total nor code."""
        if self.total is not None:
            return self.total.label
        return (
            f"No score: {ConditionCode(self.human_code).label.lower()}" if self.human_code else ""
        )

    @cached_property
    def total(self) -> GradeTotal | None:
        return compute_total(self.rubric, {mark.trait: mark.value for mark in self.marks})

    @cached_property
    def machine_total(self) -> GradeTotal | None:
        values = {m.trait: m.suggestion.score if m.suggestion else None for m in self.marks}
        return compute_total(self.rubric, values)

    @property
    def sole_mark(self) -> TraitGradingState | None:
        """The entry of `marks` that alone determines the grade, or None."""
        counted = get_counted_traits(self.rubric)
        return next((mark for mark in self.marks if [mark.trait] == list(counted)), None)

    @property
    def is_settled(self) -> bool:
        return all(mark.is_settled for mark in self.marks)

    @property
    def is_accepted_unread(self) -> bool:
        """True if every score that no person has read was accepted in bulk, and there is one."""
        unread = [mark for mark in self.marks if not mark.is_settled]
        return bool(unread) and all(mark.bulk_accepted is not None for mark in unread)

    @property
    def is_provisional(self) -> bool:
        return any(mark.machine and mark.machine.provisional for mark in self.marks)

    @property
    def is_hand_graded(self) -> bool:
        return self.enrolment is not None and self.enrolment.exempt_from_machine

    @property
    def code(self) -> str:
        if self.total is not None:
            return ""
        by_person = (mark.code for mark in self.marks if mark.human)
        codes = (*by_person, self.essay.get_code_display(), *(mark.code for mark in self.marks))
        return next(filter(None, codes), "")

    @property
    def spans(self) -> list[list[int]]:
        return [span for flag in self.flags for span in flag.spans]

    @property
    def name(self) -> str:
        return self.essay.writer or self.essay.external_id


def get_grading_state(essay: Submission) -> GradingState:
    return get_grading_states(essay.prompt, [essay], with_explanations=True)[0]


def get_grading_states(
    prompt: Prompt, essays: Iterable[Submission], with_explanations: bool = False
) -> list[GradingState]:
    """Return the state of each of `essays`, in a fixed number of queries.

    For more than a page of essays, pass a queryset and not a list.
    """
    rows = list(essays)
    essay_ids: EssayIds = (
        essays.values("pk") if isinstance(essays, QuerySet) else [row.pk for row in rows]
    )
    essay_filter = {"submission__in": essay_ids}
    rubric = list(prompt.traits.all())
    writers = prompt.submissions.filter(pk__in=essay_ids).values("student")
    enrolments = {
        record.user_id: record
        for record in prompt.course.get_student_enrolments().filter(user__in=writers)
    }
    scores = MachineScore.objects.filter_current().filter(**essay_filter)
    scores = scores if with_explanations else scores.defer("explanation")
    machine = {(score.submission_id, score.trait_id): score for score in scores}
    human = {(s.submission_id, s.trait_id): s for s in ResolvedScore.objects.filter(**essay_filter)}
    reviews = {review.submission_id: review for review in Review.objects.filter(**essay_filter)}
    accepted_scores = {
        row.submission_id: row.get_scores(rubric)
        for row in AcceptedEssay.objects.filter_in_force().filter(**essay_filter)
    }
    grades = get_grades_of_record(essay_ids)
    outdated_reasons = find_outdated_grades(essay_ids, grades)
    regrade_requests = {
        record.submission_id: record
        for record in RegradeRequest.objects.filter(answered_at=None, **essay_filter)
    }
    flags = defaultdict(list)
    for flag in Flag.objects.filter(**essay_filter).exclude(state=Flag.State.DISMISSED):
        flags[flag.submission_id].append(flag)

    def build_state(essay: Submission) -> GradingState:
        enrolment, review = enrolments.get(essay.student_id or 0), reviews.get(essay.pk)
        exempt = enrolment is not None and enrolment.exempt_from_mechanics
        is_hand_graded = enrolment is not None and enrolment.exempt_from_machine
        bulk_accepted = {} if exempt or is_hand_graded else accepted_scores.get(essay.pk, {})
        marks = []
        for trait in [t for t in rubric if not (exempt and t.is_mechanics)] or rubric:
            key = essay.pk, trait.pk
            score = None if is_hand_graded else machine.get(key)
            accepted = review.accepted.get(str(trait.pk)) if review else None
            if accepted is not None and not trait.scale.is_in_range(accepted):
                accepted = None
            suggestion = build_suggestion(score, exempt)
            marks.append(
                TraitGradingState(
                    trait, human.get(key), accepted, score, suggestion, bulk_accepted.get(trait)
                )
            )
        return GradingState(
            *(essay, enrolment, rubric, marks, review),
            *(grades.get(essay.pk), flags[essay.pk], regrade_requests.get(essay.pk)),
            outdated_reasons.get(essay.pk, ()),
        )

    return [build_state(essay) for essay in rows]
