"""Tokens, questions and label sets, in a browser."""

import re

from assessments.short_texts.models import ShortTextResponse
from tests.support.commands import write_csv
from tests.support.fixtures.api import HEART_REFERENCE_ANSWER, LABELLED_EXAMPLES


def test_token_page_creates_and_revokes_scoped_token(browser, teacher, client):
    page = browser.sign_in(teacher).page
    page.goto("/tokens/")
    page.get_by_role("textbox", name="Name").fill("Tutor")
    browser.click_button_or_link("Make the token")
    headers = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    browser.assert_accessible("tokens")
    assert client.get("/api/v1/questions/", headers=headers).status_code == 200
    assert client.get("/api/v1/prompts/", headers=headers).status_code == 403
    browser.click_button_or_link("Revoke Tutor")
    browser.wait_for_visible_text("is revoked")
    assert client.get("/api/v1/questions/", headers=headers).status_code == 401
    browser.click_button_or_link("Browse the API")
    page.get_by_text("Score one answer").click()
    browser.wait_for_visible_text("ventrical")


def test_question_page_grades_selected_answers_of_group(browser, workers, teacher):
    page = browser.sign_in(teacher).page
    browser.click_button_or_link("Short texts")
    browser.click_button_or_link("New question")
    page.get_by_label("Name").fill("The ventricles")
    page.get_by_label("Reference answers").fill(HEART_REFERENCE_ANSWER)
    similar_answers = ["They pump blood.", "they pump blod", "They pump the blood"]
    page.locator("[name=pasted]").fill(
        "\n".join([*similar_answers, "<b>idk</b>", HEART_REFERENCE_ANSWER.lower()])
    )
    browser.click_button_or_link("Create")
    browser.wait_for_visible_text("3 answers")
    page.get_by_label("An answer").fill("The left ventricle pumps blood to the body.")
    browser.click_button_or_link("Score it")
    browser.wait_for_visible_text("Missed")
    browser.assert_accessible("question")
    page.get_by_label("They pump the blood").uncheck()
    page.get_by_label("Score for this group").first.select_option("1")
    browser.click_button_or_link("Grade the ticked answers")
    browser.wait_for_visible_text("has learnt from 2 graded answers")
    assert sorted(ShortTextResponse.objects.filter(score=1).values_list("text", flat=True)) == [
        *similar_answers[:2]
    ]
    browser.click_button_or_link("All answers")
    browser.wait_for_visible_text("<b>idk</b>")
    browser.assert_accessible("answers")


def test_label_set_page_shows_confusions_and_retrains_on_new_label(
    browser, workers, teacher, tmp_path
):
    rows = [(example["text"], example["label"]) for example in LABELLED_EXAMPLES]
    rows += [("I agree with that idea", "schedule"), ("My laptop battery has died", "")]
    page = browser.sign_in(teacher).page
    page.goto("/short-texts/new-label-set/")
    page.get_by_label("Name").fill("Group talk")
    page.get_by_label("Table").set_input_files(
        write_csv(tmp_path / "t.csv", ("Text", "Label"), rows)
    )
    browser.click_button_or_link("Create")
    browser.wait_for_visible_text(re.compile("schedule taken for agree"))
    page.get_by_label("Label for My laptop").fill("technical")
    browser.assert_accessible("label-set")
    browser.click_button_or_link("Save")
    browser.wait_for_visible_text("Version 2")
    page.get_by_label("A message").fill("the laptop battery died")
    browser.click_button_or_link("Label it")
    browser.wait_for_visible_text(re.compile(r"technical, \d+% sure"))
