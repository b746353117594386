"""Tests of correcting and undoing grades in Calibrate."""

import pytest
from django.urls import reverse

from assessments.assignments.services import prompts
from assessments.automated_scoring.selectors import training_inputs
from assessments.evaluation.selectors.prompt_evidence import load_evidence
from assessments.grading.models import Review
from assessments.grading.selectors.calibration import get_ungraded_essays
from assessments.grading.services import grades
from assessments.jobs.models import Job
from tests.support import factories
from tests.support.forms import extract_page_text, get_form_values, submit_form
from tests.support.rating_builders import make_essays, make_version
from tests.support.workspace import submit_by_keys


@pytest.fixture
def essays(prompt):
    essays = make_essays(prompt, 3)
    make_version(prompt, dict.fromkeys(essays, 4))
    return essays


@pytest.fixture
def grade(administrator_client, trait):
    def send_grade(essay, score, route="essay-calibrate", **fields):
        url = reverse(route, args=[essay.pk])
        return submit_form(
            administrator_client, url, "comment", **{f"score{trait.pk}": str(score)}, **fields
        )

    return send_grade


def get_evidence_scores(prompt):
    prompt.refresh_from_db()
    return [
        essay.human
        for essay in load_evidence(prompt, prompt.active_version).traits[prompt.traits.get()].essays
    ]


def get_training_scores(prompt):
    return [
        essay.scores["Overall"]
        for essay in training_inputs.get_training_essays(prompt).values()
        if essay.scores
    ]


def get_undo_request(page):
    essay, version = page.context["undo_essay"], page.context["undo_version"]
    return reverse("undo-calibration", args=[essay.pk]), {"version": version}


@pytest.mark.parametrize(("route", "expected"), [("essay-calibrate", [4, 3]), ("essay", [3])])
def test_correction_replaces_score_in_every_term(prompt, essays, grade, route, expected):
    grade(essays[0], 1)
    grade(essays[1], 3)
    copy = prompts.copy_prompt(prompt, prompt.course, "Next term")
    make_version(copy, {})
    Job.objects.update(state="done")
    grade(essays[0], 4, route)
    for term in (prompt, copy):
        assert get_evidence_scores(term) == expected
        assert get_training_scores(term) == [4, 3]
        assert term.jobs.get(kind="train").state == "pending"


@pytest.mark.parametrize("undoes", [False, True])
def test_change_after_leaving_calibrate_is_excluded_from_evidence(
    prompt, essays, grade, administrator_client, undoes
):
    page = grade(essays[0], 1)
    if undoes:
        administrator_client.post(*get_undo_request(page))
    administrator_client.get(reverse("grades", args=[prompt.pk]))
    grade(essays[0], 4)
    assert (get_evidence_scores(prompt), get_training_scores(prompt)) == ([], [4])


def test_previous_keeps_its_order_after_a_correction(
    prompt, trait, essays, grade, administrator_client
):
    for essay, score in zip(essays, (1, 2, 3), strict=True):
        grade(essay, score)
    page, scores = grade(essays[0], 6), []
    while previous := page.context["previous_essay"]:
        page = administrator_client.get(reverse("essay-calibrate", args=[previous.pk]))
        scores.append(get_form_values(page, "comment")[f"score{trait.pk}"])
    assert scores == ["3", "2", "6"]


def test_undo_returns_the_essay_with_its_comment(
    prompt, trait, essays, grade, administrator_client
):
    grade(essays[0], 2)
    request = get_undo_request(grade(essays[1], 1, comment="Good start."))
    values = get_form_values(administrator_client.post(*request, follow=True), "comment")
    assert values["comment"].strip() == "Good start." and f"score{trait.pk}" not in values
    administrator_client.post(*request)
    assert list(get_ungraded_essays(prompt)) == essays[1:]
    assert (get_evidence_scores(prompt), Review.objects.count()) == ([2], 1)
    grade(essays[1], 5)
    assert get_evidence_scores(prompt) == [2, 5]


def test_stale_form_cannot_overwrite_or_undo_grade(
    prompt, trait, essays, grade, administrator_client
):
    url = reverse("essay-calibrate", args=[essays[0].pk])
    stale_form = get_form_values(
        administrator_client.get(url), "comment", **{f"score{trait.pk}": "6"}
    )
    stale_undo = get_undo_request(grade(essays[0], 1))
    grade(essays[0], 2)
    administrator_client.post(*stale_undo)
    refused = administrator_client.post(url, stale_form)
    assert "It now has Overall 2" in extract_page_text(refused)
    assert get_training_scores(prompt) == [2]
    administrator_client.post(url, get_form_values(refused, "comment"))
    assert get_training_scores(prompt) == [6]


def test_undo_rejects_released_grade_and_other_teachers_grade(
    prompt, essays, grade, course_administrator, administrator_client
):
    first_undo = get_undo_request(grade(essays[0], 1))
    second_undo = get_undo_request(grade(essays[1], 2))
    grades.release_grade(essays[0], course_administrator)
    administrator_client.post(*first_undo)
    administrator_client.force_login(factories.make_user(course=prompt.course, role="teacher"))
    administrator_client.post(*second_undo)
    assert get_training_scores(prompt) == [1, 2]


def test_previous_and_undo_work_by_keyboard(
    transactional_db, browser, prompt, essays, course_administrator
):
    page = browser.sign_in("chief").page
    page.goto(reverse("calibrate", args=[prompt.pk]))

    submit_by_keys(page, "1", "Enter")
    browser.assert_accessible("calibrate-next")
    submit_by_keys(page, "p")
    browser.wait_for_visible_text("Correct your grade")
    browser.assert_accessible("calibrate-previous")
    submit_by_keys(page, "4", "Enter")
    assert get_evidence_scores(prompt) == [4]
    submit_by_keys(page, "Alt+u")
    browser.wait_for_visible_text("Your grade of this essay is undone.")
    assert essays[0].text in page.inner_text(".writing")
    assert get_evidence_scores(prompt) == []
