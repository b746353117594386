"""The demo's essays, split into graded and new ones."""

import csv
from importlib.resources import files
from statistics import fmean

DEMO = files("assessments") / "demo"
SOURCE = DEMO / "source.md"

with (DEMO / "essays.csv").open(encoding="utf-8", newline="") as file:
    ROWS = [row for row in csv.DictReader(file) if row["overall2"].isdigit()]

TEXTS = {row["id"]: row["text"] for row in ROWS}
SCORES = {row["id"]: fmean([int(row["overall1"]), int(row["overall2"])]) for row in ROWS}
UNGRADED_IDS = list(TEXTS)[::4]
GRADED_IDS = [essay_id for essay_id in TEXTS if essay_id not in UNGRADED_IDS]


def get_text_rows(ids):
    return [(essay_id, TEXTS[essay_id]) for essay_id in ids]


def get_graded_rows(ids):
    return [(essay_id, TEXTS[essay_id], SCORES[essay_id]) for essay_id in ids]
