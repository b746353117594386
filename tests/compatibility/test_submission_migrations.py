"""The data migrations that link traits and duplicate submissions, run on rows that need them."""

import uuid
from importlib import import_module
from pkgutil import iter_modules

from assessments import migrations
from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.grading.models import Grade
from assessments.grading.services import grades
from tests.support import factories
from tests.support.migration_state import get_historical_apps
from tests.support.submission_steps import get_current_essays, get_grade_label, release_grade


def run_migration(suffix):
    [name] = [row.name for row in iter_modules(migrations.__path__) if row.name.endswith(suffix)]
    [operation] = import_module(f"{migrations.__name__}.{name}").Migration.operations
    operation.code(get_historical_apps(name), None)


def test_duplicates_become_one_chain_and_keep_their_grades(prompt, teacher, ana, bo):
    first = factories.make_submission(prompt, "Ana 1", student=ana)
    second = factories.make_submission(prompt, "Ana 2", student=ana)
    release_grade(first, teacher, 3)
    release_grade(second, teacher, 5)
    grades.request_regrade(first, "Which one counts?")
    third = factories.make_submission(prompt, "Ana 3", student=ana)
    before_roster = factories.make_submission(prompt, "Bo 1", student_name="B Li")
    factories.make_submission(prompt, "Bo 2", student=bo, replaces=before_roster)
    for index in (1, 2):
        factories.make_submission(prompt, f"Cy {index}", student_name="Cy")
        factories.make_submission(prompt, f"Sample {index}", student_name="W", external_id=index)

    run_migration("link_duplicate_submissions")
    texts = [text for _, text in get_current_essays(prompt)]
    assert texts == ["Ana 3", "Bo 2", "Sample 1", "Cy 2", "Sample 2"]
    assert Submission.objects.get(pk=before_roster.pk).student == bo
    assert Grade.objects.exclude_withdrawn().count() == 2
    assert get_grade_label(third) == "5 of 6"
    assert third.regrade_requests.get().reason == "Which one counts?"


def test_copied_prompts_share_trait_uids(course):
    original = factories.make_prompt(course, traits={"Overall": {}, "Style": {}, "Ideas": {}})
    copy = factories.make_prompt(
        course, traits={"Overall": {}, "Voice": {}, "Sources": {"maximum": 4}}
    )
    Prompt.objects.filter(pk=copy.pk).update(copied_from=original)
    Trait.objects.update(uid=uuid.uuid4(), model_key="", is_overall=False)

    run_migration("link_traits")
    old, new = (list(prompt.traits.all()) for prompt in (original, copy))
    assert [a.uid == b.uid for a, b in zip(old, new, strict=True)] == [True, True, False]
    assert len({trait.uid for trait in old + new}) == 4
    assert [(trait.model_key, trait.is_overall) for trait in new] == [
        ("Overall", True),
        ("Voice", False),
        ("Sources", False),
    ]
    assert copy.rubric_versions.get().traits[1]["name"] == "Voice"
