"""Tests of the replay of erasures on a restored backup."""

import io
import shutil
from contextlib import contextmanager

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import transaction
from django.test import override_settings

from assessments.assignments.models.submissions import Submission
from assessments.automated_scoring.services import pool_membership
from assessments.privacy.models import Erasure
from assessments.privacy.services import privacy
from assessments.privacy.services.erasure import learner_erasure, log, replay
from assessments.short_texts.models import ShortTextResponse, ShortTextTask
from scoring.errors import InputError
from tests.support import factories
from tests.support.backups import restore_backup
from tests.support.data_scanning import find_files_with, find_tables_with
from tests.support.plagiarism_texts import submit_as_student
from tests.support.pool_builders import (
    add_essays,
    get_pooled_essays,
    grade_essay,
    make_assignment,
    run_pool_jobs,
)
from tests.support.privacy_builders import (
    MARKERS,
    NAME,
    STUDENT_ONLY_WORD,
    USERNAME,
    make_student,
    run_erase_command,
)

pytestmark = pytest.mark.usefixtures("isolated_erasure_log")


@contextmanager
def roll_back_database():
    """Roll back the database at the end of the block, but keep the erasure log on disk."""
    with transaction.atomic():
        yield
        log.write_local_log()
        transaction.set_rollback(True)


def erase_username():
    privacy.erase_student(privacy.DataSubject.from_username(USERNAME))


def test_restored_backup_is_erased_after_loss_of_data_dir(
    transactional_db, subject, prompt, tmp_path
):
    submit_as_student(prompt, STUDENT_ONLY_WORD, subject)
    submit_as_student(prompt, f"I sat next to {NAME}.")
    backup = tmp_path / "backup"
    call_command("backup", backup, stdout=io.StringIO())
    run_erase_command(USERNAME, "--yes")
    assert len(list((backup / "erasures").glob("*.json"))) == 1
    assert find_files_with(backup / "erasures", *MARKERS) == []

    shutil.rmtree(log.get_local_directory())
    shutil.copytree(backup, tmp_path / "data")
    with restore_backup(tmp_path) as installation:
        scores = installation.run_management_command("export_scores")
    assert len(scores.splitlines()) == 2
    assert NAME not in scores
    # PostgreSQL's dump is the backup itself.
    assert set(find_files_with(tmp_path / "data", *MARKERS)) <= {"database.dump"}


def test_replay_reads_missing_entry_from_external_log(subject, tmp_path):
    (tmp_path / "unmounted").mkdir()
    log.register_backup(tmp_path / "unmounted", tmp_path / "absent")
    with roll_back_database():
        erase_username()
    assert log.distribute_log() == [tmp_path / "absent"]
    shutil.rmtree(log.get_local_directory())
    assert replay.reapply_erasures() == 1
    assert find_tables_with(*MARKERS) == []
    assert replay.reapply_erasures() == 0


def test_erasure_in_trial_restore_does_not_affect_running_installation(subject, tmp_path):
    replay.reapply_erasures()
    log.register_backup(tmp_path / "backup", tmp_path / "backup")
    shutil.copytree(tmp_path / "backup", tmp_path / "trial")
    with override_settings(DATA_DIR=tmp_path / "trial"):
        with roll_back_database():
            erase_username()
        assert log.distribute_log() == []
    assert replay.reapply_erasures() == 0
    subject.refresh_from_db()


def test_replay_preserves_later_account_with_same_username_and_pk(prompt):
    with roll_back_database():
        erased = make_student(prompt.course)
        essay = submit_as_student(prompt, STUDENT_ONLY_WORD, erased)
        erase_username()
    later = User.objects.create(pk=erased.pk, username=USERNAME, last_name=NAME)
    factories.make_submission(prompt, STUDENT_ONLY_WORD, pk=essay.pk, student=later)
    assert replay.reapply_erasures() == 1
    assert Submission.objects.get(student__username=USERNAME).text == STUDENT_ONLY_WORD


def test_replay_reaches_the_pooled_models_of_other_courses(subject, prompt, teacher):
    others = add_essays(prompt, 3, teacher)
    grade_essay(
        submit_as_student(prompt, f"Bees {STUDENT_ONLY_WORD} to flowers.", subject), teacher, 2
    )
    later = make_assignment(teacher, prompt)
    add_essays(later, 1)
    run_pool_jobs()
    with roll_back_database():
        erase_username()
    assert len(get_pooled_essays(later)) == 4
    assert replay.reapply_erasures() == 1
    assert later.versions.get().retired_at and not later.pooled_models.exists()
    run_pool_jobs()
    assert get_pooled_essays(later) == set(others)


def test_replay_repeats_a_withdrawal_of_consent_once(prompt, teacher):
    add_essays(prompt, 4, teacher)
    colleague = factories.make_user("colleague")
    target = make_assignment(colleague, prompt)
    for user in (teacher, colleague):
        pool_membership.set_consent(prompt.rubric, user, True)
    add_essays(target, 1)
    run_pool_jobs()
    with roll_back_database():
        pool_membership.set_consent(prompt.rubric, teacher, False)
    assert len(get_pooled_essays(target)) == 4
    assert replay.reapply_erasures() == 1
    assert target.versions.get().retired_at and not target.pooled_models.exists()
    decisions = prompt.rubric.pool_consents.filter(teacher=teacher)
    assert not decisions.last().is_given

    pool_membership.set_consent(prompt.rubric, teacher, True)
    assert replay.reapply_erasures() == 0 and decisions.last().is_given


def test_replay_repeats_mention_selection(subject, prompt):
    namesake = factories.make_submission(prompt, student_name=NAME)
    other_course_essay = factories.make_submission(student_name=NAME)
    deleted_earlier = submit_as_student(prompt, f"Ask {NAME}.")
    with roll_back_database():
        Submission.objects.filter(pk=deleted_earlier.pk).delete()
        plan = privacy.create_plan(privacy.DataSubject.from_account(subject))
        privacy.apply_plan(plan, {f"delete-submission-{other_course_essay.pk}"})
    later_essay = factories.make_submission(prompt, student_name=NAME)
    replay.reapply_erasures()
    assert list(Submission.objects.values_list("pk", "text")) == [
        (namesake.pk, namesake.text),
        (deleted_earlier.pk, f"Ask {'█' * 20}."),
        (later_essay.pk, later_essay.text),
    ]
    assert not User.objects.filter(username=USERNAME).exists()


def test_replay_erases_name_from_backup_that_predates_account(prompt):
    factories.make_submission(prompt, STUDENT_ONLY_WORD, external_id=f"{NAME}.docx")
    submit_as_student(prompt, f"Ask {NAME}.")
    with roll_back_database():
        make_student(prompt.course)
        erase_username()
    replay.reapply_erasures()
    assert find_tables_with(*MARKERS) == []
    assert Submission.objects.get().text == f"Ask {'█' * 20}."


def test_replay_repeats_learner_erasure(db):
    task = ShortTextTask.objects.create(kind="text", name="Chat")
    for learner in ("u1", "u2"):
        ShortTextResponse.objects.create(task=task, text="Hello", learner=learner)
    with roll_back_database():
        learner_erasure.erase_learner("u1", ShortTextTask.objects.all())
    replay.reapply_erasures()
    assert ShortTextResponse.objects.get().learner == "u2"


def test_corrupt_log_entry_aborts_replay(subject):
    with roll_back_database():
        erase_username()
    (path,) = log.get_local_directory().glob("*.json")
    path.write_text("{")
    with pytest.raises(InputError, match=f"{path.name} is unreadable"):
        replay.reapply_erasures()
    assert not Erasure.objects.exists()
