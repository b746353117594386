"""Rater qualification, rating, adjudication and the dashboard, in Chromium."""

import re

from assessments.assignments.models.prompts import Prompt
from assessments.courses.models import Course
from assessments.demo import loader
from assessments.evaluation.models.analyses import ANALYSE
from assessments.evaluation.services import analysis_requests
from assessments.jobs import runner
from assessments.ratings.models.ratings import ResolvedScore
from assessments.ratings.services import anchors, rating_queue
from assessments.wellbeing.models import Alert
from tests.support.factories import make_prompt, make_submission, make_user
from tests.support.rating_builders import open_double_reading, rate_next_essay
from tests.support.workspace import wait_for_workspace


def test_rating_workflow_from_qualification_to_adjudication(browser, open_browser, course):
    prompt = make_prompt(course, traits={"Ideas": {}, "Style": {"maximum": 12}})
    administrator = make_user("chief", course=course, role="administrator")
    for name in ("ann", "bo"):
        make_user(name, course=course, role="rater")
    text = "Name: Priya Raman\n\nBees matter, as my friend Priya Raman knows."
    essay = make_submission(prompt, text, student_name="Priya Raman")
    for use in ("example", "practice"):
        scores = dict.fromkeys(prompt.traits.all(), 3)
        anchors.save_anchor(
            make_submission(prompt), administrator, use, scores, "The reasons are thin."
        )

    admin = browser.sign_in("chief")
    admin.page.goto(f"/prompts/{prompt.pk}/anchors/")
    admin.page.get_by_label("Or paste one").fill("Orchards need bees, and so do we.")
    admin.click_button_or_link("Agree its scores")
    for trait, score in (("Ideas", "4"), ("Style", "10")):
        admin.page.get_by_role("group", name=trait).get_by_label(score, exact=True).check()
    admin.page.get_by_label("Qualification:").check()
    admin.assert_accessible("anchor")
    admin.click_button_or_link("Save")
    admin.click_button_or_link("Scoring plan")
    admin.page.get_by_label("Second reads (%)").fill("100")
    admin.click_button_or_link("Save the plan")
    admin.click_button_or_link("Open the window")
    admin.wait_for_visible_text("Close the window")
    admin.assert_accessible("plan")

    def type_scores(session, heading, keystrokes):
        session.wait_for_visible_text(heading)
        wait_for_workspace(session.page)
        session.page.keyboard.type(keystrokes + "\n")

    ann = open_browser(browser.base_url).sign_in("ann")
    ann.click_button_or_link("Bees")
    ann.wait_for_visible_text("Pass the qualification set before you rate.")
    ann.assert_accessible("briefing")
    ann.click_button_or_link("Practise")
    type_scores(ann, "Practice essay 1 of 1", "35")
    ann.wait_for_visible_text("The reasons are thin.")
    ann.assert_accessible("practice")
    ann.click_button_or_link("Finish")
    for keystrokes, result in (
        ("12", "You have not qualified: 0% exact"),
        ("410", "You have qualified"),
    ):
        ann.click_button_or_link("Take the qualification set")
        type_scores(ann, "Qualification essay 1 of 1", keystrokes)
        ann.wait_for_visible_text(result)
    ann.click_button_or_link("Start rating")
    ann.wait_for_visible_text("as my friend [name] knows")
    assert "Priya" not in ann.page.content() and essay.external_id not in ann.page.content()
    ann.assert_accessible("rate")
    ann.page.get_by_text("I am worried").click()
    ann.click_button_or_link("Alert the contact")
    type_scores(ann, "has been alerted", "27")
    ann.wait_for_visible_text("There is no essay for you to rate now.")
    assert Alert.objects.get().submission == essay

    admin.page.goto(f"/prompts/{prompt.pk}/raters/one/?name=bo")
    admin.click_button_or_link("Qualify without the set")
    admin.wait_for_visible_text("Have them qualify again")
    ann.page.context.clear_cookies()
    bo = ann.sign_in("bo")
    bo.click_button_or_link("Bees")
    bo.click_button_or_link("Start rating")
    type_scores(bo, "Rate this essay", "58")
    bo.wait_for_visible_text("There is no essay for you to rate now.")

    admin.click_button_or_link("Today")
    admin.wait_for_visible_text("1 essay waits for an adjudicator.")
    admin.click_button_or_link("Adjudicate")
    admin.click_button_or_link("Start adjudicating")
    admin.wait_for_visible_text("2 and 5")
    admin.assert_accessible("adjudicate")
    type_scores(admin, "Adjudicate this essay", "4")
    admin.wait_for_visible_text("There is no essay for you to adjudicate now.")
    resolved = ResolvedScore.objects.filter(submission=essay).order_by("trait")
    assert list(resolved.values_list("value", "basis")) == [(4, "adjudicated"), (7.5, "mean")]


def test_dashboard_tabs_render_demo_data(browser):
    loader.load_demo()
    prompt = Prompt.objects.get(plan__isnull=False)
    runner.run_due_jobs(["train", "score"], prompt=prompt)
    analysis_requests.expedite_analysis(prompt)
    runner.run_due_jobs([ANALYSE])
    make_user("chief", course=Course.objects.get(), role="administrator")
    browser.sign_in("chief").click_button_or_link("Today")
    browser.wait_for_visible_text(re.compile("Simulated Dev has drifted up"))
    browser.assert_accessible("today")
    browser.click_button_or_link("See the rater")
    browser.assert_accessible("rater")
    for tab in ("Raters", "Audit trail", "Versions", "Agreement"):
        browser.click_button_or_link(tab)
        browser.page.locator(".subtabs [aria-current=page]", has_text=tab).wait_for()
        browser.assert_accessible(tab.lower())
    cell = browser.page.locator(".heat td a").first
    count = int(cell.inner_text())
    cell.click()
    browser.wait_for_visible_text("Rated essays")
    assert browser.page.locator("tbody tr").count() == count
    browser.assert_accessible("rated-essays")
    browser.page.go_back()
    browser.click_button_or_link("Printable report")
    browser.wait_for_visible_text("By Invented campus")
    browser.assert_accessible("printable")


def test_today_page_lets_administrator_score_stalled_essay(
    transactional_db, browser, course, prompt, course_administrator
):
    ann, bo = (make_user(name, course=course, role="rater") for name in ("ann", "bo"))
    make_submission(prompt)
    open_double_reading(prompt)
    rate_next_essay(prompt, ann, 2)
    rating_queue.acquire_lease(prompt, bo)
    rating_queue.release_leases(bo.leases.all())
    browser.sign_in("chief").page.goto("/today/")
    browser.wait_for_visible_text("1 essay needs a rater, and none is left.")
    browser.click_button_or_link("See the essays")
    browser.wait_for_visible_text("1 passed on it.")
    browser.assert_accessible("stalled")
    browser.page.get_by_role("link", name="Score it").click()
    wait_for_workspace(browser.page)
    browser.assert_accessible("settle")
    browser.page.keyboard.type("3\n")
    browser.wait_for_visible_text("No essay is stalled")
    browser.click_button_or_link("Go to the scoring plan")
    browser.click_button_or_link("Close the window")
    browser.wait_for_visible_text("Finish without raters")
    browser.assert_accessible("plan-closed")
    assert prompt.traits.get().resolved_scores.get().value == 3


def test_wrapped_score_buttons_have_equal_widths(browser, course):
    prompt = make_prompt(course, traits={"Ideas": {"minimum": 1, "maximum": 12}})
    rater = make_user("ann", course=course, role="rater")
    make_submission(prompt)
    open_double_reading(prompt)
    browser.sign_in(rater).click_button_or_link("Bees")
    browser.click_button_or_link("Start rating")
    browser.wait_for_visible_text("Rate this essay")
    browser.page.wait_for_load_state()
    boxes = [label.bounding_box() for label in browser.page.locator(".level-score").all()]
    assert boxes[-1]["y"] > boxes[0]["y"]
    assert abs(boxes[-1]["width"] - boxes[0]["width"]) < 1
    browser.assert_accessible("rate-wrapped")
