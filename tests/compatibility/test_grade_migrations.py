"""Grades that were stored without scales and inputs are completed, and keep their numbers."""

from importlib import import_module

import pytest

from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import submissions
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.services import flags
from assessments.grading.models import Grade, Review
from assessments.grading.selectors.grade_records import filter_graded_essays, get_grade_of_record
from assessments.grading.selectors.release_policy import build_release_summary
from assessments.grading.services import grades
from tests.support.grade_steps import (
    accept_scores,
    add_trait,
    confirm_flag,
    exempt_student,
    get_gradebook,
    post_rating,
    raise_maximum,
)
from tests.support.migration_state import get_historical_apps

MIGRATION_NAME = "0010_complete_grade_snapshots"
ORIGINAL_MARK_KEYS = ("trait", "value", "label", "by_person")


def strip_and_migrate():
    """Reduce the rows to what release 0.1.0 stored, and run the migration's data step."""
    for grade in Grade.objects.all():
        marks = [{key: mark[key] for key in ORIGINAL_MARK_KEYS} for mark in grade.marks]
        Grade.objects.filter(pk=grade.pk).update(marks=marks, inputs={})
    Review.objects.update(flag_states={})
    apps = get_historical_apps()
    import_module(f"assessments.migrations.{MIGRATION_NAME}").complete_snapshots(apps, None)


def get_snapshots():
    return list(Grade.objects.values("marks", "inputs", "points", "out_of", "label", "comment"))


def test_migration_restores_snapshots_and_inputs_as_they_were_at_release(assignment):
    for name, change in (("ana", post_rating), ("ben", confirm_flag), ("cy", exempt_student)):
        change(assignment, assignment.release_essay(name))
    exempt = assignment.submit_essay("di")
    exempt_student(assignment, exempt)
    accept_scores(assignment, exempt)
    grades.release_grade(exempt, assignment.teacher)
    raise_maximum(assignment, None)
    add_trait(assignment)
    expected = get_snapshots()
    # These keys are newer than the migration, and readers default them.
    for snapshot in expected:
        del snapshot["inputs"]["annotations"]
        for mark in snapshot["marks"]:
            del mark["weight"], mark["level"], mark["descriptor"]
    strip_and_migrate()
    assert get_snapshots() == expected


def test_migration_links_a_renamed_trait_and_lists_no_unchanged_grade(assignment):
    assignment.release_essay()
    assignment.edit_trait("Structure", name="Organisation")
    strip_and_migrate()
    assert get_gradebook(assignment)[0]["Organisation"] == "3"
    assert build_release_summary(assignment.prompt).outdated == []


def test_migration_keeps_the_score_of_a_deleted_trait(assignment):
    essay = assignment.submit_essay()
    accept_scores(assignment, essay)
    grades.release_grade(essay, assignment.teacher)
    assignment.prompt.traits.filter(name="Style").delete()
    strip_and_migrate()
    (row,) = get_gradebook(assignment)
    assert (row["Grade"], row["Style (removed)"]) == ("8 of 16", "2")
    assert "The rubric changed." in row["State"]


def test_migration_holds_only_a_score_accepted_before_its_flag_was_confirmed(assignment):
    earlier, later = assignment.submit_essay("ana"), assignment.submit_essay("ben")
    flag = Flag.objects.create(submission=earlier, kind="copied", reason="Like another essay.")
    accept_scores(assignment, earlier)
    flags.resolve_flag(flag, assignment.teacher, True, "It was copied.")
    confirm_flag(assignment, later)
    accept_scores(assignment, later)
    strip_and_migrate()
    assert [state.essay for state, _ in build_release_summary(assignment.prompt).held] == [earlier]


def test_migration_leaves_one_active_grade_per_chain(assignment):
    first = assignment.release_essay()
    current = submissions.create_submission(
        assignment.prompt, "A second version.", student=first.student
    )
    assignment.rate_essay(current, 4)
    grades.release_grade(current, assignment.teacher)
    Grade.objects.update(withdrawn_at=None)
    strip_and_migrate()
    assert Grade.objects.exclude_withdrawn().get().submission == current


@pytest.mark.parametrize("release_order", [(0, 1), (1, 0)])
def test_student_with_two_unlinked_graded_essays_is_counted_once(assignment, release_order):
    essays = [assignment.submit_essay("ana"), assignment.submit_essay("ben")]
    for index in release_order:
        assignment.rate_essay(essays[index], index + 2)
        grades.release_grade(essays[index], assignment.teacher)
    Submission.objects.update(student=essays[0].student)
    apps = get_historical_apps()
    linking = import_module("assessments.migrations.0004_link_duplicate_submissions")
    linking.link_duplicates(apps, None)
    strip_and_migrate()
    assert list(filter_graded_essays(assignment.prompt.submissions.all())) == [essays[1]]
    assert get_grade_of_record(essays[0]).label == "12 of 16"
