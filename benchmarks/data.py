"""Loaders that convert the public essay data sets to tasks and essays."""

import csv
import zlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mode

from scoring.scale import Scale
from scoring.task import Essay, Task, Trait

SCORE = "score"
FOLD_COUNT = 5
GERMAN_TRAITS = (
    *("grammar", "orthography", "vocabulary_range", "vocabulary_control"),
    *("coherence", "sociolinguistic"),
)
ELLIPSE_TRAITS = ("cohesion", "syntax", "vocabulary", "phraseology", "grammar", "conventions")


@dataclass(frozen=True)
class EssaySet:
    name: str
    task: Task
    essays: list[Essay]
    # The test fold of each essay id.
    folds: dict[str, int]

    def select_folds(self, folds: Collection[int]) -> list[Essay]:
        return [essay for essay in self.essays if self.folds[essay.id] in folds]

    def split_train_test(self, fold: int) -> tuple[list[Essay], list[Essay]]:
        """Return the training essays and the test essays, with `fold` as the test fold."""
        return self.select_folds(set(range(FOLD_COUNT)) - {fold}), self.select_folds([fold])


def strip_scores(essay: Essay) -> Essay:
    return replace(essay, scores={}, ratings={})


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def load_asap(data_directory: Path) -> list[EssaySet]:
    """Load ASAP's eight prompts, with resolved scores, both ratings and the standard folds."""
    rows = read_rows(data_directory / "asap" / "essays.csv")
    essay_sets = []
    for prompt in read_rows(data_directory / "asap" / "prompts.csv"):
        prompt_rows = [row for row in rows if row["prompt"] == prompt["prompt"]]
        scale = Scale(float(prompt["min"]), float(prompt["max"]))
        essays = [
            Essay(
                row["id"],
                row["text"],
                {SCORE: float(row["score"])},
                {SCORE: (float(row["rater1"]), float(row["rater2"]))},
            )
            for row in prompt_rows
        ]
        folds = {row["id"]: int(row["fold"]) for row in prompt_rows}
        essay_sets.append(
            EssaySet(prompt["prompt"], _build_task(prompt, Trait(SCORE, scale)), essays, folds)
        )
    return essay_sets


def load_asap_traits(data_directory: Path) -> list[EssaySet]:
    """Load ASAP++: the ASAP essays with their trait scores instead of the holistic score."""
    scores = {
        row["id"]: {name: float(cell) for name, cell in list(row.items())[2:] if cell}
        for row in read_rows(data_directory / "asap" / "traits.csv")
    }
    essay_sets = []
    for essay_set in load_asap(data_directory):
        essays = [Essay(e.id, e.text, scores[e.id]) for e in essay_set.essays if scores.get(e.id)]
        if essays:
            task = replace(essay_set.task, traits=_infer_traits(essays))
            essay_sets.append(replace(essay_set, task=task, essays=essays))
    return essay_sets


def load_summaries(data_directory: Path) -> list[EssaySet]:
    """Load CommonLit's summaries. The scale's step is 0.01 because the scores are standardised."""
    rows = read_rows(data_directory / "summaries" / "essays.csv")
    traits = [Trait(name, Scale(-2, 5, 0.01)) for name in ("content", "wording")]
    essay_sets = []
    for prompt in read_rows(data_directory / "summaries" / "prompts.csv"):
        essays = [
            Essay(row["id"], row["text"], {trait.name: float(row[trait.name]) for trait in traits})
            for row in rows
            if row["prompt"] == prompt["prompt"]
        ]
        essay_sets.append(
            EssaySet(prompt["title"], _build_task(prompt, *traits), essays, _assign_folds(essays))
        )
    return essay_sets


def load_german(data_directory: Path) -> EssaySet:
    """Load MERLIN's German learner texts. The first trait is the CEFR level."""
    names = (SCORE, *GERMAN_TRAITS)
    essays = [
        Essay(row["id"], row["text"], {name: float(row[name]) for name in names if row[name]})
        for row in read_rows(data_directory / "german" / "essays.csv")
    ]
    return EssaySet(
        "German", Task(_infer_traits(essays), language="de"), essays, _assign_folds(essays)
    )


def load_ellipse(data_directory: Path, trait_names: Collection[str] = (SCORE,)) -> list[EssaySet]:
    """Load ELLIPSE's prompts, sorted by title. The title stands in for the prompt's text.

    The prompts at even indices are the tuning split, and the others are the report split.
    """
    rows = read_rows(data_directory / "ellipse" / "essays.csv")
    traits = tuple(Trait(name, Scale(1, 5, 0.5)) for name in trait_names)
    essay_sets = []
    for title in sorted({row["prompt"] for row in rows}):
        prompt_rows = [row for row in rows if row["prompt"] == title]
        essays = [
            Essay(row["id"], row["text"], {name: float(row[name]) for name in trait_names})
            for row in prompt_rows
        ]
        year = mode(int(row["school_year"]) for row in prompt_rows)
        task = Task(traits, title, school_year=year)
        essay_sets.append(EssaySet(title, task, essays, _assign_folds(essays)))
    return essay_sets


def _build_task(prompt: dict[str, str], *traits: Trait) -> Task:
    sources = (prompt["source_text"],) if prompt["source_text"].strip() else ()
    return Task(traits, prompt["prompt_text"], sources)


def _infer_traits(essays: list[Essay]) -> tuple[Trait, ...]:
    """Return traits whose scales span the observed scores, for data sets that state no scale."""
    scores_by_trait: dict[str, set[float]] = {}
    for essay in essays:
        for name, score in essay.scores.items():
            scores_by_trait.setdefault(name, set()).add(score)
    return tuple(
        Trait(name, Scale(min(scores), max(scores))) for name, scores in scores_by_trait.items()
    )


def _assign_folds(essays: list[Essay]) -> dict[str, int]:
    return {essay.id: zlib.crc32(essay.id.encode()) % FOLD_COUNT for essay in essays}
