"""The guided set-up of a rating team, and the theme, in Chromium."""

from assessments.ratings.services import plans
from tests.support.rating_builders import make_essays


def get_background(browser):
    return browser.page.evaluate("getComputedStyle(document.body).backgroundColor")


def test_teacher_sets_up_a_team_and_the_invited_rater_can_start(
    browser, open_browser, prompt, teacher
):
    make_essays(prompt, 18)
    page = browser.sign_in(teacher).page
    page.goto(f"/prompts/{prompt.pk}/team/")
    page.get_by_label("First name").fill("Rae")
    page.get_by_label("Last name").fill("Ito")
    browser.click_button_or_link("Invite")
    link = page.locator(".slip a").get_attribute("href")
    browser.click_button_or_link("Done")
    browser.assert_accessible("rating-team")

    browser.click_button_or_link("Choose from suggested essays")
    for index in range(6):
        page.locator(".suggested-anchor").nth(index).get_by_role("radio").nth(index).check()
    browser.assert_accessible("choose-anchors")
    browser.click_button_or_link("Save the scored essays")
    browser.wait_for_visible_text("Essays given agreed scores: 6.")
    browser.click_button_or_link("Rating team")
    browser.click_button_or_link("Open the window")
    browser.wait_for_visible_text("Close the window")
    assert plans.is_window_open(prompt)

    rater = open_browser(browser.base_url)
    rater.page.goto(link)
    for field in rater.page.locator("[type=password]").all():
        field.fill("a long password")
    rater.page.keyboard.press("Enter")
    rater.wait_for_visible_text(prompt.title)


def test_theme_follows_the_device_until_chosen_and_prints_light(browser, teacher):
    light, dark = "rgb(247, 246, 242)", "rgb(18, 24, 25)"
    page = browser.sign_in(teacher).page
    page.emulate_media(color_scheme="dark")
    page.reload()
    assert get_background(browser) == dark
    browser.assert_accessible("dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert get_background(browser) == light
    page.locator(".menu > summary").click()
    page.get_by_label("Theme").select_option("Light")
    page.reload()
    assert get_background(browser) == light
