"""Tests that every interface enforces the scoring plan on ratings."""

import pytest
from django.urls import reverse

from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.selectors.requirements import Requirement, get_requirements
from assessments.ratings.services import plans, ratings
from assessments.ratings.services.rating_queue import acquire_lease, submit_rating
from scoring.errors import InputError
from tests.support.factories import make_user
from tests.support.rating_builders import make_essays, open_double_reading, rate_next_essay


@pytest.fixture
def essay(prompt):
    open_double_reading(prompt)
    return make_essays(prompt, 1)[0]


def get_stored_state():
    return Rating.objects.count(), list(ResolvedScore.objects.values_list("value", "needs"))


@pytest.mark.parametrize(
    ("has_second_read", "is_open", "reason"),
    [(True, True, "second read"), (True, False, "closed"), (False, False, "closed")],
)
def test_rejected_correction_saves_nothing(
    client, prompt, trait, essay, raters, has_second_read, is_open, reason
):
    leases = [rate_next_essay(prompt, raters[0], 2)]
    if has_second_read:
        leases.append(rate_next_essay(prompt, raters[1], 5))
    plans.set_window(prompt, None, is_open)
    for lease in leases:
        client.force_login(lease.rater)
        url = reverse("lease", args=[lease.pk])
        page = client.post(url, {f"trait{trait.pk}": "4"}, follow=True).text
        assert "Your score was not saved" in page and reason in page
        assert client.get(url).status_code == 302
    expected = (2, [(3.5, "adjudication")]) if has_second_read else (1, [(2, "sample")])
    assert get_stored_state() == expected


def test_last_read_is_correctable_until_second_read(client, prompt, essay, raters):
    rate_next_essay(prompt, raters[0], 2)
    make_essays(prompt, 1)
    client.force_login(raters[0])
    url = reverse("lease", args=[acquire_lease(prompt, raters[0]).pk])
    assert "Correct the last" in client.get(url).text
    rate_next_essay(prompt, raters[1], 5)
    assert "Correct the last" not in client.get(url).text


def test_held_lease_requires_open_window(prompt, trait, essay, raters):
    lease = acquire_lease(prompt, raters[0])
    plans.set_window(prompt, None, False)
    with pytest.raises(InputError, match="closed"):
        submit_rating(lease, {trait: 3})
    assert get_stored_state() == (0, [])
    plans.set_window(prompt, None, True)
    submit_rating(lease, {trait: 3})
    assert get_stored_state() == (1, [(3, "sample")])


def test_api_enforces_plan_on_reads(prompt, essay, raters, post_rating):
    assert [post_rating(essay, score, final=False).status_code for score in (1, 2)] == [201, 201]
    rate_next_essay(prompt, raters[0], 5)
    refusal = post_rating(essay, 5, final=False)
    assert (refusal.status_code, refusal.json()["code"]) == (409, "rating_refused")
    plans.set_window(prompt, None, False)
    assert post_rating(make_essays(prompt, 1)[0], 5, final=False).status_code == 409
    assert get_stored_state() == (3, [(3.5, "adjudication")])
    assert post_rating(essay, 4).status_code == 201
    assert get_stored_state() == (4, [(4, "")])


def test_admin_enforces_plan_on_reads(client, prompt, trait, essay, raters):
    client.force_login(make_user(superuser=True))
    data = {"submission": essay.pk, "trait": trait.pk}
    client.post("/admin/assessments/rating/add/", data | {"value": 2})
    rate_next_essay(prompt, raters[0], 5)
    response = client.post("/admin/assessments/rating/add/", data | {"value": 5}, follow=True)
    assert "Nothing was saved" in response.text
    assert get_stored_state() == (2, [(3.5, "adjudication")])


def test_closed_window_allows_one_adjudication(prompt, trait, essay, course_administrator, raters):
    rate_next_essay(prompt, raters[0], 2)
    rate_next_essay(prompt, raters[1], 5)
    plans.set_window(prompt, None, False)
    lease = acquire_lease(prompt, course_administrator, adjudicating=True)
    submit_rating(lease, {trait: 4})
    with pytest.raises(InputError, match="closed"):
        submit_rating(lease, {trait: 6})
    with pytest.raises(InputError, match="already settled"):
        ratings.rate_submission(essay, raters[2], {trait: 6}, purpose="adjudication")
    assert get_stored_state() == (3, [(4, "")])


def test_requirements_track_reads_until_plan_is_removed(
    prompt, trait, essay, raters, administrator_client
):
    assert get_requirements(prompt, [essay.pk]) == {essay.pk: {trait.pk: Requirement.FIRST_READ}}
    rate_next_essay(prompt, raters[0], 2)
    essay_ids = [essay.pk, make_essays(prompt, 1)[0].pk]
    expected = {
        essay_ids[0]: {trait.pk: Requirement.SECOND_READ},
        essay_ids[1]: {trait.pk: Requirement.FIRST_READ},
    }
    url = reverse("remove-plan", args=[prompt.pk])
    administrator_client.post(url)
    plans.set_window(prompt, None, False)
    assert get_requirements(prompt, essay_ids) == expected
    administrator_client.post(url)
    # A stale tab's "Close the window" must not create a plan again.
    administrator_client.post(reverse("window", args=[prompt.pk]))
    assert get_requirements(prompt, essay_ids) == {}
    assert get_stored_state() == (1, [(2, "")])
