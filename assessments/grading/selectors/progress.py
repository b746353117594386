"""Released trait scores across the assignments that share a rubric."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import NamedTuple
from uuid import UUID

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.rubrics import Rubric
from assessments.automated_scoring.models.scores import MachineScore
from assessments.courses.models import Enrolment
from assessments.grading.selectors.course_grades import CourseGrades
from corpora.schemas.rubric_levels import Level
from scoring.psychometrics.estimates import Estimate
from scoring.psychometrics.progress import estimate_mean, find_declines, find_weak_traits

MAX_FOCUS_TRAITS = 2


class TraitScore(NamedTuple):
    # The position on the scale that the score was released on, from 0 to 1.
    fraction: float
    label: str
    # True if a person gave the score, or read the essay and accepted it.
    is_read: bool
    # The graded essay, which a later one may have replaced.
    essay_id: int


class MeanScore(NamedTuple):
    prompt: Prompt
    # Of fractions of the scale.
    estimate: Estimate
    read_count: int


class FocusTrait(NamedTuple):
    trait: Trait
    # On the scale of `trait`.
    score: float
    next_level: Level | None


class SlippingStudent(NamedTuple):
    enrolment: Enrolment
    # Both are fractions of the scale, averaged over the traits.
    earlier_mean: float
    latest: float
    prompt: Prompt
    is_read: bool


@dataclass
class RubricProgress:
    rubric: Rubric
    # The latest assignment's version of each trait.
    traits: dict[UUID, Trait] = field(default_factory=dict)
    # By prompt, in chronological order, then by student id and trait.
    scores: dict[Prompt, dict[int, dict[UUID, TraitScore]]] = field(default_factory=dict)
    # The (minimum, maximum) of each scale that a trait's scores were released on.
    scales: dict[UUID, set[tuple[float, float]]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        """The rubric's title, or for an implicit rubric that of the first prompt in `scores`.

        An implicit rubric is named after a prompt that may be in another course or class.
        """
        return next(iter(self.scores)).title if self.rubric.is_implicit else self.rubric.title

    @cached_property
    def has_converted_scores(self) -> bool:
        """True if a score was released on another scale than its trait's latest."""
        return any(
            self.scales[uid] != {(trait.minimum, trait.maximum)}
            for uid, trait in self.traits.items()
        )

    def get_means(
        self, trait: Trait, student_ids: Collection[int] | None = None
    ) -> list[MeanScore]:
        """Return the mean of `trait` for each prompt that has a score of one of `student_ids`."""
        means = []
        for prompt, by_student in self.scores.items():
            scores = [
                by_trait[trait.uid]
                for student_id, by_trait in by_student.items()
                if trait.uid in by_trait and (student_ids is None or student_id in student_ids)
            ]
            if scores:
                estimate = estimate_mean([score.fraction for score in scores])
                means.append(MeanScore(prompt, estimate, sum(score.is_read for score in scores)))
        return means

    def get_student_scores(self, trait: Trait, student_id: int) -> dict[Prompt, TraitScore]:
        return {
            prompt: by_student[student_id][trait.uid]
            for prompt, by_student in self.scores.items()
            if trait.uid in by_student.get(student_id, ())
        }

    def get_class_focus(self) -> list[FocusTrait]:
        """Return the traits that are clearly weakest in the students' latest graded essays."""
        latest = {
            student_id: self._get_analytic_fractions(by_trait)
            for by_student in self.scores.values()
            for student_id, by_trait in by_student.items()
        }.values()
        return [
            self._build_focus(uid, fmean(essay[uid] for essay in latest if uid in essay))
            for uid in find_weak_traits(list(latest))[:MAX_FOCUS_TRAITS]
        ]

    def get_student_focus(self, student_id: int) -> FocusTrait | None:
        """Return the student's weakest trait over their last three essays, or None if all tie."""
        essays = [
            self._get_analytic_fractions(by_student[student_id])
            for by_student in self.scores.values()
            if student_id in by_student
        ][-3:]
        means = {
            uid: round(fmean(essay[uid] for essay in essays if uid in essay), 6)
            for uid in (essays[-1] if essays else ())
        }
        if len(set(means.values())) < 2:
            return None
        weakest = min(means, key=means.__getitem__)
        return self._build_focus(weakest, essays[-1][weakest])

    def get_slipping_students(self, enrolments: Collection[Enrolment]) -> list[SlippingStudent]:
        assignments = [
            {
                student_id: fmean(score.fraction for score in by_trait.values())
                for student_id, by_trait in by_student.items()
            }
            for by_student in self.scores.values()
        ]
        by_id = {enrolment.user_id: enrolment for enrolment in enrolments}
        students = []
        for student_id, index, earlier_mean, latest in find_declines(assignments):
            prompt = list(self.scores)[index]
            is_read = all(score.is_read for score in self.scores[prompt][student_id].values())
            students.append(
                SlippingStudent(by_id[student_id], earlier_mean, latest, prompt, is_read)
            )
        return students

    def _get_analytic_fractions(self, by_trait: dict[UUID, TraitScore]) -> dict[UUID, float]:
        return {
            uid: score.fraction
            for uid, score in by_trait.items()
            if not self.traits[uid].is_overall
        }

    def _build_focus(self, uid: UUID, fraction: float) -> FocusTrait:
        trait = self.traits[uid]
        score = convert_to_scale(fraction, trait)
        return FocusTrait(trait, score, trait.get_next_level(trait.scale.round_to_point(score)))


def convert_to_scale(fraction: float, trait: Trait) -> float:
    """Return the score at `fraction` of the scale of `trait`, clipped to that scale."""
    return round(trait.minimum + min(max(fraction, 0), 1) * (trait.maximum - trait.minimum), 2)


def build_progress(course_grades: CourseGrades) -> list[RubricProgress]:
    """Return the progress on each rubric that has a released score, the most used first."""
    by_rubric: dict[int, RubricProgress] = {}
    for prompt in course_grades.prompts:
        progress = by_rubric.setdefault(prompt.rubric_id, RubricProgress(prompt.rubric))
        traits = {trait.pk: trait for trait in prompt.traits.all()}
        for enrolment in course_grades.enrolments:
            grade = course_grades.grades.get((enrolment.user_id, prompt.pk))
            for mark in grade.marks if grade else ():
                if grade is None or (trait := traits.get(mark["trait_id"])) is None:
                    continue
                minimum, maximum = mark["minimum"], mark["maximum"]
                progress.traits[trait.uid] = trait
                progress.scales.setdefault(trait.uid, set()).add((minimum, maximum))
                by_trait = progress.scores.setdefault(prompt, {}).setdefault(enrolment.user_id, {})
                by_trait[trait.uid] = TraitScore(
                    (mark["value"] - minimum) / (maximum - minimum),
                    mark["label"],
                    mark["by_person"] or grade.reviewed,
                    grade.submission_id,
                )
    return sorted(
        (progress for progress in by_rubric.values() if progress.scores),
        key=lambda progress: -len(progress.scores),
    )


def get_machine_intervals(
    essay_ids: Collection[int],
) -> dict[tuple[int, UUID], tuple[float, float]]:
    """Return the machine's 90% intervals as fractions of the scale, by essay id and trait."""
    scores = MachineScore.objects.filter_current().filter(submission__in=essay_ids)
    columns = ("submission", "trait__uid", "low", "high", "trait__minimum", "trait__maximum")
    return {
        (essay_id, uid): ((low - start) / (end - start), (high - start) / (end - start))
        for essay_id, uid, low, high, start, end in scores.values_list(*columns)
        if low is not None and high is not None
    }
