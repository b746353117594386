"""Replacement of a writer's current submission, through every submission interface."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from assessments.assignments.models.submissions import (
    ConditionCode,
    ReplacedSubmissionError,
    Submission,
)
from assessments.assignments.services import submissions
from assessments.drafts.services import drafts
from assessments.grading.selectors import review_queue
from assessments.grading.selectors.grading_states import get_grading_state
from assessments.grading.services import grades
from assessments.imports.services import authorship, imports
from assessments.privacy.services import deletion
from assessments.ratings.services import ratings
from scoring.errors import InputError
from tests.support import factories
from tests.support.forms import extract_page_text, get_form_values
from tests.support.submission_steps import get_current_essays, get_grade_label, release_grade
from tests.support.upload_steps import save_upload_preview, upload_and_preview


def test_api_posts_for_one_student_leave_one_gradebook_row(api, prompt, ana, teacher_client):
    essay = {"student": ana.username, "text": "First."}
    api.post("submissions/", {"prompt": prompt.pk, **essay}, 202)
    batch = [essay | {"text": "Second."}, essay | {"text": "Third.", "external_id": "own"}]
    api.post("submissions/batch/", {"prompt": prompt.pk, "essays": batch}, 202)

    assert get_current_essays(prompt) == [("Ana Díaz", "Third.")]
    current = prompt.submissions.first().get_current()
    assert [essay.text for essay in current.get_predecessors()] == ["Second.", "First."]
    assert (
        api.send_api_request("GET", f"prompts/{prompt.pk}/export/")
        .content.decode()
        .count("Ana Díaz")
        == 1
    )


def test_student_name_replaces_only_without_external_id(api, prompt):
    essays = [
        {"student_name": "Cy Young", "text": "First."},
        {"student_name": "cy  young", "text": "Second."},
        {"student_name": "Cy Young", "text": "Sample one.", "external_id": "one"},
        {"student_name": "Cy Young", "text": "Sample two.", "external_id": "two"},
        {"text": "No name."},
        {"text": "No name either."},
    ]
    api.post("submissions/", {"prompt": prompt.pk, **essays[0]}, 202)
    api.post("submissions/batch/", {"prompt": prompt.pk, "essays": essays[1:]}, 202)
    assert [text for _, text in get_current_essays(prompt)] == [row["text"] for row in essays[1:]]


def test_submit_page_requires_confirmation_to_replace(teacher_client, teacher, prompt, ana):
    release_grade(submissions.create_submission(prompt, "First.", student=ana), teacher)
    url = f"/prompts/{prompt.pk}/submit/"
    response = teacher_client.post(url, {"student": ana.pk, "text": "Second."})
    assert "The released grade, 4 of 6, stands" in extract_page_text(response)
    assert get_current_essays(prompt) == [("Ana Díaz", "First.")]
    teacher_client.post(url, get_form_values(response, "text"))
    assert [text.strip() for _, text in get_current_essays(prompt)] == ["Second."]


def test_admin_submission_replaces_current_essay(client_factory, prompt, ana):
    submissions.create_submission(prompt, "First.", student=ana)
    fields = {"prompt": prompt.pk, "external_id": "late", "student": ana.pk, "text": "Second."}
    client_factory(factories.make_user(superuser=True)).post(
        "/admin/assessments/submission/add/", fields
    )
    assert get_current_essays(prompt) == [("Ana Díaz", "Second.")]


def test_table_upload_replaces_after_warning(teacher_client, teacher, prompt, ana, bo):
    release_grade(submissions.create_submission(prompt, "First.", student=ana), teacher)
    submissions.create_submission(prompt, "By Bo.", student=bo)
    url = upload_and_preview(
        teacher_client, prompt, {"t.csv": b"id,student,text\na,Ana Diaz,Second.\nb,Bo Li,\n"}
    )
    assert "The released grade, 4 of 6, and its comment stand" in extract_page_text(
        teacher_client.get(url)
    )
    save_upload_preview(teacher_client, url)
    assert ana.submissions.get(replacement=None).text == "Second."
    assert get_grade_label(ana.submissions.get(replacement=None)) == "4 of 6"
    assert bo.submissions.get(replacement=None).text == "By Bo."


def test_table_import_keeps_every_essay_of_one_writer(prompt, ana):
    table = b"id,student,text\na,Ana Diaz,One.\nb,Ana Diaz,Two.\nc,W7,Three.\nd,W7,Four.\n"
    factories.import_table(prompt, table)
    assert [text for _, text in get_current_essays(prompt)] == ["One.", "Two.", "Three.", "Four."]


def test_import_replaces_essay_submitted_before_publication(prompt, ana):
    def submit_concurrently(fraction, message):
        submissions.create_submission(prompt, "Meanwhile.", student=ana)

    options = imports.ImportOptions(prompt_id=prompt.pk)
    table = b"id,student,text\na,Ana Diaz,Imported.\n"
    imports.import_synchronously(prompt.course, "t.csv", table, options, submit_concurrently)
    assert get_current_essays(prompt) == [("Ana Díaz", "Imported.")]


def test_concurrent_submissions_form_one_chain(transactional_db, prompt, ana):
    barrier = Barrier(6)

    def submit_version(index):
        barrier.wait()
        try:
            submissions.create_submission(prompt, f"Version {index}.", student=ana)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as executor:
        list(executor.map(submit_version, range(6)))
    assert len(prompt.submissions.get(replacement=None).get_predecessors()) == 5


def test_upload_over_unreadable_essay_warns_and_keeps_grade(
    teacher_client, client_factory, teacher, prompt, ana
):
    unreadable = submissions.create_submission(
        prompt, "", student=ana, code=ConditionCode.UNREADABLE
    )
    release_grade(unreadable, teacher)
    url = upload_and_preview(teacher_client, prompt, {"Ana Diaz.txt": b"Now readable."})
    assert "The released grade, 4 of 6, and its comment stand" in extract_page_text(
        teacher_client.get(url)
    )
    save_upload_preview(teacher_client, url)

    current = unreadable.get_current()
    assert current.text == "Now readable."
    assert get_grading_state(current).outdated_reasons
    page_text = extract_page_text(client_factory(ana).get(f"/essays/{current.pk}/"))
    assert "4 of 6" in page_text
    assert "Well argued." in page_text


def test_upload_reuses_student_assigned_to_moodle_id(teacher_client, teacher, prompt, ana):
    name = "Annie D_701_assignsubmission_file_essay.txt"
    save_upload_preview(teacher_client, upload_and_preview(teacher_client, prompt, {name: b""}))
    authorship.assign_submission(prompt.submissions.get(), ana, teacher)
    save_upload_preview(
        teacher_client, upload_and_preview(teacher_client, prompt, {name: b"Second."})
    )
    assert get_current_essays(prompt) == [("Ana Díaz", "Second.")]


def test_replaced_essay_rejects_rating_and_release(api, teacher_client, teacher, prompt, ana):
    old = submissions.create_submission(prompt, "First.", student=ana, external_id="old")
    form_values = get_form_values(teacher_client.get(f"/essays/{old.pk}/calibrate/"), "follows")
    new = submissions.create_submission(prompt, "Second.", student=ana)

    response = teacher_client.post(
        f"/essays/{old.pk}/", form_values | {"comment": "Typed too late."}
    )
    assert "replaced after you opened it" in extract_page_text(response)
    assert "Typed too late." in extract_page_text(response)
    assert f'href="/essays/{new.pk}/"' in response.content.decode()
    api.post(f"submissions/{old.pk}/ratings/", {"scores": {"Overall": 4}}, 409)
    with pytest.raises(ReplacedSubmissionError):
        ratings.rate_submission(old, teacher, {prompt.traits.get(): 4}, final=True)
    with pytest.raises(InputError, match="replaced"):
        grades.release_grade(old, teacher)
    options = imports.ImportOptions(prompt_id=prompt.pk, add_ratings=True)
    with pytest.raises(InputError, match="has been replaced"):
        imports.import_synchronously(
            prompt.course, "t.csv", b"id,text,score\nold,First.,4\n", options
        )
    assert not old.ratings.exists()
    assert not old.reviews.exists()


@pytest.mark.parametrize("asks_first", [True, False])
def test_regrade_request_transfers_to_replacement(
    client_factory, teacher_client, teacher, prompt, ana, asks_first
):
    old = submissions.create_submission(prompt, "First.", student=ana)
    release_grade(old, teacher)
    client = client_factory(ana)
    if asks_first:
        grades.request_regrade(old, "Read the ending.")
    new = submissions.create_submission(prompt, "Second.", student=ana)
    assert "This essay was replaced" in extract_page_text(client.get(f"/essays/{old.pk}/"))
    if not asks_first:
        client.post(f"/essays/{old.pk}/second-look/", {"reason": "Read the ending."})
    assert list(review_queue.get_review_queue(prompt)) == [new]
    assert "Read the ending." in extract_page_text(teacher_client.get(f"/essays/{new.pk}/"))


def test_deleting_replacement_restores_predecessor(teacher_client, teacher, prompt, ana):
    first = submissions.create_submission(prompt, "First.", student=ana)
    release_grade(first, teacher)
    second, third = (
        submissions.create_submission(prompt, text, student=ana) for text in ("Two.", "Three.")
    )
    grades.request_regrade(third, "Read the ending.")

    deletion.delete_essay(Submission.objects.get(pk=second.pk), teacher)
    assert get_current_essays(prompt) == [("Ana Díaz", "Three.")]
    page_text = extract_page_text(teacher_client.post(f"/essays/{third.pk}/delete/", follow=True))
    assert "This earlier one counts again" in page_text
    assert "Read the ending." in page_text
    assert get_grade_label(first) == "4 of 6"
    assert not get_grading_state(first).outdated_reasons


def test_reopened_draft_submission_replaces_current_essay(prompt, ana):
    submissions.create_submission(prompt, "First.", student=ana)
    drafts.reopen_draft(prompt, ana)
    drafts.save_text(prompt, ana, "Second.", ana.works.get().revision)
    drafts.submit_draft(prompt, ana)
    assert get_current_essays(prompt) == [("Ana Díaz", "Second.")]


def test_upload_warns_about_submission_created_after_preview(teacher_client, prompt, ana):
    url = upload_and_preview(teacher_client, prompt, {"Ana Diaz.txt": b"Uploaded."})
    submissions.create_submission(prompt, "Handed in meanwhile.", student=ana)
    teacher_client.post(f"{url}save/")
    assert get_current_essays(prompt) == [("Ana Díaz", "Handed in meanwhile.")]
    assert "Saving this one replaces it" in extract_page_text(teacher_client.get(url))
    save_upload_preview(teacher_client, url)
    assert get_current_essays(prompt) == [("Ana Díaz", "Uploaded.")]


def test_restore_reorders_chain_without_deleting(teacher_client, api, teacher, prompt, ana):
    first = submissions.create_submission(prompt, "First.", student=ana)
    release_grade(first, teacher)
    second, _ = (
        submissions.create_submission(prompt, text, student=ana) for text in ("Two.", "Three.")
    )
    api.request_and_assert_status(
        "PATCH", f"submissions/{second.pk}/", {"student": ana.username, "on_conflict": "replace"}
    )
    assert get_current_essays(prompt) == [("Ana Díaz", "Two.")]

    teacher_client.post(f"/essays/{first.pk}/restore/")
    assert get_current_essays(prompt) == [("Ana Díaz", "First.")]
    assert [essay.text for essay in first.get_predecessors()] == ["Two.", "Three."]
    assert get_grade_label(first) == "4 of 6"
    assert not get_grading_state(first).outdated_reasons
