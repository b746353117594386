"""The demo's essays as files of a Moodle download."""

import csv
from dataclasses import dataclass
from importlib.resources import files

from tests.support import document_samples

DEMO = files("assessments") / "demo"


@dataclass(frozen=True)
class DemoEssay:
    name: str
    text: str
    score: str


def load_demo_essays():
    with (DEMO / "essays.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    scored = (row for row in rows if row["overall1"].isdigit())
    return [DemoEssay(row["student"], row["text"], row["overall1"]) for row in scored]


def build_moodle_path(name, number, file):
    return f"{name}_{700 + number}_assignsubmission_file/{file}"


def build_moodle_files(essays):
    """Return file contents by Moodle path, alternating between DOCX and PDF."""
    formats = [
        ("essay.docx", document_samples.build_essay_docx),
        ("essay.pdf", document_samples.build_essay_pdf),
    ]
    return {
        build_moodle_path(essay.name, number, formats[number % 2][0]): formats[number % 2][1](
            essay.text.split("\n\n")
        )
        for number, essay in enumerate(essays)
    }
