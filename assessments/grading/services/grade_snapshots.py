"""Snapshots of grading states, as released grades store them."""

from typing import Any

from assessments.grading.models import Grade
from assessments.grading.selectors.annotations import ReleasedAnnotation
from assessments.grading.selectors.grading_states import (
    GradingState,
    TraitGradingState,
    get_max_points,
)

SNAPSHOT_FIELDS = (
    "marks",
    "points",
    "out_of",
    "code",
    "label",
    "comment",
    "annotations",
    "reviewed",
)


def build_grade(grading_state: GradingState, annotations: list[ReleasedAnnotation]) -> Grade:
    """Return an unsaved snapshot of `grading_state`, which must have a total or a human code."""
    total = grading_state.total
    marks = [mark for mark in grading_state.marks if mark.value is not None] if total else []
    return Grade(
        submission=grading_state.essay,
        marks=[_serialize_mark(mark) for mark in marks],
        points=total.points if total else None,
        out_of=get_max_points(grading_state.rubric),
        code=grading_state.human_code,
        label=grading_state.pending_label,
        comment=grading_state.comment,
        annotations=annotations,
        reviewed=grading_state.is_settled,
    )


def _serialize_mark(mark: TraitGradingState) -> dict[str, Any]:
    trait = mark.trait
    level = None if mark.value is None else trait.get_score_level(mark.value)
    return {
        "trait_id": trait.pk,
        "trait": trait.name,
        "minimum": trait.minimum,
        "maximum": trait.maximum,
        "step": trait.step,
        "notation": trait.notation,
        "letters": trait.letters,
        "value": mark.value,
        "label": mark.label,
        "weight": trait.weight,
        "level": level.label if level else "",
        "descriptor": level.descriptor if level else "",
        "by_person": mark.human is not None,
    }


def have_same_snapshot(first: Grade, second: Grade) -> bool:
    return all(getattr(first, name) == getattr(second, name) for name in SNAPSHOT_FIELDS)
