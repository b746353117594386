"""Sign-in, lockout, password reset and join request pages."""

import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments.accounts.models.sign_in_codes import MAIL_CODE, SignInCode
from assessments.accounts.services import sign_in_codes
from assessments.courses.models import Enrolment
from assessments.courses.services import courses
from assessments.jobs import runner
from tests.support.factories import PASSWORD, make_course, make_user
from tests.support.forms import extract_page_text

NEW_PASSWORD_FORM = {"new_password1": "a new long phrase", "new_password2": "a new long phrase"}
JOIN_FORM = {"first_name": "Ana", "last_name": "Diaz", "password1": PASSWORD, "password2": PASSWORD}


def sign_in(name, password, address="10.0.0.1"):
    return Client().post("/login/", {"username": name, "password": password}, REMOTE_ADDR=address)


def test_wrong_passwords_lock_one_account_at_one_address(student, teacher):
    # Changing the username's case must not reset the attempt count.
    for name in ["student", "Student"] * 5:
        sign_in(name, "wrong")
    locked = sign_in("STUDENT", PASSWORD)
    assert locked.status_code == 429
    assert "paused for 15 minutes" in extract_page_text(locked)
    assert sign_in("teacher", PASSWORD).status_code == 302
    assert sign_in("Student", PASSWORD, address="10.0.0.2").status_code == 302


@pytest.mark.parametrize("password", [PASSWORD, "wrong"])
def test_attempt_during_a_lockout_does_not_extend_it(student, password):
    def advance_minutes(minutes):
        AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))

    for _ in range(10):
        sign_in("student", "wrong")
    advance_minutes(14)
    assert sign_in("student", password).status_code == 429
    advance_minutes(2)
    assert sign_in("student", PASSWORD).status_code == 302


def test_teacher_issued_code_resets_locked_account(teacher_client, student, client):
    for _ in range(10):
        sign_in("student", "wrong")
    code = re.search(r"code=([\w-]+)", teacher_client.post(f"/people/{student.pk}/code/").text)[1]
    assert not SignInCode.objects.filter(digest__contains=code).exists()
    entered_code = code.lower().replace("-", " ")
    assert client.post(f"/welcome/?code={entered_code}", NEW_PASSWORD_FORM).status_code == 302
    assert sign_in("student", NEW_PASSWORD_FORM["new_password1"]).status_code == 302
    assert "wrong, used or out of date" in extract_page_text(Client().get(f"/welcome/?code={code}"))


def test_teacher_cannot_reset_colleague_or_student_of_another_course(
    teacher_client, teacher, student, client
):
    code = sign_in_codes.issue_codes([student], teacher)[student]
    courses.enrol_user(make_course(), student, "student")
    colleague = make_user(course=teacher.enrolments.get().course, role="teacher")
    for account in (student, colleague):
        assert teacher_client.post(f"/people/{account.pk}/code/").status_code == 404
    assert "wrong, used or out of date" in extract_page_text(
        client.post(f"/welcome/?code={code}", NEW_PASSWORD_FORM)
    )


def test_expired_sign_in_code_is_rejected(student, teacher, client):
    code = sign_in_codes.issue_codes([student], teacher, timedelta(seconds=-1))[student]
    assert "out of date" in extract_page_text(client.get(f"/welcome/?code={code}"))


def test_email_reset_hides_account_existence_and_sends_once(teacher, client, settings, mailoutbox):
    assert "Email me" not in extract_page_text(client.get("/password/forgotten/"))
    settings.EMAIL_URL = "smtp://localhost"
    User.objects.update(email="t@school.example")
    page_texts = set()
    for name in ("nobody", "T@school.example", "teacher"):
        page_texts.add(
            extract_page_text(client.post("/password/forgotten/", {"name": name}, follow=True))
        )
        runner.run_due_jobs([MAIL_CODE])
    assert len(page_texts) == len(mailoutbox) == 1
    client.post(re.search(r"/welcome/\S+", mailoutbox[0].body)[0], NEW_PASSWORD_FORM)
    assert sign_in("teacher", NEW_PASSWORD_FORM["new_password1"]).status_code == 302


@pytest.fixture
def join_url(course):
    group = courses.get_or_create_class(course, "Period 1")
    courses.create_join_code(group)
    return f"/join/?code={group.join_code}"


def test_joining_needs_approval_and_never_claims_a_roster_entry(
    course, prompt, teacher_client, client, join_url
):
    teacher_client.post(f"/courses/{course.pk}/students/add/", {"names": "Ana Diaz"})
    listed = User.objects.get(username="ana.diaz")
    assert "once your teacher approves" in extract_page_text(
        client.post(join_url, JOIN_FORM, follow=True)
    )
    assert client.get(f"/prompts/{prompt.pk}/task/").status_code == 404
    assert "Someone of this name" in extract_page_text(
        teacher_client.get(f"/courses/{course.pk}/students/")
    )

    joiner = User.objects.get(username="ana.diaz2")
    teacher_client.post(f"/join-requests/{joiner.join_requests.get().pk}/", {"approve": ""})
    assert client.get(f"/prompts/{prompt.pk}/task/", follow=True).status_code == 200
    assert Enrolment.objects.get(user=joiner).group.name == "Period 1"
    assert not User.objects.get(pk=listed.pk).has_usable_password()


def test_declined_request_and_expired_code_create_no_account(
    course, teacher_client, client, join_url
):
    client.post(join_url, JOIN_FORM)
    teacher_client.post(f"/join-requests/{course.groups.get().join_requests.get().pk}/")
    assert not User.objects.filter(first_name="Ana").exists()
    course.groups.update(join_code_expires_at=timezone.now())
    assert "out of date" in extract_page_text(Client().post(join_url, JOIN_FORM))
    assert not User.objects.filter(first_name="Ana").exists()


def test_co_teacher_must_be_staff_and_last_teacher_cannot_be_removed(
    course, teacher_client, student
):
    def add_colleague(name):
        data = {"colleague": name, "role": "teacher"}
        return extract_page_text(
            teacher_client.post(f"/courses/{course.pk}/colleagues/", data, follow=True)
        )

    enrolment = course.enrolments.get(role="teacher")
    assert "needs a teacher" in extract_page_text(
        teacher_client.post(f"/enrolments/{enrolment.pk}/remove/", follow=True)
    )
    assert "No teacher or rater" in add_colleague("student")
    assert "is now a teacher" in add_colleague(
        make_user(course=make_course(), role="teacher").username
    )


@settings(derandomize=True, max_examples=50)
@given(st.text(" -_.\t", max_size=2), st.booleans())
def test_code_normalization_ignores_case_and_separators(separator, lower):
    code = sign_in_codes.generate_code(3)
    entered_code = code.replace("-", separator)
    assert sign_in_codes.normalize_code(entered_code.lower() if lower else entered_code) == code
