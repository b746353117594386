"""Saving a prompt's traits, and recording each change of their structure as a rubric version."""

from collections.abc import Sequence
from itertools import chain, count
from typing import Any
from uuid import uuid4

from django.contrib.auth.models import User
from django.db import transaction

from assessments.assignments.models.prompts import (
    MAX_DESCRIPTOR_CHARACTERS,
    MAX_LABEL_CHARACTERS,
    Prompt,
    RubricVersion,
    Trait,
)
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors.rubrics import (
    STRUCTURE_FIELDS,
    get_counted_traits,
    serialize_definition,
)
from assessments.assignments.services import audit
from assessments.core import signals
from assessments.core.refusals import Refusal, RefusedError
from assessments.core.validation import check_text, validate_model
from scoring.errors import InputError

MAX_TRAITS = 30


def serialize_trait(trait: Trait) -> dict[str, Any]:
    return serialize_definition(trait) | {"model_key": trait.model_key}


def has_same_structure(old: Sequence[dict[str, Any]], new: Sequence[dict[str, Any]]) -> bool:
    """Compare two lists of serialized traits, ignoring names, descriptions and order."""
    old_structure, new_structure = (
        {trait["uid"]: [trait[name] for name in STRUCTURE_FIELDS] for trait in traits}
        for traits in (old, new)
    )
    return old_structure == new_structure


def record_rubric_version(prompt: Prompt, actor: User | None) -> None:
    """Record the stored traits as a new version, unless the latest one has their structure.

    The caller holds the prompt's lock.
    """
    traits = [serialize_trait(trait) for trait in Trait.objects.filter(prompt=prompt)]
    latest = RubricVersion.objects.filter(prompt=prompt).last()
    if not traits or (latest and has_same_structure(latest.traits, traits)):
        return
    number = latest.number + 1 if latest else 1
    RubricVersion.objects.create(prompt=prompt, number=number, traits=traits, created_by=actor)
    if latest:
        audit.record_entry(audit.Action.RULE, prompt, actor, f"Saved rubric version {number}")


def infer_overall_trait(prompt: Prompt, traits: Sequence[Trait]) -> None:
    """Set `is_overall` on a trait named Overall that is new, or was the only one, if none has it.

    A rename within a rubric of several traits therefore never changes what the grade is.
    """
    had_one_trait = Trait.objects.filter(prompt=prompt.pk or 0).count() == 1
    mark_overall_trait(traits, [trait for trait in traits if trait.pk is None or had_one_trait])


def mark_overall_trait(traits: Sequence[Trait], candidates: Sequence[Trait]) -> None:
    """Set `is_overall` on the one of `candidates` named Overall, if none of `traits` has it."""
    if any(trait.is_overall for trait in traits):
        return
    for trait in candidates:
        if trait.name.strip().casefold() == "overall":
            trait.is_overall = True


def check_summable(traits: Sequence[Trait]) -> None:
    """Raise `InputError` if the counted `traits` differ in notation or in number of letters."""
    if len({(trait.notation, len(trait.letters)) for trait in get_counted_traits(traits)}) > 1:
        raise InputError(
            "Points, percentages and letters do not add up to one grade. Give the traits the "
            "same kind of scale, or add one called Overall."
        )


def validate_traits(traits: Sequence[Trait]) -> None:
    """Normalize `traits`, which need no prompt. Raise `InputError` unless they form a rubric."""
    _normalize_traits(traits)
    for trait in traits:
        validate_model(trait, exclude=["prompt"])
    check_summable(traits)


def save_traits(prompt: Prompt, traits: Sequence[Trait], actor: User | None) -> None:
    """Make `traits` the rubric, and delete stored traits that it omits.

    The caller holds the prompt's lock.
    """
    _normalize_traits(traits)
    stored = {trait.pk: trait for trait in Trait.objects.filter(prompt=prompt)}
    if unknown := [trait for trait in traits if trait.pk and trait.pk not in stored]:
        raise InputError(f'The trait "{unknown[0].name}" is no longer in this rubric.')
    old_rubric = [serialize_trait(trait) for trait in stored.values()]
    if stored and not has_same_structure(old_rubric, list(map(serialize_trait, traits))):
        check_summable(traits)
    record_rubric_version(prompt, None)
    for pk in stored.keys() - {trait.pk for trait in traits}:
        if stored[pk].ratings.exists():
            raise RefusedError(
                Refusal.TRAIT_IN_USE,
                f'Essays have been rated on "{stored[pk].name}", so it must stay.',
            )
        summary = f"Removed the trait {stored[pk].name}"
        audit.record_entry(audit.Action.RULE, prompt, actor, summary)
        stored[pk].delete()
    # Temporary names keep the unique constraint satisfied while two traits swap theirs.
    for trait in traits:
        if trait.pk and trait.name != stored[trait.pk].name:
            Trait.objects.filter(pk=trait.pk).update(name=uuid4().hex)
    _assign_model_keys(prompt, traits)
    for position, trait in enumerate(traits):
        trait.prompt, trait.position = prompt, position
        validate_model(trait)
        if old := stored.get(trait.pk):
            _update_trait(old, trait, actor)
        else:
            trait.save()
            if stored:
                audit.record_entry(
                    audit.Action.RULE, prompt, actor, f"Added the trait {trait.name}"
                )
    record_rubric_version(prompt, actor)
    update_implicit_rubric(prompt)


@transaction.atomic
def update_implicit_rubric(prompt: Prompt) -> None:
    """Copy the title and traits of `prompt` to its rubric, if that is implicit and its alone.

    Any other rubric changes only in the library, so differing traits adapt it for `prompt`.
    """
    rubric = Rubric.objects.select_for_update(no_key=True).get(pk=prompt.rubric_id)
    definition = [serialize_definition(trait) for trait in Trait.objects.filter(prompt=prompt)]
    other_prompts = Prompt.with_hidden.filter(rubric=rubric).exclude(pk=prompt.pk)
    if rubric.is_implicit and not other_prompts.exists():
        rubric.title = prompt.title
        rubric.set_definition(definition)
        rubric.save()
    if rubric.definition == definition:
        prompt.adopted_version = rubric.version
        prompt.save(update_fields=["adopted_version"])
    prompt.rubric = rubric


def delete_if_unused(rubric_id: int) -> None:
    """Delete the rubric `rubric_id` if it is implicit and has no prompt."""
    Rubric.objects.filter(pk=rubric_id, is_implicit=True, prompts=None).delete()


def _normalize_traits(traits: Sequence[Trait]) -> None:
    if not 1 <= len(traits) <= MAX_TRAITS:
        raise InputError(f"A rubric needs from 1 to {MAX_TRAITS} traits.")
    names = set()
    for trait in traits:
        trait.name, trait.is_overall = trait.name.strip(), trait.is_overall and len(traits) > 1
        if trait.is_mechanics and not trait.kind:
            trait.kind = Trait.Kind.MECHANICS
        if trait.name.casefold() in names:
            raise InputError(f'The rubric has two traits called "{trait.name}".')
        names.add(trait.name.casefold())
        for level in trait.level_descriptors:
            check_text(f'A level name of "{trait.name}"', level["label"], MAX_LABEL_CHARACTERS)
            check_text(
                f'A descriptor of "{trait.name}"', level["descriptor"], MAX_DESCRIPTOR_CHARACTERS
            )
    if len({trait.uid for trait in traits}) < len(traits):
        raise InputError("Two traits of the rubric have the same id.")
    if len(overall := [trait.name for trait in traits if trait.is_overall]) > 1:
        raise InputError(f'"{overall[0]}" and "{overall[1]}" cannot both be the whole grade.')


def _assign_model_keys(prompt: Prompt, traits: Sequence[Trait]) -> None:
    """Give each new trait a key that no stored model of `prompt` uses for another trait."""
    versions = RubricVersion.objects.filter(prompt=prompt).values_list("traits", flat=True)
    used_keys = {trait["model_key"] for trait in chain.from_iterable(versions)}
    for trait in traits:
        if trait.pk is None:
            candidates = chain([trait.name], (f"{trait.name} ({n})" for n in count(2)))
            trait.model_key = next(key for key in candidates if key not in used_keys)
            used_keys.add(trait.model_key)


def _update_trait(old_trait: Trait, new_trait: Trait, actor: User | None) -> None:
    _check_stored_scores(old_trait, new_trait)
    new_trait.save()
    if old_trait.name != new_trait.name:
        audit.record_entry(
            audit.Action.RULE,
            new_trait.prompt,
            actor,
            f"Renamed {old_trait.name} to {new_trait.name}",
        )
        # The stored agreement figures name traits, for example in the halo correlations.
        signals.agreement_inputs_changed.send(None, prompt=new_trait.prompt)
    if old_trait.weight != new_trait.weight:
        summary = f"{new_trait.name}: weight {new_trait.weight:g} (was {old_trait.weight:g})"
        audit.record_entry(audit.Action.RULE, new_trait.prompt, actor, summary)
        signals.agreement_inputs_changed.send(None, prompt=new_trait.prompt)
    if (old_trait.scale, old_trait.rater_scale, old_trait.resolution) != (
        new_trait.scale,
        new_trait.rater_scale,
        new_trait.resolution,
    ):
        signals.trait_scale_changed.send(None, trait=new_trait)
        summary = (
            f"{new_trait.name}: {_describe_scales(new_trait)} (was {_describe_scales(old_trait)})"
        )
        audit.record_entry(audit.Action.RULE, new_trait.prompt, actor, summary)


def _check_stored_scores(stored: Trait, edited: Trait) -> None:
    """Raise `InputError` if a score of the `stored` trait is invalid on the scale of `edited`.

    A points scale may be widened, which a scale inferred by an import often requires.
    """
    reviewed = Submission.with_hidden.filter(prompt=stored.prompt_id, reviews__isnull=False)
    changes_notation = stored.notation != edited.notation or len(stored.letters) != len(
        edited.letters
    )
    if changes_notation and (stored.ratings.exists() or reviewed.exists()):
        raise RefusedError(
            Refusal.TRAIT_IN_USE,
            f'Essays have been graded on "{stored.name}" from {stored.scale_label}, and on the new '
            "scale those grades would mean something else.",
        )
    for scores in stored.prompt.anchors.values_list("scores", flat=True):
        value = scores.get(str(stored.pk))
        if value is not None and (changes_notation or not edited.rater_scale.is_in_range(value)):
            raise RefusedError(
                Refusal.TRAIT_IN_USE,
                f'An anchor has an agreed score of {value:g} on "{stored.name}", which this scale '
                "does not hold. Change or remove the anchor first.",
            )
    if stored.scale == edited.scale:
        return
    # Reviews are ordered by primary key, so the dictionary keeps each essay's latest.
    reviews = reviewed.order_by("reviews__pk").values_list("pk", "reviews__accepted")
    for accepted in dict(reviews).values():
        if (value := accepted.get(str(stored.pk))) is not None and not edited.scale.is_in_range(
            value
        ):
            raise RefusedError(
                Refusal.TRAIT_IN_USE,
                f'An essay has an accepted score of {value:g} on "{stored.name}", '
                "outside this scale.",
            )


def _describe_scales(trait: Trait) -> str:
    return f"scored {trait.scale}, rated {trait.rater_scale}, by {trait.resolution}"
