"""Model rebuilds after a missing file, a corrupt file or a change of encoder."""

import json
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from assessments import jobs
from assessments.assignments.models.prompts import Prompt, Reference
from assessments.assignments.services import submissions
from assessments.automated_scoring.selectors import scoring_status
from assessments.automated_scoring.services import model_loading, training
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.short_texts.models import ShortTextTask, ShortTextVersion, ShortTextVersionInputs
from assessments.short_texts.services import tasks
from scoring import provenance
from scoring.embeddings.encoder import find_encoder
from tests.support import factories
from tests.support.factories import generate_essay_text, train_and_score
from tests.support.fixtures.api import HEART_REFERENCE_ANSWER
from tests.support.fixtures.storage import clear_caches
from tests.support.message_samples import UNSEEN_TEXTS

pytestmark = pytest.mark.usefixtures("isolated_storage")

HELP_MESSAGE = {"text": UNSEEN_TEXTS["help"]}


def delete_file(file):
    Path(file.path).unlink()
    clear_caches()


def truncate_file(file):
    Path(file.path).write_bytes(b"PK")
    clear_caches()


def get_active_version(prompt):
    return Prompt.objects.get(pk=prompt.pk).active_version


def score_text(prompt, text):
    essay = submissions.create_submission(prompt, text)
    runner.run_due_jobs([Job.Kind.SCORE])
    return essay


@pytest.fixture
def short_prompt(course):
    prompt = factories.make_prompt(course, kind=Prompt.Kind.SHORT)
    prompt.references.create(kind=Reference.Kind.ANSWER, text=HEART_REFERENCE_ANSWER)
    submissions.create_submission(prompt, "The left ventricle pumps blood to the body.")
    train_and_score()
    prompt.refresh_from_db()
    return prompt


@pytest.fixture(params=["question", "labels"])
def task_urls(request):
    """The URLs of a trained short-text task and of its prediction endpoint."""
    url = request.getfixturevalue(request.param)
    return url, f"{url}score/" if request.param == "question" else f"{url}classify/"


@pytest.mark.parametrize("damage", [delete_file, truncate_file])
@pytest.mark.parametrize("field", ["file", "inputs"])
def test_essay_model_is_rebuilt_under_same_version_number(trained_prompt, damage, field):
    version, text = trained_prompt.active_version, generate_essay_text(5, 99)
    expected = model_loading.load_version_model(version).score([text])[0].scores["Overall"].raw
    damage(getattr(version, field))
    damage(version.space.file)
    essay = score_text(trained_prompt, text)
    assert scoring_status.get_scoring_status(essay) == "waiting"
    assert jobs.filter_jobs_by_subject(Job.Kind.SCORE, essay).get().attempts == 0
    assert scoring_status.get_queue_state(trained_prompt).training.state == "pending"
    train_and_score()
    assert essay.machine_scores.filter_current().get().raw is not None
    # Without the snapshot, only the current inputs remain, and these include the new essay.
    if field == "file":
        version.refresh_from_db()
        assert (
            model_loading.load_version_model(version).score([text])[0].scores["Overall"].raw
            == expected
        )
    assert not scoring_status.get_queue_state(trained_prompt).is_busy


def test_pinned_essay_model_is_rebuilt_and_stays_pinned(trained_prompt):
    first = trained_prompt.active_version
    submissions.create_submission(trained_prompt, generate_essay_text(2, 98))
    training.request_training(trained_prompt)
    train_and_score()
    training.promote_version(first)
    delete_file(first.file)
    essay = score_text(trained_prompt, generate_essay_text(5, 99))
    train_and_score()
    assert essay.machine_scores.filter_current().get().version == first
    assert Prompt.objects.get(pk=trained_prompt.pk).version_pinned


@pytest.mark.parametrize("is_pinned", [False, True])
def test_encoder_change_rebuilds_short_answer_prompt(
    short_prompt, other_encoder, monkeypatch, is_pinned
):
    Prompt.objects.update(version_pinned=is_pinned)
    monkeypatch.setenv("ENCODER", other_encoder)
    essay = score_text(short_prompt, HEART_REFERENCE_ANSWER)
    train_and_score()
    version = get_active_version(short_prompt)
    assert model_loading.load_version_model(version).encoder_name == find_encoder().name
    assert (essay.machine_scores.get().version, essay.machine_scores.get().score) == (version, 6)
    assert version.essay_count == (1 if is_pinned else 2)
    assert Prompt.objects.get().version_pinned == is_pinned


def test_models_of_an_earlier_engine_are_rebuilt_only_if_unusable(
    api, short_prompt, labels, monkeypatch
):
    monkeypatch.setattr(provenance, "ENGINE_VERSION", provenance.ENGINE_VERSION + 1)
    runner.run_maintenance()
    assert runner.run_due_jobs(["train", "train_bank"]) == 0
    assert score_text(short_prompt, HEART_REFERENCE_ANSWER).machine_scores.get().version.number == 1
    assert api.post(f"{labels}classify/", HELP_MESSAGE)["model_version"] == 1

    delete_file(short_prompt.active_version.file)
    delete_file(ShortTextVersion.objects.get().file)
    runner.run_maintenance()
    runner.run_due_jobs(["train", "train_bank"])
    assert score_text(short_prompt, HEART_REFERENCE_ANSWER).machine_scores.get().version.number > 1
    assert api.post(f"{labels}classify/", HELP_MESSAGE)["model_version"] == 2


def test_maintenance_detects_each_encoder_change(short_prompt, labels, question, monkeypatch):
    default = find_encoder().name
    for source, expected in (("none", None), ("", default)):
        monkeypatch.setenv("ENCODER", source)
        runner.run_maintenance()
        runner.run_due_jobs(["train", "train_bank", "score"])
        assert (
            model_loading.load_version_model(get_active_version(short_prompt)).encoder_name
            == expected
        )
        digests = ShortTextTask.objects.values_list("active_version__encoder_digest", flat=True)
        assert list(digests) == [(expected or "").rpartition("@")[2]] * 2
    runner.run_maintenance()
    assert runner.run_due_jobs(["train", "train_bank"]) == 0


@pytest.mark.parametrize("damage", [delete_file, truncate_file])
def test_short_text_task_is_rebuilt_and_reports_status(api, task_urls, damage):
    url, prediction_url = task_urls
    expected = api.post(prediction_url, HELP_MESSAGE)
    damage(ShortTextVersion.objects.get().file)
    state = api.get(url)
    assert state["status"] == "training"
    assert "being rebuilt" in state["error"]
    assert api.post(prediction_url, HELP_MESSAGE, 503)["code"] == "model_unavailable"
    assert api.response["Retry-After"]
    runner.run_due_jobs()
    assert (api.get(url)["status"], api.get(url)["error"]) == ("ready", None)
    assert api.post(prediction_url, HELP_MESSAGE) == expected


def test_encoder_change_rebuilds_active_and_pinned_versions(
    api, task_urls, other_encoder, monkeypatch
):
    url, prediction_url = task_urls
    pinned = {**HELP_MESSAGE, "model_version": 1}
    expected = api.post(prediction_url, pinned)
    monkeypatch.setenv("ENCODER", other_encoder)
    api.post(prediction_url, HELP_MESSAGE, 503)
    runner.run_due_jobs()
    assert api.post(prediction_url, HELP_MESSAGE)["model_version"] == 2
    runner.run_maintenance()
    runner.run_due_jobs()
    # The other encoder has another digest and the same weights.
    assert api.post(prediction_url, pinned) == expected
    assert api.get(url)["model_version"] == 2


def test_pinned_version_is_rebuilt_from_recorded_labels(api, labels):
    pinned = {**HELP_MESSAGE, "model_version": 1}
    expected = api.post(f"{labels}classify/", pinned)
    task = ShortTextTask.objects.get()
    tasks.label_texts(task, task.texts.filter(label="help").values("pk"), label="assistance")
    runner.run_due_jobs()
    delete_file(task.versions.get(number=1).file)
    api.post(f"{labels}classify/", pinned, 503)
    runner.run_due_jobs()
    assert api.post(f"{labels}classify/", pinned) == expected
    assert api.post(f"{labels}classify/", HELP_MESSAGE)["label"] == "assistance"


def test_pinned_version_without_recorded_inputs_returns_410(api, labels):
    ShortTextVersionInputs.objects.all().delete()
    api.post(f"{labels}examples/", {"examples": [{"text": "Count me in", "label": "agree"}]}, 201)
    runner.run_due_jobs()
    delete_file(ShortTextVersion.objects.get(number=1).file)
    pinned = {**HELP_MESSAGE, "model_version": 1}
    api.post(f"{labels}classify/", pinned, 503)
    runner.run_due_jobs()
    assert "cannot be rebuilt" in api.post(f"{labels}classify/", pinned, 410)["detail"]
    assert api.get(labels)["status"] == "ready"


@pytest.mark.django_db(transaction=True)
def test_migration_records_inputs_of_current_versions_only(api, labels, question):
    expected = list(ShortTextVersionInputs.objects.order_by("pk").values("task_fields", "examples"))
    ShortTextVersionInputs.objects.all().delete()
    api.request_and_assert_status("PATCH", question, {"references": ["Hearts pump blood."]})
    # The data migration needs the names that the models had before they were renamed.
    before_renames = ("assessments", "0022_job_error_code")
    try:
        state = MigrationExecutor(connection).migrate([before_renames])
        migration = import_module("assessments.migrations.0014_record_bank_version_inputs")
        migration.record_inputs(state.apps, None)
    finally:
        call_command("migrate", verbosity=0)
    assert list(ShortTextVersionInputs.objects.values("task_fields", "examples")) == expected[:1]


def test_queued_batch_keeps_texts_during_rebuild(api, labels):
    batch = api.post(f"{labels}classify-batch/", {"messages": [HELP_MESSAGE] * 101}, 202)
    delete_file(ShortTextVersion.objects.get().file)
    runner.run_due_jobs()
    assert "being rebuilt" in api.get(batch["url"])["error"]
    jobs.resume_deferred_jobs(Job.objects.all())
    runner.run_due_jobs()
    assert [result["label"] for result in api.get(batch["url"])["results"]] == ["help"] * 101


def test_model_in_newer_format_is_not_rebuilt(api, labels):
    path = Path(ShortTextVersion.objects.get().file.path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": 99, "content": {}}))
    content = path.read_bytes()
    clear_caches()
    assert "Upgrade" in api.post(f"{labels}classify/", HELP_MESSAGE, 503)["detail"]
    assert api.get(labels)["status"] == "waiting"
    jobs.request_job("train_bank", ShortTextTask.objects.get())
    runner.run_due_jobs()
    assert Path(ShortTextVersion.objects.get().file.path).read_bytes() == content
    assert "Upgrade" in api.get(labels)["error"]
