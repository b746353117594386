"""Tests that one policy determines holds and the review queue, and that every hold can end."""

import itertools

import pytest

from assessments.assignments.services import submissions
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.services import flags
from assessments.courses.models import Enrolment
from assessments.courses.services import courses
from assessments.grading.models import Grade
from assessments.grading.selectors import review_queue
from assessments.grading.selectors.grading_states import get_grading_states
from assessments.grading.selectors.release_policy import (
    ReleasePolicy,
    build_release_summary,
    get_current_essays,
)
from assessments.grading.services import grades
from assessments.ratings.services import plans
from tests.support.factories import make_user
from tests.support.fixtures.api import ApiTestClient
from tests.support.fixtures.grading import create_client
from tests.support.forms import extract_page_text, submit_form
from tests.support.grade_steps import accept_scores, add_trait, confirm_flag, get_gradebook


def get_hold_reasons(prompt):
    return {state.essay: " ".join(reasons) for state, reasons in build_release_summary(prompt).held}


@pytest.mark.parametrize(("text", "code"), [("", "blank"), ("On football.", "off_topic")])
def test_code_is_released_with_its_comment_and_is_never_a_zero(assignment, text, code):
    essay = assignment.submit_essay(text=text)
    assignment.prompt.jobs.all().delete()
    assert list(review_queue.get_review_queue(assignment.prompt)) == [essay]
    assignment.post_review(essay, code=code, comment="Come and see me.")
    assert not review_queue.get_review_queue(assignment.prompt).exists()
    assert assignment.api.post(f"prompts/{essay.prompt_id}/release/")["released"] == [essay.pk]

    label = f"No score: {code.replace('_', ' ')}"
    for path in ("", "report/"):
        page = extract_page_text(create_client(essay.student).get(f"/essays/{essay.pk}/{path}"))
        assert label in page
        assert "Come and see me." in page
    grade = assignment.get_released_grade(essay)
    assert (grade["code"], grade["points"], grade["scores"]) == (code, None, [])
    (row,) = get_gradebook(assignment)
    assert (row["Grade"], row["Points"], row["Comment"]) == (label, "", "Come and see me.")
    assert get_gradebook(assignment, "moodle") == []
    assert [row["Student"] for row in get_gradebook(assignment, "canvas")] == ["Points Possible"]


def test_released_grade_changes_between_scores_and_a_code(assignment):
    essay = assignment.release_essay()
    assignment.post_review(essay, code="off_topic")
    assert assignment.get_released_grade(essay)["code"] == "off_topic"
    scores = assignment.get_score_fields(2)
    assert "To give scores instead" in extract_page_text(assignment.post_review(essay, **scores))
    assignment.post_review(essay, code="", **scores)
    assert assignment.get_released_grade(essay)["label"] == "8 of 16"


def test_confirmed_flag_holds_an_accepted_score_until_it_is_accepted_again(trained_prompt, teacher):
    Flag.objects.all().delete()
    essay, api = (
        trained_prompt.submissions.filter(resolved_scores=None).first(),
        ApiTestClient(teacher),
    )
    client, url = create_client(teacher), f"/essays/{essay.pk}/"
    flag = Flag.objects.create(submission=essay, kind="copied", reason="Like another essay.")
    submit_form(client, url, "comment")
    assert essay not in get_hold_reasons(trained_prompt)
    flags.resolve_flag(flag, teacher, True, "It was copied.")
    api.post(f"submissions/{essay.pk}/reviews/", {"comment": "A comment decides nothing."})

    assert review_queue.get_review_queue(trained_prompt).first() == essay
    assert [
        row["submission"] for row in api.post(f"prompts/{trained_prompt.pk}/release/")["held"]
    ] == [essay.pk]
    api.post(f"submissions/{essay.pk}/release/", status=400)
    submit_form(client, url, "comment", release="")
    assert essay.grades.get().comment == "A comment decides nothing."


def test_plan_is_enforced_on_bulk_single_and_api_release(trained_prompt, teacher):
    Flag.objects.all().delete()
    unread = list(trained_prompt.submissions.filter(resolved_scores=None))
    client, api, essay = create_client(teacher), ApiTestClient(teacher), unread[0]
    plans.save_plan(trained_prompt, teacher, {"second_read_share": 100})
    plans.set_window(trained_prompt, teacher, True)
    url = f"/essays/{essay.pk}/"

    client.post(f"/prompts/{trained_prompt.pk}/grades/release/")
    client.post(f"{url}release/")
    api.post(f"submissions/{essay.pk}/release/", status=400)
    assert "requires a rater" in extract_page_text(submit_form(client, url, "comment", release=""))
    held_ids = {
        row["submission"] for row in api.post(f"prompts/{trained_prompt.pk}/release/")["held"]
    }
    assert held_ids == {essay.pk for essay in unread}
    assert not Grade.objects.filter(submission__in=unread).exists()
    assert set(review_queue.get_review_queue(trained_prompt)) == set(unread)

    submit_form(client, url, "comment", is_final="on", release="")
    assert essay.grades.get().marks[0]["by_person"]


def test_plan_is_enforced_on_changed_score_of_released_grade(assignment):
    essay = assignment.submit_essay()
    accept_scores(assignment, essay)
    grades.release_grade(essay, assignment.teacher)
    plans.save_plan(assignment.prompt, assignment.teacher, {"second_read_share": 100})
    body = assignment.api.post(f"submissions/{essay.pk}/reviews/", {"accepted": {"Ideas": 4}})
    assert body["released_grade"]["points"] == 8
    result = assignment.api.post(f"prompts/{essay.prompt_id}/outdated-grades/release/", {})
    assert (result["released"], [row["submission"] for row in result["held"]]) == ([], [essay.pk])


@pytest.mark.parametrize("later_change", ["none", "added_trait", "plan"])
def test_review_queue_matches_policy_and_can_be_emptied(assignment, later_change):
    prompt, teacher = assignment.prompt, assignment.teacher
    rater = make_user(course=prompt.course, role="rater")
    scorings = (
        lambda essay: None,
        lambda essay: accept_scores(assignment, essay),
        lambda essay: assignment.rate_essay(essay, 2, rater),
        lambda essay: assignment.rate_essay(essay, "off_topic"),
    )
    events = (
        lambda essay: None,
        lambda essay: confirm_flag(assignment, essay),
        lambda essay: submissions.create_submission(prompt, "", student=essay.student),
        lambda essay: courses.delete_enrolment(Enrolment.objects.get(user=essay.student)),
    )
    for index, (score_essay, apply_event) in enumerate(itertools.product(scorings, events)):
        essay = assignment.submit_essay(f"student{index}")
        score_essay(essay)
        apply_event(essay)
    if later_change == "added_trait":
        add_trait(assignment)
    elif later_change == "plan":
        plans.save_plan(prompt, teacher, {"second_read_share": 100})
    # No model is trained here, so no essay waits for the machine.
    prompt.jobs.all().delete()

    essays = get_current_essays(prompt)
    policy = ReleasePolicy(prompt, essays.values("pk"))
    expected = {row.essay for row in get_grading_states(prompt, essays) if policy.needs_review(row)}
    queue = list(review_queue.get_review_queue(prompt))
    assert set(queue) == expected == set(get_hold_reasons(prompt))

    # One essay for each distinct hold reason is finished through its page.
    examples = {reasons: essay for essay, reasons in get_hold_reasons(prompt).items()}.values()
    for essay in examples:
        assignment.post_review(essay, code="", is_final="on", **assignment.get_score_fields(2))
    for essay in set(queue) - set(examples):
        assignment.rate_essay(essay, 2)
    assert not review_queue.get_review_queue(prompt).exists()
    grades.release_ready_grades(prompt, None, teacher)
    summary = build_release_summary(prompt)
    assert (len(summary.released), len(summary.unenrolled), summary.held) == (12, 4, [])
