"""Tests of saving, feedback requests, submission, reopening and collection of drafts."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments import jobs
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.selectors import training_inputs
from assessments.drafts.models import FEEDBACK_JOB_KIND, Draft, WorkingDraft
from assessments.drafts.selectors.draft_feedback import build_feedback_display, diff_texts
from assessments.drafts.selectors.student_progress import get_student_progress
from assessments.drafts.services import drafts, feedback_settings
from assessments.grading.models import Grade
from assessments.jobs.models import Job
from scoring.errors import InputError
from scoring.feedback.config import CRITICS
from tests.support.draft_steps import create_draft_with_feedback, post_editor_form, save_draft_text
from tests.support.factories import make_submission, make_user
from tests.support.feedback_samples import DANGERS, HIVE, HONEY, SUMMARY

DAY = timedelta(days=1)


def make_overdue(prompt):
    prompt.due_at = timezone.now() - DAY
    prompt.save()


def test_repeated_save_is_idempotent(prompt, student):
    assert [drafts.save_text(prompt, student, "Once.", 0).revision for _ in range(2)] == [1, 1]


def test_save_rejects_editor_of_another_user(client, prompt, student):
    client.force_login(make_user(course=prompt.course))
    assert post_editor_form(client, "write-save", prompt, student, "Mine.").status_code == 403
    assert not WorkingDraft.objects.exists()


def test_save_rejects_oversized_text_with_limit_in_error(client, prompt, student):
    client.force_login(student)
    response = post_editor_form(client, "write-save", prompt, student, "a" * 200_001)
    assert response.status_code == 422
    assert "200000" in response.json()["error"].replace(",", "")


def test_drafts_are_excluded_from_scoring_and_training(prompt, source, student):
    draft = create_draft_with_feedback(prompt, student, f"{HIVE} {HONEY}")
    assert [bar["level"] for bar in draft.feedback["sections"]][-1] == "missing"
    assert not Job.objects.filter(kind=Job.Kind.SCORE).exists()
    assert training_inputs.get_training_essays(prompt) == {}


def test_revised_draft_reports_coverage_changes(prompt, source, student):
    create_draft_with_feedback(prompt, student, f"{HIVE} {HONEY}")
    display = build_feedback_display(
        create_draft_with_feedback(prompt, student, f"{HIVE} {DANGERS}")
    )
    assert [bar["change"] for bar in display.bars] == ["", "down", "up"]


def test_unchanged_text_does_not_count_against_draft_limit(prompt, student):
    prompt.max_drafts = 2
    first = create_draft_with_feedback(prompt, student, HIVE)
    assert create_draft_with_feedback(prompt, student, HIVE) == first
    create_draft_with_feedback(prompt, student, HONEY)
    with pytest.raises(InputError, match="no more drafts"):
        create_draft_with_feedback(prompt, student, DANGERS)
    assert drafts.submit_draft(prompt, student).text == DANGERS


def test_repeated_feedback_request_retries_failed_job(prompt, student):
    save_draft_text(prompt, student, HIVE)
    draft = drafts.request_feedback(prompt, student)
    jobs.filter_jobs_by_subject(FEEDBACK_JOB_KIND, draft).update(state=Job.State.FAILED)
    assert create_draft_with_feedback(prompt, student, HIVE).feedback["length"]["words"] == 18


def test_failed_draft_does_not_count_against_draft_limit(prompt, student):
    prompt.max_drafts = 1
    save_draft_text(prompt, student, HIVE)
    jobs.filter_jobs_by_subject(FEEDBACK_JOB_KIND, drafts.request_feedback(prompt, student)).update(
        state=Job.State.FAILED
    )
    assert create_draft_with_feedback(prompt, student, HONEY).feedback is not None


def test_mechanics_exemption_suppresses_spelling_and_grammar_comments(prompt, student):
    student.enrolments.update(exempt_from_mechanics=True)
    feedback = create_draft_with_feedback(
        prompt, student, "She ate a apple becuase it was red."
    ).feedback
    assert feedback["comments"] == []
    assert "spelling" not in feedback["critics"]


def test_coverage_percentages_require_shows_numbers(client, prompt, source, student):
    url = reverse("draft", args=[create_draft_with_feedback(prompt, student, SUMMARY).pk])
    client.force_login(student)
    assert "% overall" not in client.get(url).text
    feedback_settings.set_critics(prompt, CRITICS, shows_numbers=True)
    assert "% overall" in client.get(url).text


def test_draft_is_visible_only_to_author_and_teachers(client, prompt, student, teacher):
    url = reverse("draft", args=[create_draft_with_feedback(prompt, student, HIVE).pk])
    others = [
        make_user(course=prompt.course),
        make_user(course=prompt.course, role="rater"),
        make_user(),
    ]
    status_codes = []
    for user in (student, teacher, *others):
        client.force_login(user)
        status_codes.append(client.get(url).status_code)
    assert status_codes == [200, 200, 404, 404, 404]


def test_draft_html_is_escaped(client, prompt, student):
    draft = create_draft_with_feedback(prompt, student, "</textarea></script><b>Beez</b> are nice.")
    client.force_login(student)
    for url in (reverse("draft", args=[draft.pk]), reverse("write", args=[prompt.pk])):
        assert "</script><b>" not in client.get(url).text


def test_upload_replaces_text_and_stores_previous_text_as_draft(client, prompt, student):
    client.force_login(student)
    document = SimpleUploadedFile("essay.txt", "Déjà vu.\r\nAgain.".encode("utf-16"))
    post_editor_form(client, "write-upload", prompt, student, "Typed first.", document=document)
    assert WorkingDraft.objects.get().text == "Déjà vu.\nAgain."
    assert Draft.objects.get().text == "Typed first."
    assert get_student_progress(prompt, student).draft_count == 0


def test_unreadable_upload_preserves_text(client, prompt, student):
    client.force_login(student)
    document = SimpleUploadedFile("essay.docx", b"not a document")
    response = post_editor_form(
        client, "write-upload", prompt, student, "Typed first.", document=document
    )
    assert "essay.docx" in client.get(response.url).text
    assert WorkingDraft.objects.get().text == "Typed first."


def test_repeated_submit_creates_one_submission_and_blocks_saves(client, prompt, student):
    client.force_login(student)
    for _ in range(2):
        response = post_editor_form(client, "write-hand-in", prompt, student, SUMMARY)
    assert Submission.objects.get().external_id in client.get(response.url).text
    assert post_editor_form(client, "write-save", prompt, student, "Changed.", 1).status_code == 409


def test_overdue_submission_is_late_until_extended(client, prompt, student, teacher):
    make_overdue(prompt)
    save_draft_text(prompt, student, SUMMARY)
    essay = drafts.submit_draft(prompt, student)
    client.force_login(teacher)
    assert "Late by 1\xa0day" in client.get(reverse("essay", args=[essay.pk])).text
    drafts.set_extension(prompt, student, timezone.now() + DAY)
    assert get_student_progress(prompt, student).late_by is None


def test_reopened_draft_replaces_previous_submission(prompt, student):
    first = make_submission(prompt, HIVE, student=student)
    drafts.reopen_draft(prompt, student)
    assert WorkingDraft.objects.get().text == HIVE
    assert not get_student_progress(prompt, student).is_submitted
    save_draft_text(prompt, student, SUMMARY)
    second = drafts.submit_draft(prompt, student)
    assert second.replaces == first
    assert get_student_progress(prompt, student).is_submitted
    assert list(training_inputs.get_trainable_submissions(prompt)) == [second]


def test_collect_drafts_submits_only_overdue_nonblank_drafts(prompt, student, teacher):
    make_overdue(prompt)
    extended, blank = (make_user(course=prompt.course) for _ in range(2))
    for writer, text in ((student, HIVE), (extended, HONEY), (blank, " "), (teacher, DANGERS)):
        save_draft_text(prompt, writer, text)
    drafts.set_extension(prompt, extended, timezone.now() + DAY)
    assert drafts.collect_drafts(prompt, teacher) == 1
    assert Submission.objects.get().student == student
    assert get_student_progress(prompt, student).late_by is None


def test_grade_is_visible_only_while_released(client, prompt, student):
    save_draft_text(prompt, student, SUMMARY)
    essay = drafts.submit_draft(prompt, student)
    client.force_login(student)
    pages = [reverse("assignments"), reverse("write", args=[prompt.pk])]
    grade = Grade.objects.create(
        submission=essay, marks=[], points=5, out_of=6, label="5 of 6", reviewed=True
    )
    assert all("5 of 6" in client.get(page).text for page in pages)
    Grade.objects.filter(pk=grade.pk).update(withdrawn_at=timezone.now())
    assert not any("5 of 6" in client.get(page).text for page in pages)


def test_draft_with_disclosure_raises_alert(prompt, student):
    save_draft_text(prompt, student, "I want to kill myself.")
    assert prompt.alerts.get().student == student


WORDS = st.lists(st.sampled_from(["bee ", "hive ", "🐝 ", "wax\n\n", "é "]), max_size=12)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(WORDS.map("".join), WORDS.map("".join))
def test_diff_reconstructs_both_texts(before, after):
    segments = diff_texts(before, after)
    assert "".join(text for kind, text in segments if kind != "removed") == after
    assert "".join(text for kind, text in segments if kind != "added").split() == before.split()
