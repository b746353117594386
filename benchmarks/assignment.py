"""The teacher workflow in Chromium, from a zip of 120 ASAP essays to the gradebook.

The simulated teacher enters ASAP's resolved scores, and navigates only by the pages' controls.
"""

import argparse
import csv
import random
import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from playwright.sync_api import sync_playwright

from benchmarks.data import SCORE, EssaySet, load_asap
from scoring.psychometrics.agreement import compute_qwk
from tests.support.browser import BrowserSession
from tests.support.document_samples import build_essay_docx, build_essay_pdf, build_zip
from tests.support.installation import LocalInstallation
from tests.support.workspace import wait_for_workspace

ESSAY_COUNT = 120
MAX_CALIBRATION_ESSAYS = 60


def run(data_directory: Path, arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks assignment")
    parser.add_argument("--prompt", default="1", help="ASAP's number for it")
    prompt_name = parser.parse_args(arguments).prompt
    selected_set = next(
        essay_set for essay_set in load_asap(data_directory) if essay_set.name == prompt_name
    )
    with (
        tempfile.TemporaryDirectory() as directory,
        LocalInstallation(Path(directory)) as site,
        sync_playwright() as playwright,
    ):
        site.start_process_group("--no-demo")
        site.wait_until_healthy()
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        password = re.findall(r"password: (\w+)", site.log)[0]
        teacher = SimulatedTeacher(
            BrowserSession(chromium, site.url).sign_in("admin", password), selected_set
        )
        teacher.create_assignment()
        teacher.upload_essays()
        teacher.calibrate_model()
        teacher.accept_rest()
        teacher.review_held_essays()
        teacher.export_gradebook()
    for step, seconds in teacher.step_seconds.items():
        print(f"{step:48}{median(seconds):6.2f} s (median of {len(seconds)})")


def _extract_letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


class SimulatedTeacher:
    def __init__(self, browser: Any, essays: EssaySet) -> None:
        self.browser, self.page, self.task = browser, browser.page, essays.task
        self.essays = random.Random(0).sample(essays.essays, ESSAY_COUNT)
        self.step_seconds: dict[str, list[float]] = defaultdict(list)
        self.graded_ids: set[str] = set()

    @contextmanager
    def time_step(self, step: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.step_seconds[step].append(time.perf_counter() - started)

    def create_assignment(self) -> None:
        scale = self.task.traits[0].scale
        self.browser.click_button_or_link("New course")
        self.page.get_by_label("Name").fill("English")
        self.browser.click_button_or_link("Create the course")
        self.browser.click_button_or_link("New assignment")
        field_values = {
            "Title": "Essay",
            "Prompt": self.task.prompt,
            "paste": "".join(self.task.sources),
        }
        for label, value in field_values.items():
            self.page.get_by_label(label).fill(value)
        self.page.get_by_label("Rubric to use").select_option("empty")
        self.page.get_by_label("From", exact=True).fill(f"{scale.minimum:g}")
        self.page.get_by_label("To", exact=True).fill(f"{scale.maximum:g}")
        self.browser.click_button_or_link("Create the assignment")

    def upload_essays(self) -> None:
        formats = [("docx", build_essay_docx), ("pdf", build_essay_pdf)] * (ESSAY_COUNT // 2)
        files = {
            f"writer_{essay.id}_{number}_essay.{suffix}": build_document([essay.text])
            for number, (essay, (suffix, build_document)) in enumerate(
                zip(self.essays, formats, strict=True)
            )
        }
        self.browser.click_button_or_link("Upload essays")
        zip_file = {"name": "canvas.zip", "mimeType": "application/zip", "buffer": build_zip(files)}
        self.page.get_by_label("Files").set_input_files(zip_file)
        with self.time_step("Upload, until the preview shows"):
            self.browser.click_button_or_link("Upload and preview")
            self.browser.wait_for_visible_text(f"{ESSAY_COUNT} to save")
        with self.time_step("Save, until the first essay to grade"):
            self.browser.click_button_or_link(f"Save {ESSAY_COUNT} essays")
            self.browser.click_button_or_link("Grade some yourself")
            self.browser.wait_for_visible_text("Grade this essay")

    def grade_current_essay(self) -> None:
        displayed_letters = _extract_letters(self.page.locator("#essay-text").inner_text())
        essay = next(
            candidate
            for candidate in self.essays
            if _extract_letters(candidate.text) == displayed_letters
        )
        self.graded_ids.add(essay.id)
        wait_for_workspace(self.page)
        self.page.keyboard.type(f"{essay.scores[SCORE]:g}")
        with self.time_step("Enter, until the next essay"), self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def calibrate_model(self) -> None:
        while len(self.graded_ids) < MAX_CALIBRATION_ESSAYS:
            self.grade_current_essay()
            with self.time_step("Then until the retrained model's verdict"):
                self.browser.wait_for_visible_text("Can the machine be trusted?")
            may_stop = self.page.get_by_role("link", name="Go on to review").count()
            if may_stop or len(self.graded_ids) % 10 == 0:
                print(" ".join(self.page.locator(".trust").inner_text().split()), flush=True)
            if may_stop:
                return

    def accept_rest(self) -> None:
        """Accept the remaining scores unread, if the model is offered and has not passed."""
        offer = self.page.get_by_role("link", name="Accept the rest…")
        if offer.count() and not self.page.locator(".trust.trusted").count():
            offer.click()
            with self.time_step("Accept the rest"), self.page.expect_navigation():
                self.browser.click_button_or_link("Accept the rest")

    def count_held_essays(self) -> int:
        self.browser.click_button_or_link("Grades")
        self.page.locator("progress").wait_for(state="detached")
        return int(self.page.locator("dd.figure-value").nth(1).inner_text())

    def review_held_essays(self) -> None:
        calibration_count = len(self.graded_ids)
        while held_count := self.count_held_essays():
            self.browser.click_button_or_link("Review them")
            for _ in range(held_count):
                self.grade_current_essay()
        print(
            f"Graded {calibration_count} blind, "
            f"and reviewed {len(self.graded_ids) - calibration_count} held back."
        )

    def export_gradebook(self) -> None:
        with self.time_step("Release"), self.page.expect_navigation():
            self.browser.click_button_or_link(f"Release {ESSAY_COUNT} grades")
        with self.time_step("Gradebook"), self.page.expect_download() as download:
            self.browser.click_button_or_link("CSV for Canvas")
        rows = list(csv.DictReader(download.value.path().read_text().splitlines()))[1:]
        exported = {row["ID"]: float(row["Essay"]) for row in rows}
        assert all(
            exported[e.id] == e.scores[SCORE] for e in self.essays if e.id in self.graded_ids
        )
        machine_graded = [essay for essay in self.essays if essay.id not in self.graded_ids]
        agreement = compute_qwk(
            [exported[e.id] for e in machine_graded], [e.scores[SCORE] for e in machine_graded]
        )
        print(
            f"Exported {len(rows)}. QWK of the {len(machine_graded)} that nobody read: "
            f"{agreement or 0:.3f}"
        )
