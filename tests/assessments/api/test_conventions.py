"""Tokens, scopes, errors, idempotency, pagination and the rate limit."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone

from assessments.accounts.models.tokens import AuthToken, Scope
from assessments.assignments.models.submissions import Submission
from assessments.courses.services import courses
from assessments.jobs import runner
from assessments.short_texts.models import TRAIN_SHORT_TEXTS
from tests.support import factories
from tests.support.fixtures.api import HEART_REFERENCE_ANSWER, ApiTestClient
from tests.support.routes import OPERATIONS


def test_every_operation_needs_a_token_with_its_scope(teacher):
    clients_without_scope = {
        scope: ApiTestClient(teacher, set(Scope.values) - {scope}) for scope in Scope.values
    }
    session_client = ApiTestClient(teacher)
    session_client.client.defaults.clear()
    session_client.client.force_login(teacher)
    assert len(OPERATIONS) > 60
    for method, url, operation in OPERATIONS:
        session_client.request_and_assert_status(method, url, status=401)
        assert (
            clients_without_scope[operation.scope].request_and_assert_status(
                method, url, status=403
            )["code"]
            == "scope"
        )


def test_earlier_scopes_do_not_reach_rosters_plans_alert_handling_or_erasure(db):
    earlier_scopes = ("classify", "train", "examples", "read", "write", "alerts")
    api = ApiTestClient(factories.make_user(superuser=True), earlier_scopes)
    protected = re.compile(
        r"classes|enrolments|student|colleagues|raters|accounts|join-|sign-in|plan|anchors|regrade"
        r"|gradebook|progress|wellbeing-contact|orphaned|1/alerts|alerts/1/.+"
    )
    requests = [(method, url) for method, url, _ in OPERATIONS if protected.search(url)]
    assert len(requests) > 40
    for method, url in (*requests, ("DELETE", "courses/1/")):
        assert api.request_and_assert_status(method, url, status=403)["code"] == "scope"


def test_every_url_with_an_id_has_an_access_rule():
    assert [
        url for _, url, operation in OPERATIONS if "/1/" in url and not operation.get_queryset
    ] == []


def test_other_users_cannot_access_a_teachers_objects(api, labels, question, prompt, student):
    essay = factories.make_submission(prompt)
    other = factories.make_user(course=factories.make_course(), role="teacher")
    for other_api in (ApiTestClient(other), ApiTestClient(student)):
        for url in (labels, question, f"prompts/{prompt.pk}/", f"submissions/{essay.pk}/"):
            other_api.get(url, 404)
        for url in ("label-sets/", "questions/", "texts/", "prompts/", "submissions/"):
            assert other_api.get(url)["results"] == []
        other_api.post("submissions/", {"prompt": prompt.pk, "text": "Hello"}, 404)
    ApiTestClient(student).post("label-sets/", {}, 403)
    courses.enrol_user(prompt.course, other, "teacher")
    api.request_and_assert_status("PATCH", labels, {"course": prompt.course_id})
    ApiTestClient(other).get(labels)


def test_token_is_stored_hashed_and_can_expire(api, teacher):
    assert api.secret not in str(list(AuthToken.objects.values()))
    api.get("courses/")
    AuthToken.objects.update(expires_at=timezone.now() - timedelta(1))
    api.get("courses/", 401)
    assert api.response["WWW-Authenticate"] == "Bearer"
    fresh = ApiTestClient(teacher)
    teacher.is_active = False
    teacher.save()
    fresh.get("courses/", 401)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("{", 400),
        ("[]", 400),
        ("[" * 100_000, 400),
        ('{"name": "a\\u0000"}', 400),
        ('{"name": "\\ud800"}', 400),
        ('{"\\ud800": 1}', 400),
        ('{"name": NaN}', 400),
        (" " * 11_000_000, 413),
    ],
    ids=range(8),
)
def test_invalid_body_returns_a_problem(api, body, status):
    assert api.post("courses/", body, status)["status"] == status


def test_invalid_request_returns_a_problem(api):
    assert "slash" in api.post("courses", {}, 404)["detail"]
    api.request_and_assert_status("PUT", "courses/", {}, 405)
    api.get(f"prompts/{10**30}/", 404)
    api.get("courses/?cursor=cD14", 404)
    assert api.client.post("/api/v1/courses/", {"name": "Form"}).status_code == 415
    examples = [{"text": "Fine", "label": "a"}, {"text": ["Wrong"]}]
    errors = api.post("label-sets/", {"examples": examples}, 400)["errors"]
    assert [error["pointer"] for error in errors] == ["/examples/1/text"]


def test_idempotency_key_replays_the_first_response(api, prompt):
    essay, key = {"prompt": prompt.pk, "text": "Bees hum."}, {"Idempotency-Key": "one"}
    api.post("submissions/", {**essay, "prompt": 0}, 400, **key)
    first = api.post("submissions/", essay, 202, **key)
    assert api.post("submissions/", essay, 202, **key) == first
    assert api.response["Idempotent-Replay"] == "true"
    assert api.post("submissions/", {**essay, "text": "No"}, 422, **key)["code"] == "key_reused"
    assert Submission.objects.count() == 1


def test_concurrent_requests_with_one_key_write_once(transactional_db, teacher, prompt):
    api = ApiTestClient(teacher)

    def post_essay(_):
        try:
            essay = {"prompt": prompt.pk, "text": "Bees hum."}
            return api.send_api_request(
                "POST", "submissions/", essay, **{"Idempotency-Key": "k"}
            ).json()["id"]
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(post_essay, range(4))) == {Submission.objects.get().pk}


def test_pagination_is_stable_during_inserts(api, prompt):
    expected_ids = [factories.make_submission(prompt).pk for _ in range(5)]
    page = api.get(f"submissions/?prompt={prompt.pk}&limit=2")
    expected_ids.append(factories.make_submission(prompt).pk)
    results = page["results"]
    while page["next"]:
        page = api.get(page["next"])
        results += page["results"]
    assert [essay["id"] for essay in results] == expected_ids


def test_throttled_response_has_retry_after(api, teacher, settings):
    settings.API_RATE = 2
    api.get("courses/")
    api.get("courses/")
    assert api.get("courses/", 429)["code"] == "throttled"
    assert 0 < int(api.response["Retry-After"]) <= 30
    ApiTestClient(teacher).get("courses/")


def test_repeated_request_reflects_model_and_permission_changes(teacher, course):
    colleague = factories.make_user(course=course, role="teacher")
    body = {"references": [HEART_REFERENCE_ANSWER], "scale": {"maximum": 2}, "course": course.pk}
    url, api = ApiTestClient(teacher).post("questions/", body, 201)["url"], ApiTestClient(colleague)

    def score_answer(status=200):
        return [
            api.post(f"{url}score/", {"text": HEART_REFERENCE_ANSWER}, status) for _ in range(3)
        ][-1]

    assert score_answer()["model_version"] == 1
    api.request_and_assert_status(
        "PATCH", url, {"references": ["Valves stop blood from flowing back."]}
    )
    runner.run_due_jobs([TRAIN_SHORT_TEXTS])
    assert score_answer()["model_version"] == 2
    course.enrolments.filter(user=colleague).delete()
    score_answer(404)
    User.objects.filter(pk=colleague.pk).update(is_superuser=True)
    score_answer()
    User.objects.filter(pk=colleague.pk).update(is_active=False)
    score_answer(401)
