"""Give each prompt a rubric. Copies that kept a trait's scale share one."""

from collections import defaultdict
from typing import Any

from django.db import migrations

DEFINITION_FIELDS = (
    *("name", "description", "kind", "level_descriptors", "minimum", "maximum", "step"),
    *("notation", "letters", "is_overall", "is_mechanics", "rater_minimum", "rater_maximum"),
    *("rater_step", "resolution", "weight"),
)


def get_scale(trait: Any) -> tuple[Any, ...]:
    return trait.minimum, trait.maximum, trait.step, trait.notation


def group_prompts(prompts: list[Any], traits: dict[int, list[Any]]) -> list[list[Any]]:
    """Group prompts that share a trait on one scale, or are copies with all scales equal."""
    parents = {prompt.pk: prompt.pk for prompt in prompts}

    def find_root(pk: int) -> int:
        while parents[pk] != pk:
            pk = parents[pk]
        return pk

    first_users: dict[tuple[Any, ...], int] = {}
    for prompt in prompts:
        scales = list(map(get_scale, traits[prompt.pk]))
        linked_ids = [
            first_users.setdefault((trait.uid, *get_scale(trait)), prompt.pk)
            for trait in traits[prompt.pk]
        ]
        if prompt.copied_from_id and scales == list(map(get_scale, traits[prompt.copied_from_id])):
            linked_ids.append(prompt.copied_from_id)
        for linked_id in linked_ids:
            parents[find_root(prompt.pk)] = find_root(linked_id)
    groups = defaultdict(list)
    for prompt in prompts:
        groups[find_root(prompt.pk)].append(prompt)
    return list(groups.values())


def link_rubrics(apps: Any, schema_editor: Any) -> None:
    prompt_rows, trait_rows, rubric_rows, version_rows, enrolment_rows = (
        apps.get_model("assessments", name)._base_manager
        for name in ("Prompt", "Trait", "Rubric", "RubricVersion", "Enrolment")
    )
    trait_rows.filter(is_mechanics=True).update(kind="mechanics")
    for version in version_rows.all():
        version.traits = [{"weight": 1} | trait for trait in version.traits]
        version.save()
    traits = defaultdict(list)
    for trait in trait_rows.order_by("position", "pk"):
        traits[trait.prompt_id].append(trait)
    # In descending order, so that the dictionary keeps each course's first teacher.
    teachers = enrolment_rows.filter(role="teacher").order_by("-pk")
    teacher_ids = dict(teachers.values_list("course", "user"))
    for group in group_prompts(list(prompt_rows.filter(rubric=None).order_by("pk")), traits):
        owner_id = next(filter(None, (teacher_ids.get(row.course_id) for row in group)), None)
        # The owner's newest prompt defines the rubric. A copy that differs is an adaptation.
        newest = [row for row in group if teacher_ids.get(row.course_id) == owner_id][-1]
        definition = [
            {"uid": str(trait.uid)} | {name: getattr(trait, name) for name in DEFINITION_FIELDS}
            for trait in traits[newest.pk]
        ]
        rubric = rubric_rows.create(
            title=newest.title, owner_id=owner_id, definition=definition, is_implicit=True
        )
        prompt_rows.filter(pk__in=[row.pk for row in group]).update(rubric=rubric)


class Migration(migrations.Migration):
    dependencies = [("assessments", "0026_shared_rubrics")]

    operations = [migrations.RunPython(link_rubrics, migrations.RunPython.noop)]
