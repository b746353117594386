"""Managing webhooks through the API."""

import pytest

from assessments.accounts.models.tokens import IdempotencyRecord
from assessments.integrations.models.webhooks import WebhookEndpoint
from assessments.jobs import runner
from assessments.wellbeing.services import screening
from tests.support import factories
from tests.support.fixtures.api import ApiTestClient


@pytest.fixture
def administrator_api(db):
    return ApiTestClient(factories.make_user(superuser=True))


@pytest.fixture
def new_webhook(receiver):
    return {"target_url": receiver.url, "events": ["grade.released"]}


def test_webhook_lifecycle(api, administrator_api, receiver, new_webhook):
    created = api.post("webhooks/", new_webhook, 201)
    url, secret = created["url"], created.pop("secret")
    assert api.get(url) == api.get("webhooks/")["results"][0] == created

    delivery = api.post(f"{url}test/", status=202)
    assert api.post(f"{url}test/", status=202)["id"] == delivery["id"]
    runner.run_due_jobs(["webhook"])
    (failed,) = api.get(f"{url}deliveries/?state=failed")["results"]
    assert (failed["error"], receiver.connection_count) == ("private_address", 0)

    permission = {"allowed": True, "target_url": receiver.url}
    api.request_and_assert_status("PUT", f"{url}private-address/", permission, 403)
    problem = administrator_api.request_and_assert_status(
        "PUT", f"{url}private-address/", permission | {"target_url": "http://127.0.0.1/"}, 400
    )
    assert problem["code"] == "webhook_url_changed"
    administrator_api.request_and_assert_status("PUT", f"{url}private-address/", permission)
    new_secret = api.post(f"{url}secret/")["secret"]
    queued = api.post(f"webhook-deliveries/{delivery['id']}/redeliver/", status=202)
    assert queued["state"] == "pending" and queued["next_attempt_at"]
    runner.run_due_jobs(["webhook"])
    assert new_secret != secret
    assert receiver.get_events(new_secret)[0]["data"] == {"webhook": created["id"]}
    (delivered,) = api.get(f"{url}deliveries/")["results"]
    assert [attempt["status_code"] for attempt in delivered["attempts"]] == [None, 200]

    assert api.request_and_assert_status("PATCH", url, {"enabled": False})["state"] == "disabled"
    assert api.post(f"{url}redeliver/", status=400)["code"] == "webhook_disabled"
    api.request_and_assert_status("DELETE", url, status=204)
    api.get(url, 404)


def test_replay_returns_the_secret_without_storing_it(api, new_webhook):
    def create_webhook():
        return api.post("webhooks/", new_webhook, 201, **{"Idempotency-Key": "one"})

    created = create_webhook()
    assert create_webhook() == created
    stored = [*IdempotencyRecord.objects.values(), *WebhookEndpoint.objects.values()]
    assert len(stored) == 2 and created["secret"] not in str(stored)
    api.post(f"{created['url']}secret/")
    assert "secret" not in create_webhook()


def test_token_cannot_reach_events_beyond_its_scopes(api, teacher, prompt, new_webhook):
    limited = ApiTestClient(teacher, ["webhooks", "read"])
    alert_webhook = new_webhook | {"events": ["alert.raised"]}
    assert limited.post("webhooks/", alert_webhook, 403)["code"] == "scope"
    own_url = limited.post("webhooks/", new_webhook, 201)["url"]
    limited.request_and_assert_status("PATCH", own_url, alert_webhook, 403)
    url = api.post("webhooks/", alert_webhook, 201)["url"]
    limited.request_and_assert_status("PATCH", url, {"target_url": "http://127.0.0.1/"}, 403)
    limited.post(f"{url}secret/", status=403)
    screening.raise_alert(factories.make_submission(prompt), teacher)
    assert len(api.get(f"{url}deliveries/")["results"]) == 1
    assert limited.get(f"{url}deliveries/")["results"] == []


def test_administrator_cannot_redirect_or_read_anothers_events(api, administrator_api, new_webhook):
    url = api.post("webhooks/", new_webhook, 201)["url"]
    administrator_api.request_and_assert_status("PATCH", url, new_webhook, 403)
    administrator_api.get(f"{url}deliveries/", 404)
    administrator_api.post(f"{url}secret/", status=404)
    assert not administrator_api.request_and_assert_status("PATCH", url, {"enabled": False})[
        "enabled"
    ]


def test_creation_is_limited(api, student, new_webhook):
    ApiTestClient(student).post("webhooks/", new_webhook, 403)
    api.post("webhooks/", new_webhook | {"allow_private_address": True}, 403)
    api.post("webhooks/", new_webhook | {"course": factories.make_course().pk}, 404)
    for _ in range(10):
        api.post("webhooks/", new_webhook, 201)
    assert api.post("webhooks/", new_webhook, 400)["code"] == "webhook_limit"
