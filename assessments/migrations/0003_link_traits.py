"""Give each trait its identity, shared with its copies, and record each rubric as version 1."""

import uuid
from collections import defaultdict
from typing import Any

from django.db import migrations

SERIALIZED_FIELDS = (
    *("name", "model_key", "description", "minimum", "maximum", "step", "notation", "letters"),
    *("is_overall", "is_mechanics", "rater_minimum", "rater_maximum", "rater_step", "resolution"),
)


def get_signature(trait: Any) -> tuple[Any, ...]:
    return trait.position, trait.minimum, trait.maximum, trait.step, trait.description


def inherit_uids(traits: list[Any], earlier_rubrics: list[list[Any]]) -> None:
    """Link by name, nearest term first. Then link a trait that differs in its name alone."""
    unlinked = {trait.name: trait for trait in traits}
    used_uids = set()
    for rubric in earlier_rubrics:
        for original in rubric:
            if original.name in unlinked and original.uid not in used_uids:
                unlinked.pop(original.name).uid = original.uid
                used_uids.add(original.uid)
    parent_rubric = earlier_rubrics[0] if earlier_rubrics else []
    originals = {get_signature(row): row for row in parent_rubric if row.uid not in used_uids}
    for trait in unlinked.values():
        original = originals.pop(get_signature(trait), None)
        trait.uid = original.uid if original else uuid.uuid4()


def link_traits(apps: Any, schema_editor: Any) -> None:
    trait_model = apps.get_model("assessments", "Trait")
    version_model = apps.get_model("assessments", "RubricVersion")
    prompts = apps.get_model("assessments", "Prompt")._base_manager
    parent_ids = dict(prompts.values_list("pk", "copied_from"))
    rubrics = defaultdict(list)
    for trait in trait_model.objects.order_by("position", "pk"):
        rubrics[trait.prompt_id].append(trait)
    # A copy has a higher primary key than its original, so originals are processed first.
    for prompt_id, traits in sorted(rubrics.items()):
        earlier_rubrics, ancestor_id = [], prompt_id
        while ancestor_id := parent_ids[ancestor_id]:
            earlier_rubrics.append(rubrics.get(ancestor_id, []))
        inherit_uids(traits, earlier_rubrics)
        for trait in traits:
            trait.model_key = trait.name
            trait.is_overall = trait.name.casefold() == "overall" and len(traits) > 1
        trait_model.objects.bulk_update(traits, ["uid", "model_key", "is_overall"])
        serialized = [
            {"uid": str(trait.uid)} | {name: getattr(trait, name) for name in SERIALIZED_FIELDS}
            for trait in traits
        ]
        version_model.objects.get_or_create(
            prompt_id=prompt_id, number=1, defaults={"traits": serialized}
        )


class Migration(migrations.Migration):
    dependencies = [("assessments", "0002_trait_identity")]

    operations = [migrations.RunPython(link_traits, migrations.RunPython.noop)]
