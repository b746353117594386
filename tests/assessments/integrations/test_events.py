"""Which events are recorded, with which ids, and for whom."""

from contextlib import suppress
from dataclasses import replace

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from hypothesis import HealthCheck, given, settings, strategies

from assessments import jobs
from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.models.matches import PlagiarismMatch
from assessments.automated_scoring.services import flags
from assessments.core import signals
from assessments.grading.services import grades
from assessments.imports.services import imports
from assessments.integrations.models.webhooks import EventType, WebhookDelivery
from assessments.integrations.services import events
from assessments.jobs import runner
from assessments.jobs.kinds import JOB_KINDS
from assessments.jobs.models import Job
from assessments.privacy.services import privacy
from assessments.privacy.services.erasure.students import DataSubject
from assessments.short_texts.models import PREDICT_BATCH, TextBatch
from assessments.wellbeing.services import alert_handling, contacts, screening
from scoring.results import Flag
from tests.support import factories


@pytest.fixture
def collect_events(receiver):
    def deliver_and_collect(endpoint):
        """Run the due deliveries, and return the (type, data) of each new message."""
        runner.run_due_jobs(["webhook"])
        payloads = receiver.get_events(endpoint.secret)
        receiver.requests.clear()
        return [(payload["type"], payload["data"]) for payload in payloads]

    return deliver_and_collect


def build_data(prompt, *submission_ids):
    data = {"course": prompt.course_id, "prompt": prompt.pk}
    return data | {"submissions": sorted(submission_ids)} if submission_ids else data


def save_review(essay, teacher, score=None, comment=None):
    latest = essay.reviews.last()
    grades.save_review(
        essay,
        teacher,
        assigned={essay.prompt.traits.get(): score} if score else {},
        accepted={},
        comment=comment,
        saw_machine=False,
        follows=latest and latest.pk,
    )


def test_import_and_rescoring_send_one_message_of_each_type(
    prompt, subscribe, collect_events, monkeypatch
):
    monkeypatch.setitem(JOB_KINDS, "score", replace(JOB_KINDS["score"], batch_size=10))
    endpoint = subscribe(
        "submission.scored", "submission.rescored", "scoring.finished", "import.finished"
    )
    batch = factories.import_table(prompt)
    assert collect_events(endpoint) == [
        ("import.finished", {"course": prompt.course_id, "import": batch.pk})
    ]
    runner.run_due_jobs(["train"])
    runner.execute_lease(runner.claim_next_lease(["score"], "test"))
    assert collect_events(endpoint) == []
    runner.run_due_jobs(["score"])
    data = build_data(prompt, *prompt.submissions.values_list("pk", flat=True))
    assert len(data["submissions"]) == 36
    assert collect_events(endpoint) == [
        ("submission.scored", data),
        ("scoring.finished", build_data(prompt)),
    ]

    jobs.request_rescoring(prompt.jobs.filter(kind="score"))
    (essay,) = factories.submit_essay_batch(prompt, [("Zebedee", factories.generate_essay_text(4))])
    runner.execute_lease(runner.claim_next_lease(["score"], "test"))
    assert collect_events(endpoint)[0] == ("submission.scored", build_data(prompt, essay.pk))
    runner.run_due_jobs(["score"])
    assert collect_events(endpoint) == [("submission.rescored", data)]


@settings(
    max_examples=15,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(strategies.lists(strategies.integers(1, 1500), min_size=1, max_size=5))
def test_merging_loses_no_id_and_fills_each_message(prompt, subscribe, batch_sizes):
    endpoint, id_count = subscribe("submission.scored"), 0
    for size in batch_sizes:
        ids = range(id_count, id_count := id_count + size)
        events.record_submission_event(
            [endpoint], EventType.SUBMISSION_SCORED, prompt.course_id, prompt.pk, ids
        )
    messages = [delivery.data["submissions"] for delivery in endpoint.deliveries.all()]
    endpoint.delete()
    assert [pk for ids in messages for pk in ids] == list(range(id_count))
    assert all(len(ids) == 1000 for ids in messages[:-1]) and len(messages[-1]) <= 1000


def test_attempted_message_is_not_extended(prompt, subscribe, receiver, collect_events):
    endpoint, receiver.status_code = subscribe("flag.raised"), 500
    for _ in range(2):
        essay = factories.make_submission(prompt)
        flags.store_model_flags(None, {essay.pk: [Flag("off_topic", "marmalade")]})
        assert collect_events(endpoint) == [("flag.raised", build_data(prompt, essay.pk))]
    flags.store_model_flags(None, {essay.pk: [Flag("off_topic", "the same flag")]})
    assert collect_events(endpoint) == []


def test_release_correction_and_withdrawal(prompt, teacher, student, subscribe, collect_events):
    endpoint = subscribe("grade.released", "grade.corrected", "grade.withdrawn")
    essay = factories.make_submission(prompt, student=student, external_id="Zebedee")
    save_review(essay, teacher, 4)
    for _ in range(2):
        grades.release_grade(essay, teacher)
    save_review(essay, teacher, 5)
    save_review(essay, teacher, comment="marmalade")
    for _ in range(2):
        grades.withdraw_grade(essay, teacher)
    expected_types = ["grade.released", "grade.corrected", "grade.corrected", "grade.withdrawn"]
    data = build_data(prompt, essay.pk)
    assert collect_events(endpoint) == [(event_type, data) for event_type in expected_types]


def test_alert_reaches_only_its_readers(prompt, teacher, subscribe, collect_events):
    contact = factories.make_user(course=prompt.course, role="teacher")
    contacts.set_contact(prompt.course, contact)
    contact_endpoint = subscribe("alert.raised", owner=contact)
    teacher_endpoint = subscribe("alert.raised", "alert.updated")
    alert = screening.raise_alert(factories.make_submission(prompt), teacher, "marmalade")
    assert not teacher_endpoint.deliveries.exists()
    assert collect_events(contact_endpoint) == [("alert.raised", {"alert": alert.pk})]
    alert_handling.transfer_alert(alert, contact, teacher, "On leave.")
    assert collect_events(teacher_endpoint) == [("alert.updated", {"alert": alert.pk})]


@pytest.mark.parametrize(
    "revoke_access",
    [
        lambda teacher: teacher.enrolments.update(role="rater"),
        lambda teacher: User.objects.filter(pk=teacher.pk).update(is_active=False),
        lambda teacher: Submission.objects.all().delete(),
    ],
)
def test_access_is_checked_at_delivery(prompt, teacher, subscribe, collect_events, revoke_access):
    endpoint = subscribe("flag.raised")
    signals.submissions_flagged.send(None, submission_ids=[factories.make_submission(prompt).pk])
    revoke_access(teacher)
    assert collect_events(endpoint) == []
    assert endpoint.deliveries.values_list("state", "error").get() == ("cancelled", "not_readable")


def test_other_courses_record_nothing(prompt, subscribe):
    other_course = factories.make_course()
    subscribe("flag.raised", owner=factories.make_user(course=other_course, role="teacher"))
    subscribe("flag.raised", owner=factories.make_user(superuser=True), course=other_course)
    subscribe("grade.released")
    signals.submissions_flagged.send(None, submission_ids=[factories.make_submission(prompt).pk])
    assert not WebhookDelivery.objects.exists()


def test_rolled_back_event_leaves_no_delivery(prompt, teacher, subscribe):
    subscribe("alert.raised")
    with suppress(ZeroDivisionError), transaction.atomic():
        screening.raise_alert(factories.make_submission(prompt), teacher)
        assert Job.objects.filter(kind="webhook").exists()
        raise ZeroDivisionError
    assert not WebhookDelivery.objects.exists() and not Job.objects.filter(kind="webhook").exists()


def test_event_costs_one_query_without_endpoints(prompt, django_assert_num_queries):
    with django_assert_num_queries(1):
        signals.grades_released.send(None, prompt=prompt, submission_ids=[1], corrected_ids=[2])


def test_failures_are_events(prompt, teacher, subscribe, collect_events):
    endpoint = subscribe("import.failed", "submission.scoring_failed", "scoring.finished")
    options = imports.ImportOptions(prompt_id=prompt.pk)
    batch = imports.start_import(prompt.course, teacher, "a.csv", b"id\n1", options)
    runner.run_due_jobs(["import"])
    assert collect_events(endpoint) == [
        ("import.failed", {"course": prompt.course_id, "import": batch.pk})
    ]
    (essay,) = factories.submit_essay_batch(prompt, [("a", factories.generate_essay_text(4))])
    for _ in range(3):
        jobs.claim_jobs(prompt.jobs.filter(kind="score"), "crashing worker")
        jobs.expire_leases("crashing worker")
    assert collect_events(endpoint) == [
        ("submission.scoring_failed", build_data(prompt, essay.pk)),
        ("scoring.finished", build_data(prompt)),
    ]


def test_batch_of_short_texts(api, question, subscribe, collect_events):
    endpoint = subscribe("batch.finished", "batch.failed")
    body = {"answers": [{"text": "It pumps blood.", "id": f"Zebedee {i}"} for i in range(201)]}
    first, second = (api.post(f"{question}score-batch/", body, 202)["id"] for _ in range(2))
    TextBatch.objects.filter(pk=second).update(order=None)
    runner.run_due_jobs([PREDICT_BATCH])
    assert collect_events(endpoint) == [
        ("batch.finished", {"batch": first}),
        ("batch.failed", {"batch": second}),
    ]


def test_new_match_reopens_its_flag(prompt, teacher, subscribe, collect_events):
    endpoint, essay = subscribe("flag.raised"), factories.make_submission(prompt)
    expected = [("flag.raised", build_data(prompt, essay.pk))]
    match = essay.matches.create(
        kind=PlagiarismMatch.Kind.values[0], prompt=prompt, share=1, passages=[], class_size=2
    )
    flags.sync_match_flags([essay.pk], [match])
    assert collect_events(endpoint) == expected
    flags.resolve_flag(essay.flags.get(), teacher, False, "Quoted.")
    flags.sync_match_flags([essay.pk])
    assert collect_events(endpoint) == []
    flags.sync_match_flags([essay.pk], [match])
    assert collect_events(endpoint) == expected


def test_erased_student_is_left_out_of_pending_messages(
    transactional_db, prompt, teacher, student, subscribe, collect_events
):
    endpoint = subscribe("flag.raised", "alert.raised")
    erased, kept = (factories.make_submission(prompt, student=user) for user in (student, None))
    signals.submissions_flagged.send(None, submission_ids=[erased.pk, kept.pk])
    screening.raise_alert(erased, teacher)
    privacy.erase_student(DataSubject.from_account(student))
    assert collect_events(endpoint) == [("flag.raised", build_data(prompt, kept.pk))]
