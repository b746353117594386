"""A teacher and an administrator connect a receiver through the pages."""

from assessments.core import signals
from tests.support import factories


def test_teacher_connects_a_receiver(browser, open_browser, workers, receiver, teacher, prompt):
    page = browser.sign_in(teacher).page
    page.goto("/webhooks/")
    page.get_by_label("URL").fill(receiver.url.replace("//", "//user:password@"))
    page.get_by_label("flag.raised").check()
    browser.click_button_or_link("Create the webhook")
    browser.wait_for_visible_text("no user name or password")
    page.get_by_label("URL").fill(receiver.url)
    browser.click_button_or_link("Create the webhook")
    secret = page.locator("#secret").inner_text()
    browser.assert_accessible("webhook-secret")
    page.reload()
    browser.wait_for_visible_text("A secret is shown only once")
    browser.assert_accessible("webhooks")
    page.get_by_role("link", name="Open webhook").click()
    browser.click_button_or_link("Send a test event")
    browser.wait_for_visible_text("An administrator must allow a private address")
    assert receiver.connection_count == 0 and secret not in page.content()

    administrator = open_browser(browser.base_url).sign_in(factories.make_user(superuser=True))
    administrator.page.goto(page.url)
    administrator.click_button_or_link("Allow a private address")
    administrator.wait_for_visible_text("Forbid a private address")
    assert administrator.page.locator("#deliveries").count() == 0

    page.get_by_role("button", name="Redeliver").click()
    browser.wait_for_visible_text("HTTP 200")
    assert [event["type"] for event in receiver.get_events(secret)] == ["webhook.test"]
    receiver.status_code, receiver.response_headers = 503, {"Retry-After": "600"}
    essay_ids = [factories.make_submission(prompt).pk for _ in range(7)]
    signals.submissions_flagged.send(None, submission_ids=essay_ids)
    page.reload()
    browser.wait_for_visible_text("Every attempt has failed since")
    browser.assert_accessible("webhook")

    browser.click_button_or_link("Rotate the secret")
    new_secret = page.locator("#secret").inner_text()
    browser.click_button_or_link("Open the webhook")
    receiver.status_code = 204
    receiver.requests.clear()
    page.get_by_role("button", name="Send now").click()
    browser.wait_for_visible_text("HTTP 204")
    assert receiver.get_events(new_secret)[0]["data"]["submissions"] == essay_ids

    browser.click_button_or_link("Edit")
    page.get_by_label("URL").fill(f"{receiver.url}/other")
    browser.click_button_or_link("Save")
    browser.wait_for_visible_text("Not allowed")
    browser.click_button_or_link("Disable")
    browser.wait_for_visible_text("New events are not recorded")
    browser.click_button_or_link("Delete")
    browser.wait_for_visible_text("There are none yet")
