"""The erasure page, in Chromium."""

import pytest

from assessments.assignments.models.submissions import Submission
from assessments.privacy.models import Erasure
from tests.support import factories
from tests.support.plagiarism_texts import submit_as_student
from tests.support.privacy_builders import FIRST_NAME, LAST_NAME, NAME

pytestmark = pytest.mark.usefixtures("isolated_erasure_log")


def test_erasure_page_redacts_only_selected_mentions(browser, subject, prompt):
    submit_as_student(prompt, "Bees fly.", subject)
    submit_as_student(prompt, f"I built the hive with {FIRST_NAME} <b>last</b> spring.")
    namesake = factories.make_submission(prompt, "Wasps sting.", student_name=NAME)
    factories.make_submission(prompt, "Ants march.", student_name=f"X. {LAST_NAME}")
    page = browser.sign_in(factories.make_user(superuser=True)).page
    page.goto(f"/privacy/?q={NAME}")
    browser.assert_accessible("privacy-search")
    browser.click_button_or_link(NAME)
    browser.wait_for_visible_text("<b>last</b>")
    browser.assert_accessible("privacy-student")
    page.get_by_label("Wasps sting.").uncheck()
    page.get_by_label("Ants march.").check()
    submit_as_student(prompt, f"{NAME} lent me a book.")
    page.get_by_label("To confirm").fill(NAME)
    browser.click_button_or_link("Erase this student")
    browser.wait_for_visible_text("The list has changed, so nothing was erased.")
    assert not Erasure.objects.exists()

    page.get_by_label("To confirm").fill(NAME)
    browser.click_button_or_link("Erase this student")
    browser.wait_for_visible_text("You kept 1 mention.")
    browser.assert_accessible("privacy-erased")
    assert list(Submission.objects.values_list("student_name", "text")) == [
        ("", f"I built the hive with {'█' * 9} <b>last</b> spring."),
        (NAME, namesake.text),
        ("", f"{'█' * 20} lent me a book."),
    ]
    page.goto(f"/privacy/?q={NAME}")
    browser.click_button_or_link(f"Search all records for “{NAME}”")
    browser.wait_for_visible_text("Wasps sting.")
