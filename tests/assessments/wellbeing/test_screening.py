"""Tests of the wellbeing screening of submissions and imports."""

from django.urls import reverse

from assessments.assignments.services import prompts
from assessments.grading.selectors import exports
from assessments.jobs import runner
from assessments.privacy.services import privacy
from assessments.wellbeing.models import SCREENING_JOB_KIND, Alert
from assessments.wellbeing.services import screening
from tests.support import factories
from tests.support.plagiarism_texts import SELF_HARM_TEXT, submit_as_student


def test_alert_is_synchronous_and_hidden_from_student_and_exports(prompt, student, client):
    essay = submit_as_student(prompt, SELF_HARM_TEXT, student)
    alert = Alert.objects.get()
    assert alert.kinds == ["self_harm"]
    assert "kill myself" in SELF_HARM_TEXT[slice(*alert.spans[0])]

    factories.train_and_score()
    client.force_login(student)
    outputs = [
        client.get(reverse("essay", args=[essay.pk]), follow=True).text,
        privacy.export(privacy.DataSubject.from_account(student)),
        str(list(exports.build_score_table([prompt])[1])),
    ]
    assert not [
        text for text in outputs if "self_harm" in text or "wellbeing alert" in text.lower()
    ]
    assert client.get(reverse("alert", args=[alert.pk])).status_code == 404


def test_imported_essays_are_screened_once(prompt):
    batch = factories.import_table(prompt, f"id,text\na,{SELF_HARM_TEXT}\nb,Bees fly.".encode())
    for _ in range(2):
        screening.screen_essays(prompt, batch.submissions.all())
        runner.run_due_jobs([SCREENING_JOB_KIND])
    assert Alert.objects.get().submission.external_id == "a"


def test_source_quotation_raises_no_alert(prompt):
    prompts.add_source(prompt, "A play", SELF_HARM_TEXT)
    submit_as_student(prompt, SELF_HARM_TEXT)
    assert not Alert.objects.exists()
