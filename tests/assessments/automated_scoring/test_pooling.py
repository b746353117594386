"""Training on the grades of a rubric's other prompts, and keeping those models up to date."""

import logging
from datetime import timedelta
from statistics import fmean

import pytest
from django.core.files.storage import default_storage
from django.db.models import F
from django.db.models.functions import Now

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.services import prompts, submissions
from assessments.automated_scoring.jobs import pool_refresh
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.pooling import PooledModel
from assessments.automated_scoring.models.versions import ModelReport
from assessments.automated_scoring.selectors import pool_inputs, training_inputs
from assessments.automated_scoring.selectors.pool_sources import PoolPolicy
from assessments.automated_scoring.selectors.training_summary import get_training_summary
from assessments.automated_scoring.services import flags, model_checks, model_loading, training
from assessments.core import signals
from assessments.courses.models import Enrolment
from assessments.grading.models import AcceptedEssay
from assessments.grading.services import grades
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.privacy.services import deletion
from assessments.ratings.services import plans, ratings
from scoring import rubric_training
from tests.support import factories
from tests.support.pool_builders import (
    add_essays,
    generate_unique_text,
    get_pooled_essays,
    get_raw_scores,
    get_source_counts,
    grade_essay,
    make_assignment,
    run_pool_jobs,
)


@pytest.fixture
def earlier(prompt, teacher):
    """The `prompt` fixture with 12 essays that `teacher` has graded. It has no model."""
    add_essays(prompt, 12, teacher)
    Job.objects.all().delete()
    return prompt


@pytest.fixture
def later(earlier, teacher):
    """A prompt on the rubric of `earlier`, in another course, with 3 scored and ungraded essays."""
    later = make_assignment(teacher, earlier)
    add_essays(later, 3)
    run_pool_jobs()
    return Prompt.objects.select_related("active_version").get(pk=later.pk)


def select_grades(prompt):
    inputs = pool_inputs.select_pool_inputs(prompt, PoolPolicy(prompt.rubric_id))
    return {pk: grade for grades in inputs.grades.values() for pk, grade in grades.items()}


def test_first_essay_is_scored_on_the_standard_of_earlier_assignments(earlier, teacher):
    scores = []
    for quality in (1, 6):
        later = make_assignment(teacher, earlier)
        summary = get_training_summary(later)
        assert (
            summary.description == "The scorer will learn from 12 grades on 1 earlier assignment."
        )
        essay = submissions.create_submission(later, generate_unique_text(quality, "first"))
        factories.train_and_score()
        scores.append(essay.machine_scores.get().score)
    assert scores[0] <= 2 and scores[1] >= 5
    later.refresh_from_db()
    summary = get_training_summary(later)
    assert summary.description == "The scorer has learnt from 12 grades on 1 earlier assignment."


def test_own_grades_adapt_the_scores_without_refitting_the_pool(later, teacher):
    essays = list(later.submissions.all())
    before, pooled_model = get_raw_scores(essays), later.active_version.pooled_model
    add_essays(later, 6, teacher, offset=2)
    run_pool_jobs()
    later.refresh_from_db()
    assert fmean(get_raw_scores(essays)) > fmean(before) + 0.5
    assert PooledModel.objects.get(prompt=later).fitted_at == pooled_model.fitted_at
    assert later.active_version.pooled_model == pooled_model
    assert get_training_summary(later).description == (
        "The scorer has learnt from 12 grades on 1 earlier assignment, "
        "and 6 grades on this assignment."
    )


def test_validity_checks_use_the_prompts_own_essays(earlier, teacher):
    later = make_assignment(teacher, earlier, text="Describe a storm at sea.")
    texts = [
        f"The storm reached our ship at {hour} o'clock. Waves broke over the deck, and the sailors "
        f"pulled down the sails. The wind howled across the sea for {hour} hours. When the storm "
        "passed, the captain counted the crew and we sailed home to the harbour."
        for hour in range(2, 6)
    ]
    factories.submit_essay_batch(later, [(text[26:31], text) for text in texts])
    run_pool_jobs()
    assert get_source_counts(later) == {earlier: 12}
    raised = set(Flag.objects.filter(submission__prompt=later).values_list("kind", flat=True))
    assert raised.isdisjoint({"off_topic", "unusual"})
    assert {essay.prompt for essay in later.versions.get().essays.all()} == {later}


def test_only_human_grades_of_current_eligible_essays_teach(earlier, teacher):
    course, trait = earlier.course, earlier.traits.get()
    eligible = set(earlier.submissions.values_list("pk", flat=True))
    exempt, replaced = (
        submissions.create_submission(
            earlier, generate_unique_text(3, seed), student=factories.make_user(course=course)
        )
        for seed in ("exempt", "replaced")
    )
    accepted, coded, confirmed, dismissed, duplicate = add_essays(earlier, 5)
    for essay in (exempt, replaced, confirmed, dismissed, duplicate):
        grade_essay(essay, teacher, 3)
    grade_essay(coded, teacher, "off_topic")
    grades.save_review(
        accepted, teacher, assigned={}, accepted={trait: 4}, saw_machine=True, follows=None
    )
    Enrolment.objects.filter(user=exempt.student).update(exempt_from_machine=True)
    submissions.create_submission(
        earlier, generate_unique_text(4, "new"), student=replaced.student, replaces=replaced
    )
    for essay in (confirmed, dismissed):
        flag = Flag.objects.create(submission=essay, kind="copied", reason="Copied.")
        flags.resolve_flag(flag, teacher, essay == confirmed, "Checked.")
    later = make_assignment(teacher, earlier)
    submissions.create_submission(later, duplicate.text)
    assert select_grades(later).keys() == eligible | {dismissed.pk}


def test_pool_matches_traits_by_identity_scale_and_language(teacher, course):
    traits = {"Ideas": {}, "Style": {}, "Spelling": {"is_mechanics": True}}
    earlier = factories.make_prompt(course, traits=traits)
    student = factories.make_user(course=course)
    Enrolment.objects.filter(user=student).update(exempt_from_mechanics=True)
    essay, exempt = (
        submissions.create_submission(earlier, generate_unique_text(3, writer), student=writer)
        for writer in (None, student)
    )
    for row in (essay, exempt):
        grade_essay(row, teacher, 3)
    later = make_assignment(teacher, earlier, traits=traits | {"Style": {"maximum": 10}})
    Trait.objects.filter(prompt=later, name="Ideas").update(name="Content", model_key="Content")
    assert {pk: grade.scores for pk, grade in select_grades(later).items()} == {
        essay.pk: {"Content": 3, "Spelling": 3},
        exempt.pk: {"Content": 3},
    }
    for fields in ({"language": "de"}, {"kind": "short"}, {"method": "peg"}):
        assert select_grades(make_assignment(teacher, earlier, traits=traits, **fields)) == {}
    assert select_grades(make_assignment(teacher, course=course, traits=traits)) == {}
    course.is_demo = True
    course.save()
    assert select_grades(later) == {}


def test_graders_and_school_years_reach_the_model(earlier, teacher):
    course, trait = earlier.course, earlier.traits.get()
    course.school_year = 7
    course.save()
    first, second = (factories.make_user(course=course, role="rater") for _ in range(2))
    read_once, read_twice = add_essays(earlier, 2)
    for essay, rater in ((read_once, first), (read_twice, first), (read_twice, second)):
        ratings.rate_submission(essay, rater, {trait: 3})
    factories.import_table(earlier, b"id,text,score\nimported,Bees make honey in hives.,2\n")
    later = make_assignment(teacher, earlier)
    (pooled,) = pool_inputs.select_pool_inputs(later, PoolPolicy(later.rubric_id)).load_prompts()
    graders = {int(essay.id): essay.grader for essay in pooled.essays}
    assert (graders.pop(read_once.pk), graders.pop(read_twice.pk)) == (str(first.pk), "")
    assert list(graders.values()) == [str(teacher.pk)] * 13
    assert pooled.task.school_year == 7

    add_essays(later, 2)
    run_pool_jobs()
    later.course.school_year = 9
    later.course.save()
    run_pool_jobs()
    newest, oldest = later.versions.all()
    task = training_inputs.load_snapshot(newest)[0]
    assert (task.school_year, task.grader) == (9, str(teacher.pk))
    assert newest.pooled_model.fingerprint != oldest.pooled_model.fingerprint


def test_copy_with_another_task_pools_its_original(earlier):
    copy = prompts.copy_prompt(earlier, earlier.course, "Again")
    assert len(training_inputs.get_training_essays(copy)) == 12
    assert select_grades(copy) == {}
    copy.text = "Describe a storm at sea."
    assert training_inputs.get_training_essays(copy) == {}
    assert len(select_grades(copy)) == 12


def test_refresh_waits_for_enough_grades_or_for_the_interval(earlier, later, teacher):
    version_counts = []
    for _ in range(6):
        add_essays(earlier, 1, teacher)
        Job.objects.filter(prompt=earlier, kind__in=("train", "score")).delete()
        run_pool_jobs()
        version_counts.append(later.versions.count())
    assert version_counts == [1, 1, 1, 1, 2, 2]
    assert get_source_counts(later) == {earlier: 17}

    signals.maintenance_started.send(None)
    run_pool_jobs()
    assert later.versions.count() == 2
    PooledModel.objects.update(fitted_at=F("fitted_at") - pool_inputs.MIN_REFIT_INTERVAL)
    signals.maintenance_started.send(None)
    run_pool_jobs()
    assert get_source_counts(later) == {earlier: 18}
    assert not PooledModel.objects.filter(is_stale=True).exists()


def test_refresh_trains_only_open_prompts_and_after_other_work(earlier, teacher, monkeypatch):
    names = ("crowded_out", "open", "released", "accepted", "graded", "pinned", "window", "idle")
    by_name = {name: make_assignment(teacher, earlier, title=name) for name in names}
    essays = {name: add_essays(prompt, 2) for name, prompt in by_name.items()}
    grade_essay(essays["released"][0], teacher, 1)
    grades.release_grade(essays["released"][0], teacher)
    for score, essay in enumerate(essays["graded"], 1):
        grade_essay(essay, teacher, score)
    AcceptedEssay.objects.create(submission=essays["accepted"][0], scores={})
    Prompt.objects.filter(title="pinned").update(version_pinned=True)
    plans.set_window(by_name["window"], teacher, is_open=True)
    by_name["idle"].submissions.update(created_at=Now() - timedelta(days=91))
    Job.objects.all().delete()
    monkeypatch.setattr(pool_refresh, "MAX_REFRESHED_PROMPTS", 1)
    training.request_pool_refresh(earlier, delay=0)
    training.request_pool_refresh(by_name["graded"], delay=0)
    assert runner.run_due_jobs(["refresh_pool"]) == 1
    queued = Job.objects.filter(kind="train").values_list("prompt__title", "priority")
    assert list(queued) == [("open", Job.Priority.RESCORE)]
    training.request_training(by_name["open"])
    assert list(queued.all()) == [("open", Job.Priority.INTERACTIVE)]


def test_scoring_window_trains_after_a_quarter_more_grades_and_on_closing(trained_prompt, teacher):
    essays = add_essays(trained_prompt, 9)
    plans.set_window(trained_prompt, teacher, is_open=True)
    factories.train_and_score()
    active = Prompt.objects.get().active_version
    trained_counts = []
    for essay in essays:
        grade_essay(essay, teacher, 3)
        factories.train_and_score()
        trained_counts.append(trained_prompt.versions.first().graded_count)
    assert trained_counts == [30] * 7 + [38] * 2
    assert Prompt.objects.get().active_version == active
    plans.set_window(trained_prompt, teacher, is_open=False)
    factories.train_and_score()
    assert Prompt.objects.get().active_version.graded_count == 39


def test_pool_is_capped(earlier, teacher, monkeypatch):
    monkeypatch.setattr(rubric_training, "MAX_POOLED_ESSAYS", 8)
    later = make_assignment(teacher, earlier)
    add_essays(later, 1)
    run_pool_jobs()
    assert get_source_counts(later) == {earlier: 8}
    assert len(get_pooled_essays(later)) == len(PooledModel.objects.get().grade_checksums) == 8


def test_lost_file_is_rebuilt_from_the_pool_that_it_had(earlier, later, teacher):
    version, texts = later.active_version, [generate_unique_text(4, "probe")]
    expected = model_loading.load_version_model(version).score(texts)
    training.promote_version(version)
    Prompt.objects.filter(pk=later.pk).update(version_pinned=True)
    add_essays(earlier, 6, teacher, offset=-2)
    default_storage.delete(version.file.name)
    model_checks.check_active_versions()
    run_pool_jobs()
    rebuilt = Prompt.objects.get(pk=later.pk).active_version
    assert (rebuilt.pk, rebuilt.fingerprint) == (version.pk, version.fingerprint)
    assert model_loading.load_version_model(rebuilt).score(texts) == expected
    assert later.versions.first().pooled_model.essay_count == 18


@pytest.mark.parametrize("damage", [{"archive": b"damaged"}, {"base_fingerprint": "old engine"}])
def test_unusable_pooled_model_is_refitted(earlier, later, damage):
    PooledModel.objects.update(**damage)
    default_storage.delete(later.active_version.file.name)
    model_checks.check_active_versions()
    run_pool_jobs()
    model = model_loading.load_version_model(Prompt.objects.get(pk=later.pk).active_version)
    assert model.rubric.essay_count == 12
    assert not PooledModel.objects.filter(**damage).exists()


def test_report_is_written_for_a_pooled_version(later):
    Job.objects.update(due_at=Now())
    runner.run_due_jobs(["report"])
    assert ModelReport.objects.get(version=later.active_version).content["data"]["graded"] == 0


def test_deleting_an_essay_during_its_report_logs_no_error(
    trained_prompt, teacher, monkeypatch, caplog, django_capture_on_commit_callbacks
):
    load_model = model_loading.load_version_model

    def load_then_delete(version):
        model = load_model(version)
        with django_capture_on_commit_callbacks(execute=True):
            deletion.delete_essay(trained_prompt.submissions.first(), teacher)
        assert not default_storage.exists(version.inputs.name)
        return model

    monkeypatch.setattr(model_loading, "load_version_model", load_then_delete)
    Job.objects.update(due_at=Now())
    with caplog.at_level(logging.INFO, runner.logger.name):
        runner.run_due_jobs(["report"])
    assert [record.msg for record in caplog.records] == [runner.LEASE_LOST_MESSAGE]
    assert not ModelReport.objects.exists()
