"""Inputs for a class of a given size: CommonLit summaries, TalkMoves turns and Mohler answers."""

import random
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from string import ascii_lowercase

from benchmarks.data import load_summaries, read_rows
from corpora.tables.writer import Cell, iter_csv_lines
from tests.support import document_samples

RATER_COUNT = 12
MESSAGES_PER_STUDENT = 5

# Seconds, by interface and step.
Timings = dict[tuple[str, str], float]


def build_csv(header: str, rows: Iterable[Sequence[Cell]]) -> bytes:
    return "".join(iter_csv_lines(header.split(), rows)).encode()


class SweepInputs:
    def __init__(self, data_directory: Path, student_count: int) -> None:
        self.data_directory, self.student_count = data_directory, student_count
        essay_set = load_summaries(data_directory)[0]
        self.source = essay_set.task.sources[0]
        essays = sorted(essay_set.essays, key=lambda essay: essay.id)
        self.texts = [essay.text.encode("ascii", "ignore").decode() for essay in essays]
        self.scores = [min(max(round(essay.scores["content"] + 3), 1), 6) for essay in essays]

    @cached_property
    def names(self) -> list[str]:
        rng = random.Random(0)
        words = ["".join(rng.choices(ascii_lowercase, k=7)) for _ in range(2 * self.student_count)]
        return [f"{first} {last}".title() for first, last in zip(*[iter(words)] * 2, strict=True)]

    def build_document_zip(self) -> bytes:
        """Return a zip with one DOCX or PDF file per student."""
        writers = {
            "docx": document_samples.build_essay_docx,
            "pdf": document_samples.build_essay_pdf,
        }
        formats = list(writers.items())
        files = {
            f"{name}.{formats[n % 2][0]}": formats[n % 2][1]([self.texts[n]])
            for n, name in enumerate(self.names)
        }
        return document_samples.build_zip(files)

    def build_essay_table(self, rows: slice, graded: bool = True) -> bytes:
        selected = list(zip(range(len(self.texts)), self.texts, self.scores, strict=True))[rows]
        return build_csv(
            "id text score", ((f"e{n}", t, s if graded else "") for n, t, s in selected)
        )

    def generate_ratings(self) -> list[tuple[int, str, int]]:
        """Return two synthetic (essay index, rater name, score) rows per student."""
        rng = random.Random(0)
        return [
            (n, f"Rater {rater}", min(max(self.scores[n] + rng.choice((-1, 0, 0, 1)), 1), 6))
            for n in range(self.student_count)
            for rater in rng.sample(range(RATER_COUNT), 2)
        ]

    @cached_property
    def messages(self) -> list[dict[str, str]]:
        """Labelled messages: half for training, and half for prediction."""
        rows = read_rows(self.data_directory / "classroom_talk" / "messages.csv")
        return random.Random(0).sample(rows, 2 * MESSAGES_PER_STUDENT * self.student_count)

    @cached_property
    def answers(self) -> list[dict[str, str]]:
        return read_rows(self.data_directory / "mohler" / "responses.csv")[: self.student_count]
