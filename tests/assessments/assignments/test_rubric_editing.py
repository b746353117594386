"""Renaming traits, and changing a rubric after essays have been graded."""

import pytest

from assessments.assignments.models.prompts import Trait
from assessments.assignments.selectors.rubrics import get_counted_traits
from assessments.assignments.services import prompts, submissions
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.selectors import training_inputs
from assessments.grading.selectors.grading_states import get_grading_state
from assessments.grading.selectors.rubric_preview import LostCalibration, preview_rubric_change
from assessments.grading.services import grades
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.ratings.models.plans import Anchor
from scoring.errors import InputError
from tests.support import factories
from tests.support.forms import extract_page_text, get_form_values
from tests.support.submission_steps import get_grade_label, release_grade

SCALE = {"minimum": 0, "maximum": 4}


@pytest.fixture
def analytic_prompt(course):
    return factories.make_prompt(course, traits={"Ideas": SCALE, "Style": SCALE})


def read_form(client, prompt, **changes):
    changes = {name.replace("__", "-"): value for name, value in changes.items()}
    return get_form_values(client.get(f"/prompts/{prompt.pk}/edit/"), "title", **changes)


def post_form(client, prompt, values):
    return client.post(f"/prompts/{prompt.pk}/edit/", values)


def rename_traits(prompt, *names):
    traits = list(prompt.traits.all())
    for trait, name in zip(traits, names, strict=True):
        trait.name = name
    prompts.save_prompt(prompt, traits)


def get_counted_names(prompt):
    return [trait.name for trait in get_counted_traits(list(prompt.traits.all()))]


def test_trait_rename_keeps_model_and_scores(trained_prompt, teacher_client, api):
    version = trained_prompt.active_version
    expected_score = trained_prompt.submissions.get(external_id="e33").machine_scores.get().score
    assert post_form(
        teacher_client,
        trained_prompt,
        read_form(teacher_client, trained_prompt, trait__0__name="Merit"),
    ).url
    essay = submissions.create_submission(
        trained_prompt, trained_prompt.submissions.get(external_id="e33").text
    )
    factories.train_and_score()

    assert list(trained_prompt.versions.all()) == [version]
    [score] = api.get(f"submissions/{essay.pk}/")["scores"]
    assert (score["trait"], score["score"]) == ("Merit", expected_score)
    assert trained_prompt.rubric_versions.count() == 1
    Job.objects.filter(kind=Job.Kind.REPORT).update(due_at=version.created_at)
    runner.run_due_jobs([Job.Kind.REPORT])
    assert api.get(f"versions/{version.pk}/")["report"]["traits"][0]["trait"] == "Merit"


def test_prompt_copy_keeps_calibration_after_trait_renames(prompt, course):
    factories.import_table(prompt)
    copy = prompts.copy_prompt(prompt, course, "Next term")
    rename_traits(copy, "Merit")
    rename_traits(prompt, "Quality")
    essay = submissions.create_submission(copy, factories.generate_essay_text(5))
    runner.run_due_jobs(("train", "score"), prompt=copy)
    assert copy.versions.get().graded_count == 30
    assert MachineScore.objects.get(submission=essay).trait.name == "Merit"

    [trait] = copy.traits.all()
    trait.maximum = 8
    assert preview_rubric_change(copy, [trait]).lost_calibration == [LostCalibration("Merit", 30)]


def test_new_trait_with_reused_name_inherits_no_scores(prompt, course):
    factories.import_table(prompt)
    copy = prompts.copy_prompt(prompt, course, "Next term")
    rename_traits(copy, "Merit")
    prompts.save_prompt(copy, [copy.traits.get(), Trait(name="Overall", minimum=1, maximum=6)])
    keys = dict(copy.traits.values_list("name", "model_key"))
    assert keys["Merit"] != keys["Overall"]
    assert {
        key for essay in training_inputs.get_training_essays(copy).values() for key in essay.scores
    } == {keys["Merit"]}


@pytest.mark.parametrize("interface", ["page", "api", "admin"])
def test_swapping_trait_names_preserves_scores(
    analytic_prompt, teacher_client, client_factory, api, teacher, interface
):
    essay = submissions.create_submission(analytic_prompt, "Text.")
    ideas, style = analytic_prompt.traits.all()
    scores = {ideas: 1, style: 3}
    grades.save_review(
        essay, teacher, assigned=scores, accepted={}, comment="", saw_machine=False, follows=None
    )
    grades.release_grade(essay, teacher)
    if interface == "page":
        values = read_form(
            teacher_client, analytic_prompt, trait__0__name="Style", trait__1__name="Ideas"
        )
        post_form(teacher_client, analytic_prompt, values)
    elif interface == "api":
        ids = [trait["id"] for trait in api.get(f"prompts/{analytic_prompt.pk}/")["traits"]]
        traits = [
            {"id": ids[0], "name": "Style", **SCALE},
            {"id": ids[1], "name": "Ideas", **SCALE},
        ]
        api.request_and_assert_status("PATCH", f"prompts/{analytic_prompt.pk}/", {"traits": traits})
    else:
        client = client_factory(factories.make_user(superuser=True))
        url = f"/admin/assessments/prompt/{analytic_prompt.pk}/change/"
        names = {"traits-0-name": "Style", "traits-1-name": "Ideas"}
        client.post(url, get_form_values(client.get(url), "title", **names))
    grading_state = get_grading_state(essay)
    assert {mark.trait.name: mark.value for mark in grading_state.marks} == {"Style": 1, "Ideas": 3}
    assert (grading_state.grade.label, list(grading_state.outdated_reasons)) == ("4 of 8", [])


def test_rename_to_or_from_overall_keeps_counted_traits(analytic_prompt, course, teacher_client):
    post_form(
        teacher_client,
        analytic_prompt,
        read_form(teacher_client, analytic_prompt, trait__0__name="Overall"),
    )
    assert get_counted_names(analytic_prompt) == ["Overall", "Style"]
    assert get_counted_names(prompts.copy_prompt(analytic_prompt, course, "Copy")) == [
        "Overall",
        "Style",
    ]

    holistic = factories.make_prompt(course, traits={"Overall": {}, "Style": {}})
    post_form(teacher_client, holistic, read_form(teacher_client, holistic, trait__0__name="Merit"))
    assert get_counted_names(holistic) == ["Merit"]


@pytest.mark.parametrize(
    ("name", "expected"), [("Overall", ["Overall"]), ("Ideas", ["Ideas", "Style"])]
)
def test_single_trait_becomes_overall_only_if_named_overall(prompt, name, expected):
    [trait] = prompt.traits.all()
    trait.name = name
    prompts.save_prompt(prompt, [trait, Trait(name="Style", **SCALE)])
    assert get_counted_names(prompt) == expected


def test_scale_change_is_previewed_then_versioned(analytic_prompt, teacher_client, teacher, ana):
    essay = submissions.create_submission(analytic_prompt, "Text.", student=ana)
    release_grade(essay, teacher, 3)
    response = post_form(
        teacher_client,
        analytic_prompt,
        read_form(teacher_client, analytic_prompt, trait__0__maximum="8"),
    )
    page_text = extract_page_text(response)
    assert "Ideas is scored 0 to 8. It was 0 to 4." in page_text
    assert "1 released grade becomes out of date" in page_text
    assert "it needs a new score: Ana Díaz" in page_text
    assert analytic_prompt.traits.first().maximum == 4
    assert not analytic_prompt.audit_entries.filter(action="rule").exists()

    values = get_form_values(response, "title", confirmed=response.context["preview"].get_digest())
    edited_again = post_form(teacher_client, analytic_prompt, values | {"trait-0-maximum": "9"})
    assert "Ideas is scored 0 to 9" in extract_page_text(edited_again)
    assert post_form(teacher_client, analytic_prompt, values).status_code == 302
    versions = [
        (row.traits[0]["maximum"], row.created_by) for row in analytic_prompt.rubric_versions.all()
    ]
    assert versions == [(4, None), (8, teacher)]
    assert get_grade_label(essay) == "6 of 8"


def test_api_previews_added_trait(analytic_prompt, api, teacher, ana):
    essay = submissions.create_submission(analytic_prompt, "Text.", student=ana)
    release_grade(essay, teacher, 3)
    body = {"traits": [{"name": name, **SCALE} for name in ("Ideas", "Style", "Voice")]}
    preview = api.post(f"prompts/{analytic_prompt.pk}/rubric-preview/", body)
    assert preview["unscored_essays"] == [{"id": essay.pk, "name": "Ana Díaz"}]
    assert preview["outdated_grade_count"] == 1
    assert analytic_prompt.traits.count() == 2
    assert (
        api.request_and_assert_status("PATCH", f"prompts/{analytic_prompt.pk}/", body)[
            "rubric_version"
        ]
        == 2
    )


def test_admin_confirms_change_and_rejects_stale_revision(analytic_prompt, client_factory, teacher):
    release_grade(submissions.create_submission(analytic_prompt, "Text."), teacher, 3)
    client = client_factory(factories.make_user(superuser=True))
    url = f"/admin/assessments/prompt/{analytic_prompt.pk}/change/"
    values = get_form_values(client.get(url), "title", **{"traits-0-maximum": "8"})
    response = client.post(url, values)
    assert "1 released grade becomes out of date" in extract_page_text(response)
    assert analytic_prompt.traits.first().maximum == 4
    digest = response.content.decode().split('name="confirmed" value="')[1][:32]
    assert client.post(url, values | {"confirmed": digest}).status_code == 302
    assert analytic_prompt.traits.first().maximum == 8
    assert "changed elsewhere" in extract_page_text(client.post(url, values))


def test_stale_form_is_rejected_and_preserves_input(analytic_prompt, teacher_client, api):
    stale = read_form(
        teacher_client, analytic_prompt, trait__1__description="Typed in the second tab."
    )
    revision = api.get(f"prompts/{analytic_prompt.pk}/")["revision"]
    post_form(
        teacher_client,
        analytic_prompt,
        read_form(teacher_client, analytic_prompt, trait__0__name="Content"),
    )

    response = post_form(teacher_client, analytic_prompt, stale)
    assert "changed elsewhere" in extract_page_text(response)
    assert list(analytic_prompt.traits.values_list("name", "description")) == [
        ("Content", ""),
        ("Style", ""),
    ]
    body = {"title": "Late", "revision": revision}
    assert (
        api.request_and_assert_status("PATCH", f"prompts/{analytic_prompt.pk}/", body, 409)["code"]
        == "stale_revision"
    )
    post_form(teacher_client, analytic_prompt, get_form_values(response, "title"))
    assert analytic_prompt.traits.last().description == "Typed in the second tab."


def test_scale_excluding_accepted_score_is_rejected(prompt, teacher):
    [trait] = prompt.traits.all()
    essay = submissions.create_submission(prompt, "Text.")
    grades.save_review(
        essay, teacher, assigned={}, accepted={trait: 6}, comment="", saw_machine=True, follows=None
    )
    trait.maximum = 4
    with pytest.raises(InputError, match="accepted score of 6"):
        prompts.save_prompt(prompt, [trait])


def test_training_error_uses_current_trait_name(analytic_prompt, teacher):
    rename_traits(analytic_prompt, "Content", "Voice")
    for seed in range(2):
        release_grade(
            submissions.create_submission(analytic_prompt, factories.generate_essay_text(3, seed)),
            teacher,
            3,
        )
    factories.train_and_score()
    assert 'same score for "Content"' in analytic_prompt.jobs.get(kind=Job.Kind.TRAIN).error


def test_scale_excluding_anchor_score_is_rejected(prompt):
    [trait] = prompt.traits.all()
    essay = factories.make_submission(prompt)
    Anchor.objects.create(prompt=prompt, submission=essay, scores={str(trait.pk): 6})
    trait.maximum = 4
    with pytest.raises(InputError, match="agreed score of 6"):
        prompts.save_prompt(prompt, [trait])


def test_new_assignment_ignores_posted_revision(teacher_client, course):
    url = f"/courses/{course.pk}/prompts/new/"
    teacher_client.post(
        url, get_form_values(teacher_client.get(url), "title", title="Bees", revision="unrelated")
    )
    assert course.prompts.get().title == "Bees"
