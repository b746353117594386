"""Released trait scores over the prompts that share a rubric, for a class or a student.

Each score is on the scale that its trait has in the latest prompt.
"""

from typing import TypedDict

from assessments.accounts.models.tokens import Scope
from assessments.api.classes import ClassFilterSerializer, find_students
from assessments.api.operations import ApiCall, Reply, declare_operation
from assessments.assignments.models.prompts import Trait
from assessments.courses.models import Enrolment
from assessments.courses.permissions import get_managed_courses_for, get_managed_students_for
from assessments.grading.selectors.course_grades import load_course_grades
from assessments.grading.selectors.progress import (
    FocusTrait,
    MeanScore,
    RubricProgress,
    build_progress,
    convert_to_scale,
)


class FocusTraitBody(TypedDict):
    trait: str
    score: float
    # The descriptor of the next level, if the trait has one.
    next_level: str | None


class TraitScaleBody(TypedDict):
    trait: str
    minimum: float
    maximum: float


class MeanScoreBody(TypedDict):
    prompt: int
    mean: float | None
    # The 95% confidence interval of the mean, if there are enough essays.
    low: float | None
    high: float | None
    essay_count: int
    reviewed_count: int


class TraitMeansBody(TraitScaleBody):
    means: list[MeanScoreBody]


class SlippingStudentBody(TypedDict):
    enrolment: int
    student: str
    prompt: int
    # Fractions of the scale, averaged over the traits.
    earlier_mean: float
    latest: float
    reviewed: bool


class ClassRubricProgressBody(TypedDict):
    rubric: int
    title: str
    traits: list[TraitMeansBody]
    focus: list[FocusTraitBody]
    slipping: list[SlippingStudentBody]


class CourseProgressBody(TypedDict):
    rubrics: list[ClassRubricProgressBody]


class ProgressScoreBody(TypedDict):
    prompt: int
    submission: int
    score: float
    # As it was released.
    label: str
    reviewed: bool


class TraitScoresBody(TraitScaleBody):
    scores: list[ProgressScoreBody]


class StudentRubricProgressBody(TypedDict):
    rubric: int
    title: str
    traits: list[TraitScoresBody]
    focus: FocusTraitBody | None


class StudentProgressBody(TypedDict):
    rubrics: list[StudentRubricProgressBody]


def _serialize_scale(trait: Trait) -> TraitScaleBody:
    return {"trait": trait.name, "minimum": trait.minimum, "maximum": trait.maximum}


def _serialize_focus(focus: FocusTrait) -> FocusTraitBody:
    descriptor = focus.next_level.descriptor if focus.next_level else None
    return {"trait": focus.trait.name, "score": focus.score, "next_level": descriptor}


def _serialize_mean(trait: Trait, mean: MeanScore) -> MeanScoreBody:
    value, low, high = (
        None if fraction is None else convert_to_scale(fraction, trait)
        for fraction in (mean.estimate.value, mean.estimate.low, mean.estimate.high)
    )
    return {
        "prompt": mean.prompt.pk,
        "mean": value,
        "low": low,
        "high": high,
        "essay_count": mean.estimate.n,
        "reviewed_count": mean.read_count,
    }


def _serialize_class_progress(
    progress: RubricProgress, enrolments: list[Enrolment]
) -> ClassRubricProgressBody:
    return {
        "rubric": progress.rubric.pk,
        "title": progress.title,
        "traits": [
            {
                **_serialize_scale(trait),
                "means": [_serialize_mean(trait, mean) for mean in progress.get_means(trait)],
            }
            for trait in progress.traits.values()
        ],
        "focus": list(map(_serialize_focus, progress.get_class_focus())),
        "slipping": [
            {
                "enrolment": student.enrolment.pk,
                "student": student.enrolment.user.username,
                "prompt": student.prompt.pk,
                "earlier_mean": student.earlier_mean,
                "latest": student.latest,
                "reviewed": student.is_read,
            }
            for student in progress.get_slipping_students(enrolments)
        ],
    }


@declare_operation(
    Scope.GRADEBOOK,
    {200: CourseProgressBody},
    get_queryset=get_managed_courses_for,
    query=ClassFilterSerializer,
)
def get_course_progress(call: ApiCall) -> Reply:
    """Read each trait's mean released score by prompt, the weakest traits, and who is slipping."""
    students = find_students(call.instance, call.query.get("class_id"))
    course_grades = load_course_grades(call.instance, students)
    return 200, {
        "rubrics": [
            _serialize_class_progress(progress, course_grades.enrolments)
            for progress in build_progress(course_grades)
        ]
    }


def _serialize_trait_scores(
    progress: RubricProgress, trait: Trait, student_id: int
) -> TraitScoresBody:
    return {
        **_serialize_scale(trait),
        "scores": [
            {
                "prompt": prompt.pk,
                "submission": score.essay_id,
                "score": convert_to_scale(score.fraction, trait),
                "label": score.label,
                "reviewed": score.is_read,
            }
            for prompt, score in progress.get_student_scores(trait, student_id).items()
        ],
    }


def _serialize_student_progress(
    progress: RubricProgress, student_id: int
) -> StudentRubricProgressBody:
    focus = progress.get_student_focus(student_id)
    return {
        "rubric": progress.rubric.pk,
        "title": progress.title,
        "traits": [
            _serialize_trait_scores(progress, trait, student_id)
            for trait in progress.traits.values()
        ],
        "focus": _serialize_focus(focus) if focus else None,
    }


@declare_operation(
    Scope.GRADEBOOK, {200: StudentProgressBody}, get_queryset=get_managed_students_for
)
def get_student_progress(call: ApiCall) -> Reply:
    """Read a student's released scores by trait and prompt, and their weakest trait."""
    enrolment, course = call.instance, call.instance.course
    students = course.get_student_enrolments().filter(pk=enrolment.pk)
    return 200, {
        "rubrics": [
            _serialize_student_progress(progress, enrolment.user_id)
            for progress in build_progress(load_course_grades(course, students))
        ]
    }
