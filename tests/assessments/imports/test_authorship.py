"""Tests of assigning, reassigning and unassigning a stored essay."""

import pytest
from django.urls import reverse

from assessments.assignments.services import submissions
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.selectors import training_inputs
from assessments.courses.models import Enrolment
from assessments.drafts.models import Draft
from assessments.drafts.services import drafts
from assessments.grading.selectors import gradebooks
from assessments.grading.selectors.release_policy import build_release_summary
from assessments.grading.services import grades
from assessments.imports.services.authorship import assign_submission
from assessments.privacy.services.erasure.students import DataSubject
from assessments.privacy.services.student_export import export_student
from assessments.wellbeing.models import Alert
from scoring.errors import InputError
from tests.support import factories
from tests.support.fixtures.api import ApiTestClient
from tests.support.forms import extract_page_text, get_form_values
from tests.support.submission_steps import get_current_essays, get_grade_label, release_grade
from tests.support.upload_steps import save_upload_preview, upload_and_preview


def test_unmatched_essay_is_listed_and_retains_grade_on_assignment(
    teacher_client, client_factory, teacher, prompt, ana
):
    submissions.create_submission(prompt, "First.", student_name="Annie D")
    essay = submissions.create_submission(prompt, "Second.", student_name="Annie D")
    release_grade(essay, teacher)
    for url in ("", "grades/", "class/"):
        assert "1 essay matches nobody" in extract_page_text(
            teacher_client.get(f"/prompts/{prompt.pk}/{url}")
        )
    assert "Annie D" in extract_page_text(
        teacher_client.get(f"/prompts/{prompt.pk}/unmatched/?student={ana.pk}")
    )

    response = teacher_client.post(f"/essays/{essay.pk}/writer/", {"student": ana.pk}, follow=True)
    assert "now belongs to Ana Díaz" in extract_page_text(response)
    assert get_current_essays(prompt) == [("Ana Díaz", "Second.")]
    assert ana.submissions.count() == 2
    assert build_release_summary(prompt).missing == []
    assert "4 of 6" in extract_page_text(client_factory(ana).get(f"/essays/{essay.pk}/"))
    entry = essay.audit_entries.first()
    assert (entry.summary, entry.actor) == ("Assigned the essay", teacher)


def test_reassignment_revokes_access_and_preserves_regrade_request(
    client_factory, teacher, prompt, ana, bo
):
    essay = submissions.create_submission(prompt, "By Bo.", student=ana, student_name="Ana Diaz")
    release_grade(essay, teacher)
    grades.request_regrade(essay, "This is not mine.")
    drafts.reopen_draft(prompt, ana)

    assert assign_submission(essay, bo, teacher).withdrawn_grades == [essay.pk]
    assert client_factory(ana).get(f"/essays/{essay.pk}/").status_code == 404
    assert (essay.student_name, get_grade_label(essay)) == ("", None)
    assert ana.works.get().text == ""
    assert [draft.text for draft in Draft.objects.filter(work__student=ana)] == [
        "This is not mine."
    ]
    assert "not mine" not in extract_page_text(client_factory(bo).get(f"/essays/{essay.pk}/"))
    grades.release_grade(essay, teacher)
    assert "Well argued." in extract_page_text(client_factory(bo).get(f"/essays/{essay.pk}/"))


def test_reassignment_restores_replaced_essay(teacher, prompt, ana, bo):
    original = submissions.create_submission(prompt, "By Ana.", student=ana)
    release_grade(original, teacher)
    misfiled = submissions.create_submission(prompt, "By Bo.", student=ana)
    assert assign_submission(misfiled, bo, teacher).restored == original.pk
    assert get_current_essays(prompt) == [("Ana Díaz", "By Ana."), ("Bo Li", "By Bo.")]
    assert (get_grade_label(original), get_grade_label(misfiled)) == ("4 of 6", None)


@pytest.mark.parametrize(
    ("on_conflict", "expected_essays", "expected_grade"),
    [
        ("replace", [("Bo Li", "Moved.")], "5 of 6"),
        ("keep", [("Bo Li", "Stored.")], "5 of 6"),
        ("swap", [("Bo Li", "Moved."), ("Ana Díaz", "Stored.")], None),
    ],
)
def test_assignment_conflict_requires_on_conflict(
    teacher_client, teacher, prompt, ana, bo, on_conflict, expected_essays, expected_grade
):
    moved = submissions.create_submission(prompt, "Moved.", student=ana)
    stored = submissions.create_submission(prompt, "Stored.", student=bo)
    release_grade(moved, teacher, 2)
    release_grade(stored, teacher, 5)
    url = f"/essays/{moved.pk}/writer/"
    response = teacher_client.post(url, {"student": bo.pk})
    assert "Bo Li already has an essay here, released as 5 of 6" in extract_page_text(response)
    assert get_grade_label(moved) == "2 of 6"

    teacher_client.post(url, get_form_values(response, "conflicting", on_conflict=on_conflict))
    assert get_current_essays(prompt) == expected_essays
    assert get_grade_label(bo.submissions.get(replacement=None)) == expected_grade
    assert not moved.grades.exclude_withdrawn().exists()


def test_stale_conflict_choice_is_requested_again(teacher_client, prompt, ana):
    essay = submissions.create_submission(prompt, "Unmatched.")
    submissions.create_submission(prompt, "First.", student=ana)
    url = f"/essays/{essay.pk}/writer/"
    form_values = get_form_values(
        teacher_client.post(url, {"student": ana.pk}), "conflicting", on_conflict="swap"
    )
    submissions.create_submission(prompt, "Second.", student=ana)
    assert "Second." in extract_page_text(teacher_client.post(url, form_values))
    assert get_current_essays(prompt) == [("", "Unmatched."), ("Ana Díaz", "Second.")]


def test_swap_preserves_regrade_request_authors(teacher, prompt, ana, bo):
    essays = [
        submissions.create_submission(prompt, "Text.", student=student) for student in (ana, bo)
    ]
    for essay in essays:
        release_grade(essay, teacher)
        grades.request_regrade(essay, f"From {essay.writer}")
    assign_submission(essays[0], bo, teacher, "swap")
    assert [essay.regrade_requests.get().reason for essay in essays] == [
        "From Bo Li",
        "From Ana Díaz",
    ]


def test_api_assigns_and_unassigns_submission(api, prompt, ana):
    essay = submissions.create_submission(prompt, "Unmatched.", student_name="Annie D")
    stored = submissions.create_submission(prompt, "Stored.", student=ana)
    url, body = f"submissions/{essay.pk}/", {"student": ana.username}
    assert [row["id"] for row in api.get("submissions/?unmatched=true")["results"]] == [essay.pk]
    assert api.request_and_assert_status("PATCH", url, body, 409)["code"] == "essay_exists"
    api.request_and_assert_status("PATCH", url, {"student": "nobody"}, 400)

    result = api.request_and_assert_status("PATCH", url, body | {"on_conflict": "replace"})
    assert (result["conflicting"], result["submission"]["student"]) == (stored.pk, ana.username)
    assert api.get(f"submissions/{stored.pk}/")["replaced_by"] == essay.pk
    assert api.request_and_assert_status("PATCH", url, {"student": None})["restored"] == stored.pk
    assert get_current_essays(prompt) == [("Annie D", "Unmatched."), ("Ana Díaz", "Stored.")]


def test_assignment_rejects_user_not_on_roster(teacher, prompt):
    outsider = factories.make_user(course=factories.make_course())
    for user in (outsider, teacher):
        with pytest.raises(InputError, match="not a student on this course's roster"):
            assign_submission(submissions.create_submission(prompt, "Text."), user, teacher)


def test_reassignment_applies_new_students_exemption(trained_prompt, teacher, ana, bo):
    Enrolment.objects.filter(user=ana).update(exempt_from_machine=True)
    essay = trained_prompt.submissions.get(external_id="e3")
    assign_submission(essay, ana, teacher)
    factories.train_and_score()
    assert not essay.machine_scores.exists()
    assert essay.pk not in training_inputs.get_training_essays(trained_prompt)
    assign_submission(essay, bo, teacher)
    factories.train_and_score()
    assert essay.machine_scores.filter_current().count() == 1


def test_reassignment_recomputes_plagiarism_matches(prompt, teacher, ana, bo):
    text = " ".join(factories.STRONG_SENTENCES)
    submissions.create_submission(prompt, text, student=ana)
    duplicate = submissions.create_submission(prompt, text)
    factories.train_and_score()
    copy_flags = Flag.objects.filter(
        submission=duplicate, kind__in=duplicate.matches.values("kind")
    )
    assert copy_flags.exists()
    assign_submission(duplicate, ana, teacher, "replace")
    assert not duplicate.matches.exists()
    assign_submission(duplicate, bo, teacher)
    factories.train_and_score()
    assert copy_flags.exists()


def test_reassignment_updates_alert_student(prompt, teacher, ana, bo):
    essay = submissions.create_submission(
        prompt, "I want to die. I want to kill myself.", student=ana
    )
    assign_submission(essay, bo, teacher)
    assert Alert.objects.get().student == bo


def test_swap_preserves_students_moodle_ids(teacher_client, teacher, prompt, ana, bo):
    files = {
        "Ana Diaz_701_assignsubmission_file_essay.txt": b"By Bo.",
        "Bo Li_702_assignsubmission_file_essay.txt": b"By Ana.",
    }
    save_upload_preview(teacher_client, upload_and_preview(teacher_client, prompt, files))
    assign_submission(ana.submissions.get(), bo, teacher, "swap")
    release_grade(ana.submissions.get(), teacher, 2)
    release_grade(bo.submissions.get(), teacher, 5)
    submissions.create_submission(prompt, "Typed later, so it has no file.", student=bo)

    gradebook = gradebooks.build_platform_gradebook(
        "moodle", prompt, build_release_summary(prompt), 6
    )
    grade_column = gradebook.header.index("Grade")
    points = {row[0]: float(row[grade_column]) for row in gradebook.rows}
    assert points == {"Participant 701": 2, "Participant 702": 5}


@pytest.mark.parametrize("is_unassigned_first", [False, True])
@pytest.mark.parametrize("stem", ["Ana Diaz", "Nickname"])
def test_reassigned_upload_omits_former_students_name(
    teacher_client, client_factory, teacher, prompt, ana, bo, stem, is_unassigned_first
):
    save_upload_preview(
        teacher_client,
        upload_and_preview(teacher_client, prompt, {f"{stem}.txt": b"Bees carry pollen."}),
    )
    essay = prompt.submissions.get()
    assign_submission(essay, ana, teacher)
    assert essay.external_id.startswith(stem)
    if is_unassigned_first:
        assign_submission(essay, None, teacher)
    assign_submission(essay, bo, teacher)
    release_grade(essay, teacher)
    urls = (f"/essays/{essay.pk}/", f"/essays/{essay.pk}/report/")
    bodies = [client_factory(bo).get(url, follow=True).text for url in urls]
    bodies.append(client_factory(bo).get(reverse("write", args=[prompt.pk]), follow=True).text)
    bodies.append(export_student(DataSubject.from_account(bo)))
    bodies.append(str(ApiTestClient(teacher).get(f"submissions/{essay.pk}/")))
    assert all("Bees carry pollen." in body for body in bodies[2:4])
    assert [body for body in bodies if stem in body] == []
