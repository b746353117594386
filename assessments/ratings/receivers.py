"""Receivers of `assessments.core.signals`."""

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.ratings.services import plans, ratings


def copy_plan(original: Prompt, copy: Prompt, **_: object) -> None:
    plans.copy_plan(original, copy)


def resolve_ratings(trait: Trait, **_: object) -> None:
    ratings.recompute_resolved_scores(trait)
