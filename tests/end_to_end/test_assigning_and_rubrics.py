"""Assigning essays and editing a graded rubric, in Chromium."""

from assessments.assignments.services import submissions
from tests.support import factories
from tests.support.submission_steps import get_current_essays, release_grade


def test_essay_can_be_assigned_and_reassigned_to_student(browser, prompt, teacher, ana, bo):
    essay = submissions.create_submission(
        prompt, factories.generate_essay_text(5), student_name="Annie D"
    )
    stored = submissions.create_submission(prompt, factories.generate_essay_text(2), student=bo)
    release_grade(essay, teacher)
    page = browser.sign_in(teacher).page
    page.goto(f"/prompts/{prompt.pk}/grades/")
    browser.assert_accessible("grades-unmatched")
    browser.click_button_or_link("Ana Díaz")
    browser.assert_accessible("unmatched")
    browser.click_button_or_link("Assign Annie D to Ana Díaz")
    browser.wait_for_visible_text("This essay now belongs to Ana Díaz")

    browser.click_button_or_link("Assign this essay to another student")
    page.get_by_label("Student on the roster").select_option(str(bo.pk))
    browser.click_button_or_link("Save")
    browser.wait_for_visible_text("Bo Li already has an essay here")
    browser.assert_accessible("writer-conflict")
    browser.click_button_or_link("Count this essay")
    browser.wait_for_visible_text("The released grade was taken back")
    assert get_current_essays(prompt) == [("Bo Li", essay.text)]

    page.goto(f"/essays/{stored.pk}/")
    browser.assert_accessible("replaced")
    browser.click_button_or_link("Open the current essay")
    page.wait_for_url(f"**/essays/{essay.pk}/")


def test_concurrent_rubric_edit_is_detected_and_preserves_input(browser, course, teacher, ana):
    prompt = factories.make_prompt(course, traits={"Ideas": {}, "Style": {}})
    release_grade(submissions.create_submission(prompt, "Text.", student=ana), teacher)
    url = f"/prompts/{prompt.pk}/edit/"
    page = browser.sign_in(teacher).page
    second_tab = page.context.new_page()
    second_tab.goto(url)
    second_tab.locator("[name=trait-0-name]").fill("Content")

    page.goto(url)
    page.locator("[name=trait-1-descriptor_0]").fill("Typed in the first tab.")
    page.get_by_label("Rubric to use").select_option("narrative")
    browser.wait_for_visible_text("Character and setting")
    browser.assert_accessible("rubric-choice")
    browser.click_button_or_link("Undo")
    page.locator("#grid-undo").wait_for(state="detached")
    second_tab.get_by_role("button", name="Save", exact=True).click()
    second_tab.get_by_text("The assignment is saved").wait_for()

    page.locator("[name=trait-1-maximum]").fill("8")
    browser.click_button_or_link("Save")
    browser.wait_for_visible_text("This assignment was changed elsewhere")
    browser.assert_accessible("stale-tab")
    browser.click_button_or_link("Save")
    browser.wait_for_visible_text("1 released grade becomes out of date")
    browser.assert_accessible("rubric-preview")
    browser.click_button_or_link("Confirm and save")
    browser.wait_for_visible_text("The assignment is saved")
    style = prompt.traits.last()
    assert (style.maximum, style.levels[0].descriptor) == (8, "Typed in the first tab.")
