"""Each request passes its access check, and another connection then commits a delete."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.urls import reverse

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.ratings.models.ratings import Rating
from assessments.ratings.services import rating_queue, ratings
from tests.support.factories import make_user
from tests.support.rating_builders import make_essays, open_double_reading

pytestmark = pytest.mark.django_db(transaction=True)
MODELS = [Submission, Trait, Prompt]


def delete_before(monkeypatch, owner, name, model):
    """Delete every row of `model` just before the function `owner.name` runs."""
    original = getattr(owner, name)

    def delete_rows():
        model.objects.all().delete()
        connection.close()

    def delete_and_call(*args, **kwargs):
        # SQLite has one writer, so a transaction that is already open does the delete itself.
        if connection.vendor == "sqlite":
            model.objects.all().delete()
        else:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(delete_rows).result()
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, delete_and_call)


@pytest.mark.parametrize("model", MODELS)
def test_api_rating_of_deleted_row_returns_404(monkeypatch, prompt, post_rating, model):
    delete_before(monkeypatch, ratings, "rate_submission", model)
    assert post_rating(make_essays(prompt, 1)[0], 3).status_code == 404
    assert not Rating.objects.exists()


@pytest.mark.parametrize("model", [Submission, Prompt])
def test_queue_rating_of_deleted_row_returns_404(monkeypatch, client, prompt, trait, raters, model):
    make_essays(prompt, 1)
    open_double_reading(prompt)
    url = reverse("lease", args=[rating_queue.acquire_lease(prompt, raters[0]).pk])
    client.force_login(raters[0])
    delete_before(monkeypatch, rating_queue, "submit_rating", model)
    assert client.post(url, {f"trait{trait.pk}": "3"}).status_code == 404


@pytest.mark.parametrize("interface", ["api", "page", "admin"])
def test_delete_after_last_check_returns_409(
    monkeypatch, prompt, trait, post_rating, administrator_client, interface
):
    (essay,) = make_essays(prompt, 1)
    open_double_reading(prompt)
    delete_before(monkeypatch, ratings, "build_rating", Submission)
    if interface == "api":
        response = post_rating(essay, 3)
    elif interface == "page":
        url = reverse("settle-essay", args=[essay.pk])
        response = administrator_client.post(url, {f"trait{trait.pk}": "3"})
    else:
        administrator_client.force_login(make_user(superuser=True))
        data = {"submission": essay.pk, "trait": trait.pk, "value": 3}
        response = administrator_client.post("/admin/assessments/rating/add/", data)
    assert response.status_code == 409 and "nothing was saved" in response.text
    assert not Rating.objects.exists()
