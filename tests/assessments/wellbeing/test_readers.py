"""Tests that an alert's readers are fixed at creation and change only by an audited transfer."""

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from assessments.accounts.models.tokens import Scope
from assessments.accounts.services import tokens
from assessments.courses.models import JoinRequest
from assessments.courses.services import courses
from assessments.privacy.services import deletion
from assessments.wellbeing.models import Alert
from assessments.wellbeing.permissions import get_contacts, get_orphaned_alerts, get_visible_alerts
from assessments.wellbeing.services import contacts, screening
from assessments.wellbeing.services.alert_handling import acknowledge_alert, transfer_alert
from scoring.errors import InputError
from tests.support import factories
from tests.support.wellbeing_texts import DISCLOSURE, PLAN, SECOND_DISCLOSURE

PRIVATE_NOTE = "Spoke to the grandmother."


def get_readers(alert):
    return {user for user in User.objects.all() if get_visible_alerts(user).contains(alert)}


def close_account(user):
    user.is_active = False
    user.save()


def call_api(client, user, scopes=("alerts",), url="/api/v1/alerts/"):
    secret = tokens.create_token(user, "Test", scopes)
    return client.get(url, headers={"Authorization": f"Bearer {secret}"})


def test_contacts_fall_back_to_teachers_then_administrators(prompt, teacher):
    course, root = prompt.course, factories.make_user(superuser=True)
    counsellor = factories.make_user()
    factories.make_user(course=factories.make_course(), role="teacher")
    rater = factories.make_user(course=course, role="rater")

    def get_new_alert_readers():
        return get_readers(screening.raise_alert(factories.make_submission(prompt), rater))

    assert (get_contacts(course), get_new_alert_readers()) == ([teacher], {teacher, root})
    contacts.set_contact(course, counsellor)
    assert (get_contacts(course), get_new_alert_readers()) == ([counsellor], {counsellor, root})
    assert counsellor.username in contacts.get_student_notice(course)
    close_account(counsellor)
    assert (get_contacts(course), get_new_alert_readers()) == ([teacher], {teacher, root})
    teacher.enrolments.all().delete()
    assert (get_contacts(course), get_new_alert_readers()) == ([root], {root})


def test_contact_or_role_change_adds_no_reader(alert, teacher, student, counsellor, client):
    course = alert.course
    client.force_login(teacher)
    for contact in (teacher.pk, ""):
        client.post(reverse("course-wellbeing", args=[course.pk]), {"contact": contact})
        assert get_contacts(course) == [teacher]
        screening.screen_draft(alert.prompt, student, f"{DISCLOSURE} {PLAN}")
        assert not get_visible_alerts(teacher)
    teacher.enrolments.update(role="administrator")
    User.objects.filter(pk=teacher.pk).update(is_superuser=True, is_staff=True)
    assert get_readers(alert) == {counsellor}
    for name in ("alert", "alert-acknowledge", "alert-transfer"):
        assert client.post(reverse(name, args=[alert.pk])).status_code == 404


def test_new_disclosure_alerts_new_contact_without_earlier_notes(
    alert, teacher, student, counsellor
):
    acknowledge_alert(alert, counsellor, PRIVATE_NOTE)
    contacts.set_contact(alert.course, teacher)
    screening.screen_draft(alert.prompt, student, SECOND_DISCLOSURE)
    new_alert = get_visible_alerts(teacher).get()
    assert (new_alert.first_text, new_alert.events.count()) == (SECOND_DISCLOSURE, 0)
    assert list(get_visible_alerts(counsellor)) == [alert]


def test_admin_neither_shows_nor_deletes_alerts(alert, student, counsellor, client):
    acknowledge_alert(alert, counsellor, PRIVATE_NOTE)
    client.force_login(factories.make_user(superuser=True))
    for row in (alert, alert.events.get(), alert.readers.get()):
        prefix = f"admin:assessments_{row._meta.model_name}"
        assert not client.get(reverse(f"{prefix}_changelist")).context["cl"].result_count
        assert client.get(reverse(f"{prefix}_change", args=[row.pk])).status_code == 302
        assert client.get(reverse(f"{prefix}_add")).status_code == 403
    confirmation = {"post": "yes"}
    client.post(reverse("admin:auth_user_delete", args=[student.pk]), confirmation)
    client.post(reverse("admin:assessments_course_delete", args=[alert.course_id]), confirmation)
    assert get_visible_alerts(counsellor).get().course is None


def test_removed_teacher_stays_excluded_after_course_deletion(prompt, student, teacher):
    course = prompt.course
    colleague = factories.make_user(course=course, role="teacher")
    screening.screen_draft(prompt, student, DISCLOSURE)
    alert = Alert.objects.get()
    colleague.enrolments.update(role="student")
    assert get_readers(alert) == {teacher}
    deletion.delete_prompt(prompt, teacher)
    deletion.delete_course(course)
    assert get_readers(alert) == {teacher}


@pytest.mark.parametrize("remove_reader", [close_account, User.delete])
def test_administrator_transfers_orphaned_alert(
    alert, teacher, student, counsellor, client, remove_reader
):
    root = factories.make_user(superuser=True)
    with pytest.raises(InputError, match="only its readers"):
        transfer_alert(alert, root, root, "Curious.")
    remove_reader(counsellor)
    client.force_login(root)
    url = reverse("alert-transfer", args=[alert.pk])
    for page in (client.get(reverse("alerts")).text, client.get(url).text):
        assert "needs a new reader" in page
        assert "want to die" not in page
        assert "self-harm" not in page
    assert client.get(reverse("alert", args=[alert.pk])).status_code == 404
    for invalid in ({"recipient": student.pk, "reason": "Left."}, {"recipient": teacher.pk}):
        assert client.post(url, invalid).context["form"].errors

    response = client.post(url, {"recipient": teacher.pk, "reason": "She left."}, follow=True)
    assert "handed on to teacher" in response.text
    assert get_readers(alert) == {teacher}
    assert not get_orphaned_alerts(root)
    assert list(alert.events.values_list("kind", "actor", "recipient_name", "note")) == [
        ("transferred", root.pk, "teacher (teacher)", "She left.")
    ]


def test_api_lists_only_alerts_of_token_user(alert, teacher, counsellor, client):
    screening.screen_draft(alert.prompt, alert.student, f"{DISCLOSURE} {PLAN}")
    (result,) = call_api(client, counsellor).json()["results"]
    expected = {
        "id": alert.pk,
        "state": "unread",
        "kinds": ["self_harm"],
        "student": "student",
        "first_text": DISCLOSURE,
        "latest_text": f"{DISCLOSURE} {PLAN}",
    }
    assert {key: result[key] for key in expected} == expected
    assert call_api(client, teacher).json()["results"] == []
    assert call_api(client, alert.student).json()["results"] == []
    assert call_api(client, counsellor, url="/api/v1/alerts/?state=read").json()["results"] == []
    assert call_api(client, counsellor, set(Scope.values) - {"alerts"}).status_code == 403


def test_alert_lists_run_no_query_per_alert(prompt, teacher, client, django_assert_max_num_queries):
    for _ in range(20):
        screening.screen_draft(prompt, factories.make_user(course=prompt.course), DISCLOSURE)
    with django_assert_max_num_queries(10):
        page = call_api(client, teacher, url="/api/v1/alerts/?limit=15").json()
    assert len(page["results"]) == 15
    assert len(call_api(client, teacher, url=page["next"]).json()["results"]) == 5
    client.force_login(teacher)
    with django_assert_max_num_queries(19):
        assert client.get(reverse("alerts")).text.count("Waiting") == 20


def test_declined_join_request_preserves_account_with_alert(alert, student, counsellor):
    group = courses.get_or_create_class(alert.course, "7B")
    request = JoinRequest.objects.create(group=group, user=student, made_account=True)
    student.enrolments.all().delete()
    courses.decline_join_request(request)
    assert get_visible_alerts(counsellor).get().student == student


def test_new_disclosure_alerts_contact_without_access_to_first_alert(prompt, student, teacher):
    screening.screen_draft(prompt, student, DISCLOSURE)
    teacher.enrolments.update(role="rater")
    contacts.set_contact(prompt.course, teacher)
    screening.screen_draft(prompt, student, SECOND_DISCLOSURE)
    assert get_visible_alerts(teacher).get().first_text == SECOND_DISCLOSURE
