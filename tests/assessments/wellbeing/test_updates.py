"""Tests of alert updates after edits, deletions and reassignments."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from assessments.assignments.services import submissions
from assessments.imports.services.authorship import assign_submission
from assessments.jobs import runner
from assessments.privacy.services import deletion, privacy
from assessments.wellbeing.models import Alert, AlertEvent
from assessments.wellbeing.permissions import get_visible_alerts
from assessments.wellbeing.services import screening
from assessments.wellbeing.services.alert_handling import acknowledge_alert
from scoring.integrity.wellbeing import detect_concerns
from tests.support import factories
from tests.support.plagiarism_texts import submit_as_student
from tests.support.wellbeing_texts import DISCLOSURE, OPENING, PLAN, SECOND_DISCLOSURE


def is_unread(alert):
    alert.refresh_from_db()
    return alert.acknowledged_at is None


def get_page(client, user, alert):
    client.force_login(user)
    return client.get(reverse("alert", args=[alert.pk]))


@pytest.mark.parametrize(
    ("text", "expected_unread"),
    [
        (f"{DISCLOSURE} {PLAN}", True),
        (f"{DISCLOSURE} Tonight.", True),
        (f"{DISCLOSURE} the tablets are hidden", True),
        (f"{PLAN} {DISCLOSURE}", True),
        (PLAN, True),
        (f"{DISCLOSURE} {SECOND_DISCLOSURE}", True),
        (f"{DISCLOSURE} Th", False),
        (f"{DISCLOSURE}\n\n", False),
        (DISCLOSURE.replace("their", "thier"), False),
        (f"I want to die. {OPENING}", False),
        (OPENING, False),
        ("", False),
    ],
)
def test_only_added_words_reopen_alert(alert, student, counsellor, text, expected_unread):
    assert not detect_concerns(PLAN)
    acknowledge_alert(alert, counsellor, "Rang home.")
    screening.screen_draft(alert.prompt, student, text)
    assert is_unread(alert) == expected_unread
    assert (Alert.objects.count(), alert.first_text, alert.latest_text) == (1, DISCLOSURE, text)
    assert alert.events.first().note == "Rang home."


def test_pending_words_reopen_alert_after_idle_timeout(alert, student, counsellor):
    acknowledge_alert(alert, counsellor)
    screening.screen_draft(alert.prompt, student, f"{DISCLOSURE} tonight")
    runner.run_maintenance()
    assert not is_unread(alert)
    Alert.objects.update(updated_at=timezone.now() - timedelta(minutes=3))
    runner.run_maintenance()
    assert is_unread(alert)


def test_submitting_acknowledged_text_does_not_reopen_alert(alert, student, counsellor):
    acknowledge_alert(alert, counsellor)
    essay = submit_as_student(alert.prompt, DISCLOSURE, student)
    assert not is_unread(alert)
    assert Alert.objects.get().submission == essay


def test_typed_and_deleted_passage_is_shown_once(alert, student, counsellor, client):
    lengths = [*range(1, len(PLAN) + 1), *range(len(PLAN), -1, -1)]
    for length in lengths:
        screening.screen_draft(alert.prompt, student, f"{DISCLOSURE} {PLAN[:length]}")
    screening.screen_draft(alert.prompt, student, "Honey is sweet.")
    page = get_page(client, counsellor, alert)
    plan_words = PLAN.removesuffix(".")
    assert page.context["deleted_passages"] == [plan_words]
    for expected in ("want to die", plan_words, "Honey is sweet."):
        assert expected in page.text


def test_acknowledging_stale_revision_leaves_alert_unread(alert, student, counsellor, client):
    revision = get_page(client, counsellor, alert).context["alert"].revision
    screening.screen_draft(alert.prompt, student, f"{DISCLOSURE} {PLAN}")
    data = {"revision": revision, "outcome": "A song lyric."}
    page = client.post(reverse("alert-acknowledge", args=[alert.pk]), data, follow=True)
    assert is_unread(alert)
    for expected in ("changed while you were reading", PLAN, "A song lyric."):
        assert expected in page.text


def test_notes_of_two_readers_are_both_stored(prompt, student, teacher):
    colleague = factories.make_user(course=prompt.course, role="teacher")
    screening.screen_draft(prompt, student, DISCLOSURE)
    alert = Alert.objects.get()
    acknowledge_alert(alert, teacher, "First.", alert.revision)
    acknowledge_alert(alert, colleague, "Second.", alert.revision)
    assert [(event.actor, event.note) for event in alert.events.all()] == [
        (teacher, "First."),
        (colleague, "Second."),
    ]


def test_alert_survives_deletion_of_essay_prompt_and_course(prompt, student, teacher, client):
    course = prompt.course
    essay = submit_as_student(prompt, DISCLOSURE, student)
    alert, essay_url = Alert.objects.get(), reverse("essay", args=[essay.pk])
    assert essay_url in get_page(client, teacher, alert).text
    for delete in (
        lambda: deletion.delete_essay(essay, teacher),
        lambda: deletion.delete_prompt(prompt, teacher),
        lambda: deletion.delete_course(course),
    ):
        delete()
        page = get_page(client, teacher, alert).text
        assert essay_url not in page
        for expected in ("want to die", student.username, course.name, "Bees"):
            assert expected in page
        assert "Waiting" in client.get(reverse("alerts")).text
        assert client.get(reverse("alert-transfer", args=[alert.pk])).status_code == 200


def test_erasure_finds_unlinked_alert_after_essay_deletion(prompt, teacher):
    for name in ("Ada Quill", "Bo Reed"):
        essay = factories.make_submission(prompt, DISCLOSURE, student_name=name)
        screening.raise_alert(essay, teacher)
        deletion.delete_essay(essay, teacher)
    essay = factories.make_submission(prompt, student_name="Ada Quill")
    privacy.erase_student(privacy.DataSubject.from_essay(essay))
    assert [alert.writer for alert in Alert.objects.all()] == ["Bo Reed"]


def test_alert_notes_are_not_exported_and_are_erased_with_account(alert, student, counsellor):
    acknowledge_alert(alert, counsellor, "Rang home.")
    subject = privacy.DataSubject.from_account(student)
    assert "Rang home" not in privacy.export(subject)
    privacy.erase_student(subject)
    assert (Alert.objects.count(), AlertEvent.objects.count()) == (0, 0)


def test_reassignment_updates_student_and_reopens_alert(prompt, student, teacher):
    essay = submissions.create_submission(prompt, DISCLOSURE, student=student, submitted_by=teacher)
    alert, author = Alert.objects.get(), factories.make_user(course=prompt.course)
    acknowledge_alert(alert, teacher)
    assign_submission(essay, author, teacher)
    assert is_unread(alert)
    assert [(row.student, row.submission) for row in get_visible_alerts(teacher)] == [
        (author, essay)
    ]
    assert (alert.events.last().kind, alert.events.last().actor) == ("reassigned", teacher)


@pytest.mark.parametrize("is_essay_first", [True, False])
def test_reassignment_splits_alert_between_students(prompt, student, teacher, is_essay_first):
    if not is_essay_first:
        screening.screen_draft(prompt, student, DISCLOSURE)
    essay = submissions.create_submission(
        prompt, SECOND_DISCLOSURE, student=student, submitted_by=teacher
    )
    if is_essay_first:
        screening.screen_draft(prompt, student, DISCLOSURE)
    author = factories.make_user(course=prompt.course)
    assign_submission(essay, author, teacher)
    assert set(Alert.objects.values_list("student", "first_text", "latest_text")) == {
        (student.pk, DISCLOSURE, DISCLOSURE),
        (author.pk, SECOND_DISCLOSURE, SECOND_DISCLOSURE),
    }


def test_unmatched_essay_is_assigned_with_latest_revision(prompt, student, teacher):
    first = submissions.create_submission(prompt, DISCLOSURE, submitted_by=teacher)
    second = submissions.create_submission(prompt, PLAN, submitted_by=teacher, replaces=first)
    assign_submission(second, student, teacher)
    alert = Alert.objects.get()
    assert (alert.student, alert.first_text, alert.latest_text) == (student, DISCLOSURE, PLAN)


def test_deleted_disclosure_stays_with_its_author_after_reassignment(prompt, student, teacher):
    essay = submissions.create_submission(prompt, DISCLOSURE, student=student, submitted_by=teacher)
    for text in (SECOND_DISCLOSURE, OPENING):
        screening.screen_draft(prompt, student, text)
    author = factories.make_user(course=prompt.course)
    assign_submission(essay, author, teacher)
    assert [
        (row.student, row.first_text, row.deleted_passages) for row in get_visible_alerts(teacher)
    ] == [
        (author, DISCLOSURE, []),
        (student, SECOND_DISCLOSURE, []),
    ]
