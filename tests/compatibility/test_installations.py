"""A released installation migrates without loss, and its stored models reproduce their results.

These tests use only commands, HTTP and SQL, so renaming Python code does not affect them.
"""

import json
import re
import shutil
import urllib.parse
import urllib.request

import pytest

from tests.compatibility.frozen import (
    ENCODER_TOLERANCE,
    MINIMAL_INSTALLATION,
    TOLERANCE,
    assert_same_scores,
    export_all_scores,
    extract_installation,
    find_differences,
    read_model_files,
    read_tables,
)
from tests.support.installation import LocalInstallation, wait_until
from tests.support.migration_state import RENAMED_TABLES

# The frozen "table.column"s whose values a migration converts or moves. Each such migration has a
# test of its own. A column that is only renamed needs no entry.
CONVERTED_COLUMNS = {
    "assessments_alert.draft",
    "assessments_alert.submission_id",
    "assessments_analysis.alerts",
    "assessments_analysis.content",
    "assessments_anchoranswer.rater_name",
    "assessments_essaylease.partner",
    "assessments_feedbacksettings.muted_critics",
    "assessments_grade.marks",
    "assessments_rating.rater_name",
    "assessments_resolvedscore.reads",
    "assessments_standing.rater_name",
}
# Django rewrites these when a model is renamed.
MODEL_REGISTRY_TABLES = {"auth_permission", "django_content_type"}
FROZEN_TABLE_COUNT = 72


class UpgradedInstallation:
    """The complete installation, migrated, with its waiting essays scored and its pages served."""

    def __init__(self, site):
        self.url = site.url
        self.data_directory = extract_installation(site.root_directory / "data")
        self.results = json.loads((self.data_directory / "results.json").read_text())
        database_path = self.data_directory / "secondreader.sqlite3"
        self.frozen_tables = read_tables(database_path)
        self.frozen_model_files = read_model_files(self.data_directory)
        site.run_management_command("migrate", "--skip-checks")
        self.migrated_tables = read_tables(database_path)
        self.scores = export_all_scores(site)
        site.start_process_group("--only", "web")
        wait_until(site.get_health_status, "the web server")

    def call_api(self, path, body):
        headers = {
            "Authorization": f"Bearer {self.results['token']}",
            "Content-Type": "application/json",
        }
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/v1/{path}", data, headers)
        with urllib.request.urlopen(request) as response:
            return json.loads(response.read().decode().replace(self.url, "http://localhost"))

    def sign_in(self, username):
        """Return a function that fetches a page as this user."""
        opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())

        def fetch_page(path, form=None):
            data = form and urllib.parse.urlencode(form).encode()
            with opener.open(f"{self.url}{path}", data) as response:
                assert form is None or "/login/" not in response.url, "The password was refused."
                return response.read().decode()

        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', fetch_page("/login/"))[1]
        credentials = {"username": username, "password": self.results["password"]}
        fetch_page("/login/", credentials | {"csrfmiddlewaretoken": token})
        return fetch_page


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    with LocalInstallation(tmp_path_factory.mktemp("upgraded")) as site:
        yield UpgradedInstallation(site)
    shutil.rmtree(site.root_directory)


def test_no_row_or_value_is_lost(upgraded):
    assert len(upgraded.frozen_tables) == FROZEN_TABLE_COUNT
    changed_columns = set()
    for table, frozen_columns in upgraded.frozen_tables.items():
        columns = upgraded.migrated_tables[RENAMED_TABLES.get(table, table)]
        frozen_keys = next(iter(frozen_columns.values())).keys()
        assert frozen_keys, f"{table} is empty in the frozen installation."
        assert frozen_keys <= next(iter(columns.values())).keys(), f"{table} has lost rows."
        for name, values in frozen_columns.items() if table not in MODEL_REGISTRY_TABLES else ():
            added_columns = (columns[added] for added in columns.keys() - frozen_columns.keys())
            candidates = [columns[name]] if name in columns else added_columns
            if not any(values.items() <= candidate.items() for candidate in candidates):
                changed_columns.add(f"{table}.{name}")
    assert not changed_columns - CONVERTED_COLUMNS


def test_every_method_reproduces_frozen_scores(upgraded):
    assert_same_scores(upgraded.scores, (upgraded.data_directory / "scores.csv").read_text())


@pytest.mark.parametrize("subject", ["short texts", "prompts", "class"])
def test_api_reproduces_frozen_responses_without_retraining(upgraded, subject):
    calls = [call for call in upgraded.results["calls"] if call["subject"] == subject]
    assert calls
    differences = []
    for call in calls:
        response = upgraded.call_api(call["path"], call["body"])
        tolerance = TOLERANCE if call["body"] is None else ENCODER_TOLERANCE
        differences += find_differences(response, call["response"], tolerance, call["path"])
    # The essays that were waiting are scored now, and their reasons are grouped by construct.
    assert not [line for line in differences if "/explanation/reasons" not in line]
    assert read_model_files(upgraded.data_directory) == upgraded.frozen_model_files


def test_student_signs_in_and_reads_the_released_grade(upgraded):
    tables = upgraded.frozen_tables
    (essay_id,) = tables["assessments_secondlook"]["submission_id"].values()
    page = upgraded.sign_in("ben")(f"/essays/{essay_id}/report/")
    assert "Comment 1: très bien." in page
    assert re.search(r">3 of 6<.*>1\.5 of 3<", page, re.DOTALL)


def test_teacher_signs_in_and_reads_the_alerts_and_the_grades(upgraded):
    fetch_page = upgraded.sign_in("teacher")
    alerts = upgraded.frozen_tables["assessments_alert"]
    pages = [fetch_page(f"/alerts/{alert_id}/") for alert_id in alerts["id"].values()]
    assert any("Worth a conversation." in page for page in pages)
    assert any("kill myself" in page for page in pages)
    (prompt_id,) = set(alerts["prompt_id"].values())
    assert "Núñez" in fetch_page(f"/prompts/{prompt_id}/grades/")


def test_minimal_installation_reproduces_frozen_scores(tmp_path):
    data_directory = extract_installation(tmp_path / "data", MINIMAL_INSTALLATION)
    frozen_model_files = read_model_files(data_directory)
    scores = LocalInstallation(tmp_path, {"ENCODER": "none"}).run_management_command(
        "export_scores", "--wait"
    )
    assert_same_scores(scores, (data_directory / "scores.csv").read_text())
    assert read_model_files(data_directory) == frozen_model_files
