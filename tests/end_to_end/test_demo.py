"""The first run of `start` on an empty data directory, with real workers, in Chromium."""

import csv
import re

from tests.support.factories import build_essay_csv
from tests.support.installation import LocalInstallation

ESSAY = """The town should remove the dam. Repair would cost $3.2 million in local taxes, while a
state grant covers most of the price of removal. The herring would return, as they did in Corbin.

Some people say that the pond is part of our history, but forty homes below a cracked wall matter
more, and a stone pier could stay as a monument."""


def test_demo_workflow_from_first_start_to_export(open_browser, tmp_path):
    with LocalInstallation(tmp_path, {}) as site:
        site.start_process_group()
        site.wait_until_healthy()
        browser = open_browser(site.url)
        page = browser.page
        page.goto("/")
        browser.assert_accessible("login")
        browser.sign_in("admin", re.search(r"password: (\w+)", site.log)[1])
        browser.assert_accessible("home")
        browser.click_button_or_link("Demo: Grade 8 English")
        browser.wait_for_visible_text("model-written")

        browser.click_button_or_link("The dam at Alder Falls")
        browser.wait_for_visible_text(re.compile(r"likely \d"))
        page.locator("progress").wait_for(state="detached")
        browser.assert_accessible("essays")

        browser.click_button_or_link("Statistics")
        page.locator("dd.figure-value").first.wait_for()
        page.locator("progress").wait_for(state="detached")
        statistics = page.locator("dd.figure-value").all_inner_texts()
        assert 0.5 < float(statistics[0]) < 1
        assert 50 < int(statistics[1].removesuffix("%")) <= 100
        browser.assert_accessible("dashboard")
        assert page.evaluate("Chart.getChart(document.querySelector('canvas')).width") > 200

        browser.click_button_or_link("Essays")
        browser.click_button_or_link("Add one essay")
        page.get_by_label("Essay", exact=True).fill(ESSAY)
        browser.click_button_or_link("Submit the essay")
        page.get_by_role("tab", name="The machine's reasons").click()
        browser.wait_for_visible_text("Why this score")
        browser.assert_accessible("essay")

        page.goto("/")
        browser.click_button_or_link("Demo: Grade 8 English")
        browser.click_button_or_link("Import a table as new assignments")
        table = {"name": "bees.csv", "mimeType": "text/csv", "buffer": build_essay_csv()}
        page.get_by_label("Table").set_input_files(table)
        browser.click_button_or_link("Upload and preview")
        browser.wait_for_visible_text("36 new essays, 30 of them with a score")
        browser.assert_accessible("table-preview")
        browser.click_button_or_link("Import the table")
        browser.click_button_or_link("Open bees")
        browser.wait_for_visible_text(re.compile(r"likely \d"))
        with page.expect_download() as download:
            browser.click_button_or_link("Export all scores as CSV")
        rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
        assert [row["id"] for row in rows] == [f"e{number}" for number in range(36)]
        assert all(1 <= float(row["score"]) <= 6 for row in rows)
        assert "Traceback" not in site.log
