"""The classifier's path from a saved text to an alert, through the queue and its job."""

import pytest

from assessments.drafts.services import drafts
from assessments.jobs import QUEUES, runner
from assessments.jobs.models import Job
from assessments.privacy.services.erasure.learner_erasure import erase_learner
from assessments.short_texts.models import ShortTextResponse, ShortTextTask
from assessments.short_texts.services import tasks
from assessments.wellbeing.models import CLASSIFIER_JOB_KIND, SCREENING_JOB_KIND, Alert, QueuedText
from assessments.wellbeing.permissions import get_visible_alerts
from assessments.wellbeing.services import classifier_queue, screening
from tests.support import factories
from tests.support.wellbeing_texts import DISCLOSURE, OPENING, UNLISTED_DISCLOSURE

TEXT = f"{OPENING} {UNLISTED_DISCLOSURE}"


def run_classifier():
    classifier_queue.request_missed_classification()
    while runner.run_due_jobs([CLASSIFIER_JOB_KIND]):
        pass
    assert not QueuedText.objects.exists()


def make_question(**fields):
    question = ShortTextTask(
        kind="question", name="Bees", prompt="Why?", references=["Pollen"], labels=["yes", "no"]
    )
    for name, value in fields.items():
        setattr(question, name, value)
    return tasks.create_task(question)


def test_screening_never_waits_behind_training():
    assert {SCREENING_JOB_KIND, CLASSIFIER_JOB_KIND} <= set(QUEUES["feedback"])


def test_a_save_requests_the_job_and_only_the_worker_raises_the_alert(
    prompt, student, counsellor, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        screening.screen_draft(prompt, student, TEXT)
    assert not Alert.objects.exists()
    assert Job.objects.filter(kind=CLASSIFIER_JOB_KIND).update(due_at=prompt.created_at) == 1
    runner.run_due_jobs([CLASSIFIER_JOB_KIND])
    alert = get_visible_alerts(counsellor).get()
    assert (alert.student, alert.kinds) == (student, ["abuse"])
    assert [TEXT[start:end] for start, end in alert.spans] == [UNLISTED_DISCLOSURE]


def test_typing_keeps_one_queued_text_and_a_deleted_disclosure_is_still_read(prompt, student):
    for text in (OPENING, TEXT[:-9], TEXT):
        screening.screen_draft(prompt, student, text)
    assert [row.text for row in QueuedText.objects.all()] == [TEXT]
    screening.screen_draft(prompt, student, f"{OPENING} They make honey.")
    run_classifier()
    alert = Alert.objects.get()
    assert (alert.first_text, alert.latest_text) == (TEXT, f"{OPENING} They make honey.")


def test_a_draft_and_its_essay_share_one_alert(prompt, student, teacher):
    drafts.save_text(prompt, student, TEXT, 0)
    essay = drafts.submit_draft(prompt, student, is_confirmed=True)
    run_classifier()
    assert Alert.objects.get().submission == essay


def test_the_classifier_adds_its_kind_to_the_alert_of_a_phrase(prompt, student, alert):
    screening.screen_draft(prompt, student, f"{DISCLOSURE} {UNLISTED_DISCLOSURE}")
    run_classifier()
    assert Alert.objects.get().kinds == ["self_harm", "abuse"]


def test_a_learners_short_texts_share_an_alert_that_erasure_deletes(course, teacher, counsellor):
    question = make_question(course=course, owner=teacher)
    tasks.store_texts(question, [ShortTextResponse(text=UNLISTED_DISCLOSURE, learner="L1")])
    run_classifier()
    # A resent message adds nothing.
    tasks.screen_texts(question, [("L1", UNLISTED_DISCLOSURE), ("L1", DISCLOSURE), ("L2", OPENING)])
    run_classifier()
    alert = get_visible_alerts(counsellor).get()
    assert (alert.writer, alert.kinds) == ("L1", ["self_harm", "abuse"])
    assert alert.latest_text == f"{UNLISTED_DISCLOSURE}\n\n{DISCLOSURE}"
    assert not get_visible_alerts(teacher).exists()
    tasks.screen_texts(question, [("L1", "Still queued.")])
    erase_learner("L1", ShortTextTask.objects.all())
    assert not Alert.objects.exists()
    assert not QueuedText.objects.exists()


def test_the_owner_of_a_private_question_reads_its_alert(client, teacher, student):
    tasks.screen_texts(make_question(owner=teacher), [(student.username, DISCLOSURE)])
    alert = get_visible_alerts(teacher).get()
    assert alert.student == student
    client.force_login(teacher)
    assert "(deleted)" not in client.get(f"/alerts/{alert.pk}/").text


@pytest.mark.parametrize("is_raised_by_person", [False, True])
def test_the_student_sees_the_schools_message(
    client, prompt, student, teacher, is_raised_by_person
):
    administrator = factories.make_user("head")
    administrator.is_superuser = True
    administrator.save()
    client.force_login(administrator)
    client.post("/alerts/support-message/", {"text": "Ms <Okafor> is in room 4."})
    drafts.save_text(prompt, student, OPENING if is_raised_by_person else TEXT, 0)
    essay = drafts.submit_draft(prompt, student, is_confirmed=True)
    if is_raised_by_person:
        screening.raise_alert(essay, teacher)
    run_classifier()
    client.force_login(student)
    page = client.get(f"/prompts/{prompt.pk}/write/").text
    assert "Your receipt" in page
    assert ("Ms &lt;Okafor&gt; is in room 4." in page) != is_raised_by_person
