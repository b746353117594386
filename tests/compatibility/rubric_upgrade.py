"""Stores prompts without a rubric, migrates, and prints the result as JSON."""

import json
from uuid import uuid4

import django
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

BEFORE = ("assessments", "0025_rename_models")
DESCRIPTION = "Judge the whole.\n4-6: Clear.\n1-3: Unclear."


def create_stored_prompts(apps):
    def create_row(model_name, **fields):
        return apps.get_model("assessments", model_name)._base_manager.create(**fields)

    course, other_course = (create_row("Course", name=name) for name in ("Own", "Other"))
    for row in (course, other_course):
        user = apps.get_model("auth", "User").objects.create(username=row.name)
        create_row("Enrolment", course=row, user=user, role="teacher")
    uid = uuid4()

    def create_prompt(title, copied_from=None, course=course, **fields):
        prompt = create_row("Prompt", course=course, title=title, copied_from=copied_from)
        defaults = {"uid": uid, "minimum": 1, "maximum": 6, "description": DESCRIPTION}
        create_row("Trait", prompt=prompt, **defaults | fields)
        return prompt

    original = create_prompt("Original")
    create_prompt("Copy", original)
    create_prompt("Renamed", original, other_course, name="Merit", uid=uuid4())
    create_prompt("Original deleted", course=other_course)
    create_prompt("Rescaled", original, maximum=8)
    create_prompt("Unrelated", uid=uuid4(), is_mechanics=True)


def describe_migrated_prompts():
    from assessments.assignments.models.prompts import Prompt
    from assessments.assignments.selectors.rubrics import is_rubric_current

    return {
        prompt.title: {
            "rubric": [prompt.rubric.title, prompt.rubric.owner.username],
            "is_current": is_rubric_current(prompt),
            "description": trait.description,
            "descriptors": [level.descriptor for level in trait.levels],
            "kind": trait.kind,
        }
        for prompt in Prompt.objects.all()
        for trait in prompt.traits.all()
    }


if __name__ == "__main__":
    django.setup()
    call_command("migrate", "auth", verbosity=0)
    call_command("migrate", *BEFORE, verbosity=0)
    create_stored_prompts(MigrationLoader(connection).project_state(BEFORE).apps)
    call_command("migrate", verbosity=0)
    print(json.dumps(describe_migrated_prompts()))
