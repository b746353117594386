"""Building, pasting, sharing and changing a rubric, in Chromium."""

from playwright.sync_api import expect

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.selectors.rubrics import build_traits
from assessments.assignments.services import submissions
from tests.support.submission_steps import release_grade

WORD_PROCESSOR_TABLE = """<table>
<tr><td colspan="4"><p>Year 8 essay</p></td></tr>
<tr><td></td><td><p>Strong</p><p>3 points</p></td><td>Fair (2)</td><td>Weak (1)</td></tr>
<tr><td>Ideas (x2)</td><td><p>Clear.</p><p>Says
 "why".</p></td><td>Some.</td><td>None.</td></tr>
<tr><td>Style</td><td>Precise.</td><td>Plain.</td><td>Vague.</td></tr></table>"""
PASTE_SCRIPT = """(element, html) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/html", html);
  element.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
}"""


def test_pasted_rubric_is_edited_assigned_and_updated(browser, course, teacher, ana):
    page = browser.sign_in(teacher).page
    browser.click_button_or_link("Rubrics")
    browser.click_button_or_link("Paste or import")
    page.wait_for_load_state()
    page.get_by_label("Table", exact=True).evaluate(PASTE_SCRIPT, WORD_PROCESSOR_TABLE)
    expect(page.get_by_label("Title")).to_have_value("Year 8 essay")

    browser.click_button_or_link("Add a trait")
    expect(page.locator("[name=trait-2-name]")).to_be_focused()
    page.keyboard.type("Voice")
    page.locator("[name=trait-2-maximum]").fill("4")
    page.keyboard.press("Tab")
    page.locator("[name=trait-2-descriptor_3]").wait_for()
    page.locator("[name=trait-1-descriptor_0]").focus()
    page.keyboard.press("End")
    page.keyboard.press("ArrowDown")
    for descriptor in ("Flat.", "Faint.", "Present.", "Vivid."):
        page.keyboard.type(descriptor)
        page.keyboard.press("ArrowRight")
    browser.assert_accessible("rubric-editor")
    browser.click_button_or_link("Save")
    browser.click_button_or_link("Share with colleagues")
    browser.wait_for_visible_text("Every teacher here can now")
    ideas, _, voice = build_traits(Rubric.objects.get().definition)
    assert (ideas.weight, ideas.levels[2].descriptor) == (2, 'Clear.\nSays "why".')
    assert [level.descriptor for level in voice.levels] == ["Flat.", "Faint.", "Present.", "Vivid."]

    browser.click_button_or_link(f"New assignment in {course}")
    page.get_by_label("Title").fill("Bees")
    browser.assert_accessible("assignment-rubric")
    browser.click_button_or_link("Create the assignment")
    browser.wait_for_visible_text("The assignment is saved")
    prompt = Prompt.objects.get()
    release_grade(submissions.create_submission(prompt, "Text.", student=ana), teacher, 2)

    browser.click_button_or_link("Rubrics")
    browser.assert_accessible("rubric-list")
    browser.click_button_or_link("Year 8 essay")
    browser.assert_accessible("rubric")
    browser.click_button_or_link("Edit")
    page.locator("[name=trait-1-weight]").fill("3")
    browser.click_button_or_link("Save")
    page.get_by_label("Bees").check()
    browser.assert_accessible("rubric-update")
    browser.click_button_or_link("Confirm and save")
    browser.wait_for_visible_text("1 assignment took the new version")
    assert list(prompt.traits.values_list("weight", flat=True)) == [2, 3, 1]
