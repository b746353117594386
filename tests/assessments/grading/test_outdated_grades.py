"""Tests that out-of-date detection compares one grade per group of identical grades."""

from unittest.mock import patch

import pytest

from assessments.assignments.services import submissions
from assessments.grading.models import Grade
from assessments.grading.selectors.grade_records import find_outdated_grades, get_grades_of_record
from assessments.grading.services import grades
from assessments.privacy.services import deletion
from tests.support.grade_steps import confirm_flag, exempt_student, post_rating


def delete_score(_assignment, essay):
    essay.resolved_scores.first().delete()


def request_rater(_assignment, essay):
    essay.resolved_scores.update(needs="second")


def replace_essay(assignment, essay):
    return submissions.create_submission(
        assignment.prompt, "A second version.", student=essay.student
    )


def remove_accepted_replacement(assignment, essay):
    later = replace_essay(assignment, essay)
    grades.keep_grades(assignment.prompt, None, assignment.teacher)
    deletion.delete_essay(later, assignment.teacher)


@pytest.mark.parametrize(
    "change",
    [
        post_rating,
        confirm_flag,
        exempt_student,
        delete_score,
        request_rater,
        replace_essay,
        remove_accepted_replacement,
    ],
)
def test_one_changed_grade_is_found_among_identical_ones(assignment, change):
    essays = [assignment.release_essay(name) for name in ("ana", "ben", "cy")]
    change(assignment, essays[1])
    essay_ids = assignment.prompt.submissions.values("pk")
    outdated = find_outdated_grades(essay_ids)
    assert list(outdated) == [essays[1].get_current().pk]
    assert outdated == find_outdated_grades(essay_ids, get_grades_of_record(essay_ids))


@pytest.mark.parametrize("path", ["/today/", "/prompts/{}/review/"])
def test_pages_load_one_of_many_identical_grades(assignment, path):
    for name in ("ana", "ben", "cy"):
        assignment.release_essay(name)
    assignment.edit_trait("Ideas", maximum=8)
    with patch.object(Grade, "__init__", autospec=True, side_effect=Grade.__init__) as constructor:
        response = assignment.client.get(path.format(assignment.prompt.pk))
    assert "3 released grades are out of date" in " ".join(response.text.split())
    assert constructor.call_count == 1
