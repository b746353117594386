"""Tests of edit conflicts, saves after submission, draft restoration and submit confirmation."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse

from assessments.assignments.models.submissions import Submission
from assessments.drafts.models import Draft, KeptReason, WorkingDraft
from assessments.drafts.selectors.student_progress import get_student_progress
from assessments.drafts.services import draft_history, drafts
from assessments.drafts.services.draft_history import AlreadySubmittedError, StaleDraftError
from assessments.privacy.services import privacy
from scoring.errors import InputError
from tests.support.draft_steps import create_draft_with_feedback, post_editor_form, save_draft_text
from tests.support.factories import make_submission, make_user
from tests.support.feedback_samples import HIVE, HONEY
from tests.support.fixtures.api import ApiTestClient


@pytest.fixture
def signed_in_client(client, student):
    client.force_login(student)
    return client


@pytest.fixture
def conflicting_draft(prompt, student):
    drafts.save_text(prompt, student, "Phone.", 0, {"a": 1})
    with pytest.raises(StaleDraftError):
        drafts.save_text(prompt, student, "Laptop.", 0, {"b": 1})
    return Draft.objects.get()


def get_texts():
    return WorkingDraft.objects.get().text, list(Draft.objects.values_list("text", flat=True))


@pytest.mark.parametrize("route", ["write-save", "write-ask", "write-hand-in", "write-upload"])
def test_every_editor_action_stores_stale_text_once(signed_in_client, prompt, student, route):
    save_draft_text(prompt, student, "Newer.")
    for _ in range(2):
        post_editor_form(signed_in_client, route, prompt, student, "Older.")
    assert get_texts() == ("Newer.", ["Older."])
    assert not Submission.objects.exists()
    assert "Use draft 1" in signed_in_client.get(reverse("write", args=[prompt.pk])).text


def test_conflicting_editors_save_to_separate_branches(prompt, student, conflicting_draft):
    drafts.save_text(prompt, student, "Phone, longer.", 0, {"a": 2})
    # The second text is a delayed request, and the third comes from a duplicate of the tab.
    for text, vector in [
        ("Laptop 3.", {"b": 3}),
        ("Laptop 2.", {"b": 2}),
        ("Copy.", {"b": 1, "c": 1}),
    ]:
        with pytest.raises(StaleDraftError):
            drafts.save_text(prompt, student, text, 0, vector)
    assert get_texts() == ("Phone, longer.", ["Laptop 3.", "Copy."])


def test_delayed_save_does_not_overwrite_later_save(prompt, student):
    drafts.save_text(prompt, student, "Second.", 0, {"a": 2})
    with pytest.raises(StaleDraftError):
        drafts.save_text(prompt, student, "First.", 0, {"a": 1})
    assert get_texts() == ("Second.", [])


def test_chosen_editor_saves_without_conflict(prompt, student, conflicting_draft):
    draft_history.resolve_conflict(prompt, student, [conflicting_draft.pk], conflicting_draft.pk)
    drafts.save_text(prompt, student, "Laptop, longer.", 0, {"b": 2})
    assert get_texts() == ("Laptop, longer.", ["Laptop.", "Phone."])
    with pytest.raises(InputError, match="already chosen"):
        draft_history.resolve_conflict(prompt, student, [conflicting_draft.pk], None)


def test_resolve_conflict_affects_only_displayed_drafts(prompt, student, conflicting_draft):
    with suppress(StaleDraftError):
        drafts.save_text(prompt, student, "Tablet.", 0, {"c": 1})
    draft_history.resolve_conflict(prompt, student, [conflicting_draft.pk], None)
    assert Draft.objects.get(is_unresolved=True).text == "Tablet."
    with pytest.raises(InputError, match="Choose which version"):
        drafts.submit_draft(prompt, student)


def test_rejected_editor_cannot_overwrite_chosen_text(prompt, student, teacher):
    drafts.save_text(prompt, student, HIVE, 0, {"a": 1})
    drafts.submit_draft(prompt, student, by=teacher)
    with pytest.raises(AlreadySubmittedError):
        drafts.save_text(prompt, student, HONEY, 1, {"a": 2})
    assert Draft.objects.get().kept_reason == KeptReason.AFTER_HAND_IN
    drafts.reopen_draft(prompt, student)
    draft_history.resolve_conflict(prompt, student, [Draft.objects.get().pk], None)
    with pytest.raises(StaleDraftError):
        drafts.save_text(prompt, student, f"{HONEY} More.", 1, {"a": 3})
    assert get_texts() == (HIVE, [HONEY, f"{HONEY} More."])


def test_conflict_drafts_do_not_count_against_feedback_limit(
    prompt, student, conflicting_draft, monkeypatch
):
    monkeypatch.setattr(draft_history, "MAX_FEEDBACK_DRAFTS", 1)
    prompt.max_drafts = 1
    assert get_student_progress(prompt, student).remaining_draft_count == 1
    assert create_draft_with_feedback(prompt, student, HIVE).feedback is not None
    with pytest.raises(StaleDraftError):
        drafts.save_text(prompt, student, "Tablet.", 0)
    assert get_texts() == (HIVE, ["Laptop.", HIVE, "Tablet."])


@pytest.mark.parametrize("is_collected", [False, True])
def test_conflict_draft_is_screened_for_wellbeing(prompt, student, teacher, is_collected):
    save_draft_text(prompt, student, HIVE)
    if is_collected:
        drafts.submit_draft(prompt, student, by=teacher)
    with pytest.raises(AlreadySubmittedError if is_collected else StaleDraftError):
        drafts.save_text(prompt, student, "I want to kill myself.", 0)
    assert prompt.alerts.get().student == student


def test_conflict_draft_is_exported_and_erased(student, conflicting_draft):
    assert "Laptop." in privacy.export(privacy.DataSubject.from_account(student))
    privacy.erase_student(privacy.DataSubject.from_account(student))
    assert not Draft.objects.exists()


def test_restore_requires_author_and_unsubmitted_draft(
    client, prompt, student, teacher, conflicting_draft
):
    url = reverse("draft-restore", args=[conflicting_draft.pk])
    client.force_login(teacher)
    assert client.post(url).status_code == 404
    client.force_login(student)
    client.post(url)
    assert get_texts() == ("Laptop.", ["Laptop.", "Phone."])
    drafts.submit_draft(prompt, student)
    client.post(reverse("draft-restore", args=[Draft.objects.last().pk]))
    assert WorkingDraft.objects.get().text == "Laptop."


def test_editor_text_remains_visible_after_teacher_upload(client, prompt, student, teacher):
    save_draft_text(prompt, student, "Typed in the editor.")
    make_submission(prompt, HIVE, student=student)
    for user, url in [
        (student, reverse("write", args=[prompt.pk])),
        (teacher, reverse("class-student", args=[prompt.pk, student.pk])),
    ]:
        client.force_login(user)
        assert "Typed in the editor." in client.get(url).text


def test_unreadable_file_creates_no_submission(signed_in_client, prompt, student):
    document = SimpleUploadedFile("essay.docx", b"not a document")
    response = post_editor_form(
        signed_in_client, "write-hand-in", prompt, student, HIVE, document=document
    )
    assert "essay.docx" in signed_in_client.get(response.url).text
    assert get_texts() == (HIVE, [])
    assert not Submission.objects.exists()


def test_feedback_request_uses_attached_file(signed_in_client, prompt, student):
    document = SimpleUploadedFile("essay.txt", HONEY.encode())
    post_editor_form(signed_in_client, "write-ask", prompt, student, HIVE, document=document)
    assert Draft.objects.get(wants_feedback=True).text == HONEY


@pytest.mark.parametrize(
    ("min_words", "max_words", "word_count", "needs_confirmation"),
    [
        (None, None, 0, True),
        (None, None, 1, False),
        (100, 800, 49, True),
        (100, 800, 50, False),
        (None, 100, 24, True),
        (None, 100, 25, False),
    ],
)
def test_short_text_requires_confirmation(
    signed_in_client, prompt, student, min_words, max_words, word_count, needs_confirmation
):
    prompt.min_words, prompt.max_words = min_words, max_words
    prompt.save()
    response = post_editor_form(
        signed_in_client, "write-hand-in", prompt, student, "bee " * word_count
    )
    assert Submission.objects.exists() != needs_confirmation
    if needs_confirmation:
        signed_in_client.post(response.url, {"revision": WorkingDraft.objects.get().revision})
    assert Submission.objects.get().text == "bee " * word_count


def test_confirmation_is_invalid_for_later_revision(signed_in_client, prompt, student):
    revision = save_draft_text(prompt, student, "Short.").revision
    save_draft_text(prompt, student, "")
    url = reverse("write-confirm", args=[prompt.pk])
    response = signed_in_client.post(url, {"revision": revision}, follow=True)
    assert "Nothing was handed in" in response.text
    assert not Submission.objects.exists()


def test_invalid_version_vector_is_rejected(signed_in_client, prompt, student):
    response = post_editor_form(
        signed_in_client, "write-save", prompt, student, HIVE, version_vector="a:b"
    )
    assert response.status_code == 422
    assert "Version vector" in response.json()["error"]


def test_conflict_response_omits_current_revision(signed_in_client, prompt, student):
    save_draft_text(prompt, student, "Newer.")
    response = post_editor_form(signed_in_client, "write-save", prompt, student, "Older.")
    assert (response.status_code, response.json()["outcome"]) == (409, "kept")
    assert "revision" not in response.json()


def test_api_reports_kept_reason(prompt, teacher, conflicting_draft):
    (draft,) = ApiTestClient(teacher).get(f"prompts/{prompt.pk}/drafts/")["results"]
    assert (draft["text"], draft["kept_reason"]) == ("Laptop.", "conflict")


def test_collect_drafts_skips_concurrently_submitted_or_cleared_drafts(
    prompt, teacher, monkeypatch
):
    submitting, deleting, idle = students = [make_user(course=prompt.course) for _ in range(3)]
    for student in students:
        save_draft_text(prompt, student, HIVE)
    outdated_progress = drafts.get_class_progress(prompt)
    monkeypatch.setattr(drafts, "get_class_progress", lambda prompt: outdated_progress)
    drafts.submit_draft(prompt, submitting)
    save_draft_text(prompt, deleting, "")
    assert drafts.collect_drafts(prompt, teacher) == 1
    assert Submission.objects.get(submitted_by=teacher).student == idle


def test_concurrent_saves_preserve_every_text(transactional_db, prompt, student):
    texts = [f"Text {index}." for index in range(6)]

    def save_text(index):
        with closing(connection), suppress(StaleDraftError):
            drafts.save_text(prompt, student, texts[index], 0, {str(index): 1})

    with ThreadPoolExecutor(len(texts)) as executor:
        list(executor.map(save_text, range(len(texts))))
    current_text, draft_texts = get_texts()
    assert sorted([current_text, *draft_texts]) == texts


def test_failed_collection_creates_no_submissions(prompt, teacher):
    students = [make_user(name, course=prompt.course) for name in ("ana", "ben", "cy")]
    for student in students:
        save_draft_text(prompt, student, HIVE)
    WorkingDraft.objects.filter(student=students[1]).update(text="a" * 2_000_000)
    with pytest.raises(InputError, match=r"(?i)Nothing was collected\. The work of ben"):
        drafts.collect_drafts(prompt, teacher)
    assert not Submission.objects.exists()


def test_review_page_links_to_drafts_once(client, prompt, student, teacher):
    save_draft_text(prompt, student, HIVE)
    essay = drafts.submit_draft(prompt, student, by=teacher)
    client.force_login(teacher)
    url = reverse("class-student", args=[prompt.pk, student.pk])
    assert client.get(f"/essays/{essay.pk}/").text.count(f'href="{url}"') == 1
