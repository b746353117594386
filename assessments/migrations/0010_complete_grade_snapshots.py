"""Complete each grade's snapshot and inputs, and each review's flag states, as they were then.

No score, total or comment changes. A grade whose inputs have since changed becomes out of date.
"""

import re
from collections import defaultdict
from typing import Any

from django.db import migrations

BATCH_SIZE = 500
MAXIMUM_PATTERN = re.compile(r" of (-?[0-9.]+(?:e[+-][0-9]+)?)$")
SCALE_FIELDS = ("minimum", "maximum", "step", "notation", "letters")


def get_flag_states(flags: list[Any], moment: Any) -> dict[str, str]:
    """Return the state at `moment` of each flag that existed then and was not yet dismissed."""
    states = {
        flag.kind: flag.state if flag.resolved_at and flag.resolved_at <= moment else "open"
        for flag in flags
        if flag.created_at <= moment
    }
    return {kind: state for kind, state in states.items() if state != "dismissed"}


def match_traits(apps: Any, grade: Any, rubric: list[Any]) -> list[Any]:
    """Return the trait of each mark, or None if it was deleted. Marks stored only its name."""
    by_name = {trait.name: trait for trait in rubric}
    names = [mark["trait"] for mark in grade.marks]
    if by_name.keys() >= set(names):
        return [by_name[name] for name in names]
    # Unlike a trait that was added later, a renamed one has a score from before the release.
    scored_ids = set()
    for model_name in ("MachineScore", "Rating"):
        rows = apps.get_model("assessments", model_name)._base_manager
        earlier = rows.filter(submission=grade.submission_id, created_at__lte=grade.created_at)
        scored_ids.update(earlier.values_list("trait", flat=True))
    renamed = [trait for trait in rubric if trait.name not in names and trait.pk in scored_ids]
    if len(renamed) > len(set(names) - by_name.keys()):
        renamed = [trait for trait in renamed if not trait.is_mechanics]
    candidates = iter(renamed)
    return [by_name.get(name) or next(candidates, None) for name in names]


def get_released_scale(mark: dict[str, Any], trait: Any, grade: Any) -> dict[str, Any]:
    """The label records the maximum of a scale of points. The rest is taken from `trait`."""
    match = MAXIMUM_PATTERN.search(mark["label"])
    if trait is None:
        other_notation = "percent" if mark["label"].endswith("%") else "letters"
        values = (0, grade.out_of, 1, "points" if match else other_notation, [])
        scale: dict[str, Any] = dict(zip(SCALE_FIELDS, values, strict=True))
    else:
        scale = {name: getattr(trait, name) for name in SCALE_FIELDS}
    if match and match[1] != f"{scale['maximum']:g}":
        scale["maximum"] = float(match[1])
    return scale


def complete_grade(
    grade: Any, traits: list[Any], rubric: list[Any], enrolment: Any, deleted_ids: dict[str, int]
) -> None:
    """Set `marks` and the rubric and exemptions of `inputs`. `traits` is parallel to `marks`."""
    released_rubric = {}
    for mark, trait in zip(grade.marks, traits, strict=True):
        # The id of a deleted trait is unknown, so it gets a negative one, unique in the prompt.
        trait_id = (
            trait.pk if trait else deleted_ids.setdefault(mark["trait"], -len(deleted_ids) - 1)
        )
        scale = get_released_scale(mark, trait, grade)
        mark.update(scale, trait_id=trait_id)
        released_rubric[str(trait_id)] = [*scale.values(), bool(trait and trait.is_overall)]

    mechanics = [trait for trait in rubric if trait.is_mechanics]
    from_mechanics = bool(enrolment and enrolment.exempt_from_mechanics)
    if mechanics and len(mechanics) < len(rubric) and any(trait in traits for trait in mechanics):
        from_mechanics = False
    for trait in mechanics if from_mechanics else ():
        scale_values = [getattr(trait, name) for name in SCALE_FIELDS]
        released_rubric.setdefault(str(trait.pk), [*scale_values, trait.is_overall])
    from_machine = bool(enrolment and enrolment.exempt_from_machine and grade.reviewed)
    left_out_ids = sorted(trait.pk for trait in mechanics) if from_mechanics else []
    grade.inputs = {
        "rubric": released_rubric,
        "exemptions": [from_mechanics, from_machine, left_out_ids],
    }


def withdraw_superseded_grades(apps: Any, prompt_id: int) -> None:
    """Leave one standing grade in each replacement chain: that of its latest graded essay."""
    essays = apps.get_model("assessments", "Submission")._base_manager.filter(prompt=prompt_id)
    predecessor_ids = dict(essays.exclude(replaces=None).values_list("pk", "replaces"))
    standing = apps.get_model("assessments", "Grade").objects.filter(withdrawn_at=None)
    for grade in list(standing.filter(submission__in=essays.exclude(replaces=None))):
        earlier_ids, essay_id = [], grade.submission_id
        while essay_id := predecessor_ids.get(essay_id):
            earlier_ids.append(essay_id)
        standing.filter(submission__in=earlier_ids).update(withdrawn_at=grade.created_at)


def complete_prompt(apps: Any, prompt: Any) -> None:
    def get_rows(model_name: str) -> Any:
        rows = apps.get_model("assessments", model_name)._base_manager
        return rows.filter(submission__prompt=prompt).order_by("pk")

    flags, reviews_by_essay = defaultdict(list), defaultdict(list)
    for flag in get_rows("Flag"):
        flags[flag.submission_id].append(flag)
    reviews = list(get_rows("Review"))
    for review in reviews:
        review.flag_states = get_flag_states(flags[review.submission_id], review.created_at)
        reviews_by_essay[review.submission_id].append(review)
    get_rows("Review").bulk_update(reviews, ["flag_states"], batch_size=BATCH_SIZE)

    rubric = list(prompt.traits.order_by("position", "pk"))
    enrolments = {row.user_id: row for row in prompt.course.enrolments.filter(role="student")}
    student_ids = dict(get_rows("Grade").values_list("pk", "submission__student"))
    deleted_ids: dict[str, int] = {}
    grades = list(get_rows("Grade"))
    for grade in grades:
        essay_id, traits = grade.submission_id, match_traits(apps, grade, rubric)
        complete_grade(grade, traits, rubric, enrolments.get(student_ids[grade.pk]), deleted_ids)
        earlier = [row for row in reviews_by_essay[essay_id] if row.created_at <= grade.created_at]
        human_scores = {
            str(mark["trait_id"]): mark["value"] for mark in grade.marks if mark["by_person"]
        }
        states = get_flag_states(flags[essay_id], grade.created_at)
        grade.inputs |= {
            "essay_id": essay_id,
            "scores": (earlier[-1].accepted if earlier else {}) | human_scores,
            "needs_rater": False,
            "confirmed_flags": sorted(kind for kind in states if states[kind] == "confirmed"),
        }
    get_rows("Grade").bulk_update(grades, ["marks", "inputs"], batch_size=BATCH_SIZE)
    withdraw_superseded_grades(apps, prompt.pk)


def complete_snapshots(apps: Any, schema_editor: Any) -> None:
    for prompt in apps.get_model("assessments", "Prompt")._base_manager.all():
        complete_prompt(apps, prompt)


class Migration(migrations.Migration):
    dependencies = [("assessments", "0009_grade_snapshots")]

    operations = [migrations.RunPython(complete_snapshots, migrations.RunPython.noop)]
