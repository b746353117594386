"""Whose grades a rubric pools, and what a withdrawal, a departure or a deletion destroys."""

import pytest
from django.core.files.storage import default_storage

from assessments.assignments.models.audit import AuditEntry
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.services import prompts, submissions
from assessments.automated_scoring.jobs import fitting
from assessments.automated_scoring.models.pooling import PoolConsent, PooledModel
from assessments.automated_scoring.selectors.pool_sources import PoolPolicy
from assessments.automated_scoring.services import pool_membership, retirement, training
from assessments.core.file_deletion import delete_pending_files
from assessments.courses.models import Enrolment
from assessments.courses.services import courses
from assessments.jobs.models import Job
from assessments.privacy.services import deletion, privacy
from assessments.ratings.services import plans
from scoring.errors import InputError
from tests.support import factories
from tests.support.fixtures.api import ApiTestClient
from tests.support.pool_builders import (
    add_essays,
    generate_unique_text,
    get_pooled_essays,
    get_source_counts,
    grade_essay,
    make_assignment,
    run_pool_jobs,
)


@pytest.fixture
def source(prompt, teacher, student):
    """The `prompt` fixture with 7 graded essays and no model. The last is that of `student`."""
    add_essays(prompt, 6, teacher)
    essay = submissions.create_submission(prompt, generate_unique_text(4, "own"), student=student)
    grade_essay(essay, teacher, 4)
    Job.objects.all().delete()
    return prompt


@pytest.fixture
def colleague(db):
    return factories.make_user("colleague")


@pytest.fixture
def target(source, teacher, colleague):
    """A colleague's prompt, whose active version has learnt from `source` by agreement."""
    target = make_assignment(colleague, source)
    for user in (teacher, colleague):
        pool_membership.set_consent(source.rubric, user, True)
    add_essays(target, 2)
    run_pool_jobs()
    assert get_source_counts(target) == {source: 7}
    return Prompt.objects.select_related("active_version").get(pk=target.pk)


def get_sources(prompt):
    return PoolPolicy(prompt.rubric_id).get_sources(Prompt.objects.get(pk=prompt.pk))


def assert_destroyed(version):
    """Assert that `version`, as read earlier, has lost its files and its pooled model."""
    delete_pending_files()
    stored = version.prompt.versions.get(pk=version.pk)
    assert stored.retired_at and stored.pooled_model is None
    assert not default_storage.exists(version.file.name)
    assert not PooledModel.objects.filter(pk=version.pooled_model_id).exists()


def test_colleagues_grades_teach_only_after_both_agree(source, teacher, colleague):
    target = make_assignment(colleague, source)
    add_essays(target, 2)
    counts = []
    for user in (None, teacher, colleague):
        if user:
            pool_membership.set_consent(source.rubric, user, True)
        run_pool_jobs()
        counts.append(get_source_counts(target))
    assert counts == [{}, {}, {source: 7}]
    assert get_sources(source) == [target]
    outsider = make_assignment(factories.make_user(), source)
    assert get_sources(outsider) == []
    assert outsider not in get_sources(source)
    entries = AuditEntry.objects.filter(summary__startswith="Agreed")
    assert set(entries.values_list("prompt", "actor")) == {
        (source.pk, teacher.pk),
        (target.pk, colleague.pk),
    }


def test_enrolment_alone_shares_nothing(source, teacher, colleague):
    target = make_assignment(colleague, source)
    courses.enrol_user(target.course, teacher, "teacher")
    administrator = factories.make_user(superuser=True)
    for course in (source.course, target.course):
        courses.enrol_user(course, administrator, "administrator")
    assert get_sources(target) == []
    with pytest.raises(InputError, match="Only a teacher"):
        pool_membership.set_consent(source.rubric, administrator, True)
    add_essays(target, 1, teacher)
    assert get_sources(target) == [source]


def test_administrator_who_creates_the_courses_does_not_link_them(teacher, colleague):
    administrator = factories.make_user(superuser=True)
    first = make_assignment(administrator)
    second = make_assignment(administrator, first)
    assert get_sources(second) == [first]
    courses.enrol_user(first.course, teacher, "teacher")
    courses.enrol_user(second.course, colleague, "teacher")
    assert get_sources(second) == []


def test_each_co_teacher_who_grades_must_agree(source, target):
    co_teacher = factories.make_user(course=source.course, role="teacher")
    assert get_sources(target) == [source]
    add_essays(source, 1, co_teacher)
    run_pool_jobs()
    assert_destroyed(target.active_version)
    pool_membership.set_consent(source.rubric, co_teacher, True)
    run_pool_jobs()
    assert get_source_counts(target) == {source: 8}


@pytest.mark.parametrize("role", ["teacher", "colleague"])
def test_withdrawal_destroys_even_a_pinned_version(source, target, role, request):
    user = request.getfixturevalue(role)
    Prompt.objects.filter(pk=target.pk).update(version_pinned=True)
    plans.set_window(target, None, is_open=True)
    for _ in range(2):
        pool_membership.set_consent(source.rubric, user, False)
    assert_destroyed(target.active_version)
    run_pool_jobs()
    assert get_source_counts(target) == {}
    assert {
        essay.machine_scores.get(is_current=True).version.number
        for essay in target.submissions.all()
    } == {2}
    assert list(PoolConsent.objects.filter(teacher=user).values_list("is_given", flat=True)) == [
        True,
        False,
    ]
    assert AuditEntry.objects.get(summary__startswith="Stopped pooling").actor == user


@pytest.mark.parametrize("is_refitted", [True, False])
def test_withdrawal_during_training_is_applied(source, target, teacher, monkeypatch, is_refitted):
    fit_version = fitting._fit_version

    def withdraw_then_fit(*arguments):
        pool_membership.set_consent(source.rubric, teacher, False)
        fit_version(*arguments)

    add_essays(source, 5 * is_refitted, teacher)
    Job.objects.filter(prompt=source).delete()
    monkeypatch.setattr(fitting, "_fit_version", withdraw_then_fit)
    add_essays(target, 1)
    factories.train_and_score()
    assert get_source_counts(target) == {}
    assert not PooledModel.objects.exists()


@pytest.mark.parametrize("departure", ["removal", "new role", "deleted account"])
def test_leaving_a_course_ends_its_link_to_the_teachers_other_courses(source, teacher, departure):
    own = make_assignment(teacher, source)
    copy = prompts.copy_prompt(source, own.course, "Again")
    add_essays(own, 2)
    run_pool_jobs()
    assert get_source_counts(own) == get_source_counts(copy) == {source: 7}
    versions = [prompt.versions.get() for prompt in (own, copy)]
    factories.make_user(course=source.course, role="teacher")
    if departure == "removal":
        courses.delete_enrolment(source.course.enrolments.get(user=teacher))
    elif departure == "new role":
        courses.enrol_user(source.course, teacher, "rater")
    else:
        teacher.delete()
    run_pool_jobs()
    for version in versions:
        assert_destroyed(version)
    assert get_source_counts(own) == {}
    assert get_sources(copy) == [own]


def test_withdrawal_overrides_a_copy_in_a_colleagues_course(source, teacher, colleague):
    copy = prompts.copy_prompt(source, courses.create_course("Next year", colleague), "Again")
    add_essays(copy, 2)
    run_pool_jobs()
    assert (get_source_counts(copy), get_sources(source)) == ({source: 7}, [])
    version = copy.versions.get()
    pool_membership.set_consent(source.rubric, teacher, False)
    assert_destroyed(version)
    run_pool_jobs()
    assert get_source_counts(copy) == {}


@pytest.mark.parametrize("removal", ["erasure", "deletion", "exemption"])
def test_removing_an_essay_reaches_every_derived_version(source, target, teacher, student, removal):
    add_essays(target, 1)
    training.request_training(target)
    run_pool_jobs()
    versions, essay = list(target.versions.all()), student.submissions.get()
    assert [version.pooled_model for version in versions] == [PooledModel.objects.get()] * 2
    if removal == "erasure":
        assert (
            privacy.erase_student(privacy.DataSubject.from_account(student)).retired_versions == 2
        )
    elif removal == "deletion":
        deletion.delete_essay(essay, teacher)
    else:
        enrolment = Enrolment.objects.get(user=student)
        enrolment.exempt_from_machine = True
        courses.save_student(enrolment)
    for version in versions:
        assert_destroyed(version)
    run_pool_jobs()
    assert get_pooled_essays(target) == set(source.submissions.exclude(pk=essay.pk))


@pytest.mark.parametrize("is_cascade", [False, True])
def test_deleting_an_assignment_or_course_reaches_the_pool(source, target, teacher, is_cascade):
    if is_cascade:
        source.course.delete()
        retirement.purge_expired_storage()
    else:
        deletion.delete_prompt(source, teacher)
        deletion.delete_course(source.course)
    assert_destroyed(target.active_version)
    run_pool_jobs()
    assert get_source_counts(target) == {}


def test_pooled_assignment_can_be_deleted(target, colleague):
    deletion.delete_prompt(target, colleague)
    assert not PooledModel.objects.exists()


def test_api_reports_counts_and_records_consent(source, target, colleague):
    api, url = ApiTestClient(colleague), f"prompts/{target.pk}"
    assert api.get(f"{url}/learning/") == {
        "description": "The scorer has learnt from 7 grades on 1 earlier assignment.",
        "trained": True,
        "own_grade_count": 0,
        "other_grade_count": 7,
        "other_prompt_count": 1,
    }
    assert api.get(f"{url}/pooling/") == {
        "agreed": True,
        "course_pooled": True,
        "colleague_count": 1,
    }
    sharing = api.request_and_assert_status("PUT", f"{url}/pooling/", {"agreed": False})
    assert sharing == {"agreed": False, "course_pooled": False, "colleague_count": 1}
    assert api.get(f"{url}/learning/")["other_grade_count"] == 0
    course = api.request_and_assert_status(
        "PATCH", f"courses/{target.course_id}/", {"school_year": 8}
    )
    assert course["school_year"] == Prompt.objects.get(pk=target.pk).course.school_year == 8


def test_moving_an_assignment_to_another_rubric_ends_its_agreement(source, target, teacher):
    prompts.save_prompt(source, list(source.traits.all()), actor=teacher, rubric=Rubric())
    run_pool_jobs()
    assert_destroyed(target.active_version)
    assert get_source_counts(target) == {}
