"""The machine's reasons in Chromium."""

from assessments.assignments.services import submissions
from tests.support.factories import make_prompt, train_and_score
from tests.support.heart_essays import FACTS, make_heart_essays
from tests.support.workspace import LAPTOP_VIEWPORT, wait_for_workspace

MISSPELT = "teh hart is reely gud and it pumsp blud evry day."
TEXT = f"🫀 {' '.join(FACTS[:3])}\r\n\r\n{MISSPELT} {' '.join(FACTS[3:7])}"
GET_MARKED = "(kind) => [...(CSS.highlights.get(kind) ?? [])].map(String)"


def test_open_trait_marks_its_sentences_in_the_essay(browser, course, teacher):
    prompt = make_prompt(course, traits={"Ideas": {}, "Conventions": {}})
    for classmate in make_heart_essays(12, 0):
        submissions.create_submission(prompt, classmate.text)
    essay = submissions.create_submission(prompt, TEXT)
    train_and_score()
    page = browser.sign_in("teacher").page
    page.set_viewport_size(LAPTOP_VIEWPORT)
    page.goto(f"/essays/{essay.pk}/")
    wait_for_workspace(page)
    assert page.evaluate(GET_MARKED, "raised") == []

    page.get_by_role("tab", name="The machine's reasons").click()
    page.wait_for_function("() => CSS.highlights.get('raised').size")
    quotes = page.locator(".explanation[open] .raised button").all_inner_texts()
    assert page.evaluate(GET_MARKED, "raised") == quotes

    page.get_by_text("Why this score for Conventions").click()
    page.wait_for_function(f"() => ({GET_MARKED})('lowered')[0] === '{MISSPELT}'")
    browser.assert_accessible("reasons")

    page.get_by_role("tab", name="Rubric").click()
    page.wait_for_function("() => !CSS.highlights.get('lowered').size")
