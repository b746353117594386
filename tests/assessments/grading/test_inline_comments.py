"""Inline comments and the comment bank, through the API, a release, export and erasure."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html

from assessments.assignments.services import submissions
from assessments.grading.models import Annotation, BankComment, Grade
from assessments.grading.selectors.annotations import list_reusable_comments
from assessments.grading.selectors.grade_records import COMMENTS_CHANGED, find_outdated_grades
from assessments.grading.services import grades
from assessments.privacy.services.erasure.students import DataSubject
from assessments.privacy.services.student_export import export_student
from assessments.web.annotated_text import build_text_blocks
from tests.support.data_scanning import find_tables_with
from tests.support.factories import make_user
from tests.support.fixtures.api import ApiTestClient
from tests.support.fixtures.grading import create_client
from tests.support.forms import extract_page_text
from tests.support.privacy_builders import FIRST_NAME, LAST_NAME, NAME, USERNAME, run_erase_command

TEXT = "🐝 Bees fly.\r\n\r\nThey carry 🌻 pollen home."


def add_comment(assignment, essay, text, start=0, end=4, status=201):
    body = {"start": start, "end": end, "text": text}
    return assignment.api.post(f"submissions/{essay.pk}/comments/", body, status)


def get_outdated_reasons(assignment):
    return find_outdated_grades(assignment.prompt.submissions.values("pk"))


def test_student_sees_released_comments_in_place_and_no_later_edit(assignment):
    assignment.edit_trait("Ideas", description="3-4: Clear ideas\n0-2: Thin ideas", weight=2)
    essay = assignment.submit_essay(text=TEXT)
    client, start = create_client(essay.student), essay.text.index("🌻")
    comment = add_comment(assignment, essay, "Which <b>flower</b>?", start, start + 8)
    assert comment["quote"] == "🌻 pollen"
    assignment.rate_essay(essay, 3)
    assert "flower" not in client.get(f"/essays/{essay.pk}/").text

    grades.release_grade(essay, assignment.teacher)
    url = f"comments/{comment['id']}/"
    assignment.api.request_and_assert_status("PATCH", url, {"text": "Unreleased edit."})
    for suffix in ("", "report/"):
        response = client.get(f"/essays/{essay.pk}/{suffix}")
        page_text = extract_page_text(response)
        assert html.fromstring(response.text).xpath("//mark/text()") == ["🌻 pollen"]
        assert "Which <b>flower</b>?" in page_text and "Unreleased" not in page_text
        assert "Ideas counts ×2 Clear ideas" in page_text
        assert page_text.index("15 of 20") < page_text.index("Bees fly.")
    released = assignment.get_released_grade(essay)
    assert released["inline_comments"] == [
        {"start": start, "end": start + 8, "text": "Which <b>flower</b>?"}
    ]
    assert released["outdated_reasons"] == [COMMENTS_CHANGED]


@pytest.mark.parametrize("resolution", ["release", "keep", "save", "delete"])
def test_new_comment_outdates_only_its_grade_until_resolved(assignment, resolution):
    _, essay, _ = (assignment.release_essay(name) for name in ("ana", "ben", "cy"))
    # A grade that an earlier version released has no such key.
    for grade in Grade.objects.all():
        del grade.inputs["annotations"]
        Grade.objects.filter(pk=grade.pk).update(inputs=grade.inputs)
    comment = add_comment(assignment, essay, "Good verb.")
    assert get_outdated_reasons(assignment) == {essay.pk: [COMMENTS_CHANGED]}
    match resolution:
        case "release":
            grades.release_grade(essay, assignment.teacher)
        case "keep":
            grades.keep_grades(assignment.prompt, None, assignment.teacher)
        case "save":
            assignment.post_review(essay)
        case "delete":
            assignment.api.request_and_assert_status(
                "DELETE", f"comments/{comment['id']}/", status=204
            )
    assert get_outdated_reasons(assignment) == {}
    released_count = len(assignment.get_released_grade(essay)["inline_comments"])
    assert released_count == (resolution in ("release", "save"))


def test_replacement_inherits_no_comment_even_with_a_kept_grade(assignment):
    old = assignment.release_essay()
    add_comment(assignment, old, "On the old text.")
    grades.release_grade(old, assignment.teacher)
    new = submissions.create_submission(assignment.prompt, "Wasps sting.", student=old.student)
    assert assignment.api.get(f"submissions/{new.pk}/comments/")["results"] == []
    assert "replaced" in add_comment(assignment, old, "Too late.", status=409)["detail"]

    grades.keep_grades(assignment.prompt, None, assignment.teacher)
    add_comment(assignment, new, "On the new text.")
    assignment.api.post(f"submissions/{new.pk}/reviews/", {"comment": "Amended."})
    client = create_client(old.student)
    assert "<mark>" not in client.get(f"/essays/{new.pk}/").text
    report = client.get(f"/essays/{new.pk}/report/").text
    assert "<mark>Bees</mark>" in report and "On the new text." not in report


@pytest.mark.parametrize(
    ("start", "end", "text"), [(3, 3, "a"), (5, 2, "a"), (0, 19, "a"), (0, 4, " \n"), (0, 4, "\0")]
)
def test_invalid_comment_is_refused(assignment, start, end, text):
    add_comment(assignment, assignment.submit_essay(), text, start, end, 400)
    assert not Annotation.objects.exists()


def test_bank_learns_a_comment_on_its_second_essay_and_is_personal(assignment):
    essays = [assignment.submit_essay(name) for name in ("ana", "ben", "cy")]
    add_comment(assignment, essays[0], "Cite it.")
    add_comment(assignment, essays[0], "Cite it.", 5, 10)
    add_comment(assignment, essays[0], "Only once.")
    assert assignment.api.get("comment-bank/")["results"] == []
    for essay in essays[1:]:
        add_comment(assignment, essay, " Cite it.\r\n")
    assert list_reusable_comments(assignment.teacher, assignment.prompt.pk) == [
        {"text": "Cite it.", "use_count": 3},
        {"text": "Only once.", "use_count": 1},
    ]

    url = f"comment-bank/{BankComment.objects.get().pk}/"
    ApiTestClient(make_user(superuser=True)).request_and_assert_status("DELETE", url, status=404)
    assignment.api.request_and_assert_status("PATCH", url, {"text": "Name the source."})
    assert Annotation.objects.filter(text="Cite it.").count() == 4
    assignment.api.post("comment-bank/", {"text": "Name the source."}, 400)
    assignment.api.request_and_assert_status("DELETE", url, status=204)
    assert len(list_reusable_comments(assignment.teacher, assignment.prompt.pk)) == 1


def test_export_and_erasure_reach_comments_and_banks(
    transactional_db, isolated_erasure_log, assignment, subject
):
    subject_essay = submissions.create_submission(assignment.prompt, "Bees hum.", student=subject)
    add_comment(assignment, subject_essay, "A quokka remark.")
    others = [assignment.release_essay(name) for name in ("ana", "ben")]
    for essay in others:
        add_comment(assignment, essay, f"Compare with {NAME}.")
        grades.release_grade(essay, assignment.teacher)
    records = json.loads(export_student(DataSubject.from_account(subject)))["records"]
    assert [row["text"] for row in records["inline comments"]] == ["A quokka remark."]

    run_erase_command(USERNAME, "--yes")
    assert not find_tables_with(FIRST_NAME, LAST_NAME, "quokka")
    assert BankComment.objects.get().text.startswith("Compare with ")
    assert get_outdated_reasons(assignment) == {}


@settings(derandomize=True, max_examples=200)
@given(st.text("ab🐝\r\n ", min_size=1, max_size=20), st.data())
def test_blocks_keep_the_text_and_mark_exactly_the_passages(text, data):
    offsets = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    spans = sorted(data.draw(st.lists(offsets | st.just([0, 0]), max_size=4)))
    blocks = build_text_blocks(text, [{"start": a, "end": b, "text": "x"} for a, b in spans])
    runs = [run for block in blocks for run in block.runs]
    assert "".join(run.text for run in runs) == text
    expected = [any(start <= index < end for start, end in spans) for index in range(len(text))]
    assert [run.is_marked for run in runs for _ in run.text] == expected
    numbers = sorted(comment.number for block in blocks for comment in block.comments)
    assert numbers == list(range(1, len(spans) + 1))
