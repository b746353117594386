"""Tests of student export and erasure, and of the files that remain in storage."""

import io
import json
import subprocess
from datetime import timedelta

import pytest
from django.apps import apps
from django.conf import settings
from django.core import serializers
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection

from assessments import jobs
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import prompts
from assessments.automated_scoring.jobs import fitting
from assessments.automated_scoring.models.matches import IndexKey
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.services import model_loading, retirement, training
from assessments.core import model_store
from assessments.drafts.services import drafts
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.privacy.services import cache_invalidation, privacy
from assessments.ratings.services import ratings
from assessments.short_texts.models import ShortTextResponse, ShortTextTask
from corpora.models import StoredSpace
from scoring.errors import InputError
from tests.support import factories
from tests.support.factories import train_and_score
from tests.support.plagiarism_texts import (
    ALMONDS,
    COPY_OF_ORCHARD,
    ORCHARD,
    SELF_HARM_TEXT,
    submit_as_student,
)

MARKER = "zebedee"


@pytest.fixture
def student_with_records(prompt, teacher):
    """A student whose graded essay is in a model's training set and was copied by a classmate."""
    student = factories.make_user(f"{MARKER}1", course=prompt.course)
    factories.import_table(prompt, factories.build_essay_csv(12, 0))
    text = f"{ORCHARD} {SELF_HARM_TEXT} {MARKER} {MARKER}"
    essay = submit_as_student(prompt, text, student, external_id=f"{MARKER}-essay")
    drafts.save_text(factories.make_prompt(prompt.course), student, f"A draft by {MARKER}.", 0)
    task = ShortTextTask.objects.create(kind="text", name="Chat")
    ShortTextResponse.objects.create(
        task=task, text=f"{MARKER} says hello", learner=student.username
    )
    submit_as_student(
        prompt, COPY_OF_ORCHARD, factories.make_user("classmate", course=prompt.course)
    )
    ratings.rate_submission(essay, teacher, {prompt.traits.get(): 5}, final=True)
    train_and_score()
    prompt.refresh_from_db()
    return student


def dump_database():
    rows = (row for model in apps.get_models() for row in model._base_manager.all())
    return serializers.serialize("json", rows).lower()


def test_export_contains_only_the_students_records(student_with_records):
    call_command("export_student", student_with_records.username, stdout=(output := io.StringIO()))
    records = json.loads(output.getvalue())["records"]
    assert [essay["external_id"] for essay in records["submissions"]] == [f"{MARKER}-essay"]
    assert records["ratings"][0]["value"] == 5
    assert {"users", "enrolments", "machine scores", "flags", "matches"} <= records.keys()
    assert f"A draft by {MARKER}" in output.getvalue()
    assert f"{MARKER} says hello" in output.getvalue()
    for private in ("classmate", "So save them", student_with_records.password, '"e1"'):
        assert private not in output.getvalue()


def test_erasure_removes_all_data_and_retrains_model(
    transactional_db, student_with_records, prompt
):
    old_version, essay = prompt.active_version, student_with_records.submissions.get()
    files = [old_version.file.name, old_version.inputs.name, old_version.space.file.name]
    copier = Submission.objects.get(student__username="classmate")
    assert MARKER in str(copier.machine_scores.get().explanation)
    cache_invalidation.clear_caches_if_erased()
    model_loading.load_version_model(old_version)

    call_command("erase_student", student_with_records.username, yes=True, stdout=io.StringIO())
    assert MARKER not in dump_database()
    assert not IndexKey.objects.filter(submission=essay.pk).exists()
    assert not any(map(default_storage.exists, files))
    assert not copier.flags.filter(kind="copied").exists()
    if connection.vendor == "sqlite":
        for path in settings.DATA_DIR.glob("test.sqlite3*"):
            # Closing a second handle here would drop this process's locks on the file.
            assert subprocess.run(["grep", "-qa", MARKER, path]).returncode == 1, path
    cache_invalidation.clear_caches_if_erased()
    assert model_store.count_cached_models() == 0
    with pytest.raises(InputError, match="erased"):
        training.promote_version(old_version)

    train_and_score()
    assert copier.machine_scores.filter_current().get().version.number == old_version.number + 1


def test_running_training_does_not_retain_erased_essay(student_with_records, prompt, monkeypatch):
    submit_as_student(prompt, ALMONDS)
    training.request_training(prompt)
    fit = fitting._fit_version

    def fit_then_erase(*arguments):
        fit(*arguments)
        privacy.erase_student(privacy.DataSubject.from_account(student_with_records))

    monkeypatch.setattr(fitting, "_fit_version", fit_then_erase)
    runner.execute_lease(runner.claim_next_lease([Job.Kind.TRAIN], "a"))
    assert not ModelVersion.objects.filter(retired_at=None).exists()
    assert not StoredSpace.objects.exists()
    assert jobs.filter_jobs_by_subject(Job.Kind.TRAIN, prompt).get().state == "pending"


def test_erase_command_requires_yes_and_rejects_staff(student, teacher):
    call_command("erase_student", student.username, stdout=io.StringIO())
    with pytest.raises(CommandError, match="teacher"):
        call_command("erase_student", student.username, teacher.username, yes=True)
    student.refresh_from_db()


def test_unlinked_name_is_erased_only_in_its_course(prompt):
    subject_essays = [factories.make_submission(prompt, student_name="Ada Quill") for _ in range(2)]
    namesake = factories.make_submission(student_name="Ada Quill")
    privacy.erase_student(privacy.DataSubject.from_essay(subject_essays[0]))
    assert list(Submission.objects.all()) == [namesake]


def test_cleanup_deletes_files_of_deleted_course_and_retires_copies(
    trained_prompt, monkeypatch, django_capture_on_commit_callbacks
):
    copy = prompts.copy_prompt(trained_prompt, factories.make_course(), "Next term")
    training.request_training(copy)
    train_and_score()
    names = list(ModelVersion.objects.values_list("file", flat=True))
    upload = default_storage.save("uploads/table", ContentFile(b"being written"))
    retirement.purge_expired_storage()
    assert all(map(default_storage.exists, [*names, upload]))

    trained_prompt.course.delete()
    monkeypatch.setattr(retirement, "ORPHAN_GRACE_PERIOD", timedelta(0))
    with django_capture_on_commit_callbacks(execute=True):
        retirement.purge_expired_storage()
    assert not any(map(default_storage.exists, [*names, upload]))
    assert copy.versions.get().retired_at
