"""Raising, acknowledging and handing on wellbeing alerts."""

import pytest

from tests.support import factories
from tests.support.fixtures.api import ApiTestClient


@pytest.fixture
def alert_url(api, prompt, student):
    essay = factories.make_submission(prompt, student=student)
    alert = api.post(f"submissions/{essay.pk}/alerts/", {"note": "The ending."}, 201)
    return f"alerts/{alert['id']}/"


def test_acknowledgement_names_the_revision_that_was_read(api, course, alert_url):
    counsellor_api = ApiTestClient(factories.make_user("cora", course=course, role="rater"))
    counsellor_api.get(alert_url, 404)
    stale = {"revision": api.get(alert_url)["revision"], "note": "Spoke to them."}
    transfer_url, transfer = f"{alert_url}transfer/", {"recipient": "cora", "reason": "Counsellor."}
    to_student = transfer | {"recipient": "student"}
    assert api.get_refusal_code("POST", transfer_url, to_student) == "unknown_colleague"
    api.post(transfer_url, transfer, 204)
    assert api.get_refusal_code("POST", transfer_url, transfer) == "already_recipient"

    assert api.get_refusal_code("POST", f"{alert_url}acknowledgement/", stale) == "stale_alert"
    alert = counsellor_api.get(alert_url)
    assert alert["state"] == "unread"
    counsellor_api.post(
        f"{alert_url}acknowledgement/", stale | {"revision": alert["revision"]}, 204
    )
    assert api.get(alert_url)["state"] == "read"
    assert [
        (event["kind"], event["note"]) for event in api.get(f"{alert_url}history/")["results"]
    ] == [
        ("transferred", "Counsellor."),
        ("read", "Spoke to them."),
    ]


def test_administrator_hands_on_an_orphaned_alert_unread(api, course, teacher, alert_url):
    admin_api = ApiTestClient(factories.make_user(superuser=True))
    assert admin_api.get("orphaned-alerts/")["results"] == []
    teacher.enrolments.all().delete()
    factories.make_user("successor", course=course, role="teacher")
    assert api.get("orphaned-alerts/")["results"] == []
    (orphan,) = admin_api.get("orphaned-alerts/")["results"]
    assert set(orphan) == {"id", "course_name", "created_at", "acknowledged_at"}
    admin_api.get(alert_url, 404)
    admin_api.post(f"{alert_url}transfer/", {"recipient": "successor", "reason": "Left."}, 204)
    assert admin_api.get("orphaned-alerts/")["results"] == []


def test_contact_is_named_and_cleared(api, course):
    factories.make_user("cora", course=course, role="rater")
    url = f"courses/{course.pk}/wellbeing-contact/"
    assert api.put(url, {"contact": "cora"}) == {"contact": "cora", "recipients": ["cora"]}
    api.put(url, {"contact": None})
    assert api.get(url) == {"contact": None, "recipients": ["teacher"]}
