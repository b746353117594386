"""The effect that a new version of a shared rubric would have on each prompt that uses it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.permissions.access import get_managed_prompts_for
from assessments.assignments.selectors.rubrics import (
    instantiate_traits,
    is_rubric_current,
    serialize_definition,
)
from assessments.grading.selectors.rubric_preview import RubricPreview, preview_rubric_change
from scoring.errors import InputError


@dataclass(frozen=True)
class PromptUpdate:
    prompt: int
    title: str
    course_name: str
    # False if the prompt has an earlier version or adapted traits, which the update would replace.
    is_current: bool
    # True if the user is enrolled in the course, and the update loses no edit or grade.
    is_recommended: bool
    # None if the prompt cannot take the version. `error` then gives the reason.
    effect: RubricPreview | None
    error: str


@dataclass(frozen=True)
class RubricUpdatePreview:
    prompts: list[PromptUpdate]
    # The prompts in courses that the user does not manage. They never change.
    other_prompt_count: int

    def get_digest(self, traits: Sequence[Trait]) -> str:
        """Return a hash by which a form confirms this preview of `traits`, and no other."""
        content = [serialize_definition(trait) | {"uid": None} for trait in traits]
        return hashlib.sha256(repr((self, content)).encode()).hexdigest()[:32]


def preview_rubric_update(
    rubric: Rubric, traits: Sequence[Trait], user: User
) -> RubricUpdatePreview:
    """Preview `traits` on each prompt of `rubric` that `user` manages. Nothing is saved."""
    managed = get_managed_prompts_for(user).filter(rubric=rubric).order_by("-pk")
    enrolled_course_ids = set(user.enrolments.values_list("course", flat=True))
    updates = []
    for prompt in managed.select_related("course", "rubric").prefetch_related("traits"):
        try:
            effect, error = preview_rubric_change(prompt, instantiate_traits(prompt, traits)), ""
        except InputError as rejection:
            effect, error = None, str(rejection)
        is_current = is_rubric_current(prompt)
        is_harmless = effect is not None and not effect.needs_confirmation
        is_recommended = is_current and is_harmless and prompt.course_id in enrolled_course_ids
        updates.append(
            PromptUpdate(
                prompt.pk,
                prompt.title,
                prompt.course.name,
                is_current,
                is_recommended,
                effect,
                error,
            )
        )
    return RubricUpdatePreview(updates, rubric.prompts.count() - len(updates))
