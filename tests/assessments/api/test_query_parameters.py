"""Rejection of unknown, repeated and invalid query parameters."""

import pytest

from assessments.assignments.models.submissions import Submission
from tests.support import factories
from tests.support.fixtures.api import ApiTestClient
from tests.support.routes import OPERATIONS


def test_every_operation_rejects_an_unknown_parameter(course):
    api = ApiTestClient(factories.make_user(superuser=True))
    for method, address, _ in OPERATIONS:
        problem = api.request_and_assert_status(method, f"{address}?studnet=ana", status=400)
        assert problem["errors"][0]["pointer"] == "/studnet", (method, address)
        assert "studnet" in problem["detail"]


def test_a_rejected_post_writes_nothing(api, prompt):
    api.post("submissions/?wiat=5", {"prompt": prompt.pk, "text": "Bees hum."}, 400)
    assert not Submission.objects.exists()


@pytest.mark.parametrize(
    ("query", "parameter"),
    [("prompt=1&prompt=2", "prompt"), ("prompt=", "prompt"), ("limit=ten", "limit")],
)
def test_a_value_that_would_be_ignored_is_rejected(api, query, parameter):
    assert api.get(f"submissions/?{query}", 400)["errors"][0]["pointer"] == f"/{parameter}"


def test_paging_parameters_are_valid_only_on_lists_and_wait_is_valid_everywhere(api, prompt):
    factories.make_submission(prompt)
    assert len(api.get("submissions/?limit=5000&wait=1")["results"]) == 1
    assert "limit" in api.get(f"prompts/{prompt.pk}/?limit=5", 400)["detail"]
