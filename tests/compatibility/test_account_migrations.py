"""Usernames in the frozen installation become account ids."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.compatibility.frozen import extract_installation, read_tables
from tests.support.installation import LocalInstallation
from tests.support.migration_state import RENAMED_TABLES

USERNAME, FORMER_USERNAME = "rater", "Simulated Ada"


def edit_frozen_database(path, account_id):
    """Attribute the rows of `FORMER_USERNAME` to an account, as if it had since been renamed."""
    alert = {"kind": "rater_drift", "text": f"{FORMER_USERNAME} has drifted up."}
    parameters = {
        "account_id": account_id,
        "username": USERNAME,
        "former": FORMER_USERNAME,
        "alerts": json.dumps([alert | {"rater": FORMER_USERNAME}]),
    }
    with closing(sqlite3.connect(path)) as database, database:
        for statement in (
            "UPDATE assessments_rating SET rater_id = :account_id WHERE rater_name = :former",
            "UPDATE assessments_standing SET suspended = 1 WHERE rater_name = :former",
            "UPDATE assessments_essaylease SET partner = :former",
            "UPDATE assessments_analysis SET alerts = :alerts",
            "UPDATE assessments_storedtext SET learner = :username WHERE id % 2",
        ):
            database.execute(statement, parameters)


def get_rows(tables, model):
    table = f"assessments_{model}"
    columns = tables.get(table) or tables[RENAMED_TABLES[table]]
    return {key: {name: values[key] for name, values in columns.items()} for key in columns["id"]}


class AccountUpgrade:
    def __init__(self, site):
        path = extract_installation(site.root_directory / "data") / "secondreader.sqlite3"
        usernames = read_tables(path)["auth_user"]["username"]
        self.account_ids = {name: pk for (pk,), name in usernames.items()}
        self.renamed_id = self.account_ids[FORMER_USERNAME] = self.account_ids[USERNAME]
        edit_frozen_database(path, self.renamed_id)
        self.before = read_tables(path)
        site.run_management_command("migrate", "--skip-checks")
        self.after = read_tables(path)

    def get_key(self, name):
        return self.account_ids.get(name, name)

    def pair_rows(self, model):
        before = get_rows(self.before, model)
        return [(before[key], row) for key, row in get_rows(self.after, model).items()]


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory):
    with LocalInstallation(tmp_path_factory.mktemp("accounts")) as site:
        yield AccountUpgrade(site)
    shutil.rmtree(site.root_directory)


@pytest.mark.parametrize("model", ["rating", "standing", "anchoranswer"])
def test_row_has_an_account_or_keeps_its_label(upgrade, model):
    rows = upgrade.pair_rows(model)
    for before, after in rows:
        key = upgrade.get_key(before["rater_name"])
        expected = (key, "") if isinstance(key, int) else (None, key)
        assert (after["rater_id"], after["rater_name"]) == expected
    assert {after["rater_id"] is None for _, after in rows} == {True, False}


def test_lease_references_the_first_reader(upgrade):
    rows = upgrade.pair_rows("essaylease")
    keys = [after["partner_id"] or after["partner_name"] for _, after in rows]
    assert keys == [upgrade.get_key(before["partner"]) for before, _ in rows]
    assert any(isinstance(key, int) for key in keys)


def test_resolved_score_reads_store_rater_keys(upgrade):
    key_types = set()
    for before, after in upgrade.pair_rows("resolvedscore"):
        expected = [[upgrade.get_key(name), value] for name, value in json.loads(before["reads"])]
        assert json.loads(after["reads"]) == expected
        key_types.update(type(key) for key, _ in expected)
    assert key_types == {int, str}


def test_analyses_store_rater_keys_and_unchanged_statistics(upgrade):
    alerts = []
    for before, after in upgrade.pair_rows("analysis"):
        expected = json.loads(before["content"])
        for entry in (*expected["raters"], *expected["pairs"]):
            for field in entry.keys() & {"rater", "first", "second"}:
                entry[field] = upgrade.get_key(entry[field])
        assert json.loads(after["content"]) == expected
        alerts += json.loads(after["alerts"])
    assert {"kind": "rater_drift", "text": "has drifted up.", "rater": upgrade.renamed_id} in alerts


def test_rater_statuses_under_two_usernames_are_merged(upgrade):
    suspensions = [
        row["suspended"]
        for row in get_rows(upgrade.after, "standing").values()
        if row["rater_id"] == upgrade.renamed_id
    ]
    assert suspensions == [True]


def test_learner_id_that_is_a_username_is_linked(upgrade):
    for before, after in upgrade.pair_rows("storedtext"):
        assert after["learner_account_id"] == upgrade.account_ids.get(before["learner"])
