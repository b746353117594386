"""Table and JSON formatting of the results of `grade`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from assessments.cli.grading import ScoredEssay
from corpora.tables.writer import Cell
from scoring.results import ASPECTS, Explanation

_SCORE_COLUMNS = ("score", "raw", "low", "high")
_EXPLANATION_COLUMNS = ("doubt", "typical", *ASPECTS, "reasons", "nearest")


def build_score_table(
    essays: Sequence[ScoredEssay], explain: bool, include_ranks: bool
) -> tuple[list[str], list[list[Cell]]]:
    """Return the header and rows. Columns of traits after the first have the trait as a prefix."""
    first_trait, *other_traits = essays[0].rubric
    columns: list[tuple[str | None, str]] = [
        (None, "id"),
        *((first_trait, name) for name in _SCORE_COLUMNS),
        (None, "flags"),
        (first_trait, "provisional"),
    ]
    if len({essay.row.prompt for essay in essays}) > 1:
        columns.append((None, "prompt"))
    if include_ranks:
        columns.append((None, "grade_next"))
    columns += [
        (trait, name) for trait in other_traits for name in (*_SCORE_COLUMNS, "provisional")
    ]
    if explain:
        columns += [(None, "words"), (None, "flag_reasons")]
        columns += [
            (trait, name) for trait in (first_trait, *other_traits) for name in _EXPLANATION_COLUMNS
        ]
    if any(essay.human_scores for essay in essays):
        columns += [(trait, "human_score") for trait in (first_trait, *other_traits)]
    if explain:
        columns += [(trait, "sentences") for trait in (first_trait, *other_traits)]
    header = [
        name if trait in (None, first_trait) else f"{trait}_{name}" for trait, name in columns
    ]
    rows = []
    for essay in essays:
        cells = {None: _build_essay_cells(essay)} | {
            trait: _build_trait_cells(essay, trait, explain) for trait in essay.rubric
        }
        rows.append([cells[trait].get(name) for trait, name in columns])
    return header, rows


def serialize_scored_essay(essay: ScoredEssay) -> dict[str, Any]:
    scores = {
        trait: asdict(score) | _build_point_cells(essay, trait)
        for trait, score in essay.result.scores.items()
    }
    return {
        "id": essay.row.id,
        "prompt": essay.row.prompt or None,
        "words": essay.result.words,
        "code": essay.result.code,
        "flags": [asdict(flag) for flag in essay.result.flags],
        "scores": scores,
        "grade_next": essay.grading_rank,
        "human_scores": {trait: _get_human_score(essay, trait) for trait in essay.human_scores},
    }


def _get_human_score(essay: ScoredEssay, trait: str) -> Cell:
    score = essay.human_scores.get(trait)
    return None if score is None else essay.get_display_value(trait, score)


def _build_essay_cells(essay: ScoredEssay) -> dict[str, Cell]:
    return {
        "id": essay.row.id,
        "prompt": essay.row.prompt,
        "flags": ";".join(flag.kind for flag in essay.result.flags),
        "flag_reasons": " ".join(flag.reason for flag in essay.result.flags),
        "words": essay.result.words,
        "grade_next": essay.grading_rank,
    }


def _build_point_cells(essay: ScoredEssay, trait: str) -> dict[str, Cell]:
    score = essay.result.scores[trait]
    return {
        name: essay.get_display_value(trait, getattr(score, name))
        for name in ("score", "low", "high")
    }


def _build_trait_cells(essay: ScoredEssay, trait: str, explain: bool) -> dict[str, Cell]:
    score = essay.result.scores.get(trait)
    cells = {"human_score": _get_human_score(essay, trait)}
    if score is None:
        return cells
    cells |= _build_point_cells(essay, trait)
    cells.update(raw=score.raw, provisional=score.provisional, doubt=round(score.doubt, 3))
    if explain and score.explanation:
        cells |= _build_explanation_cells(essay, trait, score.explanation)
    return cells


def _build_explanation_cells(
    essay: ScoredEssay, trait: str, explanation: Explanation
) -> dict[str, Cell]:
    def format_grade(value: float) -> str:
        display_value = essay.get_display_value(trait, value)
        return display_value if isinstance(display_value, str) else f"{display_value:g}"

    cells: dict[str, Cell] = {name: round(share, 3) for name, share in explanation.shares.items()}
    return cells | {
        "typical": round(explanation.typical, 3),
        "reasons": "; ".join(
            f"{reason.wording} ({reason.effect:+.2f})" for reason in explanation.reasons
        ),
        "sentences": "; ".join(
            f"{sentence.kind} {sentence.start}-{sentence.end} ({sentence.effect:+.2f})"
            for sentence in explanation.sentences
        ),
        "nearest": "; ".join(
            f"{neighbour.id} ({format_grade(neighbour.score)})" for neighbour in explanation.nearest
        ),
    }
