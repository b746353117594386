"""Two teachers pool a rubric's grades and stop again, in Chromium."""

import pytest

from assessments.jobs.models import Job
from tests.support import factories
from tests.support.pool_builders import add_essays, make_assignment, run_pool_jobs


@pytest.mark.usefixtures("isolated_erasure_log")
def test_teachers_share_grades_and_withdraw(browser, open_browser, prompt, teacher):
    add_essays(prompt, 8, teacher)
    Job.objects.all().delete()
    later = make_assignment(factories.make_user("colleague"), prompt, title="Hives")
    add_essays(later, 2)
    run_pool_jobs()
    sessions = {prompt: browser.sign_in("teacher")}
    colleague = sessions[later] = open_browser(browser.base_url).sign_in("colleague")
    colleague.page.goto(f"/prompts/{later.pk}/")
    colleague.wait_for_visible_text("The scorer has no grades to learn from yet.")

    for assignment, session in sessions.items():
        session.page.goto(f"/prompts/{assignment.pk}/")
        session.click_button_or_link("What it learns from")
        session.click_button_or_link("Pool my grades on this rubric")
        session.wait_for_visible_text("You have agreed to pool your grades.")
    run_pool_jobs()
    colleague.wait_for_visible_text("has learnt from 8 grades on 1 earlier assignment.")
    colleague.wait_for_visible_text("1 assignment in colleagues' courses")
    assert prompt.course.name not in colleague.page.content()
    colleague.assert_accessible("pool-shared")

    browser.click_button_or_link("Stop pooling")
    browser.wait_for_visible_text("You have stopped pooling.")
    run_pool_jobs()
    colleague.page.reload()
    colleague.wait_for_visible_text("The scorer has no grades to learn from yet.")
