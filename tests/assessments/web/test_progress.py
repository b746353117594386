"""Tests of the progress pages and the course gradebook."""

import json
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from lxml import html

from assessments.assignments.models.prompts import ClassAssignment
from assessments.courses.models import ClassGroup
from assessments.grading.models import Grade
from assessments.grading.services import grades
from assessments.ratings.services import ratings
from tests.support.factories import make_prompt, make_submission, make_user
from tests.support.forms import extract_page_text
from tests.support.grade_steps import parse_csv
from tests.support.rating_builders import make_version

TRAITS = {"Ideas": {}, "Style": {"description": "4-6: Varied sentences\n1-3: Short sentences"}}


def sign_in(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def release_scores(prompt, student, teacher, scores):
    essay = make_submission(prompt, student=student)
    ratings.rate_submission(
        essay, teacher, dict(zip(prompt.traits.all(), scores, strict=True)), final=True
    )
    grades.release_grade(essay, teacher)
    return essay


@pytest.fixture
def year(course, teacher):
    """Eight students with 5 for Ideas and 3 for Style, until the first falls to 2 and 1."""
    first = make_prompt(course, title="First", traits=TRAITS)
    later = [
        make_prompt(course, title=title, traits=TRAITS, rubric=first.rubric)
        for title in ("Second", "Third")
    ]
    students = [make_user(f"pupil{index}", course=course) for index in range(8)]
    essays = {
        (index, prompt.title): release_scores(
            prompt, student, teacher, (2, 1) if (index, prompt.title) == (0, "Third") else (5, 3)
        )
        for prompt in (first, *later)
        for index, student in enumerate(students)
    }
    return SimpleNamespace(
        prompts=[first, *later], students=students, essays=essays, client=sign_in(teacher)
    )


def get_datasets(response):
    """Return the data of the line and of the bars in the first chart."""
    config = json.loads(html.fromstring(response.content).xpath("//canvas/@data-chart")[0])
    return [dataset["data"] for dataset in config["data"]["datasets"]]


def test_course_page_follows_releases_renames_and_withdrawals(year, course, teacher):
    url = reverse("progress", args=[course.pk])
    response = year.client.get(url)
    text = extract_page_text(response)
    assert get_datasets(response)[0] == [5, 5, 4.62]
    assert "Style is below the other traits" in text and "Varied sentences" in text
    assert "pupil0From 60% of the scale to 10%, on Third." in text and "pupil1" not in text

    year.prompts[2].traits.filter(name="Ideas").update(name="Content")
    grades.withdraw_grade(year.essays[0, "Third"], teacher)
    with CaptureQueriesContext(connection) as queries:
        response = year.client.get(url)
    assert [entry["trait"].name for entry in response.context["series"]] == ["Content", "Style"]
    assert get_datasets(response)[0] == [5, 5, 5]
    assert "pupil0" not in extract_page_text(response)
    assert len(queries) < 30


def test_student_sees_only_own_released_scores_and_who_gave_them(year, teacher):
    essay = year.essays[0, "Second"]
    make_version(year.prompts[1], {essay: 5}, low=4, high=6)
    grade = Grade.objects.get(submission=essay)
    marks = [mark | {"by_person": False} for mark in grade.marks]
    Grade.objects.bulk_update(
        [Grade(pk=grade.pk, marks=marks, reviewed=False)], ["marks", "reviewed"]
    )
    grades.withdraw_grade(year.essays[0, "Third"], teacher)

    response = sign_in(year.students[0]).get(reverse("own-progress"))
    assert get_datasets(response) == [[5, 5], [None, [4, 6]]]
    text = extract_page_text(response)
    assert "First5 of 6A person" in text and "Second5 of 6The machine" in text
    assert "Work on Style next" in text and "Third" not in text

    enrolment = year.students[0].enrolments.get()
    response = year.client.get(reverse("student-progress", args=[enrolment.pk]))
    assert get_datasets(response)[::2] == [[5, 5, None], [5, 5, 5]]


def test_gradebook_has_a_column_for_each_assignment(year, course, teacher):
    group = ClassGroup.objects.create(course=course, name="9A")
    course.enrolments.filter(user__in=year.students[:2]).update(group=group)
    extra = make_prompt(course, title="=Extra")
    ClassAssignment.objects.create(prompt=extra, group=group, due_at="2020-01-01T00:00Z")
    make_submission(extra, student=year.students[1])
    essay = year.essays[1, "First"]
    ratings.rate_submission(essay, teacher, {essay.prompt.traits.first(): 1}, final=True)

    url = reverse("course-gradebook", args=[course.pk])
    rows = year.client.get(url, {"sort": "-mean"}).context["page"]
    assert [(row.enrolment.name, row.cells[3].status) for row in (rows[0], rows[1], rows[7])] == [
        ("pupil1", "Not released"),
        ("pupil2", "Not set"),
        ("pupil0", "Overdue"),
    ]
    first, second = parse_csv(year.client.get(f"{url}download/", {"class": group.pk}))
    assert list(first.values())[2:8] == ["9A", "8", "8", "3", "", "52.8"]
    assert list(first)[3:7] == ["First (of 12)", "Second (of 12)", "Third (of 12)", "'=Extra"]
    assert (second["First (of 12)"], second["Out of date"]) == ("8", "First")


def test_progress_does_not_name_an_assignment_of_another_course(course, teacher, student):
    other = make_prompt(title="Retake for Jamie", traits=TRAITS)
    prompt = make_prompt(course, title="Bees", traits=TRAITS, rubric=other.rubric)
    release_scores(prompt, student, teacher, (4, 4))
    for user, url in (
        (student, reverse("own-progress")),
        (teacher, reverse("progress", args=[course.pk])),
    ):
        page = sign_in(user).get(url).text
        assert '"rubric-title">Bees' in page and "Jamie" not in page
