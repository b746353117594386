"""Tests that every interface shows the released snapshot until it is superseded."""

import re

import pytest
from lxml import html

from assessments.assignments.services import submissions
from assessments.courses.models import Enrolment
from assessments.courses.services import courses
from assessments.drafts.services import drafts
from assessments.grading.models import Grade
from assessments.grading.selectors import exports, review_queue
from assessments.grading.services import grades
from assessments.imports.services import imports
from assessments.ratings.services import rater_statuses
from scoring.errors import InputError
from tests.support.factories import import_table, make_user
from tests.support.fixtures.grading import create_client
from tests.support.forms import extract_page_text, get_form_values
from tests.support.grade_steps import (
    add_trait,
    confirm_flag,
    exempt_student,
    get_gradebook,
    parse_csv,
    post_rating,
    raise_maximum,
)


def get_page_text(assignment, path):
    return extract_page_text(assignment.client.get(f"{assignment.url}{path}", follow=True))


def assert_grade_everywhere(assignment, essay, points, out_of):
    """`essay` is the current essay of the assignment's only student."""
    label, student_client = f"{points} of {out_of}", create_client(essay.student)
    for path in ("", "grades/", "grades/reports/"):
        assert label in get_page_text(assignment, path), path
    for url in (f"/essays/{essay.pk}/", f"/essays/{essay.pk}/report/", "/assignments/"):
        assert label in extract_page_text(student_client.get(url)), url
    (row,) = get_gradebook(assignment)
    assert (row["Grade"], row["Points"], row["Out of"]) == (label, str(points), str(out_of))
    assert [row["Bees"] for row in get_gradebook(assignment, "moodle")] == [str(points)]
    canvas_cells = [row["Bees"] for row in get_gradebook(assignment, "canvas")]
    assert canvas_cells == [str(out_of), str(points)]
    grade = assignment.get_released_grade(essay)
    assert (grade["label"], grade["points"], grade["out_of"]) == (label, points, out_of)
    exported = parse_csv(
        assignment.api.send_api_request("GET", f"prompts/{essay.prompt_id}/export/")
    )
    assert {(row["released_grade"], row["released_points"]) for row in exported} == {
        (label, str(points))
    }
    course_page = assignment.client.get(f"/courses/{assignment.prompt.course_id}/")
    assert html.fromstring(course_page.content).xpath("//tbody/tr/td[last()]/text()") == ["1"]


def assert_outdated(assignment, essay, reason):
    """With a `reason` of None, assert that no interface lists the grade as out of date."""
    pages = [
        get_page_text(assignment, "grades/"),
        extract_page_text(assignment.client.get("/today/")),
    ]
    listed = assignment.api.get(f"prompts/{essay.prompt_id}/outdated-grades/")["results"]
    if reason is None:
        assert not any(re.search("released grades? (is|are) out of date", page) for page in pages)
        assert listed == []
    else:
        assert all("1 released grade is out of date" in page and reason in page for page in pages)
        assert [row["id"] for row in listed] == [essay.pk]
        assert reason in " ".join(listed[0]["released_grade"]["outdated_reasons"])


def get_selection(assignment):
    page = html.fromstring(assignment.client.get(f"{assignment.url}grades/").content)
    return page.xpath("//input[@name='essay']/@value")


def resolve_outdated(assignment, action, **data):
    url = f"{assignment.url}grades/outdated/?action={action}"
    data = data or {"essay": get_selection(assignment)}
    return extract_page_text(assignment.client.post(url, data, follow=True))


@pytest.mark.parametrize(
    ("change", "reason", "expected"),
    [
        (raise_maximum, "The rubric changed.", (12, 20)),
        (post_rating, "A score was added, changed or withdrawn.", (10, 16)),
        (confirm_flag, "A flag was confirmed", (12, 16)),
        (exempt_student, "exemptions changed", (12, 16)),
    ],
)
def test_changed_input_preserves_grade_until_rerelease(assignment, change, reason, expected):
    essay = assignment.release_essay()
    assert_outdated(assignment, essay, None)
    change(assignment, essay)
    assignment.post_review(essay, comment="Only the comment changes.")
    assignment.api.post(f"prompts/{essay.prompt_id}/release/")
    assert_grade_everywhere(assignment, essay, 12, 16)
    assert assignment.get_released_grade(essay)["comment"] == "Only the comment changes."
    assert_outdated(assignment, essay, reason)

    assert "Released 1 grade." in resolve_outdated(assignment, "release")
    assert_grade_everywhere(assignment, essay, *expected)
    assert_outdated(assignment, essay, None)


def test_kept_grade_is_listed_again_after_the_next_change(assignment):
    essay = assignment.release_essay()
    post_rating(assignment, essay)
    assert "Kept 1 grade." in resolve_outdated(assignment, "keep")
    assignment.post_review(essay, comment="Still the same.")
    assert_outdated(assignment, essay, None)
    assert_grade_everywhere(assignment, essay, 12, 16)
    raise_maximum(assignment, essay)
    assert assignment.get_released_grade(essay)["outdated_reasons"] == ["The rubric changed."]


def test_kept_grade_can_still_be_released_again(assignment):
    essay = assignment.release_essay()
    post_rating(assignment, essay)
    kept = assignment.api.post(f"prompts/{essay.prompt_id}/outdated-grades/keep/", {})
    assert kept == {"kept": [essay.pk]}
    for _ in range(2):
        body = assignment.api.post(f"submissions/{essay.pk}/release/")
        assert body["released_grade"]["label"] == "10 of 16"
    assert Grade.objects.count() == 2


def test_only_the_selected_grades_are_resolved(assignment):
    essays = [assignment.release_essay(name) for name in ("ana", "ben", "cy", "di")]
    raise_maximum(assignment, None)
    selection = get_selection(assignment)
    resolve_outdated(assignment, "keep", essay=selection, only=selection[0])
    resolve_outdated(assignment, "withdraw", essay=selection[1:2])
    url = f"prompts/{assignment.prompt.pk}/outdated-grades/release/"
    assignment.api.post(url, {"submissions": [essays[2].pk, 999_999]}, 400)
    assert assignment.api.post(url, {"submissions": []})["released"] == []
    assert assignment.api.post(url, {"submissions": [essays[2].pk]})["released"] == [essays[2].pk]
    released = [assignment.get_released_grade(essay) for essay in essays]
    assert [grade and (grade["label"], bool(grade["outdated_reasons"])) for grade in released] == [
        ("12 of 16", False),
        None,
        ("12 of 20", False),
        ("12 of 16", True),
    ]
    assert "Select at least one" in resolve_outdated(assignment, "keep", essay=["1:x y"])


def test_stale_page_cannot_keep_or_overwrite_an_unseen_change(assignment):
    essay = assignment.release_essay()
    raise_maximum(assignment, essay)
    selection, url = get_selection(assignment), f"/essays/{essay.pk}/"
    values = get_form_values(assignment.client.get(url), "comment", comment="Typed in an old tab.")
    post_rating(assignment, essay)
    assert "nothing was done" in resolve_outdated(assignment, "keep", essay=selection)
    page = extract_page_text(assignment.client.post(url, values))
    assert "changed after you opened it" in page
    assert "Typed in an old tab." in page
    assert essay.resolved_scores.get(trait__name="Ideas").value == 1
    assert len(assignment.get_released_grade(essay)["outdated_reasons"]) == 2


def test_rating_equal_to_released_score_does_not_outdate_grade(assignment):
    essay = assignment.submit_essay()
    accepted = dict.fromkeys(("Ideas", "Structure", "Style", "Mechanics"), 3)
    assignment.api.post(f"submissions/{essay.pk}/reviews/", {"accepted": accepted})
    grades.release_grade(essay, assignment.teacher)
    assignment.rate_essay(essay, 3)
    assert_outdated(assignment, essay, None)


def test_imported_rating_makes_the_grade_outdated(prompt, teacher):
    import_table(prompt, b"id,text,rater1\na,Bees fly.,2\nb,Bees hum.,1")
    essay = prompt.submissions.get(external_id="a")
    grades.release_grade(essay, teacher)
    options = imports.ImportOptions(prompt_id=prompt.pk, add_ratings=True)
    imports.import_synchronously(
        prompt.course, "more.csv", b"id,text,rater2\na,Bees fly.,6", options
    )
    header, rows = exports.build_score_table([prompt])
    row = dict(zip(header, next(rows), strict=True))
    assert (row["human_score"], row["released_score"], row["released_grade"]) == (4, 2, "2 of 6")
    assert row["released_outdated"] == "A score was added, changed or withdrawn."


def test_renamed_trait_keeps_its_column_and_changes_nothing(assignment):
    essay = assignment.release_essay()
    assignment.edit_trait("Ideas", name="Content")
    assert get_gradebook(assignment)[0]["Content"] == "3"
    assert_outdated(assignment, essay, None)


def test_comment_needs_no_score_for_an_added_trait(assignment):
    essay = assignment.release_essay()
    add_trait(assignment)
    assignment.post_review(essay, comment="A new comment.")
    assert assignment.get_released_grade(essay)["comment"] == "A new comment."
    assert "cannot be released yet" in resolve_outdated(assignment, "release")
    assert "It has no score for Voice." in get_page_text(assignment, "grades/")
    assert_grade_everywhere(assignment, essay, 12, 16)
    assignment.post_review(essay, **assignment.get_score_fields(3))
    assert_grade_everywhere(assignment, essay, 15, 20)


def test_gradebook_converts_mixed_maxima_in_proportion(assignment):
    assignment.release_essay("ana")
    raise_maximum(assignment, None)
    assignment.release_essay("ben")
    assert [row["Bees"] for row in get_gradebook(assignment, "canvas")] == ["20", "15", "12"]
    assert "converted in proportion" in get_page_text(assignment, "grades/")
    cells = [(row["Grade"], row["Ideas"]) for row in get_gradebook(assignment)]
    assert cells == [("12 of 16", "3 of 4"), ("12 of 20", "3")]
    assert get_page_text(assignment, "grades/reports/").count("0 to 8") == 1


def test_gradebook_excludes_withdrawn_grades_and_unenrolled_students(assignment):
    assignment.release_essay("ana")
    grades.withdraw_grade(assignment.release_essay("ben"), assignment.teacher)
    assignment.rate_essay(assignment.submit_essay("cy"), 4)
    removed = assignment.release_essay("di")
    courses.delete_enrolment(Enrolment.objects.get(user=removed.student))
    assert [row["Full name"] for row in get_gradebook(assignment, "moodle")] == ["ana"]
    assert [row["Student"] for row in get_gradebook(assignment, "canvas")][1:] == ["ana"]
    assert [(row["Student"], row["Points"], row["State"]) for row in get_gradebook(assignment)] == [
        ("ana", "12", "Released"),
        ("ben", "", "Not released yet"),
        ("cy", "", "Not released yet"),
    ]
    assert get_page_text(assignment, "grades/reports/").count("Your essay") == 1
    courses.enrol_user(assignment.prompt.course, removed.student, "student")
    assert [row["Full name"] for row in get_gradebook(assignment, "moodle")] == ["ana", "di"]


def test_api_review_updates_only_supplied_fields(assignment):
    essay = assignment.submit_essay()
    url = f"submissions/{essay.pk}/reviews/"
    accepted = dict.fromkeys(("Ideas", "Structure", "Style", "Mechanics"), 2)
    assignment.api.post(url, {"accepted": accepted, "comment": "First."})
    grades.release_grade(essay, assignment.teacher)
    for body, expected in (
        ({}, (8, "First.")),
        ({"accepted": {"Ideas": 4}}, (10, "First.")),
        ({"comment": "Second."}, (10, "Second.")),
        ({"comment": ""}, (10, "")),
    ):
        grade = assignment.api.post(url, body)["released_grade"]
        assert (grade["points"], grade["comment"], grade["outdated_reasons"]) == (*expected, [])


def test_replacement_inherits_grade_and_regrade_request(assignment):
    first = assignment.release_essay()
    submissions.create_submission(assignment.prompt, "A second version.", student=first.student)
    current = submissions.create_submission(
        assignment.prompt, "A third version.", student=first.student
    )
    assert_grade_everywhere(assignment, current, 12, 16)
    assert_outdated(assignment, current, "The essay was replaced.")
    assert "Bees carry pollen." in get_page_text(assignment, "grades/reports/")
    with pytest.raises(InputError, match="replaced"):
        grades.release_grade(first, assignment.teacher)

    student_client = create_client(first.student)
    student_client.post(f"/essays/{first.pk}/second-look/", {"reason": "Please reread it."})
    assert "Please reread it." in get_page_text(assignment, "review/")
    assert "a request for another look" in extract_page_text(assignment.client.get("/today/"))
    assignment.post_review(current, answer="I have.", **assignment.get_score_fields(4))
    assert "I have." in extract_page_text(student_client.get(f"/essays/{current.pk}/"))
    assert assignment.get_released_grade(current)["label"] == "12 of 16"
    assert "1 released grade is out of date" in get_page_text(assignment, "review/")

    assignment.post_review(current, release="")
    assert_grade_everywhere(assignment, current, 16, 16)
    assert assignment.get_released_grade(current)["comment"] == "Well argued."
    grades.withdraw_grade(current, assignment.teacher)
    assert assignment.get_released_grade(current) is None
    assert not Grade.objects.exclude_withdrawn().exists()


def test_student_sees_the_grade_while_the_work_is_reopened(assignment):
    essay = assignment.release_essay()
    drafts.reopen_draft(assignment.prompt, essay.student)
    page = extract_page_text(create_client(essay.student).get("/assignments/"))
    assert "To do" in page
    assert "Grade: 12 of 16" in page


def test_keeping_inherited_grade_removes_replacement_from_review_queue(assignment):
    first = assignment.release_essay()
    current = submissions.create_submission(
        assignment.prompt, "A second version.", student=first.student
    )
    assert list(review_queue.get_review_queue(assignment.prompt)) == [current]
    resolve_outdated(assignment, "keep")
    assert not review_queue.get_review_queue(assignment.prompt).exists()
    assert_outdated(assignment, current, None)
    assignment.post_review(current, comment="For both versions.")
    grade = assignment.get_released_grade(current)
    assert (grade["submission"], grade["points"]) == (first.pk, 12)
    assert grade["comment"] == "For both versions."

    assignment.client.post(f"/essays/{current.pk}/delete/")
    assert_outdated(assignment, first, "The essay that had replaced this one was removed.")
    assert not review_queue.get_review_queue(assignment.prompt).exists()


def test_withdrawn_rater_makes_the_grade_outdated(assignment):
    essay = assignment.submit_essay()
    for name, score in (("harsh", 1), ("fair", 3)):
        rater = make_user(name, course=assignment.prompt.course, role="rater")
        assignment.rate_essay(essay, score, rater)
    grades.release_grade(essay, assignment.teacher)
    rater_statuses.suspend_rater(
        assignment.prompt, "harsh", assignment.teacher, "Drift.", essay.created_at
    )
    assert_grade_everywhere(assignment, essay, 8, 16)
    assert_outdated(assignment, essay, "A score was added, changed or withdrawn.")
