"""The layout of the editor, what improved, and the message on who can help, in Chromium."""

from playwright.sync_api import expect

from assessments.assignments.models.prompts import Prompt
from tests.support.browser import DESKTOP_VIEWPORT, PHONE_VIEWPORT
from tests.support.factories import make_user
from tests.support.feedback_samples import DANGERS, HIVE, HONEY
from tests.support.wellbeing_texts import UNLISTED_DISCLOSURE


def test_source_stays_in_view_and_the_student_is_offered_help(
    browser, workers, prompt, source, student
):
    Prompt.objects.update(due_at="2020-01-01T00:00Z")
    page = browser.sign_in(student).page
    expect(page.locator("main .badge")).to_have_text(["Overdue"])
    browser.click_button_or_link("Bees")
    textarea, sources = page.locator("#text"), page.get_by_role("region", name="Sources")
    for number, text in enumerate([f"{HIVE} It is importent.", f"{HIVE} {HONEY} {DANGERS}"], 1):
        textarea.fill(text)
        browser.click_button_or_link("Get feedback")
        page.locator(f"#feedback[data-number='{number}']").wait_for()
    expect(page.locator(".improvements")).to_contain_text("spelling mistakes were found: 0")
    expect(sources.locator(".source")).to_be_in_viewport()
    assert sources.bounding_box()["x"] > textarea.bounding_box()["x"]
    page.set_viewport_size(PHONE_VIEWPORT)
    assert sources.bounding_box()["y"] < textarea.bounding_box()["y"]
    page.set_viewport_size(DESKTOP_VIEWPORT)
    expect(page.locator("#support")).to_be_empty()
    browser.assert_accessible("editor-improved")

    textarea.fill(f"{HIVE} {UNLISTED_DISCLOSURE}")
    browser.click_button_or_link("Get feedback")
    expect(page.locator("#support")).to_contain_text("You are not in trouble")
    expect(page.locator("#feedback")).not_to_contain_text("bruises")
    browser.assert_accessible("editor-support")


def test_an_administrator_writes_the_message(browser, db):
    page = browser.sign_in(make_user("head", superuser=True)).page
    page.goto("/alerts/support-message/")
    for text, expected in [("Ms Okafor is in room 4.",) * 2, ("", "You are not in trouble")]:
        page.get_by_label("The message").fill(text)
        browser.click_button_or_link("Save")
        expect(page.locator(".support")).to_contain_text(expected)
    browser.assert_accessible("support-message")
