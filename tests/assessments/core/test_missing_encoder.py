"""Failure or deferral of work that needs a configured encoder that is not installed."""

import pytest
from django.core.management import CommandError

from assessments import jobs
from assessments.assignments.models.prompts import Prompt, Reference
from assessments.assignments.services import submissions
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.management.waiting import wait_until_scored
from assessments.short_texts.models import ShortTextTask
from tests.support import factories
from tests.support.commands import get_command_error, get_rows_in_process, write_csv
from tests.support.fixtures.api import HEART_REFERENCE_ANSWER, LABELLED_EXAMPLES
from tests.support.message_samples import EXAMPLES, UNSEEN_TEXTS

pytestmark = pytest.mark.usefixtures("isolated_storage")

HELP_MESSAGE = {"text": UNSEEN_TEXTS["help"]}


@pytest.fixture
def encoder_directory(install_encoder, tmp_path, monkeypatch):
    """The value of ENCODER, which does not exist yet."""
    monkeypatch.setenv("ENCODER", str(tmp_path / "encoder"))
    return tmp_path / "encoder"


def test_classify_command_fails_with_setup_instructions(tmp_path):
    records = [(example.message.text, example.label) for example in EXAMPLES]
    table = write_csv(tmp_path / "labelled.csv", ("text", "label"), records)
    environment = {"HF_HOME": str(tmp_path / "empty"), "ENCODER": ""}
    message = get_command_error("classify", table, "--labelled", table, **environment)
    assert "secondreader setup" in message
    assert "ENCODER=none" in message


def test_essay_scoring_needs_no_encoder(encoder_directory, tmp_path, trained_prompt):
    assert trained_prompt.submissions.filter(machine_scores__isnull=False).count() == 36
    (table := tmp_path / "essays.csv").write_bytes(factories.build_essay_csv())
    assert all(row["score"] for row in get_rows_in_process("grade", table))


def test_training_is_deferred_with_reason_and_consumes_no_attempt(
    api, client, teacher, encoder_directory, install_encoder
):
    state = api.post("label-sets/", {"examples": LABELLED_EXAMPLES}, 202)
    assert state["status"] == "waiting"
    assert "ENCODER=none" in state["error"]
    for _ in range(4):
        jobs.resume_deferred_jobs(Job.objects.all())
        assert runner.run_due_jobs() == 1
    assert Job.objects.values_list("state", "attempts").get() == ("pending", 0)
    client.force_login(teacher)
    assert "will continue by itself" in client.get(f"/short-texts/{state['id']}/").text

    install_encoder(encoder_directory)
    jobs.resume_deferred_jobs(Job.objects.all())
    runner.run_due_jobs()
    assert api.post(f"{state['url']}classify/", HELP_MESSAGE)["label"] == "help"


def test_trained_model_returns_503_and_is_not_rebuilt(
    api, labels, client, teacher, tmp_path, monkeypatch
):
    monkeypatch.setenv("ENCODER", str(tmp_path / "missing"))
    assert "not installed" in api.post(f"{labels}classify/", HELP_MESSAGE, 503)["detail"]
    assert api.get("label-sets/")["results"][0]["status"] == "waiting"
    client.force_login(teacher)
    page = client.post(f"/short-texts/{ShortTextTask.objects.get().pk}/", HELP_MESSAGE).text
    assert "not installed" in page
    assert HELP_MESSAGE["text"] in page
    runner.run_maintenance()
    monkeypatch.delenv("ENCODER")
    assert (api.get(labels)["status"], api.get(labels)["model_version"]) == ("ready", 1)


def test_prompt_reports_deferral_reason(api, client, teacher, course, encoder_directory):
    prompt = factories.make_prompt(course, kind=Prompt.Kind.SHORT)
    prompt.references.create(kind=Reference.Kind.ANSWER, text=HEART_REFERENCE_ANSWER)
    submissions.create_submission(prompt, HEART_REFERENCE_ANSWER)
    with pytest.raises(CommandError, match=r"stays queued.*not installed"):
        wait_until_scored([prompt])
    assert "not installed" in api.get(f"prompts/{prompt.pk}/queue/")["waiting_reason"]
    client.force_login(teacher)
    assert "not installed" in client.get(f"/prompts/{prompt.pk}/").text
