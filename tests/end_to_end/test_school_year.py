"""A class of 28 on three assignments of one rubric, with real training, in Chromium."""

import re
from string import ascii_uppercase

from playwright.sync_api import expect

from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import submissions
from assessments.automated_scoring.models.flags import Flag
from assessments.grading.models import Grade
from assessments.jobs import runner
from assessments.wellbeing.models import CLASSIFIER_JOB_KIND
from tests.support.factories import generate_essay_text, make_prompt
from tests.support.privacy_builders import make_student
from tests.support.workspace import RUBRIC, press_keys, submit_by_keys, wait_for_workspace

CLASS_SIZE = 28
TITLES = ("Bees", "Orchards", "Wildflowers")
SURNAMES = [f"{letter}arden" for letter in ascii_uppercase] + ["Zorn", "Zwick"]
# The index of the student whose third essay is weak, after two strong ones.
SLIPPING_INDEX = 2
QUALITY_BY_LEVEL = {1: 1, 2: 2, 3: 4, 4: 6}
COMMENT = "Say why this matters."


def get_level(title, student_index):
    return 1 if (title, student_index) == (TITLES[2], SLIPPING_INDEX) else student_index % 3 + 2


def run_jobs():
    runner.run_due_jobs(["train", "score", CLASSIFIER_JOB_KIND])
    # The essays are drawn from one pool of sentences, so the copy check rightly flags most.
    Flag.objects.update(state=Flag.State.DISMISSED)


def submit_class_essays(prompt, students):
    """Submit and score an essay for each student. Return the true level by essay id."""
    levels = [get_level(prompt.title, index) for index in range(CLASS_SIZE)]
    texts = [
        generate_essay_text(QUALITY_BY_LEVEL[level], f"{prompt.title}{index}")
        for index, level in enumerate(levels)
    ]
    essays = [
        submissions.build_submission(prompt, "", text, student=student)
        for text, student in zip(texts, students, strict=True)
    ]
    submissions.create_submissions(prompt, essays)
    run_jobs()
    return {essay.pk: level for essay, level in zip(essays, levels, strict=True)}


def grade_open_essay(page, levels, *, with_comment=False):
    """Give the essay its level, with Style one lower, and return its id."""
    wait_for_workspace(page)
    essay_id = int(re.search(r"/essays/(\d+)/", page.url)[1])
    level = levels[essay_id]
    press_keys(page, str(level), str(level), str(max(level - 1, 1)))
    if with_comment:
        press_keys(page, "m", "Enter")
        page.keyboard.type(f"{COMMENT}\n")
    submit_by_keys(page, "Enter")
    return essay_id


def test_class_goes_through_three_assignments_to_the_progress_page(browser, course, teacher):
    group = course.groups.create(name="8B")
    students = [make_student(course, name.lower(), f"Sam {name}") for name in SURNAMES]
    course.get_student_enrolments().update(group=group)
    page, rubric, commented_ids = browser.sign_in(teacher).page, {}, []

    for title in TITLES:
        prompt = make_prompt(course, traits=RUBRIC, title=title, **rubric)
        levels, is_first = submit_class_essays(prompt, students), not rubric
        rubric = {"rubric": prompt.rubric}
        page.goto("/")
        browser.wait_for_visible_text(f"{CLASS_SIZE} essays wait for a grade.")
        browser.click_button_or_link(f"Grade them : {title}")
        commented_ids.append(grade_open_essay(page, levels, with_comment=True))
        # The first assignment needs every grade, and a later one only the spot check.
        for _ in range(CLASS_SIZE - 1 if is_first else 4):
            grade_open_essay(page, levels)
        run_jobs()
        page.goto(f"/prompts/{prompt.pk}/grades/")
        if not is_first:
            accept_link = page.get_by_role("link", name="Accept with the rest")
            # The spot check is a random sample, so it may need a further essay.
            while not accept_link.count():
                browser.click_button_or_link("Calibrate")
                grade_open_essay(page, levels)
                run_jobs()
                page.goto(f"/prompts/{prompt.pk}/grades/")
            accept_link.first.click()
            browser.click_button_or_link("Accept the rest")
            browser.click_button_or_link("Go to the grades")
            if held_count := int(page.locator("dd.figure-value").nth(1).inner_text()):
                browser.click_button_or_link("Review them")
                for _ in range(held_count):
                    grade_open_essay(page, levels)
                run_jobs()
            page.goto(f"/prompts/{prompt.pk}/grades/")
        page.get_by_label("Select all on this page").check()
        if title == TITLES[-1]:
            browser.assert_accessible("year-grades")
        browser.click_button_or_link("Release selected")
        browser.wait_for_visible_text(f"Released {CLASS_SIZE} grades.")

    assert Grade.objects.filter(reviewed=False).count() >= CLASS_SIZE // 2
    page.goto("/")
    browser.wait_for_visible_text("Bees")
    expect(page.get_by_text(re.compile("for a grade|not released"))).to_have_count(0)
    browser.click_button_or_link(course.name)
    browser.click_button_or_link("Gradebook")
    expect(page.locator(".gradebook tbody td a")).to_have_count(3 * CLASS_SIZE)
    browser.assert_accessible("year-gradebook")
    browser.click_button_or_link("Progress")
    expect(page.locator("section:has(h3:text('Teach next')) strong")).to_have_text(["Style"])
    # An error in an accepted machine score can add another student.
    slipping = page.locator(
        "section:has(h3:text('slipping')) li a", has_text=SURNAMES[SLIPPING_INDEX]
    )
    expect(slipping).to_have_count(1)
    assert page.evaluate("Chart.getChart(document.querySelector('canvas')).data.labels") == [
        [title] for title in TITLES
    ]
    browser.assert_accessible("year-progress")
    slipping.click()
    browser.assert_accessible("year-student")

    essay = Submission.objects.get(pk=commented_ids[-1])
    page.context.clear_cookies()
    browser.sign_in(essay.student).click_button_or_link("My progress")
    browser.assert_accessible("year-own-progress")
    browser.click_button_or_link(TITLES[-1])
    browser.wait_for_visible_text(COMMENT)
    assert [len(Grade.objects.get(submission=pk).annotations) for pk in commented_ids] == [1] * 3


def test_selection_and_search_survive_polling(browser, assignment):
    essays = [assignment.submit_essay(name) for name in ("ana", "ben", "cy", "di")]
    for essay in essays[:3]:
        assignment.rate_essay(essay, 3)
    page = browser.sign_in("teacher").page
    page.goto(assignment.url)
    page.get_by_label("Row of ben").check()
    page.get_by_label("Row of di").click(modifiers=["Shift"])
    page.get_by_label("Find a name or an id").fill("an")
    assignment.rate_essay(essays[1], 4)
    browser.wait_for_visible_text("16 of 16")
    expect(page.locator("[name=row]:checked")).to_have_count(3)
    expect(page.get_by_label("Find a name or an id")).to_have_value("an")
    assignment.prompt.jobs.all().delete()
    page.locator("progress").wait_for(state="detached")
    browser.assert_accessible("essays-selected")
    browser.click_button_or_link("Release selected")
    browser.wait_for_visible_text("Released 2 grades. 1 is held back")
    assert [(row.submission, row.points) for row in Grade.objects.all()] == [
        (essays[1], 16),
        (essays[2], 12),
    ]
