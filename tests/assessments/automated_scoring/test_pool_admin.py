"""Changes in the Django admin that affect the pooled models of other prompts."""

import pytest
from django.urls import reverse

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.services import submissions
from assessments.automated_scoring.services import retirement
from tests.support.pool_builders import (
    add_essays,
    generate_unique_text,
    get_pooled_essays,
    grade_essay,
    make_assignment,
    run_pool_jobs,
)


@pytest.fixture
def target(prompt, teacher, student):
    """A prompt of another course that has learnt from `prompt`, with an essay by `student`."""
    add_essays(prompt, 3, teacher)
    essay = submissions.create_submission(prompt, generate_unique_text(4, "own"), student=student)
    grade_essay(essay, teacher, 4)
    later = make_assignment(teacher, prompt)
    add_essays(later, 1)
    run_pool_jobs()
    assert essay in get_pooled_essays(later)
    return later


def test_exemption_destroys_the_models_that_hold_the_essay(admin_client, target, student):
    enrolment = student.enrolments.get()
    values = {"user": student.pk, "course": enrolment.course_id, "role": enrolment.role}
    url = reverse("admin:assessments_enrolment_change", args=[enrolment.pk])
    assert admin_client.post(url, values | {"exempt_from_machine": "on"}).status_code == 302
    assert not target.pooled_models.exists()
    assert not student.submissions.get().machine_scores.exists()


def test_course_deletion_keeps_a_used_rubric_and_purges_its_traces(admin_client, prompt, target):
    def delete_course(course_id):
        url = reverse("admin:assessments_course_delete", args=[course_id])
        assert admin_client.post(url, {"post": "yes"}).status_code == 302

    delete_course(prompt.course_id)
    retirement.purge_expired_storage()
    assert Prompt.objects.get() == target and not target.pooled_models.exists()
    delete_course(target.course_id)
    assert not Rubric.objects.exists()
