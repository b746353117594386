"""Alerts, drafts and rubric changes that precede or follow an acceptance of machine scores."""

import pytest

from assessments.grading.selectors import calibration
from assessments.grading.selectors.grading_states import get_grading_state
from assessments.grading.selectors.release_policy import UNSAVED_GRADE_MESSAGE
from assessments.grading.selectors.review_queue import get_review_queue
from assessments.grading.selectors.rubric_preview import preview_rubric_change
from assessments.grading.services import grades
from assessments.grading.services.acceptance import undo_acceptance
from assessments.wellbeing.services import screening
from tests.support.forms import submit_form
from tests.support.spot_checks import SpotCheckDriver
from tests.support.workspace import post_payload


@pytest.fixture
def driver(course, teacher):
    driver = SpotCheckDriver(course, teacher)
    driver.grade_next_essays()
    return driver


@pytest.fixture
def essay(driver):
    """An offered essay whose machine score is not 1."""
    return next(state.essay for state in driver.get_offer().acceptable if state.total.points > 1)


def save_draft(client, essay, values):
    payload = {"key": "grade", "values": values, "revision": "1-1", "base_revision": ""}
    assert "total" in post_payload(client, f"/essays/{essay.pk}/", **payload).json()


def release_ready_grades(driver):
    driver.clear_jobs()
    return grades.release_ready_grades(driver.prompt, None, driver.teacher)


def test_alert_cancels_an_unreleased_acceptance(driver, essay):
    accepted_ids = driver.accept_rest()
    screening.raise_alert(essay, driver.teacher)
    released_ids = {state.essay.pk for state in release_ready_grades(driver).ready}
    assert set(accepted_ids) - released_ids == {essay.pk}
    assert essay in get_review_queue(driver.prompt)
    assert essay.pk not in driver.get_fingerprints()


def test_alert_leaves_a_released_acceptance_undoable(driver, essay):
    driver.accept_rest()
    release_ready_grades(driver)
    screening.raise_alert(essay, driver.teacher)
    assert get_grading_state(essay).is_accepted_unread
    assert undo_acceptance(driver.prompt, [essay.pk], driver.teacher) == [essay.pk]
    assert get_grading_state(essay).grade is None


def test_essay_with_an_autosaved_score_is_not_offered(driver, essay, teacher_client):
    save_draft(teacher_client, essay, {f"score{driver.prompt.traits.get().pk}": "1"})
    reasons = {state.essay: reason for state, reason in driver.get_offer().needs_person}
    assert reasons[essay] == UNSAVED_GRADE_MESSAGE
    assert essay.pk not in driver.accept_rest()


def test_autosaved_score_holds_an_accepted_essay_until_it_is_saved(driver, essay, teacher_client):
    driver.accept_rest()
    save_draft(teacher_client, essay, {f"score{driver.prompt.traits.get().pk}": "1"})
    held = {state.essay: reasons for state, reasons in release_ready_grades(driver).held}
    assert held[essay] == [UNSAVED_GRADE_MESSAGE]
    assert essay in get_review_queue(driver.prompt)

    submit_form(teacher_client, f"/essays/{essay.pk}/", "comment")
    release_ready_grades(driver)
    assert get_grading_state(essay).grade.points == 1


def test_rubric_preview_counts_the_acceptances_that_a_change_cancels(driver):
    count, trait = len(driver.accept_rest()), driver.prompt.traits.get()
    trait.weight = 2
    assert "cancelled" not in str(preview_rubric_change(driver.prompt, [trait]).changes)
    trait.maximum = 8
    expected = f"The acceptance of {count} unread essays is cancelled."
    assert expected in preview_rubric_change(driver.prompt, [trait]).changes


def test_scale_change_returns_accepted_essays_to_calibrate(driver, essay):
    driver.accept_rest()
    assert essay not in calibration.get_ungraded_essays(driver.prompt)
    driver.prompt.traits.update(maximum=8)
    assert essay in calibration.get_ungraded_essays(driver.prompt)
