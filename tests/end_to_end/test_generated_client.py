"""A client that is generated from the schema runs a course, with no page and no polling."""

from datetime import UTC, datetime

import pytest
from django.contrib.auth.models import User

from assessments.accounts.models.tokens import Scope
from assessments.accounts.services import tokens
from tests.support import factories
from tests.support.generated_client import GeneratedClient, generate_package
from tests.support.wellbeing_texts import DISCLOSURE

NAMES = ("Ana Diaz", "Ben Okoro", "Cai Wong", "Dev Patel")
SCORES = (2, 3, 5, 6)
EVENT_TYPES = ("scoring.finished", "alert.raised", "grade.released")


@pytest.fixture
def create_client(site, tmp_path, monkeypatch):
    """A function that returns a user's client. An operator's `create_token` is its only set-up."""
    factories.make_user("admin", superuser=True)
    site.start_process_group("--queue", "scoring", "--queue", "training")
    site.wait_until_healthy()
    generate_package(site.url, tmp_path / "client")
    monkeypatch.syspath_prepend(tmp_path / "client")
    return lambda username: GeneratedClient(
        site.url, tokens.create_token(User.objects.get(username=username), "LMS", Scope.values)
    )


def create_roster(teacher):
    """Return a new course's id and its students' enrolments."""
    call, models = teacher.call_operation, teacher.models
    course = call("courses.create_course", body=models.NewCourse(name="Biology"))
    entries = [models.RosterEntry(*name.split(), class_name="9A") for name in NAMES]
    students = call("enrolments.enrol_students", course.id, body=models.Roster(entries)).results
    codes = call("accounts.issue_sign_in_codes", course.id).results
    assert {code.username for code in codes} == {student.username for student in students}
    return course.id, students


def create_prompt(teacher, course_id, class_id):
    call, models = teacher.call_operation, teacher.models
    levels = [
        models.LevelFields(minimum=1, maximum=3, label="Emerging"),
        models.LevelFields(minimum=4, maximum=6, label="Secure"),
    ]
    trait = models.TraitFields(name="Ideas", minimum=1, maximum=6, levels=levels)
    rubric = call("rubrics.create_rubric", body=models.NewRubric(title="Explain", traits=[trait]))
    classes = [models.ClassAssignmentFields(class_id, datetime(2040, 3, 1, tzinfo=UTC))]
    prompt = models.NewPrompt(title="Bees", course=course_id, rubric=rubric.id, classes=classes)
    return call("prompts.create_prompt", body=prompt).id


def submit_essays(teacher, prompt_id, students):
    """Submit an essay for each student, of whom the first discloses a risk, and return the ids."""
    texts = [factories.generate_essay_text(score) for score in SCORES]
    texts[0] += f" {DISCLOSURE}"
    essays = [
        teacher.models.EssayFields(text=text, student=student.username)
        for text, student in zip(texts, students, strict=True)
    ]
    batch = teacher.models.NewEssays(prompt=prompt_id, essays=essays)
    accepted = teacher.call_operation("submissions.submit_essays", body=batch)
    return [essay.id for essay in accepted.results]


def release_grade(teacher, essay_id, score):
    call, models = teacher.call_operation, teacher.models
    rating = models.NewRating.from_dict(
        {"scores": {"Ideas": score}, "rater": "Ms Lee", "final": True}
    )
    assert call("ratings.rate_essay", essay_id, body=rating).ratings[0].rater_name == "Ms Lee"
    call("ratings.review_essay", essay_id, body=models.Review(comment="Add a reason."))
    return call("ratings.release_grade", essay_id).released_grade


def test_course_runs_from_roster_to_erasure(create_client, receiver):
    admin = create_client("admin")
    models = admin.models
    webhook = models.NewWebhook.from_dict(
        {"target_url": receiver.url, "events": EVENT_TYPES, "allow_private_address": True}
    )
    secret = admin.call_operation("webhooks.create_webhook", body=webhook).secret
    invitation = {"first_name": "Sam", "last_name": "Lee", "role": "teacher"}
    account = admin.call_operation(
        "accounts.invite_staff_member", body=models.StaffInvitation.from_dict(invitation)
    )
    teacher = create_client(account.username)
    call = teacher.call_operation

    def wait_for_event(event_type):
        return receiver.wait_for_event(secret, event_type, timeout=180)["data"]

    course_id, students = create_roster(teacher)
    prompt_id = create_prompt(teacher, course_id, students[0].class_id)
    essay_ids = submit_essays(teacher, prompt_id, students)

    assert wait_for_event("scoring.finished") == {"course": course_id, "prompt": prompt_id}
    essays = call("submissions.list_submissions", prompt=prompt_id).results
    assert [(essay.student_name, essay.status) for essay in essays] == [
        (name, "done") for name in NAMES
    ]
    assert all(1 <= essay.scores[0].score <= 6 for essay in essays)

    alert = call("alerts.get_alert", wait_for_event("alert.raised")["alert"])
    assert alert.student == students[0].username
    call(
        "alert_handling.acknowledge_alert",
        alert.id,
        body=models.Acknowledgement(revision=alert.revision),
    )

    grades = [release_grade(teacher, *pair) for pair in zip(essay_ids, SCORES, strict=True)]
    assert [grade.scores[0].level for grade in grades] == ["Emerging"] * 2 + ["Secure"] * 2
    assert set(wait_for_event("grade.released")["submissions"]) <= set(essay_ids)
    assert teacher.send_request("prompts.delete_prompt", prompt_id).code == "grade_released"
    rows = call("gradebook.list_gradebook_rows", course_id).results
    assert tuple(row.cells[0].grade.points for row in rows) == SCORES
    (progress,) = call("progress.get_course_progress", course_id).rubrics
    assert progress.traits[0].means[0].mean == 4

    username = students[0].username
    export = admin.call_operation(
        "privacy.export_student", body=models.DataSubject(student=username)
    )
    assert export.student == NAMES[0] and DISCLOSURE in str(export.records.to_dict())
    erasure = admin.call_operation(
        "privacy.erase_student", body=models.ErasureRequest(student=username)
    )
    assert (erasure.essays, erasure.kept_mentions) == (1, [])
    assert teacher.send_request("submissions.get_submission", essay_ids[0]).code == "not_found"
    assert call("alerts.list_alerts").results == []
    roster = call("enrolments.list_enrolments", course_id, class_id=students[0].class_id).results
    assert roster == students[1:]

    requests = [(request.method, request.url) for request in admin.requests + teacher.requests]
    assert len(set(requests)) == len(requests)
    assert all(
        url.path.startswith("/api/v1/") and not float(url.params.get("wait", 0))
        for _, url in requests
    )
