"""The grading workspace in Chromium: scores, inline comments, suggestions and failed saves."""

import errno
from unittest.mock import Mock

import pytest
from playwright.sync_api import expect

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.services import submissions
from assessments.grading.models import GradingDraft
from assessments.ratings.models.ratings import Rating
from assessments.ratings.services import anchors
from tests.support.browser import PHONE_VIEWPORT
from tests.support.factories import make_prompt, make_submission, make_user
from tests.support.privacy_builders import make_student
from tests.support.rating_builders import make_version, open_double_reading
from tests.support.workspace import (
    LAPTOP_VIEWPORT,
    RUBRIC,
    drag_over_passage,
    get_passage_box,
    list_comments,
    press_keys,
    store_suggestions,
    submit_by_keys,
    wait_for_workspace,
    wait_until_saved,
)

TEXT = (
    "🐝 Bees matter, says Priya Raman.\r\n\r\n"
    "They carry 🌻 pollen home. Orchards need them alot.\r\nSo plant flowers."
)
SUGGESTIONS = {"Bees matter": "Say why.", "alot": "Write two words.", "plant flowers": "Which?"}


@pytest.fixture
def essays(course, teacher):
    prompt = make_prompt(course, traits=RUBRIC)
    rows = [
        make_submission(prompt, TEXT, student=make_student(course, name.split()[0].lower(), name))
        for name in ("Priya Raman", "Tom Adler", "Una Zhou")
    ]
    make_version(prompt, dict.fromkeys(rows, 3), low=2, high=4)
    for essay in rows:
        store_suggestions(essay, SUGGESTIONS)
    return rows


def open_workspace(browser, url, username="teacher"):
    page = browser.sign_in(username).page
    page.set_viewport_size(LAPTOP_VIEWPORT)
    page.goto(url)
    wait_for_workspace(page)
    return page


def get_scores(essay):
    return list(essay.resolved_scores.order_by("trait").values_list("value", flat=True))


def test_blind_grading_then_suggestions_by_keyboard(browser, essays):
    essay, urls = essays[0], []
    page = open_workspace(browser, f"/essays/{essay.pk}/calibrate/")
    page.on("requestfinished", lambda request: urls.append(request.url))
    press_keys(page, "4", "1", "u", "2", "Enter")
    browser.wait_for_visible_text("This needs a score.")
    press_keys(page, "m", "ArrowDown", "ArrowRight", *["Shift+ArrowRight"] * 2, "Enter")
    page.keyboard.type("Good detail.\n")
    wait_until_saved(page)
    # The name is masked and the text has emoji and CRLF, all before the passage.
    assert list_comments(essay) == [("They carry 🌻 pollen", "Good detail.")]

    page.reload()
    expect(page.locator(".total")).to_have_text("10 of 16 1 to score")
    assert not Rating.objects.exists()
    assert not [url for url in urls if url.endswith("/suggestions/")]
    assert "Priya" not in page.content() and "Say why" not in page.content()
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    browser.assert_accessible("workspace-calibrate")
    page.set_viewport_size(LAPTOP_VIEWPORT)

    submit_by_keys(page, "3", "Shift+Enter")
    browser.wait_for_visible_text("3 suggestions left")
    press_keys(page, "k", "x", "u", "r", "Control+a")
    page.keyboard.type("A lot.\n")
    browser.wait_for_visible_text("1 suggestion left")
    submit_by_keys(page, "x", "Enter")
    assert list_comments(essay) == [
        ("Bees matter", "Say why."),
        ("They carry 🌻 pollen", "Good detail."),
        ("alot", "A lot."),
    ]
    assert essay.suggestion_set.dropped_keys == ["key2"]
    assert get_scores(essay) == [4, 2, 3]
    assert not Rating.objects.filter(saw_machine=True).exists()
    assert not GradingDraft.objects.exists()


def test_review_by_mouse_with_bank_class_list_undo_and_student_view(browser, essays, teacher):
    priya, tom, _ = essays
    teacher.bank_comments.create(text="Which source says this?", use_count=2)
    page = open_workspace(browser, f"/essays/{tom.pk}/")
    page.get_by_role("group", name="Claim").get_by_text("A claim is implied").click()
    expect(page.locator("#total-label")).to_have_text("10 of 16")
    submit_by_keys(page, "Enter")
    assert get_scores(tom) == [2]
    submit_by_keys(page, "Shift+U")
    assert (get_scores(tom), tom.reviews.count()) == ([], 0)

    wait_for_workspace(page)
    press_keys(page, "?")
    browser.assert_accessible("workspace-help")
    press_keys(page, "Escape", "l")
    expect(page.locator("#class-list li")).to_contain_text(["Tom", "Priya", "Una"])
    browser.assert_accessible("workspace-class-list")
    page.keyboard.type("ram")
    expect(page.locator("#class-list li")).to_have_count(1)
    with page.expect_navigation():
        press_keys(page, "Enter")
    browser.wait_for_visible_text("3 suggestions left")
    drag_over_passage(page, "Orchards need")
    page.locator("#comment-on-selection").click()
    page.keyboard.type("source")
    browser.assert_accessible("workspace-composer")
    page.get_by_role("button", name="Which source says this?").click()
    browser.click_button_or_link("Keep all")
    browser.assert_accessible("workspace-review")
    with page.expect_navigation():
        browser.click_button_or_link("Save and release")

    page.context.clear_cookies()
    browser.sign_in("priya").page.goto(f"/essays/{priya.pk}/")
    expect(page.locator("mark")).to_have_text(
        ["Bees matter", "Orchards need", "alot", "plant flowers"]
    )
    browser.assert_accessible("student-comments")
    page.set_viewport_size(PHONE_VIEWPORT)
    expect(page.get_by_text("12 of 16")).to_be_in_viewport()
    browser.click_button_or_link("Printable report")
    browser.wait_for_visible_text("Which source says this?")
    browser.assert_accessible("report-comments")


def test_failed_save_survives_reload_and_two_tabs_conflict(browser, essays, monkeypatch):
    essay = essays[0]
    page = open_workspace(browser, f"/essays/{essay.pk}/")
    other_tab = page.context.new_page()
    other_tab.goto(page.url)

    lock_row = Prompt.lock_row
    error = OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr(Prompt, "lock_row", Mock(side_effect=error))
    press_keys(page, "1", "m", "Enter")
    page.keyboard.type("Typed offline.\n")
    browser.wait_for_visible_text("Not saved. The disk is full.")
    press_keys(page, "Enter")
    page.reload()
    browser.wait_for_visible_text("Not saved. The disk is full.")
    browser.wait_for_visible_text("Typed offline.")
    assert not essay.annotations.exists() and not essay.reviews.exists()
    monkeypatch.setattr(Prompt, "lock_row", lock_row)
    page.evaluate("dispatchEvent(new Event('online'))")
    wait_until_saved(page)
    assert list_comments(essay) == [("🐝 Bees matter, says Priya Raman.", "Typed offline.")]

    wait_for_workspace(other_tab)
    press_keys(other_tab, "4")
    other_tab.get_by_role("button", name="Use the other tab's").click()
    expect(other_tab.locator("#total-label")).to_have_text("8 of 16")

    submissions.create_submission(essay.prompt, "A new essay.", student=essay.student)
    press_keys(page, "m", "ArrowDown", "Enter")
    page.keyboard.type("Too late.\n")
    browser.wait_for_visible_text("its comments cannot change. You wrote: Too late.")


def test_letter_half_step_and_long_scales_by_keyboard(browser, course, teacher):
    letters = ["F", "C", "B-", "B", "B+", "A"]
    traits = {
        "Voice": {"notation": "letters", "letters": letters, "minimum": 0, "maximum": 5},
        "Ideas": {"minimum": 0, "maximum": 4, "step": 0.5},
        "Form": {"minimum": 1, "maximum": 12},
        "Range": {"minimum": 0, "maximum": 100, "description": "60-100: Wide\n0-59: Narrow"},
    }
    essay = make_submission(make_prompt(course, traits=traits))
    page = open_workspace(browser, f"/essays/{essay.pk}/calibrate/")
    page.keyboard.type("b+3,5175")
    expect(page.get_by_role("button", name="Wide")).to_have_attribute("aria-pressed", "true")
    browser.assert_accessible("workspace-scales")
    with page.expect_navigation():
        press_keys(page, "Enter")
    assert get_scores(essay) == [4, 3.5, 1, 75]


def test_comment_by_touch_on_a_phone(browser, essays):
    context = browser.page.context.browser.new_context(
        base_url=browser.base_url, viewport=PHONE_VIEWPORT, has_touch=True, is_mobile=True
    )
    context.add_cookies(browser.sign_in("teacher").page.context.cookies())
    page = browser.page = context.new_page()
    page.goto(f"/essays/{essays[0].pk}/")
    browser.wait_for_visible_text("3 suggestions left")
    box = get_passage_box(page, "Bees matter")
    page.touchscreen.tap(box["x"] + 20, box["y"] + 8)
    browser.save_screenshot("workspace-touch")
    page.get_by_role("button", name="Keep", exact=True).tap()
    page.get_by_role("button", name="Close", exact=True).tap()
    # Playwright cannot drag the selection handles, which only set the selection.
    get_passage_box(page, "🌻 pollen")
    page.evaluate("getSelection().removeAllRanges(); getSelection().addRange(passageRange)")
    page.locator("#comment-on-selection").tap()
    page.keyboard.type("Lovely.")
    page.get_by_role("button", name="Add", exact=True).tap()
    wait_until_saved(page)
    assert list_comments(essays[0]) == [("Bees matter", "Say why."), ("🌻 pollen", "Lovely.")]


def test_rater_reads_anchors_in_place_and_resumes_after_reload(browser, course, teacher):
    prompt = make_prompt(course, traits=RUBRIC)
    make_user("ann", course=course, role="rater")
    example = make_submission(prompt, "Tom Adler says that bees hum.", student_name="Tom Adler")
    anchors.save_anchor(example, teacher, "example", dict.fromkeys(prompt.traits.all(), 3), "Thin.")
    essay = make_submission(prompt, TEXT, student_name="Priya Raman")
    open_double_reading(prompt)
    page = browser.sign_in("ann").page
    browser.click_button_or_link("Bees")
    browser.click_button_or_link("Start rating")
    wait_for_workspace(page)
    press_keys(page, "2", "t")
    browser.wait_for_visible_text("[name] says that bees hum.")
    browser.assert_accessible("workspace-anchors")
    assert not any(secret in page.content() for secret in ("Priya", "Adler", "/essays/"))
    wait_until_saved(page)
    page.reload()
    submit_by_keys(page, "3", "4", "Enter")
    assert list(essay.ratings.values_list("value", flat=True)) == [2, 3, 4]
