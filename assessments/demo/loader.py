"""Loader of the demo course, whose essays are model-written and model-labelled."""

import tomllib
from importlib.resources import files

from django.db import transaction

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.services import prompts
from assessments.courses.models import Course
from assessments.demo import drafts, scoring_session, short_year
from assessments.imports.services.imports import ImportOptions, import_synchronously


@transaction.atomic
def load_demo() -> Course:
    """Return the demo course. If it does not exist, create it and queue its scoring."""
    demo_courses = Course.objects.filter(is_demo=True)
    if course := demo_courses.exclude(name=short_year.load_config()["course"]).first():
        return course
    demo_directory = files("assessments") / "demo"
    config = tomllib.loads((demo_directory / "demo.toml").read_text("utf-8"))
    course = Course.objects.create(
        name=config["course"], description=config["notice"], is_demo=True
    )
    prompt = Prompt(
        course=course,
        title=config["title"],
        text=config["prompt"].strip(),
        language=config["language"],
        students_see_scores=True,
    )
    prompts.save_prompt(prompt, [Trait(**trait) for trait in config["traits"]])
    prompts.add_source(
        prompt, config["source_title"], (demo_directory / "source.md").read_text("utf-8")
    )
    table_content = (demo_directory / "essays.csv").read_bytes()
    import_synchronously(course, "essays.csv", table_content, ImportOptions(prompt_id=prompt.pk))
    drafts.create_demo_drafts(prompt)
    scoring_session.create_scoring_session(prompt)
    return course
