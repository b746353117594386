"""The wellbeing alert pages, in Chromium."""

from django.urls import reverse

from assessments.wellbeing.services import screening
from tests.support import factories
from tests.support.wellbeing_texts import DISCLOSURE, OPENING, PLAN


def test_changed_alert_needs_new_acknowledgement_and_can_be_transferred(
    browser, alert, student, teacher, counsellor
):
    browser.sign_in(counsellor).click_button_or_link("1 wellbeing alert")
    browser.click_button_or_link("student")
    browser.page.get_by_label("What you did").fill("Asked <b>her tutor</b>.")
    screening.screen_draft(alert.prompt, student, f"{DISCLOSURE} {PLAN}")
    screening.screen_draft(alert.prompt, student, f"{OPENING} Forget what I said.")
    browser.click_button_or_link("I have read this")
    browser.wait_for_visible_text("This alert changed while you were reading")
    browser.wait_for_visible_text("Asked <b>her tutor</b>.")
    assert browser.page.locator("#latest-text mark").inner_text() == "Forget what I said."
    assert browser.page.locator("#deleted-passages li").inner_text() == PLAN
    assert "want to die" in browser.page.locator("#first-text mark").inner_text()
    browser.assert_accessible("alert-changed")
    browser.click_button_or_link("I have read this")
    browser.wait_for_visible_text("Read by counsellor")

    counsellor.is_active = False
    counsellor.save()
    browser.sign_in(factories.make_user(superuser=True))
    browser.page.goto(reverse("alerts"))
    browser.assert_accessible("alerts-orphaned")
    browser.click_button_or_link("Hand on")
    browser.page.get_by_label("New reader").select_option(str(teacher.pk))
    browser.page.get_by_label("Reason").fill("The counsellor has left the school.")
    browser.assert_accessible("alert-transfer")
    browser.click_button_or_link("Hand on")
    browser.wait_for_visible_text("The alert has been handed on to teacher.")
