"""Validity of the OpenAPI schema, and the API's conformance to it."""

import os

import hypothesis
import pytest
import schemathesis
from django.core import signals
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from assessments.assignments.models.batches import Import
from assessments.assignments.services import prompts
from assessments.automated_scoring.models.flags import Flag
from assessments.courses.services import courses
from assessments.grading.services import grades
from assessments.integrations.services import deliveries, endpoints
from assessments.short_texts.models import ShortTextResponse, ShortTextTask, ShortTextVersion
from assessments.short_texts.services import prediction
from assessments.wellbeing.services import screening
from tests.support import factories
from tests.support.privacy_builders import release_grade

# For a longer search: EXAMPLES=100 pytest tests/assessments/api/test_schema.py
EXAMPLES = int(os.environ.get("EXAMPLES", 2))
CHECKS = (
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
)


def test_the_schema_is_valid_and_needs_no_token(client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    schema = client.get("/api/v1/schema/").json()
    code_schema = schema["components"]["schemas"]["Problem"]["properties"]["code"]
    assert {"scope", "grade_held"} < set(code_schema["anyOf"][0]["enum"])
    operations = [
        operation for path_item in schema["paths"].values() for operation in path_item.values()
    ]
    bodies = [
        operation["requestBody"]["content"]
        for operation in operations
        if "requestBody" in operation
    ]
    assert all(body["application/json"]["examples"] for body in bodies)


@pytest.fixture
def ids(api, teacher, trained_prompt, question, labels):
    """The id of an existing row for each kind of URL, so that requests pass the object lookup."""
    essay, document = (
        trained_prompt.submissions.first(),
        prompts.add_source(trained_prompt, "Bees", "Bees hum."),
    )
    # Some operations are an administrator's.
    teacher.is_superuser = True
    teacher.save()
    course, student = (
        trained_prompt.course,
        factories.make_user("ana.diaz", course=trained_prompt.course),
    )
    group = courses.get_or_create_class(course, "9A")
    graded_essay = factories.make_submission(trained_prompt, student=student)
    release_grade(graded_essay, teacher)
    anchor_scores = {trained_prompt.traits.get().pk: 3}
    request = prediction.PredictionRequest([prediction.InputText("Hello")])
    endpoint = endpoints.create_endpoint(teacher, "https://127.0.0.1/", ["flag.raised"])
    return {
        "webhooks": endpoint.pk,
        "webhook-deliveries": deliveries.send_test_event(endpoint).pk,
        "questions": ShortTextTask.objects.get(kind="question").pk,
        "label-sets": ShortTextTask.objects.get(kind="text").pk,
        "batches": prediction.enqueue_batch(ShortTextVersion.objects.first(), request, teacher).pk,
        "texts": ShortTextResponse.objects.first().pk,
        "corpora": document.corpus_id,
        "documents": document.pk,
        "courses": trained_prompt.course_id,
        "classes": group.pk,
        "join-requests": courses.create_join_request(group, factories.make_user()).pk,
        "enrolments": student.enrolments.get().pk,
        "accounts": student.pk,
        "regrade-requests": grades.request_regrade(graded_essay, "Please look again.").pk,
        "alerts": screening.raise_alert(graded_essay, teacher).pk,
        "anchors": trained_prompt.anchors.create(submission=graded_essay, scores=anchor_scores).pk,
        "prompts": trained_prompt.pk,
        "rubrics": trained_prompt.rubric_id,
        "imports": Import.objects.get().pk,
        "submissions": essay.pk,
        "comments": essay.annotations.create(start=0, end=1, text="Good.").pk,
        "comment-bank": teacher.bank_comments.create(text="Good.").pk,
        "flags": Flag.objects.create(submission=essay, kind="test", spans=[[0, 1]]).pk,
        "versions": trained_prompt.active_version_id,
    }


@pytest.fixture
def schema(api, ids):
    loaded = schemathesis.openapi.from_dict(api.get("schema/"))
    loaded.app = get_wsgi_application()
    # As Django's test client does, so that the test's transaction outlives each request.
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield loaded
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def test_schemathesis_finds_no_error_and_no_undocumented_response(api, ids, schema):
    for operation in (result.ok() for result in schema.get_all_operations()):
        kind = operation.path.split("/")[3]

        def send_case(case, kind=kind):
            case.path_parameters = {"id": ids[kind]} if "{id}" in case.path else {}
            if isinstance(case.query, dict):
                case.query.pop("wait", None)
            if isinstance(case.body, dict) and "title" in case.body and "course" in case.body:
                case.body["course"] = Import.objects.get().course_id
            with transaction.atomic():
                headers = {"Authorization": f"Bearer {api.secret}"}
                response = case.call_and_validate(headers=headers, checks=CHECKS)
                transaction.set_rollback(True)
            return response

        cases = operation.as_strategy() | operation.as_strategy(
            schemathesis.GenerationMode.NEGATIVE
        )
        hypothesis.settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )(hypothesis.given(cases)(lambda case: send_case(case) and None))()
        if body := operation.definition.raw.get("requestBody"):
            (example,) = body["content"]["application/json"]["examples"].values()
            send_case(operation.Case(body=example["value"], media_type="application/json"))
