"""Input texts for the feedback benchmarks."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.data import load_asap, load_summaries, read_rows
from scoring.feedback.config import FeedbackConfig
from scoring.task import Essay, Task
from scoring.text.analysis import analyse_text

ESSAYS_PER_PROMPT = 25
SUMMARIES_PER_SOURCE = 75
# Shorter chapters are only introductions to other chapters.
MIN_CHAPTER_WORDS = 900


@dataclass(frozen=True)
class EssayGroup:
    kind: str
    config: FeedbackConfig
    essays: list[Essay]


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in analyse_text(text).sentences]


def load_summary_groups(data_directory: Path, use_tuning_part: bool) -> list[EssayGroup]:
    """Return the summaries by source. The id's last digit assigns a quarter to the tuning part."""
    return [
        EssayGroup(
            "summaries",
            _build_config(essay_set.task),
            [
                essay
                for essay in essay_set.essays
                if (int(essay.id[-1], 16) % 4 == 0) == use_tuning_part
            ],
        )
        for essay_set in load_summaries(data_directory)
    ]


def load_essay_groups(data_directory: Path, use_tuning_part: bool) -> list[EssayGroup]:
    """Return a sample of each ASAP prompt: from folds 1-4 if `use_tuning_part`, else fold 0."""
    return [
        EssayGroup(
            "essays on a source" if essay_set.task.sources else "essays on an open prompt",
            _build_config(essay_set.task),
            random.Random(0).sample(
                essay_set.select_folds(range(1, 5) if use_tuning_part else [0]), ESSAYS_PER_PROMPT
            ),
        )
        for essay_set in load_asap(data_directory)
    ]


def load_student_groups(data_directory: Path, use_tuning_part: bool) -> list[EssayGroup]:
    return load_essay_groups(data_directory, use_tuning_part) + [
        EssayGroup(group.kind, group.config, group.essays[:SUMMARIES_PER_SOURCE])
        for group in load_summary_groups(data_directory, use_tuning_part)
    ]


def iterate_chapters(data_directory: Path, use_tuning_part: bool) -> Iterator[str]:
    for path in sorted((data_directory / "textbook").glob("*.txt"))[not use_tuning_part :: 2]:
        text = path.read_text("utf-8")
        if len(text.split()) >= MIN_CHAPTER_WORDS:
            yield text


def load_news(data_directory: Path, use_tuning_part: bool) -> list[str]:
    return [
        row["text"]
        for row in read_rows(data_directory / "lee" / "background.csv")[
            not use_tuning_part : 120 : 2
        ]
    ]


def _build_config(task: Task) -> FeedbackConfig:
    return FeedbackConfig(task.prompt, task.sources)
