"""Pages during a storage failure, in Chromium."""

import errno

import pytest
from django.urls import reverse

from assessments.web import rules

pytestmark = pytest.mark.usefixtures("isolated_storage")


def test_disk_full_error_is_shown_and_preserves_form_input(browser, teacher, prompt, monkeypatch):
    def fail_lookup(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    page = browser.sign_in(teacher).page
    page.goto(reverse("prompt-edit", args=[prompt.pk]))
    page.get_by_label("Title").fill("Wasps")
    with monkeypatch.context() as patch:
        patch.setattr(rules, "get_object_or_404", fail_lookup)
        browser.click_button_or_link("Add a trait")
        browser.wait_for_visible_text("The disk is full")
        browser.assert_accessible("outage-notice")
    with page.expect_response(lambda response: response.ok):
        browser.click_button_or_link("Add a trait")
    page.locator("#outage-notice").wait_for(state="detached")
    assert page.get_by_label("Title").input_value() == "Wasps"

    monkeypatch.setattr(rules, "get_object_or_404", fail_lookup)
    assert page.reload().status == 507
    browser.wait_for_visible_text("The disk is full")
    browser.assert_accessible("outage-page")
