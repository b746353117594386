"""The recipes in docs/deployment.md: several machines, HTTPS, logs, metrics and backup."""

import io
import json
import re
import shutil
import ssl
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import suppress
from datetime import timedelta

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db.models.functions import Now
from prometheus_client.parser import text_string_to_metric_families

from assessments.assignments.services import submissions
from assessments.automated_scoring.models.scores import MachineScore
from assessments.jobs.models import Job, Worker
from tests.support.backups import restore_backup
from tests.support.commands import parse_rows_by_id
from tests.support.factories import import_table, submit_essay_batch
from tests.support.installation import ROOT, LocalInstallation, find_free_port, wait_until

# The shipped Caddyfile, bound to loopback and with a local certificate authority.
LOOPBACK_CADDYFILE = """{{
    admin off
    auto_https disable_redirects
    default_bind 127.0.0.1
    local_certs
    skip_install_trust
}}
import {}
"""


def test_two_hosts_train_once_and_produce_equal_scores(site, prompt, tmp_path):
    environment = {**site.environment, "LOG_LEVEL": "INFO", "LOG_FORMAT": "json"}
    queues = ("--only", "worker", "--queue", "scoring", "--queue", "training")
    with (
        LocalInstallation(tmp_path / "first", environment) as first,
        LocalInstallation(tmp_path / "second", environment) as second,
    ):
        first.start_process_group(*queues)
        second.start_process_group(*queues)
        wait_until(lambda: Worker.objects.count() == 4, "four workers")
        import_table(prompt)
        wait_until(lambda: '"score:' in first.log + second.log, "the scores")

        # Kill the host that scored the table, so that the other one scores the duplicate.
        scorer = first if '"score:' in first.log else second
        scorer.kill_process_group(scorer.started_processes[0])
        site.start_process_group("--only", "sweeper")
        original = prompt.submissions.get(external_id="e35")
        duplicate = submissions.create_submission(prompt, original.text)
        wait_until(duplicate.machine_scores.exists, "a score")
        wait_until(lambda: '"score:' in first.log and '"score:' in second.log, "both logs")
    fields = ("score", "raw", "low", "high", "doubt", "explanation")
    assert (
        duplicate.machine_scores.values(*fields).get()
        == original.machine_scores.values(*fields).get()
    )
    assert prompt.versions.count() == 1

    lines = [line for host in (first, second) for line in host.log.splitlines()]
    events = [json.loads(line) for line in lines if not line.startswith("The worker is running")]
    assert [event["job"] for event in events if event.get("job", "").startswith("train")] == [
        f"train:{prompt.pk}"
    ]
    assert any(event["name"] == "celery.app.trace" for event in events), "No message arrived."
    assert "pollen" not in str(lines)


def test_https_proxy_serves_login_with_hsts_and_secure_cookies(tmp_path):
    caddy = shutil.which("caddy") or pytest.skip("Caddy is not installed")
    site_url = f"https://localhost:{find_free_port()}"
    (tmp_path / "Caddyfile").write_text(LOOPBACK_CADDYFILE.format(ROOT / "deploy" / "Caddyfile"))
    with LocalInstallation(tmp_path, {"SITE_URL": site_url}) as site:
        site.run_management_command("check", "--deploy", "--fail-level", "WARNING")
        site.start_process_group("--only", "web")
        environment = {
            "SITE_URL": site_url,
            "UPSTREAM": f"127.0.0.1:{site.port}",
            "HOME": str(tmp_path),
        }
        with subprocess.Popen([caddy, "run"], cwd=tmp_path, env=environment) as proxy:
            try:
                wait_until(site.get_health_status, "the web server", poll_interval=0.2)
                authority = wait_until(lambda: next(tmp_path.rglob("root.crt"), None), "Caddy")
                cookies = urllib.request.HTTPCookieProcessor()
                tls_context = ssl.create_default_context(cafile=authority)
                opener = urllib.request.build_opener(
                    cookies, urllib.request.HTTPSHandler(context=tls_context)
                )

                def fetch_login_page():
                    with suppress(urllib.error.URLError):
                        return opener.open(f"{site_url}/").read().decode()

                form = {
                    "csrfmiddlewaretoken": re.search(
                        r'token" value="(\w+)', wait_until(fetch_login_page, "TLS")
                    )[1],
                    "username": "admin",
                    "password": re.search(r"password: (\w+)", site.log)[1],
                }
                body, origin = urllib.parse.urlencode(form).encode(), {"Origin": site_url}
                home = opener.open(urllib.request.Request(f"{site_url}/login/", body, origin))
                page = home.read().decode()
            finally:
                proxy.terminate()
    assert "Sign out" in page
    assert "Demo" not in page
    assert "max-age=31536000" in home.headers["Strict-Transport-Security"]
    assert {cookie.name for cookie in cookies.cookiejar if cookie.secure} == {
        "csrftoken",
        "sessionid",
    }


def test_metrics_report_queue_age_failures_and_timings(site, trained_prompt):
    submit_essay_batch(trained_prompt, [("late", "Bees."), ("broken", "Bees.")])
    Job.objects.filter(submission__external_id="late").update(due_at=Now() - timedelta(minutes=9))
    Job.objects.filter(kind="score", submission__external_id="broken").update(state="failed")
    site.start_process_group("--only", "sweeper", "--metrics-port", site.port)
    wait_until(lambda: "is running" in site.log, "the sweeper")
    text = urllib.request.urlopen(f"{site.url}/metrics").read().decode()
    metrics = {
        (sample.name.removeprefix("secondreader_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert 540 <= metrics["queue_age_seconds", "score"] < 900
    assert metrics["jobs", "score", "failed"] == 1
    assert metrics["workers", "scoring"] == 0
    assert metrics["recent_jobs", "score"] == 36
    assert metrics["run_seconds", "train", "0.5"] > 0


def test_restored_backup_reproduces_scores(transactional_db, trained_prompt, tmp_path):
    # Queued but not scored, so that the restored copy has to use its stored model.
    submissions.create_submission(
        trained_prompt, trained_prompt.submissions.get(external_id="e35").text, external_id="new"
    )
    call_command("backup", tmp_path / "data", stdout=io.StringIO())
    with pytest.raises(CommandError, match="already there"):
        call_command("backup", tmp_path / "data")

    with restore_backup(tmp_path) as copy:
        rows = parse_rows_by_id(copy.run_management_command("export_scores", "--wait"))
    before = MachineScore.objects.get(submission__external_id="e35")
    assert float(rows["new"]["raw"]) == pytest.approx(before.raw, abs=1e-4)
    assert (len(rows), rows["new"]["model_version"]) == (37, "1")
    assert (tmp_path / "data" / "secret-key").read_text() == settings.SECRET_KEY
