"""Alert and password-reset mail, delivered by SMTP to a server on loopback."""

import email
import email.policy
import re
import socket
from datetime import timedelta

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.db.models import F
from django.urls import reverse

from assessments.accounts.models.sign_in_codes import MAIL_CODE
from assessments.jobs import runner
from assessments.jobs.models import Job
from assessments.privacy.services import deletion
from assessments.wellbeing.models import ALERT_MAIL, Alert
from assessments.wellbeing.services import contacts, screening
from assessments.wellbeing.services.alert_handling import acknowledge_alert
from config.mail import parse_mailer_url
from tests.support import factories
from tests.support.plagiarism_texts import submit_as_student
from tests.support.wellbeing_texts import DISCLOSURE, PLAN

# aiosmtpd warns of a login without TLS, and of its own use of a deprecated attribute.
pytestmark = pytest.mark.filterwarnings(
    "ignore:Requiring AUTH while not requiring TLS", "ignore:Session.login_data is deprecated"
)


class RecordingHandler:
    def __init__(self):
        self.messages = []
        self.rejected_addresses = set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.rejected_addresses:
            return "550 Mailbox unavailable"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.SMTP))
        return "250 OK"


def check_credentials(server, session, envelope, mechanism, credentials):
    return AuthResult(success=tuple(credentials) == (b"school", b"p@ss:word"), handled=False)


@pytest.fixture(autouse=True)
def smtp(settings):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    handler = RecordingHandler()
    options = {"authenticator": check_credentials, "auth_required": True, "auth_require_tls": False}
    controller = Controller(handler, "127.0.0.1", port, ready_timeout=60, **options)
    controller.start()
    settings.EMAIL_URL = f"smtp://school:p%40ss%3Aword@127.0.0.1:{port}"
    settings.MAILERS = {"default": parse_mailer_url(settings.EMAIL_URL)}
    yield handler
    controller.stop()


def deliver_mail():
    runner.run_maintenance()
    runner.run_due_jobs([ALERT_MAIL])


def test_alerts_share_one_mail_without_text_or_name(prompt, counsellor, smtp):
    essays = [submit_as_student(prompt, DISCLOSURE) for _ in range(2)]
    deliver_mail()
    deliver_mail()
    (message,) = smtp.messages
    assert message["To"] == counsellor.email
    body = message.get_content()
    assert "2 pieces" in body
    assert "/alerts/" in body
    for private in ("want to die", "share their work", essays[0].student.username):
        assert private not in f"{message['Subject']} {body}"


def test_typing_sends_one_follow_up_per_interval(alert, student, counsellor, smtp):
    deliver_mail()
    added_text = f" {PLAN} Nobody else knows about them."
    for length in range(1, len(added_text) + 1):
        screening.screen_draft(alert.prompt, student, DISCLOSURE + added_text[:length])
        runner.run_due_jobs([ALERT_MAIL])
    deliver_mail()
    assert len(smtp.messages) == 2
    assert "More has been written" in smtp.messages[1].get_content()
    assert "tablets" not in smtp.messages[1].get_content()

    Alert.objects.update(mail_due_at=F("mail_due_at") - timedelta(minutes=10))
    deliver_mail()
    assert len(smtp.messages) == 3

    acknowledge_alert(alert, counsellor)
    screening.screen_draft(alert.prompt, student, f"{DISCLOSURE}{added_text} Goodbye.")
    runner.run_due_jobs([ALERT_MAIL])
    assert len(smtp.messages) == 4


def test_mail_goes_to_original_recipient_after_course_deletion(alert, teacher, counsellor, smtp):
    contacts.set_contact(alert.course, teacher)
    deletion.delete_prompt(alert.prompt, teacher)
    deletion.delete_course(alert.course)
    runner.run_due_jobs([ALERT_MAIL])
    assert [message["To"] for message in smtp.messages] == [counsellor.email]


def test_orphaned_alert_is_mailed_to_administrators(alert, counsellor, smtp):
    root = factories.make_user(superuser=True)
    root.email = "root@school.example"
    root.save()
    counsellor.delete()
    deliver_mail()
    (message,) = smtp.messages
    assert message["To"] == root.email
    assert "hand it on" in message.get_content()


def test_rejected_address_is_retried_without_blocking_other_mail(alert, counsellor, smtp):
    smtp.rejected_addresses = {counsellor.email}
    other_prompt = factories.make_prompt()
    other_teacher = factories.make_user(course=other_prompt.course, role="teacher")
    other_teacher.email = "other@school.example"
    other_teacher.save()
    submit_as_student(other_prompt, DISCLOSURE)
    deliver_mail()
    assert [message["To"] for message in smtp.messages] == [other_teacher.email]

    Job.objects.filter(kind=ALERT_MAIL).update(state="failed", attempts=3)
    smtp.rejected_addresses = set()
    deliver_mail()
    assert [message["To"] for message in smtp.messages] == [other_teacher.email, counsellor.email]


def test_reset_mail_link_sets_password(counsellor, client, smtp, settings):
    client.post(reverse("forgotten"), {"name": counsellor.email})
    runner.run_due_jobs([MAIL_CODE])
    (message,) = smtp.messages
    assert (message["To"], message["From"]) == (counsellor.email, settings.DEFAULT_FROM_EMAIL)
    url = re.search(rf"{re.escape(settings.SITE_URL)}(\S+code=\S+)", message.get_content())[1]
    password = "eleven orchard hives"
    client.post(url, {"new_password1": password, "new_password2": password})
    counsellor.refresh_from_db()
    assert counsellor.check_password(password)
