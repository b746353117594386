"""Tests of essays for which no eligible rater remains."""

from datetime import UTC, datetime

import pytest
from django.urls import reverse

from assessments.assignments.models.prompts import Prompt
from assessments.courses.services import courses
from assessments.ratings.models.plans import EssayLease
from assessments.ratings.models.ratings import ResolvedScore
from assessments.ratings.selectors.stalled_essays import get_stalled_essays
from assessments.ratings.services import rater_statuses, rating_queue
from assessments.ratings.services.rating_queue import acquire_lease
from tests.support.factories import make_user
from tests.support.rating_builders import make_essays, open_double_reading, rate_next_essay


@pytest.fixture
def pair(course):
    return [make_user(name, course=course, role="rater") for name in ("ann", "bo")]


@pytest.fixture
def essay(prompt):
    open_double_reading(prompt)
    return make_essays(prompt, 1)[0]


def get_stalls():
    stalled = get_stalled_essays(Prompt.objects.all())
    return [(essay.requirement, essay.pass_count) for essay in stalled]


def release_next_lease(prompt, rater, **options):
    rating_queue.release_leases(
        EssayLease.objects.filter(pk=acquire_lease(prompt, rater, **options).pk)
    )


def test_skipped_essay_is_listed_and_can_be_settled(
    prompt, trait, essay, pair, administrator_client
):
    rate_next_essay(prompt, pair[0], 2)
    assert get_stalls() == []
    release_next_lease(prompt, pair[1])
    assert get_stalls() == [("second_read", 1)]
    list_url, url = (
        reverse("stalled-essays", args=[prompt.pk]),
        reverse("settle-essay", args=[essay.pk]),
    )
    assert list_url in administrator_client.get(reverse("today")).text
    assert url in administrator_client.get(list_url).text
    administrator_client.post(url, {f"trait{trait.pk}": "3"})
    assert (
        "was not saved"
        in administrator_client.post(url, {f"trait{trait.pk}": "6"}, follow=True).text
    )
    assert ResolvedScore.objects.values_list("value", "needs").get() == (3, "")
    assert list_url not in administrator_client.get(reverse("today")).text


def test_essay_skipped_by_all_raters_can_be_requeued(prompt, essay, pair, administrator_client):
    release_next_lease(prompt, pair[0])
    assert get_stalls() == []
    release_next_lease(prompt, pair[1])
    assert get_stalls() == [("first_read", 2)]
    administrator_client.post(reverse("requeue-essay", args=[essay.pk]))
    assert get_stalls() == []
    assert [rate_next_essay(prompt, rater, 4).submission for rater in pair] == [essay, essay]


@pytest.mark.parametrize("cause", ["suspended", "removed", "deactivated"])
def test_unavailable_second_rater_stalls_essay_until_another_enrols(
    course, prompt, essay, pair, course_administrator, cause
):
    rate_next_essay(prompt, pair[0], 2)
    if cause == "suspended":
        rater_statuses.suspend_rater(prompt, "bo", course_administrator, "Drift")
    elif cause == "removed":
        courses.delete_enrolment(course.enrolments.get(user=pair[1]))
    else:
        pair[1].is_active = False
        pair[1].save()
    assert get_stalls() == [("second_read", 0)]
    make_user(course=course, role="rater")
    assert get_stalls() == []


def test_withdrawn_read_without_other_rater_stalls_essay(prompt, essay, pair, course_administrator):
    rate_next_essay(prompt, pair[0], 2)
    rater_statuses.suspend_rater(
        prompt, "ann", course_administrator, "Drift", datetime(2000, 1, 1, tzinfo=UTC)
    )
    rater_statuses.reinstate_rater(prompt, "ann", course_administrator)
    assert get_stalls() == []
    rater_statuses.suspend_rater(prompt, "bo", course_administrator, "Drift")
    assert get_stalls() == [("first_read", 0)]


def test_adjudication_stalls_when_only_adjudicator_rated_essay(
    prompt, essay, pair, course_administrator
):
    rate_next_essay(prompt, pair[0], 2)
    rate_next_essay(prompt, course_administrator, 5)
    assert get_stalls() == [("adjudication", 0)]
    rater_statuses.make_adjudicator(prompt, "bo", course_administrator)
    assert get_stalls() == []
    release_next_lease(prompt, pair[1], adjudicating=True)
    assert get_stalls() == [("adjudication", 1)]


def test_open_window_without_raters_stalls_every_essay(prompt, essay, course_administrator):
    assert get_stalls() == [("first_read", 0)]


def test_trait_added_after_all_raters_rated_stalls_essay(prompt, essay, pair):
    for rater in pair:
        rate_next_essay(prompt, rater, 3)
    assert get_stalls() == []
    prompt.traits.create(name="Style", position=1, minimum=1, maximum=6)
    assert get_stalls() == [("first_read", 0)]
