"""Delivery to a receiver on loopback: signatures, retries, refusals and isolation."""

import shutil
import ssl
import subprocess
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db.models.functions import Now
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from assessments.core import signals
from assessments.integrations.jobs import webhook_delivery
from assessments.integrations.models.webhooks import WebhookDelivery, WebhookEndpoint
from assessments.integrations.services import deliveries, endpoints, signing, transport
from assessments.integrations.services.transport import resolve_host
from assessments.jobs import runner, threads
from assessments.jobs.models import Job
from tests.support import factories
from tests.support.webhook_receiver import run_receiver

EVENT = "grade.withdrawn"


@pytest.fixture
def endpoint(subscribe):
    return subscribe(EVENT)


@pytest.fixture
def send_event(prompt):
    def send_withdrawal():
        essay = factories.make_submission(prompt)
        signals.grades_withdrawn.send(None, prompt=prompt, submission_ids=[essay.pk])

    return send_withdrawal


def run_next_attempt():
    """Skip the backoff, run the deliveries, and return the newest."""
    Job.objects.filter(kind="webhook").update(due_at=Now())
    runner.run_due_jobs(["webhook"])
    return WebhookDelivery.objects.last()


def get_delay_seconds():
    return (Job.objects.get(kind="webhook").due_at - timezone.now()).total_seconds()


def test_retries_last_a_day_and_keep_the_message(endpoint, receiver, send_event):
    receiver.status_code, receiver.response_body = 500, b"marmalade"
    send_event()
    delays = []
    while (delivery := run_next_attempt()).state == "pending":
        delays.append(get_delay_seconds())
    assert delays == sorted(delays) and 24 < sum(delays) / 3600 < 29
    assert (delivery.state, delivery.error, len(delivery.attempts)) == ("failed", "http_status", 9)
    assert "marmalade" not in str(vars(delivery))

    receiver.status_code = 204
    assert deliveries.redeliver_undelivered(endpoint) == 1
    assert run_next_attempt().state == "delivered"
    assert len(receiver.get_events(endpoint.secret)) == 10
    assert {request.headers["webhook-id"] for request in receiver.requests} == {delivery.message_id}
    assert len({request.body for request in receiver.requests}) == 1
    assert not Job.objects.filter(kind="webhook").exists()
    assert WebhookEndpoint.objects.get().failing_since is None


@pytest.mark.parametrize(("header", "expected"), [("600", 600), ("9" * 5000, 3600), ("soon", 5)])
def test_retry_after_lengthens_the_backoff(endpoint, receiver, send_event, header, expected):
    receiver.status_code, receiver.response_headers = 429, {"Retry-After": header}
    send_event()
    run_next_attempt()
    assert get_delay_seconds() == pytest.approx(expected, abs=4)


def test_redirects_and_proxy_variables_are_ignored(endpoint, receiver, send_event, monkeypatch):
    with run_receiver() as other:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{other.server_port}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        receiver.status_code, receiver.response_headers = 307, {"Location": other.url}
        send_event()
        assert run_next_attempt().error == "redirect"
    assert (len(receiver.requests), other.connection_count) == (1, 0)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "2130706433"])
def test_private_address_gets_no_connection(teacher, receiver, send_event, monkeypatch, host):
    # The system's resolver maps each of these hosts to loopback, without DNS.
    monkeypatch.setattr(transport, "resolve_host", resolve_host)
    endpoints.create_endpoint(teacher, f"http://{host}:{receiver.server_port}/", [EVENT])
    send_event()
    assert run_next_attempt().error == "private_address"
    assert receiver.connection_count == 0


def test_changed_url_loses_its_permission(endpoint, receiver, send_event):
    send_event()
    endpoints.change_endpoint(endpoint, target_url=f"{receiver.url}/other")
    assert run_next_attempt().error == "private_address"
    assert receiver.connection_count == 0


def test_tls_uses_the_checked_address_and_verifies_the_name(
    subscribe, dns_records, tmp_path, monkeypatch
):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lms.invalid"
    extension = ("-addext", "subjectAltName=DNS:lms.invalid")
    command = ["openssl", *options.split(), *extension, "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    dns_records.update({"lms.invalid": ["127.0.0.1"], "other.invalid": ["127.0.0.1"]})
    with run_receiver(context) as receiver:

        def deliver_to_host(host):
            url = f"https://{host}:{receiver.server_port}/hook?key=1"
            deliveries.send_test_event(subscribe(EVENT, url=url))
            return run_next_attempt().error

        assert deliver_to_host("lms.invalid") == "tls"
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert deliver_to_host("other.invalid") == "tls"
        assert deliver_to_host("unknown.invalid") == "dns"
        assert deliver_to_host("lms.invalid") == ""
    (request,) = receiver.requests
    assert request.headers["host"] == f"lms.invalid:{receiver.server_port}"
    assert request.path == "/hook?key=1"


def test_timeout_bounds_a_response_that_never_ends(endpoint, receiver, send_event, monkeypatch):
    def write_endless_header(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while not receiver.may_respond.wait(0.02):
            handler.wfile.write(b"a")

    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 0.5)
    receiver.may_respond.clear()
    receiver.write_response = write_endless_header
    send_event()
    assert run_next_attempt().error == "timeout"


def test_closed_connection_is_retried(endpoint, receiver, send_event):
    receiver.write_response = lambda handler: None
    send_event()
    delivery = run_next_attempt()
    assert (delivery.state, delivery.error) == ("pending", "connection")


def test_slow_receiver_occupies_one_thread(transactional_db, subscribe, receiver, send_event):
    with run_receiver() as slow_receiver:
        slow_receiver.may_respond.clear()
        slow, fast = subscribe(EVENT, url=slow_receiver.url), subscribe(EVENT)
        for _ in range(threads.MAX_THREADS + 1):
            send_event()
        slow_thread, *fast_threads = threads.dispatch_jobs()
        for thread in fast_threads:
            thread.join()
        assert len(receiver.get_events(fast.secret)) == threads.MAX_THREADS + 1
        assert slow_receiver.wait_for_event(slow.secret, EVENT)
        assert len(slow_receiver.requests) == 1
        slow_receiver.may_respond.set()
        slow_thread.join()
    assert set(WebhookDelivery.objects.values_list("state", flat=True)) == {"delivered"}


def test_rotation_overlaps_for_a_day(endpoint, receiver, send_event):
    endpoints.rotate_secret(endpoint)
    new_secret = signing.derive_secret(endpoint.secret_salt)
    send_event()
    run_next_attempt()
    assert new_secret != endpoint.secret
    assert receiver.get_events(new_secret) == receiver.get_events(endpoint.secret) != []
    WebhookEndpoint.objects.update(rotated_at=timezone.now() - timedelta(hours=25))
    send_event()
    run_next_attempt()
    assert len(receiver.get_events(new_secret)) == 2
    with pytest.raises(WebhookVerificationError):
        Webhook(endpoint.secret).verify(receiver.requests[1].body, receiver.requests[1].headers)


def test_changed_secret_key_is_reported(endpoint, receiver, send_event, settings):
    settings.SECRET_KEY = "another key"
    send_event()
    assert (run_next_attempt().error, receiver.requests) == ("secret_key_changed", [])
    endpoints.rotate_secret(endpoint)
    assert run_next_attempt().state == "delivered"


@pytest.mark.parametrize(("status_code", "expected"), [(410, "gone"), (503, "failing")])
def test_dead_receiver_is_disabled(endpoint, receiver, send_event, status_code, expected):
    WebhookEndpoint.objects.update(failing_since=timezone.now() - timedelta(days=6))
    receiver.status_code = status_code
    send_event()
    send_event()
    assert (run_next_attempt().state, len(receiver.requests)) == ("cancelled", 1)
    assert WebhookEndpoint.objects.get().state == expected
    send_event()
    assert WebhookDelivery.objects.count() == 2


def test_crashing_handler_fails_the_delivery_visibly(endpoint, send_event, monkeypatch):
    send_event()
    with monkeypatch.context() as patch:
        patch.setattr(webhook_delivery, "post_message", None)
        run_next_attempt()
        delivery = run_next_attempt()
    assert (delivery.state, delivery.error) == ("failed", "internal")
    deliveries.redeliver_message(delivery)
    assert run_next_attempt().state == "delivered"


def test_deleted_endpoint_gets_nothing(endpoint, receiver, send_event):
    send_event()
    endpoint.delete()
    assert run_next_attempt() is None
    assert (receiver.requests, Job.objects.filter(kind="webhook").count()) == ([], 0)


def test_log_expires_after_thirty_days(endpoint, send_event):
    send_event()
    WebhookDelivery.objects.update(created_at=timezone.now() - timedelta(days=31))
    send_event()
    signals.maintenance_started.send(None)
    assert Job.objects.get(kind="webhook").subject_id == WebhookDelivery.objects.get().pk


def test_restored_backup_holds_events_until_enabled(
    transactional_db, endpoint, receiver, send_event, settings, tmp_path, monkeypatch
):
    endpoints.pause_endpoints_if_restored()
    assert WebhookEndpoint.objects.get().is_enabled
    monkeypatch.setattr("assessments.management.commands.backup._dump_postgres", lambda path: None)
    call_command("backup", tmp_path / "backup")
    settings.DATA_DIR = shutil.copytree(tmp_path / "backup", tmp_path / "restored")
    endpoints.pause_endpoints_if_restored()
    send_event()
    assert (run_next_attempt().state, receiver.requests) == ("pending", [])
    endpoints.set_enabled(endpoint, True)
    endpoints.pause_endpoints_if_restored()
    assert run_next_attempt().state == "delivered"
