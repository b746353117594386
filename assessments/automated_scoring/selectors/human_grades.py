"""The human grades that train models, and who gave them. An accepted machine score is not one."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256

from django.db.models import Exists, OuterRef, Q, QuerySet

from assessments.assignments.models.batches import build_published_filter
from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.selectors.pool_sources import get_main_teacher_id
from assessments.courses.models import Enrolment


@dataclass
class HumanGrade:
    """The fields of `scoring.task.Essay` that describe a grade. Codes leave `scores` empty."""

    scores: dict[str, float] = field(default_factory=dict)
    ratings: dict[str, tuple[float, ...]] = field(default_factory=dict)
    grader: str = ""


def is_author_enrolled(**conditions: bool) -> Exists:
    """Return the condition that the outer submission's student has a matching enrolment."""
    enrolments = Enrolment.objects.filter(
        user=OuterRef("student"), course=OuterRef("prompt__course")
    )
    return Exists(enrolments.filter(**conditions))


def get_training_submissions(prompts: Collection[Prompt]) -> QuerySet[Submission]:
    """Return the essays and pasted anchors of `prompts` that may train their own prompt."""
    return Submission.with_hidden.filter(
        build_published_filter(),
        ~is_author_enrolled(exempt_from_machine=True),
        ~Q(origin=Submission.Origin.ANCHOR, anchor=None),
        prompt__in=prompts,
        code="",
        replacement=None,
    )


def get_shareable_submissions(prompts: Collection[Prompt]) -> QuerySet[Submission]:
    """Return those of `get_training_submissions` that may also train another prompt.

    The grade of an essay with a confirmed flag may be a penalty, which its text does not explain.
    """
    confirmed = Flag.objects.filter(submission=OuterRef("pk"), state=Flag.State.CONFIRMED)
    return get_training_submissions(prompts).filter(~Exists(confirmed))


def filter_graded(essays: QuerySet[Submission], traits: Collection[Trait]) -> QuerySet[Submission]:
    """Return the pasted anchors among `essays`, and those with a score on one of `traits`."""
    scored = Submission.with_hidden.filter(
        pk=OuterRef("pk"),
        resolved_scores__trait__in=list(traits),
        resolved_scores__value__isnull=False,
    )
    return essays.filter(Exists(scored) | Q(origin=Submission.Origin.ANCHOR))


def load_grades(
    essays: QuerySet[Submission], shared_traits: Mapping[Trait, Trait]
) -> dict[int, HumanGrade]:
    """Return the grade of each of `essays` that has a score or a code, by primary key.

    `shared_traits` maps each trait to read to the trait whose `model_key` names its scores.
    """
    model_keys = {trait.pk: target.model_key for trait, target in shared_traits.items()}
    grades: dict[int, HumanGrade] = defaultdict(HumanGrade)
    rater_keys: dict[tuple[int, int], set[int | str]] = defaultdict(set)
    columns = ("resolved_scores__trait", "resolved_scores__value", "resolved_scores__reads")
    rows = essays.filter(resolved_scores__trait__in=model_keys)
    for pk, course_id, trait_id, value, reads in rows.values_list("pk", "prompt__course", *columns):
        grade = grades[pk]
        if value is not None:
            grade.scores[model_keys[trait_id]] = value
            rater_keys[pk, course_id].update(rater_key for rater_key, _ in reads)
            if reads:
                grade.ratings[model_keys[trait_id]] = tuple(read for _, read in reads)
    final_rater_ids = _get_final_rater_ids(essays)
    get_teacher_key = cache(get_default_grader)
    for (pk, course_id), keys in rater_keys.items():
        if pk in final_rater_ids:
            grades[pk].grader = str(final_rater_ids[pk])
        elif len(keys) == 1:
            grades[pk].grader = _format_grader(keys.pop(), course_id)
        elif not keys:
            grades[pk].grader = get_teacher_key(course_id)
    return grades | _load_anchor_grades(essays, shared_traits)


def load_shareable_grades(
    essays: QuerySet[Submission], shared_traits: Mapping[Trait, Trait]
) -> dict[int, HumanGrade]:
    """Return those of `load_grades` that have a score which another prompt can learn from.

    The mechanics of a student who is exempt from them are not graded to the common standard.
    """
    grades = load_grades(essays, shared_traits)
    if mechanics := [trait for trait in shared_traits if trait.is_mechanics]:
        exempt = essays.filter(is_author_enrolled(exempt_from_mechanics=True))
        for pk, prompt_id in exempt.values_list("pk", "prompt"):
            for trait in mechanics:
                if pk in grades and trait.prompt_id == prompt_id:
                    grades[pk].scores.pop(shared_traits[trait].model_key, None)
                    grades[pk].ratings.pop(shared_traits[trait].model_key, None)
    return {pk: grade for pk, grade in grades.items() if grade.scores}


def get_default_grader(course_id: int) -> str:
    """Return the `Essay.grader` of the course's main teacher, or "" if it has none."""
    return str(get_main_teacher_id(course_id) or "")


def _format_grader(rater_key: int | str, course_id: int) -> str:
    """Return an account's id, or a hash of an imported label, which is local to its course."""
    if isinstance(rater_key, int):
        return str(rater_key)
    return sha256(f"{course_id}/{rater_key}".encode()).hexdigest()[:16]


def _get_final_rater_ids(essays: QuerySet[Submission]) -> dict[int, int]:
    """Return the account that gave each essay's latest final score, where it has one."""
    rated = essays.filter(
        ratings__is_final=True, ratings__withdrawn=False, ratings__rater__isnull=False
    )
    rows = sorted(rated.values_list("ratings__pk", "pk", "ratings__rater"))
    return {pk: rater_id for _, pk, rater_id in rows}


def _load_anchor_grades(
    essays: QuerySet[Submission], shared_traits: Mapping[Trait, Trait]
) -> dict[int, HumanGrade]:
    """Return the agreed scores of pasted anchors, on the reported scale. They have no ratings."""
    anchors = essays.filter(origin=Submission.Origin.ANCHOR).select_related("anchor").defer("text")
    return {
        essay.pk: HumanGrade(
            {
                target.model_key: trait.resolution_rule.combine_ratings([score])
                for trait, target in shared_traits.items()
                if trait.prompt_id == essay.prompt_id
                and (score := essay.anchor.get_agreed_score(trait)) is not None
                and trait.rater_scale.has_point(score)
            }
        )
        for essay in anchors
    }
