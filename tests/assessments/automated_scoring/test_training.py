"""The retraining policy, version activation and stored scores."""

import csv
import io
from datetime import timedelta

import pytest
from django.core.management import call_command

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.services import submissions
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.versions import ModelReport
from assessments.automated_scoring.selectors import scoring_status, training_inputs
from assessments.automated_scoring.services import plagiarism, retirement, study_requests, training
from assessments.core.models.immutable import ImmutableError
from assessments.courses.models import Course, Enrolment
from assessments.grading.selectors.course_grades import load_course_grades
from assessments.grading.selectors.progress import build_progress
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.ratings.services import ratings
from corpora.models import StoredSpace
from tests.support import factories
from tests.support.factories import generate_essay_text, train_and_score


def grade_essay(essay, teacher, score):
    ratings.rate_submission(essay, teacher, {essay.prompt.traits.get(): score}, final=True)


def get_current_scores(prompt):
    return MachineScore.objects.filter_current().filter(trait__prompt=prompt)


def is_training_queued(prompt):
    return jobs.filter_jobs_by_subject(Job.Kind.TRAIN, prompt).filter(state="pending").exists()


def test_graded_essays_get_out_of_fold_scores(trained_prompt):
    scores = {score.submission.external_id: score for score in get_current_scores(trained_prompt)}
    assert {scores[f"e{n}"].basis for n in range(30)} == {"out_of_fold"}
    assert {scores[f"e{n}"].basis for n in range(30, 36)} == {"new"}
    assert scores["e30"].score < scores["e32"].score < scores["e35"].score
    assert not scoring_status.get_queue_state(trained_prompt).is_busy
    with pytest.raises(ImmutableError):
        scores["e30"].save()


def test_first_essay_is_provisional_and_blank_essay_is_coded(prompt):
    essay, blank = (
        submissions.create_submission(prompt, generate_essay_text(4)),
        submissions.create_submission(prompt, " \n"),
    )
    train_and_score()
    assert essay.machine_scores.get().provisional
    assert blank.machine_scores.values_list("score", "code").get() == (None, "blank")


def test_unchanged_inputs_reuse_version_and_space(trained_prompt):
    training.request_training(trained_prompt)
    train_and_score()
    assert (trained_prompt.versions.count(), StoredSpace.objects.count()) == (1, 1)
    assert MachineScore.objects.count() == 36


def test_new_grade_retrains_and_rollback_pins_version(trained_prompt, teacher):
    first = trained_prompt.active_version
    grade_essay(trained_prompt.submissions.get(external_id="e30"), teacher, 2)
    train_and_score()
    assert set(get_current_scores(trained_prompt).values_list("version__number", flat=True)) == {2}

    training.promote_version(first)
    grade_essay(trained_prompt.submissions.get(external_id="e31"), teacher, 2)
    train_and_score()
    assert trained_prompt.versions.count() == 3
    assert set(get_current_scores(trained_prompt).values_list("version__number", flat=True)) == {1}
    assert (get_current_scores(trained_prompt).count(), MachineScore.objects.count()) == (36, 72)


def test_retraining_above_fifty_grades_requires_ten_percent_growth(prompt, teacher):
    factories.import_table(prompt, factories.build_essay_csv(graded=60, ungraded=6))
    runner.run_due_jobs([Job.Kind.TRAIN])
    queued = []
    for number in range(60, 66):
        grade_essay(prompt.submissions.get(external_id=f"e{number}"), teacher, 3)
        queued.append(is_training_queued(prompt))
    assert queued == [False] * 5 + [True]


def test_promotion_revokes_running_scoring_lease(trained_prompt, teacher):
    essay = submissions.create_submission(trained_prompt, generate_essay_text(5, 99))
    stale = runner.claim_next_lease([Job.Kind.SCORE], "slow")
    grade_essay(trained_prompt.submissions.get(external_id="e30"), teacher, 2)
    train_and_score()
    runner.execute_lease(stale)
    assert list(essay.machine_scores.values_list("version__number", flat=True)) == [2]


def test_lease_missed_by_promotion_stores_no_stale_score(trained_prompt, teacher, monkeypatch):
    grade_essay(trained_prompt.submissions.get(external_id="e30"), teacher, 2)
    train_and_score()
    essay = submissions.create_submission(trained_prompt, generate_essay_text(5, 99))
    original_check = plagiarism.check_submissions

    def promote_concurrently(*arguments):
        Prompt.objects.update(active_version=trained_prompt.active_version)
        return original_check(*arguments)

    monkeypatch.setattr(plagiarism, "check_submissions", promote_concurrently)
    runner.run_due_jobs([Job.Kind.SCORE])
    assert essay.machine_scores.get().version.number == 1


def test_training_excludes_exempt_and_replaced_essays(prompt, student):
    exempt_student = factories.make_user(course=prompt.course)
    Enrolment.objects.filter(user=exempt_student).update(exempt_from_machine=True)
    exempt_essay = submissions.create_submission(
        prompt, generate_essay_text(2), student=exempt_student
    )
    first = submissions.create_submission(prompt, generate_essay_text(3), student=student)
    second = submissions.create_submission(
        prompt, generate_essay_text(4), student=student, replaces=first
    )
    train_and_score()
    assert list(prompt.versions.get().essays.all()) == [second]
    assert not exempt_essay.machine_scores.exists()
    assert scoring_status.get_scoring_status(exempt_essay) == "done"


def test_prompt_copy_trains_on_ancestor_grades(prompt):
    factories.import_table(prompt)
    Job.objects.all().delete()
    copy = factories.make_prompt(copied_from=prompt)
    essay = submissions.create_submission(copy, generate_essay_text(6, 99), external_id="e0")
    train_and_score()
    version = Prompt.objects.get(pk=copy.pk).active_version
    assert version.graded_count == 30
    assert essay.machine_scores.get().basis == "new"
    assert essay.machine_scores.get().score >= 5
    assert len(training_inputs.load_snapshot(version)[1]) == version.essay_count


def test_report_and_study_jobs_store_results(trained_prompt, teacher):
    study = study_requests.request_study(trained_prompt, teacher, {"vary": {"k": [2, 5]}})
    Job.objects.update(due_at=study.created_at)
    runner.run_due_jobs([Job.Kind.STUDY, Job.Kind.REPORT])
    study.refresh_from_db()
    assert [point["value"] for point in study.result["curves"][0]["points"]][:2] == [2, 5]
    assert ModelReport.objects.get().content["data"]["graded"] == 30


def test_worker_scores_match_grade_command(db, tmp_path):
    header, *lines = factories.build_essay_csv(graded=120, ungraded=6).decode().splitlines()
    tables = {"all": lines, "graded": lines[:120], "new": lines[120:]}
    for name, table_lines in tables.items():
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *table_lines]))
    call_command("import_essays", tmp_path / "all.csv", scale="1:6", stdout=io.StringIO())
    call_command("export_scores", output=tmp_path / "stored.csv")
    arguments = (
        "--graded",
        tmp_path / "graded.csv",
        "--scale",
        "1:6",
        "-o",
        tmp_path / "direct.csv",
    )
    call_command("grade", tmp_path / "new.csv", *arguments)

    def read_scores(name):
        rows = csv.DictReader((tmp_path / name).read_text().splitlines())
        return [[float(row[key]) for key in ("score", "raw", "low", "high")] for row in rows]

    assert read_scores("stored.csv")[120:] == [
        pytest.approx(row, abs=1e-3) for row in read_scores("direct.csv")
    ]


def test_load_demo_is_idempotent_and_scores_essays(db):
    for _ in range(2):
        call_command("load_demo", stdout=io.StringIO())
    prompt = Prompt.objects.filter(course__is_demo=True).first()
    assert get_current_scores(prompt).count() == 3 * prompt.submissions.count() >= 150
    assert "model-written" in prompt.course.description
    year = Course.objects.exclude(pk=prompt.course_id).get()
    grades = load_course_grades(year, year.get_student_enrolments())
    assert [grade.reviewed for grade in grades.grades.values()].count(False) == 3
    (progress,) = build_progress(grades)
    assert [focus.trait.name for focus in progress.get_class_focus()] == ["The other side"]
    slipping = progress.get_slipping_students(grades.enrolments)
    assert [student.enrolment.name for student in slipping] == ["Mateo Ferreira"]


def test_expired_versions_are_retired_unless_active(trained_prompt, teacher, monkeypatch):
    monkeypatch.setattr(retirement, "RETAINED_VERSION_COUNT", 1)
    for score in (2, 3):
        grade_essay(trained_prompt.submissions.get(external_id="e30"), teacher, score)
        runner.run_due_jobs([Job.Kind.TRAIN])
    training.promote_version(trained_prompt.versions.get(number=1))
    usable = trained_prompt.versions.filter(retired_at=None).values_list("number", flat=True)
    retirement.purge_expired_storage()
    assert list(usable.all()) == [3, 2, 1]
    monkeypatch.setattr(retirement, "VERSION_RETENTION", timedelta(0))
    retirement.purge_expired_storage()
    assert list(usable.all()) == [3, 1]
