"""The spot check and "Accept the rest", in Chromium."""

from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.flags import Flag
from assessments.grading.models import AcceptedEssay, Grade
from tests.support.rating_builders import get_essay_quality
from tests.support.spot_checks import SpotCheckDriver


def test_teacher_accepts_the_rest_and_undoes_it(browser, course, teacher):
    driver = SpotCheckDriver(course, teacher, {"Ideas": {}, "Structure": {}})
    for index, essay in enumerate(driver.essays):
        Submission.objects.filter(pk=essay.pk).update(student_name=f"Writer {index:02}")
    page = browser.sign_in("teacher").page
    page.goto(f"{driver.url}accept/")
    browser.wait_for_visible_text("A spot check comes first")
    driver.grade_next_essays()
    flagged, kept, changed = (state.essay for state in driver.get_offer().acceptable[:3])
    Flag.objects.create(submission=flagged, kind="off_topic")

    page.goto(f"{driver.url}calibrate/")
    browser.wait_for_visible_text("Close enough for you to decide")
    browser.save_screenshot("calibrate-acceptable")
    page.goto(f"{driver.url}grades/")
    browser.assert_accessible("grades-acceptable")
    browser.click_button_or_link("Accept the rest…")
    browser.wait_for_visible_text("1 essay needs a person")
    browser.wait_for_visible_text("within 2 points of your own total out of 12")
    page.get_by_text("Trait by trait").click()
    browser.assert_accessible("acceptance-offer")
    driver.rescore_essays({changed: get_essay_quality(changed) % 6 + 1})
    browser.click_button_or_link("Accept the rest")
    browser.wait_for_visible_text("so nothing was accepted")

    page.get_by_label(kept.student_name).uncheck()
    browser.click_button_or_link("Accept the rest")
    browser.wait_for_visible_text("21 accepted unread")
    browser.assert_accessible("acceptance-done")
    browser.click_button_or_link("Go to the grades")
    browser.click_button_or_link("Release 26 grades")
    browser.click_button_or_link("See or undo the 21 accepted unread")
    browser.click_button_or_link("Undo the acceptance")
    browser.wait_for_visible_text("Undid the acceptance of 21 essays")
    assert (AcceptedEssay.objects.count(), Grade.objects.exclude_withdrawn().count()) == (0, 5)
