"""Export and erasure of a student, and what a learner's erasure does not cover."""

import pytest
from django.contrib.auth.models import User

from assessments.accounts.models.tokens import IdempotencyRecord
from assessments.assignments.models.submissions import Submission
from tests.support import factories
from tests.support.fixtures.api import ApiTestClient
from tests.support.privacy_builders import (
    LAST_NAME,
    NAME,
    STUDENT_ONLY_WORD,
    USERNAME,
    make_student,
)

SUBJECT = {"student": USERNAME}


@pytest.fixture
def admin_api(db):
    return ApiTestClient(factories.make_user(superuser=True))


@pytest.fixture
def essay(prompt):
    return factories.make_submission(prompt, STUDENT_ONLY_WORD, student=make_student(prompt.course))


def test_export_is_for_administrators_and_is_not_stored(api, admin_api, essay):
    api.post("student-exports/", SUBJECT, 403)
    export = admin_api.post("student-exports/", SUBJECT, **{"Idempotency-Key": "k"})
    assert export["student"] == NAME and STUDENT_ONLY_WORD in str(export["records"])
    assert IdempotencyRecord.objects.get().body is None


def test_erasure_follows_its_preview_and_lists_what_it_kept(api, admin_api, prompt, essay):
    stale = admin_api.post("student-erasures/preview/", SUBJECT)
    namesake_essay = factories.make_submission(prompt, student_name=NAME)
    preview = admin_api.post("student-erasures/preview/", SUBJECT)
    assert preview["submissions"] == [essay.pk]
    kept_ids = [mention["id"] for mention in preview["mentions"]]
    assert kept_ids == [f"delete-submission-{namesake_essay.pk}"]
    api.post("student-erasures/", SUBJECT, 403)
    for code, body in (
        ("stale_erasure", SUBJECT | {"revision": stale["revision"]}),
        ("unknown_mention", SUBJECT | {"keep": ["delete-submission-0"]}),
        ("unknown_student", {"student": "teacher"}),
        ("unknown_submission", {"submission": essay.pk}),
        ("invalid", SUBJECT | {"name": NAME}),
        ("invalid", SUBJECT | {"keep": kept_ids, "include": kept_ids}),
    ):
        assert admin_api.get_refusal_code("POST", "student-erasures/", body) == code
    assert Submission.objects.count() == 2

    body, key = (
        SUBJECT | {"revision": preview["revision"], "keep": kept_ids},
        {"Idempotency-Key": "k"},
    )
    erasure = admin_api.post("student-erasures/", body, **key)
    assert (erasure["essays"], [row["id"] for row in erasure["kept_mentions"]]) == (1, kept_ids)
    assert "Backups" in erasure["retention_notes"][0]
    assert admin_api.post("student-erasures/", body, **key) == erasure
    assert LAST_NAME not in str(list(IdempotencyRecord.objects.values()))
    assert not User.objects.filter(username=USERNAME).exists()
    assert list(Submission.objects.all()) == [namesake_essay]
    # The test's open transaction prevents the steps that follow a commit.
    pending_reasons = admin_api.get("student-erasures/status/")["pending_reasons"]
    assert pending_reasons == erasure["pending_reasons"] != []


def test_erasure_also_clears_stored_roster_responses(api, admin_api, course):
    roster = {"students": [{"first_name": "Xanthippe", "last_name": LAST_NAME}]}
    response = api.post(f"courses/{course.pk}/students/", roster, **{"Idempotency-Key": "k"})
    admin_api.post("student-erasures/", {"student": response["results"][0]["username"]})
    stored = str(list(IdempotencyRecord.objects.values())).lower()
    assert "xanthippe" not in stored and LAST_NAME.lower() not in stored


def test_learner_erasure_says_what_it_did_not_cover(api, admin_api, essay):
    def list_uncovered_kinds(client):
        return [
            row["kind"] for row in client.post("erasures/", {"learner": USERNAME})["not_covered"]
        ]

    assert list_uncovered_kinds(api) == ["student_records", "mentions", "other_tasks", "backups"]
    assert list_uncovered_kinds(admin_api) == ["student_records", "mentions", "backups"]
    assert Submission.objects.get() == essay
