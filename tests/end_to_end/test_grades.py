"""Outdated grades and condition codes, in Chromium."""

from assessments.assignments.services import submissions
from tests.support.grade_steps import post_rating, raise_maximum


def test_teacher_resolves_outdated_grades_and_codes_an_essay(browser, assignment):
    ana, ben, cy = (assignment.release_essay(name) for name in ("ana", "ben", "cy"))
    blank = assignment.submit_essay("di", "")
    post_rating(assignment, ana)
    raise_maximum(assignment, ben)
    submissions.create_submission(assignment.prompt, "A second version.", student=cy.student)
    assignment.prompt.jobs.all().delete()
    page = browser.sign_in("teacher").page

    browser.click_button_or_link("Today")
    browser.wait_for_visible_text("The essay was replaced.")
    browser.assert_accessible("today-outdated")
    browser.click_button_or_link("See the grades")
    browser.wait_for_visible_text("3 released grades are out of date")
    browser.assert_accessible("grades-outdated")
    page.get_by_label("Select ben").press("Enter")
    browser.click_button_or_link("Keep the grade of ben")
    browser.wait_for_visible_text("Kept 1 grade.")
    browser.wait_for_visible_text("2 released grades are out of date")

    page.goto(f"/essays/{ana.pk}/")
    browser.wait_for_visible_text("It would now be 10 of 20")
    browser.assert_accessible("review-outdated")
    page.goto(f"{assignment.url}grades/")
    page.get_by_label("Select cy").uncheck()
    browser.click_button_or_link("Release the selected again")
    browser.wait_for_visible_text("1 released grade is out of date")
    labels = [assignment.get_released_grade(essay)["label"] for essay in (ana, ben, cy)]
    assert labels == ["10 of 20", "12 of 16", "12 of 16"]

    page.goto(f"/essays/{blank.pk}/")
    page.get_by_label("Or give no score").select_option("blank")
    page.get_by_label("General comment").fill("Come and see me.")
    browser.assert_accessible("review-code")
    with page.expect_navigation():
        browser.click_button_or_link("Save and release")
    page.goto(f"{assignment.url}grades/")
    browser.assert_accessible("grades-coded")
    page.context.clear_cookies()
    browser.sign_in("di")
    page.goto(f"/essays/{blank.pk}/")
    browser.wait_for_visible_text("No score: blank")
    browser.wait_for_visible_text("Come and see me.")
    browser.assert_accessible("student-code")
