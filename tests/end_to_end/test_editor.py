"""The editor loses no text and reports its save state correctly, in Chromium."""

import errno
import re
from unittest.mock import Mock

import pytest
from django.contrib.sessions.models import Session
from django.urls import reverse
from playwright.sync_api import expect

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.drafts.models import FEEDBACK_JOB_KIND, Draft, WorkingDraft
from assessments.drafts.services import drafts
from assessments.jobs import runner
from assessments.jobs.models import Job
from tests.support.draft_steps import save_draft_text
from tests.support.editor_page import EditorPage
from tests.support.factories import make_user
from tests.support.feedback_samples import DANGERS, HIVE, HONEY

LAPTOP_TEXT = f"Café 🐝 <b>bees</b>\n\n{HIVE} {HONEY} {DANGERS}"
CONFLICT_NOTICE = "more than one version"


@pytest.fixture
def editor(browser, prompt, student):
    return EditorPage.open(browser.sign_in(student), prompt)


def get_draft_texts():
    return list(Draft.objects.values_list("text", flat=True))


def sign_out(browser, user):
    browser.page.get_by_text(user.username, exact=True).click()
    browser.click_button_or_link("Sign out")
    browser.page.wait_for_url(re.compile("/login/"))


def test_conflict_persists_in_both_tabs_until_resolved(browser, editor, prompt):
    other = EditorPage.open(browser, prompt, in_new_tab=True)
    other.enter_text("From the other tab.")
    expect(editor.status).to_have_text("Out of date")
    expect(editor.textarea).to_have_value("")

    editor.textarea.press_sequentially("Typed")
    expect(editor.status).to_have_text("Kept as draft 1")
    editor.page.keyboard.type(" on and on.")
    expect(editor.versions).to_have_text(["From the other tab.", "Typed on and on."])
    expect(editor.textarea).to_have_value("Typed on and on.")
    expect(other.notice).to_contain_text(CONFLICT_NOTICE)
    other.enter_text("Still the other tab.")
    other.page.reload()
    for tab in (editor, other):
        expect(tab.notice).to_contain_text(CONFLICT_NOTICE)
        expect(tab.versions).to_have_text(["Still the other tab.", "Typed on and on."])
    other.click_button("Hand in")
    expect(other.action_error).to_contain_text("First choose")
    browser.assert_accessible("editor-conflict")

    editor.click_button("Use draft 1")
    browser.wait_for_visible_text("The text that you chose")
    expect(editor.textarea).to_have_value("Typed on and on.")
    expect(editor.notice).to_have_text("")
    expect(other.notice).to_contain_text("A newer version was saved")
    expect(other.textarea).to_have_value("Still the other tab.")

    browser.click_button_or_link("Draft 2")
    browser.click_button_or_link("Restore this draft")
    expect(editor.textarea).to_have_value("Still the other tab.")
    assert get_draft_texts() == ["Typed on and on.", "Still the other tab."]
    assert not Submission.objects.exists()


def test_offline_text_survives_a_reload_and_a_newer_save(browser, editor, prompt, student):
    editor.page.context.set_offline(True)
    editor.enter_text("Written offline.", "Not saved")
    expect(editor.save_error).to_contain_text("there is no connection")
    editor.page.context.set_offline(False)
    expect(editor.status).to_have_text("Saved")

    editor.block_saving()
    editor.enter_text(LAPTOP_TEXT, "Not saved")
    save_draft_text(prompt, student, "ok")
    editor.page.reload()
    expect(editor.status).to_have_text("Not saved")
    expect(editor.textarea).to_have_value(LAPTOP_TEXT)
    editor.page.unroute_all()
    editor.trigger_sync()
    expect(editor.status).to_have_text("Kept as draft 1")
    editor.page.reload()
    expect(editor.versions).to_have_text(["ok", LAPTOP_TEXT])
    assert "editor-backup" not in editor.dump_storage()

    editor.click_button("Use the main text")
    browser.wait_for_visible_text("The text that you chose")
    assert (WorkingDraft.objects.get().text, get_draft_texts()) == ("ok", [LAPTOP_TEXT])


def test_unsaved_text_of_closed_tabs_is_recovered(browser, editor, prompt):
    tabs = [EditorPage.open(browser, prompt, in_new_tab=True) for _ in range(2)]
    for tab, text in zip(tabs, ("Older tab.", "Newer tab."), strict=True):
        # Playwright's offline mode ends before a closing tab makes its last attempt to save.
        tab.page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError()); }")
        tab.enter_text(text, "Not saved")
    for tab in tabs:
        tab.page.close()
    assert not WorkingDraft.objects.exists()
    editor.page.reload()
    expect(editor.versions).to_have_text(["Newer tab.", "Older tab."])
    expect(editor.textarea).to_have_value("Newer tab.")


def test_lost_response_or_a_server_error_causes_no_conflict(editor, monkeypatch):
    editor.page.route("**/save/", lambda route: (route.fetch(), route.abort()))
    editor.enter_text("Unanswered.", "Not saved")
    assert WorkingDraft.objects.get().text == "Unanswered."
    editor.page.route("**/save/", lambda route: route.fulfill(status=502, body="Bad gateway"))
    editor.enter_text("Typed on.", "Not saved")
    expect(editor.save_error).to_contain_text("went wrong at our end")
    editor.page.unroute_all()
    with monkeypatch.context() as patch:
        patch.setattr(drafts, "store_text", Mock(side_effect=OSError(errno.ENOSPC, "No space")))
        editor.enter_text("Typed on a full disk.", "Not saved")
        expect(editor.save_error).to_contain_text("tell your teacher")
    editor.enter_text("Typed on again.")
    assert (WorkingDraft.objects.get().text, get_draft_texts()) == ("Typed on again.", [])


def test_unsaved_text_outlives_the_session_and_is_hidden_from_the_next_user(
    browser, editor, prompt, student
):
    Session.objects.all().delete()
    editor.enter_text("My secret plan.", "Not saved")
    expect(editor.save_error).to_contain_text("you have been signed out")
    abandoned = editor.page
    browser.page = EditorPage.open(browser, prompt, in_new_tab=True).page
    classmate = make_user("classmate", course=prompt.course)
    browser.sign_in(classmate)
    abandoned.wait_for_url(re.compile("/assignments/"))

    next_editor = EditorPage.open(browser, prompt)
    expect(next_editor.textarea).to_have_value("")
    storage = next_editor.dump_storage()
    assert "editor-backup" in storage
    assert "secret" not in storage
    next_editor.textarea.fill("Last words.")
    sign_out(browser, classmate)
    abandoned.wait_for_url(re.compile("/login/"))

    editor = EditorPage.open(browser.sign_in(student), prompt)
    expect(editor.textarea).to_have_value("My secret plan.")
    expect(editor.status).to_have_text("Saved")
    texts = dict(WorkingDraft.objects.values_list("student", "text"))
    assert texts == {student.pk: "My secret plan.", classmate.pk: "Last words."}


def test_text_typed_after_collection_is_kept_for_student_and_teacher(
    browser, open_browser, editor, prompt, student, teacher
):
    editor.enter_text(HIVE)
    drafts.submit_draft(prompt, student, by=teacher)
    editor.enter_text(f"{HIVE} {HONEY}", "Kept as draft 1")
    expect(editor.notice).to_contain_text("handed in by your teacher")
    expect(editor.page.locator("#state")).to_have_text("Handed in")
    editor.block_saving()
    editor.enter_text(LAPTOP_TEXT, "Not saved")
    editor.page.reload()
    browser.wait_for_visible_text("Your receipt")
    editor.page.unroute_all()
    editor.page.reload()
    expect(editor.versions).to_have_text([LAPTOP_TEXT])
    browser.assert_accessible("receipt-kept-text")

    staff = open_browser(browser.base_url).sign_in(teacher)
    staff.page.goto(reverse("class-view", args=[prompt.pk]))
    staff.wait_for_visible_text("Has text that was not handed in")
    staff.page.goto(reverse("class-student", args=[prompt.pk, student.pk]))
    staff.wait_for_visible_text(DANGERS)
    staff.assert_accessible("class-student-kept-text")
    staff.click_button_or_link("Reopen")
    staff.wait_for_visible_text("Reopened.")

    editor.page.reload()
    editor.click_button("Use draft 1")
    browser.wait_for_visible_text("The text that you chose")
    editor.click_button("Hand in")
    browser.wait_for_visible_text("Your receipt")
    assert [essay.text for essay in Submission.objects.order_by("pk")] == [HIVE, LAPTOP_TEXT]


def test_text_typed_after_submission_in_another_tab_is_saved(browser, editor, prompt):
    editor.enter_text(HIVE)
    other = EditorPage.open(browser, prompt, in_new_tab=True)
    other.click_button("Hand in")
    other.page.get_by_text("Your receipt").wait_for()
    editor.enter_text(f"{HIVE} {HONEY}", "Kept as draft 1")
    editor.click_button("Hand in")
    expect(editor.action_error).to_contain_text("already handed in")
    other.page.reload()
    expect(other.versions).to_have_text([f"{HIVE} {HONEY}"])
    assert Submission.objects.get().text == HIVE


def test_submit_uses_selected_file_and_confirms_short_text(browser, editor):
    Prompt.objects.update(min_words=300)
    editor.click_button("Hand in")
    browser.wait_for_visible_text("Hand in a blank page?")
    browser.click_button_or_link("Keep writing")
    editor.textarea.fill("Old text.")
    document = {"name": "essay.txt", "mimeType": "text/plain", "buffer": HIVE.encode()}
    editor.page.locator("#document").set_input_files(document)
    editor.click_button("Hand in")
    browser.wait_for_visible_text("Your text has 18 words, and the task asks for at least 300.")
    browser.assert_accessible("confirm-hand-in")
    assert not Submission.objects.exists()
    browser.click_button_or_link("Hand in anyway")
    browser.wait_for_visible_text("Your receipt")
    assert (Submission.objects.get().text, get_draft_texts()) == (HIVE, ["Old text."])


def test_feedback_failures_display_their_cause(browser, editor):
    Prompt.objects.update(max_drafts=1)
    page = editor.page
    editor.enter_text(HIVE)
    for pattern, handler, cause in [
        ("**/write/state/", lambda route: route.abort(), "there is no connection"),
        (
            "**/write/feedback/",
            lambda route: route.fulfill(status=503),
            "something went wrong at our end",
        ),
        ("**/write/feedback/", lambda route: route.abort(), "there is no connection"),
    ]:
        page.route(pattern, handler)
        editor.click_button("Get feedback")
        expected = f"No feedback: {cause}. Press Get feedback to try again."
        expect(editor.action_error).to_have_text(expected)
        page.unroute_all()

    editor.click_button("Get feedback")
    browser.wait_for_visible_text("Reading the draft")
    Session.objects.all().delete()
    expect(editor.action_error).to_contain_text("feedback is delayed: you have been signed out")
    expect(editor.textarea).to_have_value(HIVE)
    with page.expect_popup() as popup:
        editor.trigger_sync()
        browser.click_button_or_link("Sign in again as student")
    browser.page = popup.value
    browser.sign_in("student").wait_for_visible_text("To do")
    browser.page = page
    Job.objects.filter(kind=FEEDBACK_JOB_KIND).update(state=Job.State.FAILED)
    browser.wait_for_visible_text("Press Get feedback to try again")
    expect(editor.action_error).to_have_text("")

    editor.click_button("Get feedback")
    browser.wait_for_visible_text("Reading the draft")
    runner.run_due_jobs([FEEDBACK_JOB_KIND])
    browser.wait_for_visible_text("Length")
    editor.textarea.fill(HONEY)
    editor.click_button("Get feedback")
    expect(editor.action_error).to_contain_text("no more drafts with feedback")
