"""Concurrent requests with one Idempotency-Key."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, local

import pytest
from django.db import connection
from django.test import Client

from assessments.api import operations
from assessments.assignments.models.submissions import Submission
from tests.support.fixtures.api import ApiTestClient

CLIENT_COUNT = 8


@pytest.fixture
def post_concurrently(transactional_db, teacher, monkeypatch):
    """Posts bodies with one key. Every request looks the key up before any of them writes."""
    headers = {"Authorization": f"Bearer {ApiTestClient(teacher).secret}", "Idempotency-Key": "key"}
    barrier, thread_state = Barrier(CLIENT_COUNT), local()
    find_record = operations._find_stored_record

    def find_record_then_wait(record):
        stored_record = find_record(record)
        if not vars(thread_state).get("has_waited"):
            thread_state.has_waited = True
            barrier.wait(timeout=60)
        return stored_record

    def post_body(body):
        try:
            return Client(headers=headers).post("/api/v1/submissions/", body, "application/json")
        finally:
            connection.close()

    def post_bodies(bodies):
        with ThreadPoolExecutor(CLIENT_COUNT) as executor:
            return list(executor.map(post_body, bodies))

    monkeypatch.setattr(operations, "_find_stored_record", find_record_then_wait)
    return post_bodies


def test_concurrent_posts_with_an_external_id_are_replayed(post_concurrently, prompt):
    body = {"prompt": prompt.pk, "text": "Bees hum.", "external_id": "essay-17"}
    responses = post_concurrently([body] * CLIENT_COUNT)
    assert [response.status_code for response in responses] == [202] * CLIENT_COUNT
    assert {response.json()["id"] for response in responses} == {Submission.objects.get().pk}
    assert sum("Idempotent-Replay" in response for response in responses) == CLIENT_COUNT - 1


def test_concurrent_posts_with_different_bodies_store_one(post_concurrently, prompt):
    bodies = [{"prompt": prompt.pk, "text": f"Bee {index}."} for index in range(CLIENT_COUNT)]
    statuses = sorted(response.status_code for response in post_concurrently(bodies))
    assert statuses == [202] + [422] * (CLIENT_COUNT - 1)
    assert Submission.objects.count() == 1
