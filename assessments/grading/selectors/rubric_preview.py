"""The effect that a change of a rubric's structure would have, computed before it is saved."""

import hashlib
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.selectors.rubrics import get_counted_traits
from assessments.assignments.services import rubrics
from assessments.automated_scoring.selectors.pool_sources import PoolPolicy
from assessments.grading.selectors.grading_states import (
    GradingState,
    get_grading_states,
    get_max_points,
)
from assessments.ratings.models.ratings import ResolvedScore


@dataclass(frozen=True)
class AffectedEssay:
    id: int
    name: str


@dataclass(frozen=True)
class LostCalibration:
    """Grades of earlier terms that the trait's model can no longer learn from."""

    trait: str
    essay_count: int


@dataclass(frozen=True)
class RubricPreview:
    changes: list[str]
    # Released grades that are up to date now and would not be.
    outdated_grade_count: int
    # Essays that a person has finished scoring, and that would lack a score.
    unscored_essays: list[AffectedEssay]
    # Essays whose score from a person would keep its number on a changed scale.
    rescaled_essays: list[AffectedEssay]
    lost_calibration: list[LostCalibration]
    # False if the prompt has no essay and loses no calibration, or the structure is unchanged.
    needs_confirmation: bool

    def get_digest(self) -> str:
        """Return a hash by which a form confirms this preview and no other."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:32]


@transaction.atomic
def preview_rubric_change(prompt: Prompt, traits: Sequence[Trait]) -> RubricPreview:
    """Save `traits` in a transaction that is rolled back, and compare the grades.

    `traits` is not modified. Raises `InputError` for a rubric that `save_traits` rejects.
    """
    prompt, traits = Prompt.lock_row(prompt.pk), deepcopy(list(traits))
    old_traits = list(prompt.traits.all())
    serialized = (list(map(rubrics.serialize_trait, rows)) for rows in (old_traits, traits))
    if rubrics.has_same_structure(*serialized):
        return RubricPreview([], 0, [], [], [], needs_confirmation=False)
    essays = prompt.submissions.filter(replacement=None).select_related("student").defer("text")
    before = get_grading_states(prompt, essays)
    rubrics.save_traits(prompt, traits, None)
    pairs = list(zip(before, get_grading_states(prompt, essays), strict=True))
    new_by_pk = {trait.pk: trait for trait in traits}
    rescaled = [
        trait
        for trait in old_traits
        if trait.pk in new_by_pk and new_by_pk[trait.pk].scale != trait.scale
    ]
    new_uids = {trait.uid for trait in traits}
    removed = [trait for trait in old_traits if trait.uid not in new_uids]
    lost_calibration = [
        LostCalibration(trait.name, essay_count)
        for trait in dict.fromkeys((*rescaled, *removed))
        if (essay_count := _count_earlier_grades(prompt, trait))
    ]
    transaction.set_rollback(True)
    changes = _describe_changes(old_traits, traits)
    if count := sum(old.is_accepted_unread and not new.is_accepted_unread for old, new in pairs):
        noun = "essay" if count == 1 else "essays"
        changes.append(f"The acceptance of {count:,} unread {noun} is cancelled.")
    return RubricPreview(
        changes=changes,
        outdated_grade_count=sum(
            bool(new.outdated_reasons and not old.outdated_reasons) for old, new in pairs
        ),
        unscored_essays=[
            _build_affected_essay(old)
            for old, new in pairs
            if old.is_settled and not new.is_settled
        ],
        rescaled_essays=[
            _build_affected_essay(old)
            for old in before
            if any(mark.is_settled and mark.trait in rescaled for mark in old.marks)
        ],
        lost_calibration=lost_calibration,
        needs_confirmation=bool(changes and (before or lost_calibration)),
    )


def _build_affected_essay(grading_state: GradingState) -> AffectedEssay:
    return AffectedEssay(grading_state.essay.pk, grading_state.name)


def _count_earlier_grades(prompt: Prompt, trait: Trait) -> int:
    sources = PoolPolicy(prompt.rubric_id).get_sources(prompt)
    same_trait = Q(trait__uid=trait.uid, trait__prompt__in=sources)
    same_scale = Q(
        trait__minimum=trait.minimum, trait__maximum=trait.maximum, trait__step=trait.step
    )
    scores = ResolvedScore.objects.filter(same_trait, same_scale, submission__replacement=None)
    return scores.exclude(value=None).count()


def _describe_changes(old_traits: Sequence[Trait], new_traits: Sequence[Trait]) -> list[str]:
    old_by_pk = {trait.pk: trait for trait in old_traits}
    changes = []
    for new in new_traits:
        old = old_by_pk.pop(new.pk, None)
        if old is None:
            changes.append(f"{new.name} is added, scored {_describe_trait(new)}.")
        elif _describe_trait(old) != _describe_trait(new):
            changes.append(
                f"{new.name} is scored {_describe_trait(new)}. It was {_describe_trait(old)}."
            )
        elif old.uid != new.uid:
            changes.append(f"{new.name} keeps its scores, as a trait of the chosen rubric.")
    changes += (f"{trait.name} is removed." for trait in old_by_pk.values())
    old_counted, new_counted = (
        ({trait.pk for trait in get_counted_traits(traits)}, get_max_points(traits))
        for traits in (old_traits, new_traits)
    )
    if old_counted != new_counted:
        changes.append(
            f"The grade is {_describe_grade(new_traits)}. It was {_describe_grade(old_traits)}."
        )
    return changes


def _describe_trait(trait: Trait) -> str:
    parts = [", ".join(trait.letters) or trait.scale_label]
    if trait.step != 1:
        parts.append(f"in steps of {trait.step:g}")
    if trait.rater_scale != trait.scale:
        parts.append(f"rated {trait.rater_scale}")
    if trait.resolution != Trait.Resolution.MEAN:
        parts.append(f"as {trait.get_resolution_display().lower()}")
    if trait.weight != 1:
        parts.append(f"with weight {trait.weight:g}")
    if trait.is_mechanics:
        parts.append("as mechanics")
    return ", ".join(parts)


def _describe_grade(traits: Sequence[Trait]) -> str:
    counted = get_counted_traits(traits)
    source = f"{counted[0].name} alone" if len(counted) == 1 else f"from {len(counted)} traits"
    in_letters = counted[0].notation == Trait.Notation.LETTERS
    return source if in_letters else f"{source}, out of {get_max_points(traits):g}"
