"""The rubric library: sharing, versions, weights and the choice on the assignment form."""

from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors.rubric_tables import build_rubric_table, build_table_traits
from assessments.assignments.selectors.rubric_templates import build_templates
from assessments.assignments.selectors.rubrics import (
    build_traits,
    instantiate_traits,
    is_rubric_current,
    serialize_definition,
)
from assessments.assignments.services import prompts, rubric_library, rubrics, submissions
from assessments.grading.selectors.exports import build_score_table
from assessments.grading.selectors.gradebooks import build_plain_gradebook
from assessments.grading.selectors.grading_states import compute_total, get_grading_state
from assessments.grading.selectors.release_policy import build_release_summary
from assessments.grading.services import grades
from assessments.imports.services import imports
from corpora.schemas.rubric_levels import Level
from corpora.schemas.rubric_tables import read_rubric_table
from corpora.tables.grids import transpose_grid
from corpora.tables.writer import iter_csv_lines
from scoring.errors import InputError
from tests.support import factories
from tests.support.forms import extract_page_text, get_form_values, submit_form
from tests.support.submission_steps import get_grade_label, release_grade

TABLE = "Trait\t1\t2\t3\tWeight\nIdeas\ta\tb\tc\t2\nStyle\td\te\tf\t1"


@pytest.fixture
def rubric(teacher):
    traits = build_table_traits(read_rubric_table("table", TABLE.encode()))
    return rubric_library.save_rubric(Rubric(title="Essay"), traits, teacher)


@pytest.fixture
def colleague(db):
    return factories.make_user("colleague", course=factories.make_course(), role="teacher")


def create_prompt(course, rubric, title="Bees"):
    prompt = Prompt(course=course, title=title)
    traits = instantiate_traits(prompt, build_traits(rubric.definition))
    return prompts.save_prompt(prompt, traits, rubric=rubric)


def get_weights(prompt):
    return list(prompt.traits.values_list("weight", flat=True))


def post_grid_action(client, url, response, action, **changes):
    values = get_form_values(response, "title", grid_action=action, **changes)
    return client.post(url, values)


def test_every_template_is_valid_and_fully_described(db):
    templates = build_templates()
    assert {template.genre for template in templates.values()} == {"", *Rubric.Genre.values}
    for template in templates.values():
        traits = build_traits(template.definition)
        rubrics.validate_traits(traits)
        assert all(t.get_level(point).descriptor for t in traits for point in t.scale.points)


def test_level_lookup_handles_bands_half_points_and_summed_ratings():
    trait = Trait(minimum=1, maximum=6, step=0.5, description="5-6: High\n3-4: Middle\n1-2: Low")
    assert [trait.get_level(v).descriptor for v in (2, 2.5, 3, 6)] == [
        "Low",
        "Low",
        "Middle",
        "High",
    ]
    assert (trait.get_next_level(4).descriptor, trait.get_next_level(5)) == ("High", None)
    trait.minimum, trait.maximum, trait.step, trait.resolution = 2, 12, 1, "sum"
    trait.rater_minimum, trait.rater_maximum = 1, 6
    assert trait.get_score_level(6).descriptor == "Middle"


def test_total_is_weighted_and_prorated():
    ideas, style = (Trait(pk=pk, minimum=0, maximum=4, weight=w) for pk, w in ((1, 3), (2, 1)))
    assert compute_total([ideas, style], {ideas: 2, style: 4}).label == "10 of 16"
    assert compute_total([ideas, style], {ideas: 2}).label == "8 of 16"
    for trait in (ideas, style):
        trait.notation, trait.maximum = "percent", 100
    assert compute_total([ideas, style], {ideas: 60, style: 100}).label == "70%"


WORDS = st.text("ab ,;\"'=-|\n\té1", min_size=1, max_size=12).map(lambda text: f"={text}z")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 400), WORDS), min_size=1, max_size=4),
    st.booleans(),
)
def test_exported_rubric_is_imported_unchanged(rows, is_transposed):
    traits = []
    for index, (maximum, weight, text) in enumerate(rows):
        trait = Trait(name=f"Trait {'ABCD'[index]}", minimum=0, maximum=maximum, weight=weight / 4)
        if maximum == 4:
            trait.set_letter_scale(["F", "C-", "C", "B", "A"])
        trait.set_levels(text, [Level(0, 0, "Low", text), Level(1, maximum, "", text)])
        traits.append(trait)
    header, body = build_rubric_table(traits)
    header, *body = transpose_grid([header, *body]) if is_transposed else [header, *body]
    table = read_rubric_table("export.csv", "".join(iter_csv_lines(header, body)).encode())
    imported, expected = (
        [serialize_definition(trait) | {"uid": None} for trait in group]
        for group in (build_table_traits(table), traits)
    )
    assert imported == expected


def test_new_assignments_share_last_rubric(course, teacher_client, teacher):
    url = f"/courses/{course.pk}/prompts/new/"
    submit_form(teacher_client, f"{url}?rubric=argument", "title", title="First")
    submit_form(teacher_client, url, "title", title="Second")
    submit_form(teacher_client, f"{url}?rubric=argument", "title", title="Third")
    rubric = Rubric.objects.get()
    assert (rubric.title, rubric.genre, rubric.owner) == ("Argument", "argument", teacher)
    assert [is_rubric_current(prompt) for prompt in rubric.prompts.all()] == [True] * 3
    assert Trait.objects.values("uid").distinct().order_by().count() == 6


def test_table_pasted_into_assignment_starts_new_rubric(rubric, course, teacher_client):
    create_prompt(course, rubric)
    url = f"/courses/{course.pk}/prompts/new/"
    response = submit_form(teacher_client, url, "title", title="Poem", table_text=TABLE)
    teacher_client.post(url, get_form_values(response, "title"))
    assert [prompt.rubric.title for prompt in course.prompts.all()] == ["Essay", "Poem"]


def test_undo_restores_typed_grid_after_several_choices(course, teacher_client):
    url = f"/courses/{course.pk}/prompts/new/"
    changes = {"trait-0-name": "Typed", "rubric": "summary"}
    response = post_grid_action(teacher_client, url, teacher_client.get(url), "choose", **changes)
    response = post_grid_action(teacher_client, url, response, "choose", rubric="narrative")
    values = get_form_values(post_grid_action(teacher_client, url, response, "undo"), "title")
    assert (values["rubric"], values["trait-0-name"]) == ("holistic", "Typed")


def test_unedited_form_keeps_description_and_version(course, teacher_client):
    description = "Whole essay. \r\n4-6 = Good\r\n1-3 = Weak "
    prompt = factories.make_prompt(course, traits={"Ideas": {"description": description}})
    copy = prompts.copy_prompt(prompt, course, "Again")
    submit_form(teacher_client, f"/prompts/{copy.pk}/edit/", "title")
    submit_form(teacher_client, f"/rubrics/{prompt.rubric_id}/edit/", "title")
    assert copy.traits.get().description == description
    assert (Rubric.objects.get().version, is_rubric_current(Prompt.objects.last())) == (1, True)


def test_weight_change_reaches_only_confirmed_assignments(
    rubric, course, teacher, teacher_client, colleague, ana
):
    graded, empty = create_prompt(course, rubric, "Graded"), create_prompt(course, rubric, "Empty")
    colleague_prompt = create_prompt(colleague.enrolments.get().course, rubric, "Confidential")
    essay = submissions.create_submission(graded, "Text.", student=ana)
    release_grade(essay, teacher, 2)
    url = f"/rubrics/{rubric.pk}/edit/"
    response = submit_form(teacher_client, url, "title", **{"trait-0-weight": "3"})
    page_text = extract_page_text(response)
    assert "1 released grade becomes out of date" in page_text
    assert "Colleagues use this rubric in 1 assignment" in page_text
    assert "Confidential" not in page_text
    assert Rubric.objects.get().version == 1

    values = get_form_values(response, "title", confirmed=response.context["digest"])
    assert values["update_prompts"] == str(empty.pk)
    teacher_client.post(url, values | {"update_prompts": [empty.pk, colleague_prompt.pk]})
    assert list(map(get_weights, (graded, empty, colleague_prompt))) == [[2, 1], [3, 1], [2, 1]]
    assert not get_grading_state(essay).outdated_reasons

    url = f"/prompts/{graded.pk}/edit/"
    response = teacher_client.get(url)
    assert "on version 1 of the rubric, which is now at version 2" in extract_page_text(response)
    response = post_grid_action(teacher_client, url, response, "reload")
    response = teacher_client.post(url, get_form_values(response, "title"))
    digest = response.context["preview"].get_digest()
    teacher_client.post(url, get_form_values(response, "title", confirmed=digest))
    assert list(get_grading_state(essay).outdated_reasons) == ["The rubric changed."]
    assert get_grade_label(essay) == "6 of 9"
    header, rows = build_score_table([graded])
    assert [row[header.index("released_weight")] for row in rows] == [2, 1]
    grades.release_grade(essay, teacher)
    assert get_grade_label(essay) == "8 of 12"
    header, rows = build_plain_gradebook(graded, build_release_summary(graded))
    assert (header[4:8], next(rows)[4:8]) == (
        ["Points", "Out of", "Ideas (×3)", "Style"],
        [8, 12, 2, 2],
    )
    assert Prompt.objects.get(pk=graded.pk).adopted_version == 2


def test_assignment_edit_adapts_shared_rubric_without_changing_it(rubric, course, teacher_client):
    prompt = create_prompt(course, rubric)
    changes = {"trait-0-descriptor_0": "Mine"}
    response = submit_form(teacher_client, f"/prompts/{prompt.pk}/edit/", "title", **changes)
    assert prompt.traits.first().levels[0].descriptor == "Mine"
    assert Rubric.objects.get().definition == rubric.definition
    response = teacher_client.get(f"/prompts/{prompt.pk}/edit/")
    assert "its own adaptation" in extract_page_text(response)
    create_prompt(course, rubric)
    url = f"/prompts/{prompt.pk}/edit/"
    response = post_grid_action(teacher_client, url, response, "choose", rubric="new")
    assert 'takes this assignment off "Essay"' in extract_page_text(response)
    teacher_client.post(url, get_form_values(response, "title"))
    assert Rubric.objects.get(prompts=prompt).title == "Bees"


def test_moving_to_another_rubric_keeps_scores_and_deletes_implicit_rubric(
    rubric, course, teacher, teacher_client
):
    scale = {"minimum": 1, "maximum": 3}
    prompt = factories.make_prompt(course, traits={"Ideas": scale | {"weight": 2}, "style": scale})
    essay = submissions.create_submission(prompt, "Text.")
    release_grade(essay, teacher, 2)
    url = f"/prompts/{prompt.pk}/edit/"
    response = submit_form(teacher_client, url, "title", rubric=rubric.pk)
    assert 'now those of "Essay"' in extract_page_text(response)
    response = teacher_client.post(url, get_form_values(response, "title"))
    assert "Ideas keeps its scores" in extract_page_text(response)
    digest = response.context["preview"].get_digest()
    teacher_client.post(url, get_form_values(response, "title", confirmed=digest))
    assert Rubric.objects.get().prompts.get() == prompt
    state = get_grading_state(essay)
    assert (state.total.label, list(state.outdated_reasons)) == ("6 of 9", [])


def test_sharing_grants_reading_but_not_editing(rubric, teacher_client, colleague, client_factory):
    client, url = client_factory(colleague), f"/rubrics/{rubric.pk}/"
    assert client.get(url).status_code == 404
    teacher_client.post(f"{url}flags/", {"action": "share"})
    assert [client.get(url + path).status_code for path in ("", "edit/")] == [200, 404]
    client.post(f"{url}duplicate/")
    copy = colleague.rubrics.get()
    assert (copy.definition, copy.is_shared) == (rubric.definition, False)

    new_url = f"/courses/{colleague.enrolments.get().course_id}/prompts/new/"
    values = get_form_values(client.get(f"{new_url}?rubric={rubric.pk}"), "title", title="T")
    teacher_client.post(f"{url}flags/", {"action": "unshare"})
    response = client.post(new_url, values)
    assert "no longer available" in extract_page_text(response)
    client.post(new_url, get_form_values(response, "title"))
    assert get_weights(Prompt.objects.exclude(rubric=rubric).get()) == [2, 1]


def test_used_rubric_can_be_archived_but_not_deleted(rubric, course, teacher_client):
    prompt, url = create_prompt(course, rubric), f"/rubrics/{rubric.pk}/"
    response = teacher_client.post(f"{url}delete/", follow=True)
    assert "cannot be deleted while assignments use it" in extract_page_text(response)
    teacher_client.post(f"{url}flags/", {"action": "archive"})
    new_form = teacher_client.get(f"/courses/{course.pk}/prompts/new/")
    assert get_form_values(new_form, "title")["rubric"] == "holistic"
    edit_form = teacher_client.get(f"/prompts/{prompt.pk}/edit/")
    assert get_form_values(edit_form, "title")["rubric"] == str(rubric.pk)
    factories.make_prompt(course)
    course.prompts.all().delete()
    assert Rubric.objects.get() == rubric
    teacher_client.post(f"{url}delete/")
    assert not Rubric.objects.exists()


def test_stale_rubric_form_is_rejected_and_preserves_input(rubric, teacher_client):
    url = f"/rubrics/{rubric.pk}/edit/"
    stale = get_form_values(teacher_client.get(url), "title", **{"trait-1-descriptor_2": "Late"})
    submit_form(teacher_client, url, "title", title="First")
    response = teacher_client.post(url, stale)
    assert "changed elsewhere" in extract_page_text(response)
    assert Rubric.objects.get().version == 1
    teacher_client.post(url, get_form_values(response, "title"))
    assert build_traits(Rubric.objects.get().definition)[1].levels[2].descriptor == "Late"


def test_reimported_export_keeps_trait_ids_and_can_be_undone(rubric, teacher_client):
    url = f"/rubrics/{rubric.pk}/edit/"
    export = teacher_client.get(f"/rubrics/{rubric.pk}/export/?format=xlsx").content
    response = post_grid_action(teacher_client, url, teacher_client.get(url), "remove-0")
    file = SimpleUploadedFile("rubric.xlsx", export)
    imported = teacher_client.post(url, get_form_values(response, "title", table_file=file))
    undone = post_grid_action(teacher_client, url, imported, "undo")
    assert [form["name"].value() for form in undone.context["editor"].forms] == ["Style"]
    assert teacher_client.post(url, get_form_values(imported, "title")).status_code == 302
    assert Rubric.objects.get().definition == rubric.definition


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trait-0-maximum": "2"}, "Give a score or a range of the scale (1 to 2)"),
        ({"trait-0-scores_0": "1-2"}, '"Ideas" has two levels for 2'),
        ({"trait-0-weight": "0"}, "greater than or equal to 0.01"),
        ({"trait-1-name": "ideas"}, "two traits called"),
        ({"table_text": "Trait,Acorn,Oak\nIdeas,a,b"}, '"Acorn" has no score'),
    ],
)
def test_invalid_grid_saves_nothing_and_preserves_input(rubric, teacher_client, changes, message):
    response = submit_form(teacher_client, f"/rubrics/{rubric.pk}/edit/", "title", **changes)
    assert message in extract_page_text(response)
    values = get_form_values(response, "title")
    assert {name: values[name].strip() for name in changes} == changes
    assert Rubric.objects.get().definition == rubric.definition


def test_api_takes_and_returns_same_structure(api, course):
    template = api.get("rubric-templates/")["templates"]["summary"]
    created = api.request_and_assert_status("POST", "rubrics/", template, 201)
    assert [trait | {"id": ""} for trait in created["traits"]] == [
        trait | {"id": ""} for trait in template["traits"]
    ]
    url, body = f"rubrics/{created['id']}/", {"course": course.pk, "title": "T"}
    prompt = api.request_and_assert_status(
        "POST", "prompts/", body | {"rubric": created["id"]}, 201
    )
    assert (prompt["traits"], prompt["rubric_is_current"]) == (created["traits"], True)
    traits = created["traits"]
    assert api.request_and_assert_status("PATCH", url, {"traits": traits})["version"] == 1

    traits[0]["levels"][0]["descriptor"] = "Changed"
    [update] = api.post(f"{url}preview/", {"traits": traits})["prompts"]
    assert (update["prompt"], update["is_recommended"]) == (prompt["id"], True)
    assert api.request_and_assert_status("PATCH", url, {"traits": traits})["version"] == 2
    assert not api.get(f"prompts/{prompt['id']}/")["rubric_is_current"]
    api.request_and_assert_status("PATCH", url, {"revision": created["revision"]}, 409)
    api.request_and_assert_status("PATCH", url, {"update_prompts": [prompt["id"]]})
    assert api.get(f"prompts/{prompt['id']}/")["traits"] == traits


def test_api_cannot_update_colleagues_prompt(api, rubric, colleague):
    colleague_prompt = create_prompt(colleague.enrolments.get().course, rubric)
    body = {"title": "Changed", "update_prompts": [colleague_prompt.pk]}
    api.request_and_assert_status("PATCH", f"rubrics/{rubric.pk}/", body, 400)
    assert Rubric.objects.get().title == "Essay"


def test_api_description_is_returned_whole_and_gives_levels(api, course):
    entry = {"minimum": 1, "maximum": 2, "description": "2 = Good\n1 = Weak"}
    body = {"course": course.pk, "title": "T", "traits": [entry]}
    prompt = api.request_and_assert_status("POST", "prompts/", body, 201)
    url, [trait] = f"prompts/{prompt['id']}/", prompt["traits"]
    assert api.request_and_assert_status("PATCH", url, {"traits": [trait]})["traits"] == [trait]
    assert trait["description"] == entry["description"]
    edited = trait | {"description": "2 = Fine\n1 = Poor"}
    [trait] = api.request_and_assert_status("PATCH", url, {"traits": [edited]})["traits"]
    assert [level["descriptor"] for level in trait["levels"]] == ["Poor", "Fine"]


def test_imported_prompts_share_chosen_rubric(rubric, course):
    table = b"id,prompt,text,Ideas,Style\n1,Bees,One.,1,2\n2,Bees,Two.,3,3\n3,Ants,Three.,2,1\n"
    options = imports.ImportOptions(rubric_id=rubric.pk)
    imports.import_synchronously(course, "essays.csv", table, options)
    assert [is_rubric_current(p) for p in Rubric.objects.get().prompts.all()] == [True, True]
    assert get_grading_state(Submission.objects.get(external_id="1")).total.label == "4 of 9"
    with pytest.raises(InputError, match="A rubric sets the traits and scales"):
        imports.import_synchronously(course, "essays.csv", table, replace(options, scale="1:6"))
