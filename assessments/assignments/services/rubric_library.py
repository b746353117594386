"""Saving, duplicating and deleting the rubrics of the library."""

import hashlib
import json
from collections.abc import Collection, Sequence

from django.contrib.auth.models import User
from django.db import transaction

from assessments.assignments.models.prompts import MAX_DESCRIPTION_CHARACTERS, Prompt, Trait
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.permissions.access import get_managed_prompts_for
from assessments.assignments.selectors.rubrics import (
    build_traits,
    instantiate_traits,
    serialize_definition,
)
from assessments.assignments.services import prompts, rubrics
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import check_text, validate_model
from scoring.errors import InputError

CONTENT_FIELDS = ("title", "description", "genre", "definition")


def get_revision(rubric: Rubric) -> str:
    """Return a hash of the content of `rubric`. Sharing and archiving do not change it."""
    content = json.dumps([getattr(rubric, name) for name in CONTENT_FIELDS], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:32]


@transaction.atomic
def save_rubric(
    rubric: Rubric,
    traits: Sequence[Trait] | None,
    actor: User,
    *,
    revision: str = "",
    prompt_ids: Collection[int] = (),
) -> Rubric:
    """Save the title, description and genre of `rubric`, and `traits` unless that is None.

    Only the prompts `prompt_ids`, which `actor` must manage, take the saved version. Raises
    `StaleRevisionError` if a non-empty `revision` is not that of the stored rubric.
    """
    check_text("The description", rubric.description, MAX_DESCRIPTION_CHARACTERS)
    validate_model(rubric)
    # Prompts are locked before their rubric, as in `save_prompt`.
    managed = get_managed_prompts_for(actor).filter(rubric=rubric.pk or 0, pk__in=prompt_ids)
    locked_prompts = [Prompt.lock_row(pk) for pk in sorted(managed.values_list("pk", flat=True))]
    if unknown_ids := {*prompt_ids} - {row.pk for row in locked_prompts}:
        raise RefusedError(
            Refusal.UNKNOWN_PROMPT,
            f"You manage no assignment {min(unknown_ids)} that uses this rubric.",
        )
    saved = _lock_rubric(rubric) if rubric.pk else rubric
    if revision and revision != get_revision(saved):
        raise prompts.StaleRevisionError(
            "This rubric was changed elsewhere after you opened it, so nothing was saved."
        )
    saved.title, saved.description, saved.genre = rubric.title, rubric.description, rubric.genre
    if traits is not None:
        rubrics.validate_traits(traits)
        saved.set_definition(list(map(serialize_definition, traits)))
    if not saved.pk:
        saved.owner = actor
    _save_in_library(saved, actor)
    for prompt in locked_prompts:
        try:
            prompt_traits = instantiate_traits(prompt, build_traits(saved.definition))
            prompts.save_prompt(prompt, prompt_traits, actor=actor, infer_overall=False)
        except InputError as error:
            raise RefusedError(
                Refusal.TRAIT_IN_USE, f'"{prompt.title}" cannot take this version. {error}'
            ) from error
    saved.refresh_from_db()
    return saved


@transaction.atomic
def set_rubric_flags(
    rubric: Rubric, actor: User, *, is_shared: bool | None = None, is_archived: bool | None = None
) -> Rubric:
    """Share or archive `rubric`, or undo that. The prompts that use it are not affected."""
    saved = _lock_rubric(rubric)
    saved.is_shared = saved.is_shared if is_shared is None else is_shared
    saved.is_archived = saved.is_archived if is_archived is None else is_archived
    _save_in_library(saved, actor)
    return saved


def duplicate_rubric(original: Rubric, actor: User, title: str = "") -> Rubric:
    """Create a private rubric of `actor` with the content of `original`, and no prompts."""
    copy = Rubric(
        title=title or f"{original.title[:193]} (copy)",
        description=original.description,
        genre=original.genre,
    )
    return save_rubric(copy, build_traits(original.definition), actor)


@transaction.atomic
def get_or_create_template_copy(template: Rubric, actor: User) -> Rubric:
    """Return the copy that `actor` has of the built-in rubric `template`, with unchanged traits."""
    copies = actor.rubrics.filter(template_key=template.template_key, is_archived=False)
    existing = next((copy for copy in copies if copy.definition == template.definition), None)
    return existing or save_rubric(template, None, actor)


@transaction.atomic
def delete_rubric(rubric: Rubric) -> None:
    saved = _lock_rubric(rubric)
    if prompt_count := Prompt.with_hidden.filter(rubric=saved).count():
        raise RefusedError(
            Refusal.RUBRIC_IN_USE,
            f'"{saved.title}" cannot be deleted while assignments use it ({prompt_count}). '
            "Archive it instead.",
        )
    saved.delete()


def _lock_rubric(rubric: Rubric) -> Rubric:
    locked = Rubric.objects.select_for_update(no_key=True).filter(pk=rubric.pk).first()
    if locked is None:
        raise InputError(f'"{rubric.title}" has been deleted.')
    return locked


def _save_in_library(rubric: Rubric, actor: User) -> None:
    # Without an owner, a listed rubric would be unreachable after its last prompt is deleted.
    if rubric.owner_id is None and not actor.is_superuser:
        rubric.owner = actor
    rubric.is_implicit = False
    rubric.save()
