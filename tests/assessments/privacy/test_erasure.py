"""Tests of the scope of an erasure and of its completion status."""

import json
from contextlib import contextmanager

import pytest
from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.db import connection, connections, models
from django.test import Client

from assessments.accounts.models.tokens import Scope
from assessments.accounts.services import tokens
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import audit, prompts, submissions
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.versions import ModelVersion, Study
from assessments.core import database_snapshots
from assessments.drafts.services import drafts
from assessments.grading.models import Grade
from assessments.grading.selectors.grading_states import get_grading_states
from assessments.imports.services import imports, uploads
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.management import database
from assessments.privacy.models import Erasure
from assessments.privacy.services import deletion, privacy
from assessments.privacy.services.erasure import columns
from assessments.short_texts.models import ShortTextResponse, ShortTextTask
from assessments.wellbeing.models import Alert
from tests.support import factories
from tests.support.data_scanning import find_files_with, find_tables_with, find_traces
from tests.support.plagiarism_texts import ALMONDS, ORCHARD, SELF_HARM_TEXT, submit_as_student
from tests.support.privacy_builders import (
    FIRST_NAME,
    LAST_NAME,
    MARKERS,
    NAME,
    STUDENT_ONLY_WORD,
    USERNAME,
    make_student,
    release_grade,
    run_erase_command,
)

pytestmark = pytest.mark.usefixtures("isolated_erasure_log")


def erase_account(account):
    return privacy.erase_student(privacy.DataSubject.from_account(account))


def test_erasure_removes_student_from_all_tables_and_files(
    transactional_db, subject, prompt, teacher
):
    course, subject_text = (
        prompt.course,
        f"{ORCHARD} {SELF_HARM_TEXT} {STUDENT_ONLY_WORD} {STUDENT_ONLY_WORD}",
    )
    factories.import_table(prompt, factories.build_essay_csv(8, 0))
    release_grade(
        submit_as_student(prompt, subject_text, subject, external_id=f"{STUDENT_ONLY_WORD}-1"),
        teacher,
    )
    second_prompt = factories.make_prompt(course)
    drafts.save_text(second_prompt, subject, f"A draft about {STUDENT_ONLY_WORD}.", 0)
    submissions.create_submission(
        second_prompt, subject_text, student_name=f"{LAST_NAME}, {FIRST_NAME}"
    )
    deletion.delete_essay(
        submissions.create_submission(prompt, subject_text, student_name=NAME), teacher
    )
    other_text = f"I worked with {NAME}, and {FIRST_NAME} drew the hive. {ALMONDS}"
    other = submit_as_student(prompt, other_text)
    release_grade(other, teacher, f"Better than {FIRST_NAME}'s.")
    audit.record_entry(audit.Action.RULE, prompt, subject, f"Extended for {NAME}")
    task = ShortTextTask.objects.create(kind="text", name="Chat", course=course)
    ShortTextResponse.objects.create(task=task, text=STUDENT_ONLY_WORD, learner=USERNAME)
    ShortTextResponse.objects.create(task=task, text=STUDENT_ONLY_WORD, speaker=NAME)
    ShortTextResponse.objects.create(task=task, text=f"Thanks, {FIRST_NAME}!", learner="u2")
    api = Client(
        headers={"Authorization": f"Bearer {tokens.create_token(teacher, 'LMS', Scope.values)}"}
    )
    body = {"prompt": second_prompt.pk, "text": subject_text, "student": USERNAME}
    request = (
        "/api/v1/submissions/",
        body | {"external_id": STUDENT_ONLY_WORD},
        "application/json",
    )
    assert api.post(*request, headers={"Idempotency-Key": "k"}).status_code == 202
    uploads.create_upload(
        course, prompt, teacher, [SimpleUploadedFile(f"{NAME}.txt", subject_text.encode())]
    )
    runner.run_due_jobs(("preview_upload",))
    runner.run_due_jobs(("train", "score"), prompt=prompt)
    span = [other_text.index("drew"), other_text.index("drew") + 4]
    Flag.objects.create(submission=other, kind="other", reason=f"Like {NAME}'s.", spans=[span])
    uploads.create_upload(
        course, prompt, teacher, [SimpleUploadedFile("a.txt", f"By {NAME}".encode())]
    )
    table = f"id,student,text\nw1,{NAME},{STUDENT_ONLY_WORD}\nw2,Ben Ode,I like {NAME}\n".encode()
    options = imports.ImportOptions(prompt_id=second_prompt.pk)
    imports.start_import(course, teacher, "late.csv", table, options)
    Job.objects.filter(kind="train", prompt=prompt).update(error=f'Row 3: "{NAME}" has no text.')
    default_storage.save("models/orphan.zip", ContentFile(STUDENT_ONLY_WORD.encode()))
    if connection.vendor == "sqlite":
        database_snapshots.create_snapshot(1)
    Client().post("/login/", {"username": USERNAME, "password": "wrong"})
    assert prompt.versions.get().file.name in find_files_with(settings.MEDIA_ROOT, *MARKERS)
    assert Alert.objects.filter(student=None, submission=None).exists()
    grade_before = Grade.objects.values("marks", "points", "label").get(submission=other)

    assert run_erase_command(USERNAME, "--yes").endswith("Erased.\n")
    assert find_traces(settings.DATA_DIR, *MARKERS) == []
    assert not Alert.objects.exists()
    other.refresh_from_db()
    assert other.text.startswith(f"I worked with {'█' * 20}, and {'█' * 9} drew the hive.")
    assert other.text[slice(*other.flags.get(kind="other").spans[0])] == "drew"
    assert Grade.objects.values("marks", "points", "label").get(submission=other) == grade_before
    assert not get_grading_states(prompt, [other])[0].outdated_reasons
    assert ShortTextResponse.objects.get().text == f"Thanks, {'█' * 9}!"

    api.post(*request, headers={"Idempotency-Key": "k"})
    runner.run_due_jobs(("import",))
    assert list(second_prompt.submissions.values_list("text")) == [(f"I like {'█' * 20}",)]
    runner.run_due_jobs(("train", "score"), prompt=prompt)
    prompt.refresh_from_db()
    assert prompt.active_version.retired_at is None
    assert find_traces(settings.DATA_DIR, *MARKERS) == []


def test_erasure_retrains_models_with_redacted_inputs(transactional_db, subject, prompt):
    with_source = factories.make_prompt(prompt.course)
    prompts.add_source(with_source, "Example", f"{ORCHARD} Written by {NAME}.")
    submit_as_student(with_source, ALMONDS)
    submit_as_student(prompt, f"{ALMONDS} I asked {NAME}.", external_id=f"With {NAME}")
    factories.train_and_score()
    matching_files = find_files_with(settings.MEDIA_ROOT, *MARKERS)
    assert set(ModelVersion.objects.values_list("inputs", flat=True)) <= set(matching_files)
    flags_before = set(Flag.objects.values_list("submission", "kind"))
    erase_account(subject)
    factories.train_and_score()
    assert find_files_with(settings.MEDIA_ROOT, *MARKERS) == []
    assert list(ModelVersion.objects.filter(retired_at=None).values_list("number")) == [(2,), (2,)]
    assert set(Flag.objects.values_list("submission", "kind")) == flags_before


def test_every_text_column_is_scanned_or_allowlisted():
    """Fail for a table in a new app, a new skipped table or a new kind of column."""
    allowlist = {
        # Deleted with the account or by username.
        *("auth.user", "assessments.enrolment", "sessions.session", "axes.accessattempt"),
        *("axes.accesslog", "axes.accessfailurelog"),
        # Searched with the upload's files.
        *("assessments.upload", "assessments.uploadedessay"),
        # Deleted with their essays. The text columns hold only hashes and encoder names.
        *("assessments.essayvectors", "assessments.pooledmodel"),
        # No student's name or text.
        *("assessments.webhookendpoint", "assessments.webhookdelivery"),
        *("auth.group", "auth.permission", "contenttypes.contenttype", "assessments.worker"),
        *("assessments.erasure", "assessments.resolvedscore", "assessments.pendingdeletion"),
    }
    with_text = {model for model in apps.get_models() if columns.list_text_fields(model)}
    unsearched = with_text - set(columns.list_scanned_models())
    assert {model._meta.label_lower for model in unsearched} == allowlist
    opaque_columns = {
        f"{model._meta.model_name}.{field.name}"
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, models.BinaryField | models.FileField)
    }
    assert opaque_columns == {
        *("modelversion.file", "modelversion.inputs", "storedspace.file"),
        *("shorttextversion.file", "import.file"),
        *("essayvectors.packed", "pooledmodel.archive"),
    }


def test_every_student_or_essay_reference_cascades_or_is_allowlisted():
    """Fail for a non-cascading reference, whose row could retain the student's text."""
    non_cascading = {
        f"{field.model._meta.model_name}.{field.name}"
        for model in apps.get_models()
        for field in model._meta.fields
        if field.is_relation
        and (field.related_model is Submission or field.name in ("student", "user"))
        and field.remote_field.on_delete is not models.CASCADE
    }
    deleted_explicitly = {"submission.student", "alert.submission", "alert.latest_submission"}
    assert non_cascading == {*deleted_explicitly, "submission.replaces", "workingdraft.reopened"}


def test_erase_command_lists_mentions_and_preserves_namesake(transactional_db, subject, prompt):
    subject_essay, namesake = (
        factories.make_submission(prompt, student_name=NAME) for _ in range(2)
    )
    other_course_essay, moved = (factories.make_submission(student_name=NAME) for _ in range(2))
    sibling = factories.make_submission(prompt, student_name=f"Miles {LAST_NAME}")
    listing = run_erase_command(USERNAME)
    assert f"erase  delete-submission-{subject_essay.pk}  " in listing
    assert f"keep   delete-submission-{other_course_essay.pk}  " in listing
    with pytest.raises(CommandError, match='No mention has the id "typo"'):
        run_erase_command(USERNAME, "--yes", "--keep=typo")
    assert Submission.objects.count() == 5

    choices = [f"--keep=delete-submission-{namesake.pk}", f"--include=delete-submission-{moved.pk}"]
    run_erase_command(USERNAME, "--yes", *choices)
    assert list(Submission.objects.values_list("pk", "student_name")) == [
        (essay.pk, essay.student_name) for essay in (namesake, other_course_essay, sibling)
    ]


def test_erasure_preserves_essays_of_namesake_account(subject, prompt):
    namesake = make_student(prompt.course, "other")
    signed = submit_as_student(prompt, f"{NAME}\n{ORCHARD}", namesake)
    unlinked = factories.make_submission(prompt, student_name=NAME)
    erase_account(subject)
    assert [essay.text for essay in Submission.objects.all()] == [signed.text, unlinked.text]
    assert User.objects.get(last_name=LAST_NAME) == namesake


def test_erasure_preserves_common_words_and_json_keys_equal_to_name_part(course):
    student = make_student(course, "halo", "Rosa Vorkosigan")
    student.last_name = "de Vorkosigan"
    student.save()
    prompt = factories.make_prompt(course, language="es")
    essay = submit_as_student(prompt, "La rosa de mi amiga Rosa es roja.")
    study = Study.objects.create(prompt=prompt, result={"halo": 1})
    erase_account(student)
    for row in (essay, study):
        row.refresh_from_db()
    assert (essay.text, study.result) == ("La rosa de mi amiga ████ es roja.", {"halo": 1})


def test_colliding_redacted_ids_remain_unique(subject, prompt):
    for name in (NAME, NAME.upper()):
        submit_as_student(prompt, ORCHARD, external_id=f"With {name}")
    erase_account(subject)
    assert Submission.objects.count() == 2
    assert find_tables_with(*MARKERS) == []


def test_mention_written_after_planning_is_erased(subject, prompt):
    plan = privacy.create_plan(privacy.DataSubject.from_account(subject))
    submit_as_student(prompt, f"Ask {NAME}.")
    privacy.apply_plan(plan, plan.default_keys)
    assert Submission.objects.get().text == f"Ask {'█' * 20}."


def test_name_in_pending_import_is_erased(transactional_db, prompt, teacher):
    table = (
        f"First name,Last "
        f"name,text\n{FIRST_NAME},{LAST_NAME},{STUDENT_ONLY_WORD}\nBen,Ode,Bees fly\n"
    )
    options = imports.ImportOptions(prompt_id=prompt.pk)
    imports.start_import(prompt.course, teacher, "late.csv", table.encode(), options)
    run_erase_command("--name", NAME, "--yes")
    assert find_traces(settings.DATA_DIR, *MARKERS) == []
    runner.run_due_jobs(("import",))
    assert Submission.objects.get().text == "Bees fly"


def test_alert_survives_essay_deletion_but_not_erasure(subject, prompt, teacher):
    deletion.delete_essay(submit_as_student(prompt, SELF_HARM_TEXT, subject), teacher)
    assert Alert.objects.get().first_text == SELF_HARM_TEXT
    erase_account(subject)
    assert not Alert.objects.exists()


def test_mention_listing_omits_alert_text(subject, prompt):
    submit_as_student(prompt, f"{SELF_HARM_TEXT} {NAME} knows.")
    mentions = privacy.create_plan(privacy.DataSubject.from_account(subject)).mentions
    assert [mention.excerpt for mention in mentions if mention.model is Alert] == [""]


@contextmanager
def open_reader():
    reader = connections.create_connection("default")
    is_sqlite = reader.vendor == "sqlite"
    try:
        with reader.cursor() as cursor:
            cursor.execute("BEGIN" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
            # A table without text columns, so that only the reader's snapshot blocks VACUUM, not
            # its lock.
            cursor.execute("SELECT count(*) FROM auth_user_groups")
            cursor.fetchall()
        yield
    finally:
        reader.close()


def test_erasure_is_pending_until_open_reader_closes(transactional_db, subject, prompt):
    submit_as_student(prompt, STUDENT_ONLY_WORD, subject)
    with open_reader():
        with pytest.raises(CommandError, match="traces remain") as raised:
            run_erase_command(USERNAME, "--yes", "--timeout=0")
        assert raised.value.returncode == 3
        assert find_tables_with(*MARKERS) == []
        assert find_traces(settings.DATA_DIR, *MARKERS) != []
        assert Erasure.objects.get().is_pending
    if connection.vendor == "sqlite":
        runner.run_maintenance()
    else:
        # A transaction in any other database of the cluster also delays it.
        run_erase_command("--resume")
    assert not Erasure.objects.get().is_pending
    assert find_traces(settings.DATA_DIR, *MARKERS) == []


def test_erasure_is_pending_while_file_is_undeletable(transactional_db, subject, monkeypatch):
    # The first start checks that the storage holds no unknown files.
    database.prepare_database()
    name = default_storage.save("models/orphan.zip", ContentFile(STUDENT_ONLY_WORD.encode()))

    def refuse_deletion(name):
        raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "delete", refuse_deletion)
        with pytest.raises(CommandError, match=r"have not been deleted|could not be deleted"):
            run_erase_command(USERNAME, "--yes", "--timeout=0")
    assert run_erase_command("--resume").endswith("Erased.\n")
    assert not default_storage.exists(name)


def test_export_masks_other_students_and_includes_unlinked_essays(subject, prompt, teacher):
    make_student(prompt.course, "bode9", "Barnaby Odelle")
    factories.make_submission(prompt, student_name="Cressida Thorne")
    essay = submit_as_student(prompt, f"{NAME} and Barnaby wrote this. {SELF_HARM_TEXT}", subject)
    Flag.objects.create(submission=essay, kind="other", reason="Copied Barnaby Odelle (bode9).")
    release_grade(essay, teacher, "Compare with Thorne, Cressida.")
    factories.make_submission(
        factories.make_prompt(prompt.course), STUDENT_ONLY_WORD, student_name=NAME
    )
    export = privacy.export(privacy.DataSubject.from_account(subject))
    for marker in ("Barnaby", "Odelle", "bode9", "Cressida", "Thorne", "alert"):
        assert marker not in export
    assert [row["text"] for row in json.loads(export)["records"]["submissions"]] == [
        f"{NAME} and ███████ wrote this. {SELF_HARM_TEXT}",
        STUDENT_ONLY_WORD,
    ]
