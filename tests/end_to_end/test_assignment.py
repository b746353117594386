"""The assignment workflow in Chromium: setup, upload, calibration, review and release."""

import csv
import re

from django.db import transaction

from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.selectors import scoring_status
from assessments.grading.models import Grade
from assessments.grading.selectors import calibration
from assessments.grading.services import grades
from assessments.ratings.models.ratings import Rating
from tests.support import document_samples
from tests.support.factories import PASSWORD, make_user
from tests.support.installation import wait_until
from tests.support.moodle_samples import (
    DEMO,
    build_moodle_files,
    build_moodle_path,
    load_demo_essays,
)
from tests.support.workspace import wait_for_workspace

DEMO_ESSAYS = load_demo_essays()
SCORES = {essay.name: essay.score for essay in DEMO_ESSAYS}


def build_file_payload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def redeem_sign_in_code(browser, name):
    """Sign out, then sign in with the code on the printed slip for `name`."""
    link = browser.page.locator(".slip", has_text=name).get_by_role("link").get_attribute("href")
    browser.page.context.clear_cookies()
    browser.page.goto(link)
    browser.page.get_by_label("New password").fill(PASSWORD)
    browser.page.get_by_label("The same password again").fill(PASSWORD)
    browser.click_button_or_link("Save the password")
    browser.wait_for_visible_text("Your password is set")


def create_course_and_assignment(browser):
    page = browser.page
    browser.sign_in(make_user("admin", superuser=True))
    browser.click_button_or_link("People")
    page.get_by_label("First name").fill("Nadia")
    page.get_by_label("Last name").fill("Okafor")
    browser.click_button_or_link("Invite")
    redeem_sign_in_code(browser, "Nadia Okafor")

    browser.click_button_or_link("New course")
    page.get_by_label("Name").fill("Demo: Grade 8 English")
    browser.click_button_or_link("Create the course")
    browser.click_button_or_link("Add students")
    names = [*SCORES, "Sam Paper", "Abe Absent"]
    roster = "Name;Class\n" + "".join(f"{n};Period {i % 2 + 1}\n" for i, n in enumerate(names))
    page.get_by_label("A roster file").set_input_files(
        build_file_payload("roster.csv", roster.encode("utf-16"))
    )
    browser.click_button_or_link("Add to the roster")
    browser.wait_for_visible_text(f"Added {len(names)} students")
    browser.assert_accessible("students")

    browser.click_button_or_link("Assignments")
    browser.click_button_or_link("New assignment")
    page.get_by_label("Title").fill("The dam at Alder Falls")
    page.get_by_label("Prompt").fill("Should Alder Falls repair the dam or remove it?")
    page.get_by_label("Source files").set_input_files(DEMO / "source.md")
    page.get_by_label("Rubric to use").select_option(label="Page's five traits")
    browser.wait_for_visible_text("Creativity")
    page.get_by_label("Rubric to use").select_option(label="One overall score")
    browser.wait_for_visible_text("Insightful, fully supported")
    page.get_by_label("Due for Period 2").fill("2030-05-17T16:00")
    browser.assert_accessible("assignment")
    browser.click_button_or_link("Create the assignment")
    browser.wait_for_visible_text("No essays yet")
    return Prompt.objects.get()


def upload_moodle_zip(browser):
    files = build_moodle_files(DEMO_ESSAYS) | {
        build_moodle_path("Sam Paper", 90, "scan.pdf"): document_samples.build_pdf(
            document_samples.FULL_PAGE_IMAGE
        ),
        build_moodle_path("Una Known", 91, "essay.pdf"): document_samples.build_encrypted_pdf(),
    }
    browser.click_button_or_link("Upload essays")
    browser.page.get_by_label("Files").set_input_files(
        build_file_payload("class.zip", document_samples.build_zip(files))
    )
    browser.click_button_or_link("Upload and preview")
    for reason in ("This is a scan", "locked with a password", "matches no student"):
        browser.wait_for_visible_text(reason)
    browser.assert_accessible("preview")
    browser.click_button_or_link(f"Save {len(files)} essays")
    browser.wait_for_visible_text("The score is provisional")


def grade_calibration_essays(browser, prompt):
    page, teacher = browser.page, prompt.course.enrolments.get(role="teacher").user
    browser.click_button_or_link("Grade some yourself")
    for _ in range(2):
        wait_for_workspace(page)
        assert not page.locator(":checked[type=radio]").count()
        essay = prompt.submissions.get(pk=re.search(r"essays/(\d+)", page.url)[1])
        with page.expect_navigation():
            page.keyboard.type(f"{SCORES[essay.writer]}\n")
    browser.wait_for_visible_text("Grade 28 more")

    with transaction.atomic():
        for essay in calibration.get_ungraded_essays(prompt)[:38]:
            scores = {prompt.traits.get(): float(SCORES[essay.writer])}
            grades.save_review(
                essay,
                teacher,
                assigned=scores,
                accepted={},
                comment="",
                saw_machine=False,
                follows=None,
            )
    browser.click_button_or_link("Calibrate")
    with page.expect_navigation():
        browser.click_button_or_link("Skip")
    browser.wait_for_visible_text(re.compile(r"within 1 point on \d+ of your 40 scores"))
    browser.assert_accessible("calibrate")
    assert Rating.objects.filter(saw_machine=False).count() == 40


def review_held_essays(browser, prompt):
    page = browser.page
    browser.click_button_or_link("Review")
    for _ in range(2):
        browser.wait_for_visible_text("It has no score unless you give one")
        with page.expect_navigation():
            browser.click_button_or_link("Skip")
    wait_for_workspace(page)
    page.keyboard.press("t")
    browser.wait_for_visible_text("The graded essays most like it")
    browser.assert_accessible("review")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert Rating.objects.count() == 40

    wait_for_workspace(page)
    suggested_score = int(page.locator("[type=radio]:checked").input_value())
    essay = prompt.submissions.get(pk=re.search(r"essays/(\d+)", page.url)[1])
    new_score = suggested_score - 1 if suggested_score > 1 else 2
    page.keyboard.type(str(new_score))
    page.keyboard.press("g")
    page.keyboard.type("Answer the other side.")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    assert Rating.objects.get(saw_machine=True).value == new_score
    wait_until(lambda: not scoring_status.get_queue_state(prompt).is_busy, "the retraining")
    return essay, new_score


def release_and_export_grades(browser, essay, score):
    page = browser.page
    browser.click_button_or_link("Grades")
    browser.wait_for_visible_text("No score: unreadable")
    browser.wait_for_visible_text("Abe Absent")
    browser.assert_accessible("grades")
    page.get_by_role("button", name=re.compile(r"Release \d+ grades")).click()
    browser.wait_for_visible_text(re.compile(r"Released \d+ grades. Skipped"))
    with page.expect_download() as download:
        browser.click_button_or_link("CSV for Moodle")
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    exported = {row["Full name"]: row["Grade"] for row in rows}
    assert exported[essay.writer] == str(score)
    assert len(exported) == Grade.objects.count() >= 42
    assert "Sam Paper" not in exported


def request_and_answer_regrade(browser, essay, score):
    page = browser.page
    browser.click_button_or_link("Demo: Grade 8 English")
    browser.click_button_or_link("Students")
    browser.click_button_or_link(essay.writer)
    browser.click_button_or_link("New sign-in code")
    teacher_cookies = page.context.cookies()
    redeem_sign_in_code(browser, essay.writer)
    page.goto(f"/essays/{essay.pk}/")
    browser.wait_for_visible_text(f"{score} of 6")
    browser.wait_for_visible_text("Answer the other side.")
    page.get_by_text("Ask for another look").click()
    page.get_by_label("What should your teacher look at?").fill("My last paragraph.")
    browser.click_button_or_link("Send the request")
    browser.wait_for_visible_text("Waiting for your teacher")
    browser.assert_accessible("own-grade")
    browser.click_button_or_link("Printable report")
    browser.assert_accessible("student-report")

    page.context.add_cookies(teacher_cookies)
    page.goto(f"/prompts/{essay.prompt_id}/review/")
    browser.wait_for_visible_text("My last paragraph.")
    wait_for_workspace(page)
    page.keyboard.type(str(score + 1))
    page.get_by_label("Your answer to the request").fill("You are right.")
    with page.expect_navigation():
        browser.click_button_or_link("Save and next")
    assert essay.grades.exclude_withdrawn().get().label == f"{score + 1} of 6"
    assert essay.regrade_requests.get().answer == "You are right."


def test_assignment_workflow_from_zip_upload_to_gradebook(browser, workers):
    prompt = create_course_and_assignment(browser)
    upload_moodle_zip(browser)
    grade_calibration_essays(browser, prompt)
    essay, score = review_held_essays(browser, prompt)
    release_and_export_grades(browser, essay, score)
    request_and_answer_regrade(browser, essay, score)
