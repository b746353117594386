"""Courses, classes, enrolments, accounts and sign-in codes."""

from django.contrib.auth.models import User

from assessments.accounts.models.tokens import IdempotencyRecord
from assessments.assignments.permissions.access import get_visible_prompts
from assessments.courses.services import code_redemption, courses
from tests.support import factories
from tests.support.fixtures.api import ApiTestClient

ANA = {"first_name": "Ana", "last_name": "Diaz", "platform_username": "u1", "class_name": "9A"}
BEN = {"first_name": "Ben", "last_name": "Okoro", "platform_username": "u2", "class_name": "9B"}


def enrol_students(api, course, *students):
    return api.post(f"courses/{course.pk}/students/", {"students": students})["results"]


def test_sending_a_roster_again_updates_it(api, course):
    ana, ben = enrol_students(api, course, ANA, BEN)
    assert (ana["username"], ben["username"]) == ("ana.diaz", "ben.okoro")
    (moved,) = enrol_students(api, course, ANA | {"class_name": "9B", "student_number": "7"})
    assert moved == ana | {"class_id": ben["class_id"], "student_number": "7"}
    url = f"courses/{course.pk}/enrolments/"
    assert api.get(f"{url}?class_id={ben['class_id']}")["results"] == [moved, ben]
    assert api.get(f"{url}?platform_username=u2")["results"] == [ben]
    assert [row["username"] for row in api.get(f"{url}?role=teacher")["results"]] == ["teacher"]


def test_roster_with_a_repeated_identifier_enrols_nobody(api, course):
    body = {"students": [ANA, BEN | {"platform_username": "U1"}]}
    assert '"u1"' in api.post(f"courses/{course.pk}/students/", body, 400)["detail"]
    assert not course.get_student_enrolments().exists()


def test_another_courses_class_is_refused_everywhere(api, course, prompt):
    (ana,) = enrol_students(api, course, ANA)
    other = {"class_id": courses.get_or_create_class(factories.make_course(), "9A").pk}
    for method, url, body in (
        ("POST", f"courses/{course.pk}/students/", {"students": [BEN], **other}),
        ("PATCH", f"enrolments/{ana['id']}/", other),
        ("PATCH", f"prompts/{prompt.pk}/", {"title": "Changed", "classes": [other]}),
        ("GET", f"courses/{course.pk}/gradebook/?class_id={other['class_id']}", None),
        ("POST", f"prompts/{prompt.pk}/release/?class_id={other['class_id']}", None),
    ):
        assert api.get_refusal_code(method, url, body) == "unknown_class"
    assert api.get(f"prompts/{prompt.pk}/")["title"] == prompt.title


def test_prompt_is_set_for_classes_with_their_own_dates(api, course, prompt):
    ana, ben = enrol_students(api, course, ANA, BEN)
    url, classes = (
        f"prompts/{prompt.pk}/",
        [{"class_id": ana["class_id"], "due_at": "2020-03-01T09:00:00Z"}],
    )
    assert api.patch(url, {"classes": classes})["classes"] == classes
    assert api.patch(url, {"title": "Renamed"})["classes"] == classes
    assert not get_visible_prompts(User.objects.get(pk=ben["account"])).exists()
    rows = api.get(f"courses/{course.pk}/gradebook/")["results"]
    assert [row["cells"][0]["status"] for row in rows] == ["overdue", "not_set"]
    assert api.get_refusal_code("PATCH", url, {"classes": classes * 2}) == "invalid"
    assert api.patch(url, {"classes": []})["classes"] == []


def test_each_roster_refusal_has_its_own_code(api, course, prompt, teacher):
    (ana,) = enrol_students(api, course, ANA)
    url, own_id = f"courses/{course.pk}/", teacher.enrolments.get().pk
    api.patch(f"enrolments/{ana['id']}/", {"exempt_from_machine": True})
    factories.make_submission(prompt, student_id=ana["account"])
    requests = {
        "class_exists": ("POST", f"{url}classes/", {"name": "9A"}),
        "class_not_empty": ("DELETE", f"classes/{ana['class_id']}/"),
        "course_not_empty": ("DELETE", url),
        "last_teacher": ("DELETE", f"enrolments/{own_id}/"),
        "student_exempt": ("DELETE", f"enrolments/{ana['id']}/"),
        "unknown_colleague": (
            "POST",
            f"{url}colleagues/",
            {"colleague": "ana.diaz", "role": "rater"},
        ),
        "already_enrolled": (
            "POST",
            f"{url}colleagues/",
            {"colleague": "teacher", "role": "rater"},
        ),
        "unknown_student": (
            "POST",
            "submissions/",
            {"prompt": prompt.pk, "student": "x", "text": "A"},
        ),
    }
    assert [api.get_refusal_code(*request) for request in requests.values()] == list(requests)


def test_course_is_changed_and_deleted(api):
    url = f"courses/{api.post('courses/', {'name': 'Art'}, 201)['id']}/"
    api.patch(url, {"name": "Music", "time_zone": "Europe/Berlin"})
    assert "Time zone" in api.patch(url, {"time_zone": "Mars"}, 400)["detail"]
    assert [api.get(url)[key] for key in ("name", "time_zone")] == ["Music", "Europe/Berlin"]
    api.delete(url)
    api.get(url, 404)


def test_join_request_is_approved(api, course):
    group = api.post(f"courses/{course.pk}/classes/", {"name": "9A"}, 201)
    code = api.post(f"classes/{group['id']}/join-code/")["join_code"]
    courses.create_join_request(courses.get_class_by_join_code(code), factories.make_user("cy"))
    (request,) = api.get(f"courses/{course.pk}/join-requests/")["results"]
    api.post(f"join-requests/{request['id']}/decision/", {"approved": True}, 204)
    assert course.get_student_enrolments().get(group=group["id"]).user.username == "cy"
    api.delete(f"classes/{group['id']}/join-code/")
    assert api.get(f"courses/{course.pk}/classes/")["results"] == [group]


def test_sign_in_codes_set_a_password_and_are_never_stored(api, course, client):
    ana, ben = enrol_students(api, course, ANA, BEN)
    courses.enrol_user(factories.make_course(), User.objects.get(pk=ben["account"]), "student")
    url = f"courses/{course.pk}/sign-in-codes/"
    (slip,) = api.post(url, **{"Idempotency-Key": "k"})["results"]
    assert slip["code"] not in str(list(IdempotencyRecord.objects.values()))
    assert "new_password1" in client.get(slip["url"]).text
    assert code_redemption.redeem_code(slip["code"], factories.PASSWORD).pk == ana["account"]
    assert api.post(url)["results"] == []
    assert api.post(f"accounts/{ana['account']}/sign-in-code/")["username"] == "ana.diaz"
    # Ben is also in another teacher's course, so a code would grant access to that course.
    api.post(f"accounts/{ben['account']}/sign-in-code/", status=404)


def test_only_an_administrator_invites_staff_and_closes_accounts(api, student):
    administrator = factories.make_user(superuser=True)
    admin_api, url = ApiTestClient(administrator), f"accounts/{student.pk}/"
    sam = {"first_name": "Sam", "last_name": "Lee", "email": "sam@example.org", "role": "teacher"}
    api.post("accounts/", sam, 403)
    assert admin_api.post("accounts/", sam, 201)["username"] == "sam.lee"
    assert admin_api.get_refusal_code("POST", "accounts/", sam) == "email_taken"
    api.patch(url, {"is_active": False}, 403)
    assert api.patch(url, {"first_name": "Kim"})["is_active"]
    admin_api.patch(url, {"is_active": False})
    assert User.objects.filter(first_name="Kim", is_active=False).get() == student
    own_url = f"accounts/{administrator.pk}/"
    assert admin_api.get_refusal_code("PATCH", own_url, {"is_active": False}) == "own_account"
