"""The upload and preview pages."""

from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from assessments.assignments.models.submissions import Submission
from assessments.courses.services import rosters
from assessments.imports.models import PREVIEW_UPLOAD, Upload
from assessments.imports.services import uploads
from assessments.jobs import runner
from corpora.schemas.rosters import RosterStudent
from tests.support import document_samples
from tests.support.forms import extract_page_text, get_form_values
from tests.support.moodle_samples import build_moodle_path
from tests.support.upload_steps import save_upload_preview, upload_and_preview


@pytest.fixture
def roster(course, teacher):
    names = [RosterStudent("Ana", "Díaz"), RosterStudent("Bo", "Li")]
    return [enrolment.user for enrolment in rosters.enrol_students(course, names, None, teacher)]


def test_preview_lists_file_errors_before_saving(prompt, teacher_client, roster):
    files = {
        "Ana Diaz.txt": b"The longer of two files.",
        "Ana Diaz (1).txt": b"A note.",
        "Bo Li.docx": b"",
        "Cy Young.txt": b"By a stranger.",
        "broken.zip": b"PK\x03\x04 cut short",
    }
    preview_url = upload_and_preview(teacher_client, prompt, files)
    page_text = extract_page_text(teacher_client.get(preview_url))
    for reason in (
        "same student as Ana Diaz.txt",
        "file is empty",
        "matches no student",
        "damaged",
    ):
        assert reason in page_text
    assert not Submission.with_hidden.exists()

    assert "Saved 3 essays" in save_upload_preview(teacher_client, preview_url)
    stored = [(essay.writer, essay.student, essay.code) for essay in prompt.submissions.all()]
    assert stored == [
        ("Ana Díaz", roster[0], ""),
        ("Bo Li", roster[1], "blank"),
        ("Cy Young", None, ""),
    ]
    assert teacher_client.post(f"{preview_url}save/").status_code == 404


def test_second_upload_replaces_essay_only_if_included(prompt, teacher_client, roster):
    save_upload_preview(
        teacher_client,
        upload_and_preview(teacher_client, prompt, {"Ana Diaz.txt": b"First.", "Bo Li.txt": b""}),
    )
    files = {"Ana Diaz.txt": b"Second.", "Bo Li.txt": b"Now with text."}
    preview_url = upload_and_preview(teacher_client, prompt, files)
    assert "already has another essay here" in extract_page_text(teacher_client.get(preview_url))
    save_upload_preview(teacher_client, preview_url)
    current = prompt.submissions.filter(replacement=None).values_list("text", flat=True)
    assert list(current.all()) == ["First.", "Now with text."]

    preview_url = upload_and_preview(teacher_client, prompt, files)
    assert "already in the assignment" in extract_page_text(teacher_client.get(preview_url))
    edit_url = f"/uploads/files/{Upload.objects.get().essays.first().pk}/"
    teacher_client.post(
        edit_url, get_form_values(teacher_client.get(edit_url), "included", included="on")
    )
    save_upload_preview(teacher_client, preview_url)
    assert list(current.all()) == ["Now with text.", "Second."]


def test_moodle_file_names_create_roster_entries(prompt, teacher_client):
    files = {
        build_moodle_path("Zoë Ng", 1, "a.txt"): "One.",
        build_moodle_path("Zoë Ng", 2, "b.txt"): "Two.",
    }
    preview_url = upload_and_preview(
        teacher_client, prompt, {"all.zip": document_samples.build_zip(files)}
    )
    assert "Added 2 students" in extract_page_text(
        teacher_client.post(f"{preview_url}enrol/", follow=True)
    )
    save_upload_preview(teacher_client, preview_url)
    assert [essay.student.username for essay in prompt.submissions.all()] == ["zoe.ng", "zoe.ng2"]
    assert [essay.source_file.moodle_id for essay in prompt.submissions.all()] == ["701", "702"]


def test_table_columns_are_inferred_and_can_be_remapped(prompt, teacher_client, roster):
    table = (
        "Who;Why do bees matter?;Result\nAna Diaz;They carry pollen far.;4,5\nBo Li;They sting.;2"
    )
    preview_url = upload_and_preview(teacher_client, prompt, {"form.csv": table.encode("cp1252")})
    page = teacher_client.get(preview_url)
    assert "Why do bees matter? (guessed)" in extract_page_text(page)
    assert "not ready to be saved" in save_upload_preview(teacher_client, preview_url)

    teacher_client.post(preview_url, get_form_values(page, "column0", column1="0", column4="2"))
    runner.run_due_jobs([PREVIEW_UPLOAD])
    assert "2 new essays, 2 of them with a score" in extract_page_text(
        teacher_client.get(preview_url)
    )
    save_upload_preview(teacher_client, preview_url)
    stored = [
        (essay.student, essay.resolved_scores.get().value) for essay in prompt.submissions.all()
    ]
    assert stored == [(roster[0], 4.5), (roster[1], 2)]


def test_letter_grade_table_creates_letter_scale(course, teacher_client):
    save_upload_preview(
        teacher_client,
        upload_and_preview(
            teacher_client, course, {"t.csv": b"id,text,grade\n1,Good.,A\n2,Poor.,D"}
        ),
    )
    trait = course.prompts.get().traits.get()
    assert [trait.format_score(score.value) for score in trait.resolved_scores.order_by("pk")] == [
        "A",
        "D",
    ]


def test_abandoned_upload_is_deleted_with_its_files(
    prompt, teacher_client, django_capture_on_commit_callbacks
):
    upload_and_preview(teacher_client, prompt, {"a.txt": b"Private."})
    [(_, stored)] = Upload.objects.get().files
    Upload.objects.update(created_at=timezone.now() - timedelta(days=2))
    with django_capture_on_commit_callbacks(execute=True):
        uploads.discard_expired_uploads()
    assert not Upload.objects.exists()
    assert not default_storage.exists(stored)
