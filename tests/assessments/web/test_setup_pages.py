"""The roster, assignment setup, copy and deletion pages."""

from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.services import submissions
from assessments.courses.models import Course
from assessments.courses.services import courses
from assessments.ratings.services import ratings
from tests.support.factories import (
    generate_essay_text,
    make_course,
    make_submission,
    make_user,
    train_and_score,
)
from tests.support.forms import extract_page_text, get_form_values, submit_form


def add_roster(client, course, content):
    data = {"file": SimpleUploadedFile("roster.csv", content.encode())}
    return extract_page_text(client.post(f"/courses/{course.pk}/students/add/", data, follow=True))


def test_roster_reupload_updates_without_duplicates(course, teacher_client):
    assert "Added 2 students" in add_roster(teacher_client, course, "Name\nAna Diaz\nBo Li")
    updated_roster = "Name,Student ID,Class\nAna Diaz,007,1A\nBo Li,008,1B\nAna Diaz,009,1B"
    assert "Added 1 student. 2 were on the roster" in add_roster(
        teacher_client, course, updated_roster
    )
    assert "Added 0 students" in add_roster(teacher_client, course, updated_roster)
    actual = [
        (enrolment.user.username, enrolment.student_number, enrolment.group.name)
        for enrolment in course.get_student_enrolments()
    ]
    assert actual == [("ana.diaz", "007", "1A"), ("ana.diaz2", "009", "1B"), ("bo.li", "008", "1B")]


def test_roster_reuses_only_accounts_visible_to_teacher(course, teacher, teacher_client):
    visible, other = make_user(course=course), make_user(course=make_course())
    for user in (visible, other):
        User.objects.filter(pk=user.pk).update(email=f"{user}@school.example")
    next_term = courses.create_course("Next term", teacher)
    add_roster(
        teacher_client,
        next_term,
        f"Name,Email\nA A,{visible}@school.example\nB B,{other}@school.example",
    )
    enrolled = {enrolment.user for enrolment in next_term.get_student_enrolments()}
    assert len(enrolled) == 2
    assert visible in enrolled
    assert other not in enrolled


def test_class_due_dates_use_course_time_zone(course, teacher_client, client_factory):
    Course.objects.update(time_zone="America/New_York")
    groups = [courses.get_or_create_class(course, name) for name in "ABC"]
    students = [make_user() for _ in groups]
    for student, group in zip(students, groups, strict=True):
        courses.enrol_user(course, student, "student", group=group)
    dates = {"due_at": "2030-01-10T16:00", f"due_{groups[1].pk}": "2030-07-10T16:00"}
    url = f"/courses/{course.pk}/prompts/new/"
    submit_form(teacher_client, url, "title", title="T", **dates, **{f"class_{groups[2].pk}": None})

    prompt = Prompt.objects.get()
    assert prompt.get_due_date(students[0]) == datetime(2030, 1, 10, 21, tzinfo=UTC)
    assert prompt.get_due_date(students[1]) == datetime(2030, 7, 10, 20, tzinfo=UTC)
    assert "10 Jul 2030, 16:00 EDT" in extract_page_text(
        teacher_client.get(f"/courses/{course.pk}/")
    )
    assert client_factory(students[2]).get(f"/prompts/{prompt.pk}/task/").status_code == 404


@pytest.mark.parametrize(
    ("fields", "labels"),
    [
        ({"scale": "0.5", "minimum": "0", "maximum": "1"}, ["0", "0.5", "1"]),
        ({"scale": "letters", "letters": "A, B, C", "minimum": ""}, ["C", "B", "A"]),
        ({"scale": "percent", "letters": ""}, [f"{number}%" for number in range(101)]),
    ],
)
def test_scale_is_unchanged_by_second_save(course, teacher_client, fields, labels):
    row = {f"trait-0-{name}": value for name, value in fields.items()}
    url = f"/courses/{course.pk}/prompts/new/"
    response = submit_form(teacher_client, url, "title", title="T", answer="Best.", rubric="empty")
    teacher_client.post(url, get_form_values(response, "title", **row))
    prompt = Prompt.objects.get()
    before = prompt.traits.get()
    assert "is saved" in extract_page_text(
        submit_form(teacher_client, f"/prompts/{prompt.pk}/edit/", "title")
    )
    trait = prompt.traits.get(pk=before.pk)
    assert [trait.format_score(point) for point in trait.scale.points] == labels
    assert prompt.references.get().text == "Best."


def test_five_trait_preset_replaces_rubric_and_sets_is_mechanics(course, teacher_client):
    url = f"/courses/{course.pk}/prompts/new/"
    form_values = get_form_values(teacher_client.get(url), "title", title="T")
    response = teacher_client.post(url, form_values | {"rubric": "five_traits"})
    form_values = get_form_values(response, "title")
    assert "do not add up" in extract_page_text(
        teacher_client.post(url, form_values | {"trait-1-scale": "percent"})
    )
    teacher_client.post(url, form_values)
    traits = Prompt.objects.get().traits.all()
    assert [t.name for t in traits] == ["Ideas", "Organisation", "Style", "Mechanics", "Creativity"]
    assert [t.name for t in traits if t.is_mechanics] == ["Mechanics"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"trait-0-maximum": "1"}, "maximum must be above"),
        ({"trait-0-name": ""}, "Correct the rubric"),
        ({"min_words": "9", "max_words": "3"}, "fewest words cannot be more"),
        ({"sources": SimpleUploadedFile("empty.txt", b"")}, "empty.txt: the file is empty"),
    ],
)
def test_invalid_assignment_saves_nothing_and_preserves_input(
    course, teacher_client, changes, message
):
    url = f"/courses/{course.pk}/prompts/new/"
    response = submit_form(teacher_client, url, "title", title="T", text="Long wording", **changes)
    assert message in extract_page_text(response)
    assert get_form_values(response, "title")["text"].strip() == "Long wording"
    assert not Prompt.with_hidden.exists()


def test_scale_type_change_is_rejected_after_grading(prompt, teacher, teacher_client):
    ratings.rate_submission(make_submission(prompt), teacher, {prompt.traits.get(): 4}, final=True)
    response = submit_form(
        teacher_client, f"/prompts/{prompt.pk}/edit/", "title", **{"trait-0-scale": "percent"}
    )
    assert "would mean something else" in extract_page_text(response)
    assert prompt.traits.get().maximum == 6


def test_copied_assignment_reuses_model_and_hides_original_essays(
    trained_prompt, teacher, teacher_client, client_factory
):
    next_term = courses.create_course("Next term", teacher)
    teacher_client.post(
        f"/prompts/{trained_prompt.pk}/copy/", {"course": next_term.pk, "title": "Again"}
    )
    essay = submissions.create_submission(next_term.prompts.get(), generate_essay_text(5, 99))
    train_and_score()
    assert not essay.machine_scores.filter_current().get().provisional

    newcomer = client_factory(make_user(course=next_term, role="teacher"))
    newcomer_page, teacher_page = (
        client.get(f"/essays/{essay.pk}/") for client in (newcomer, teacher_client)
    )
    assert "most like it" not in extract_page_text(newcomer_page)
    assert newcomer_page.context["neighbours"] == []
    assert {neighbour.essay.prompt for neighbour in teacher_page.context["neighbours"]} == {
        trained_prompt
    }


def test_essay_deletion_retires_model_and_prompt_deletion_needs_confirmation(
    trained_prompt, teacher_client
):
    essay, version = trained_prompt.submissions.first(), trained_prompt.active_version
    teacher_client.post(f"/essays/{essay.pk}/delete/")
    version.refresh_from_db()
    assert version.retired_at
    assert trained_prompt.submissions.count() == 35
    teacher_client.post(f"/prompts/{trained_prompt.pk}/delete/", {"sure": "no"})
    assert Prompt.objects.exists()
    teacher_client.post(f"/prompts/{trained_prompt.pk}/delete/", {"sure": "delete"})
    teacher_client.post(f"/courses/{trained_prompt.course_id}/delete/")
    assert not Submission.with_hidden.exists()
    assert not Course.objects.exists()
