"""A form's score fields as the rubric's clickable levels, and their running total."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, TypedDict

from django import forms

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import ConditionCode
from assessments.assignments.selectors.rubrics import get_counted_traits
from assessments.grading.selectors.grading_states import SuggestedScore, compute_total
from corpora.schemas.rubric_levels import Level
from scoring.scale import Scale


class ScoreOption(NamedTuple):
    value: str
    label: str
    is_checked: bool
    # True if it lies in the machine's interval.
    is_likely: bool


class ScoreBand(NamedTuple):
    """A level of a scale whose score is typed. Choosing it enters `midpoint`."""

    level: Level
    label: str
    minimum: float
    maximum: float
    midpoint: str


class RunningTotal(TypedDict):
    label: str
    note: str


@dataclass(frozen=True)
class TraitRow:
    trait: Trait
    field: forms.BoundField
    # True if `field` is on `trait.rater_scale`, and False if it is on `trait.scale`.
    is_read: bool = False
    suggestion: SuggestedScore | None = None

    @property
    def scale(self) -> Scale:
        return self.trait.rater_scale if self.is_read else self.trait.scale

    @cached_property
    def has_levels(self) -> bool:
        return bool(self.trait.levels)

    @cached_property
    def option_groups(self) -> list[tuple[Level | None, list[ScoreOption]]]:
        """The radio buttons, grouped by level. Empty if the score is typed."""
        get_level = self.trait.get_level if self.is_read else self.trait.get_score_level
        low, high = (self.suggestion.low, self.suggestion.high) if self.suggestion else (1, 0)
        options = [
            ScoreOption(value, label, value == self.field.value(), low <= float(value) <= high)
            for value, label in getattr(self.field.field.widget, "choices", ())
        ]
        groups = groupby(options, lambda option: get_level(float(option.value)))
        return [(level, list(group)) for level, group in groups]

    @property
    def bands(self) -> list[ScoreBand]:
        scale, source = self.scale, self.trait.rater_scale

        def convert_rating(rating: float) -> float:
            if self.trait.resolution == Trait.Resolution.SUM:
                fraction = (rating - source.minimum) / (source.maximum - source.minimum)
                rating = scale.minimum + fraction * (scale.maximum - scale.minimum)
            return scale.round_to_point(rating)

        bands = []
        for level in self.trait.levels:
            low, high = convert_rating(level.minimum), convert_rating(level.maximum)
            label = "–".join(f"{value:g}" for value in dict.fromkeys((low, high)))
            midpoint = scale.round_to_point((low + high) / 2)
            bands.append(ScoreBand(level, label, low, high, f"{midpoint:.12g}"))
        return bands

    def parse_score(self, text: str) -> float | None:
        """Return the score that `text` denotes, or None if it is empty or out of range."""
        try:
            value = self.field.field.clean(text)
        except forms.ValidationError:
            return None
        return value if isinstance(value, float) and self.scale.is_in_range(value) else None


def compute_running_total(
    rubric: Sequence[Trait], rows: Sequence[TraitRow], values: Mapping[str, str]
) -> RunningTotal:
    """Return the total of the form `values` so far. An empty `rubric` gives only the progress."""
    if values.get("code") in ConditionCode.values:
        return {"label": "No score", "note": ConditionCode(values["code"]).label}
    scores = {row.trait: row.parse_score(values.get(row.field.name, "")) for row in rows}
    missing_count = sum(score is None for score in scores.values())
    note = f"{missing_count} to score" if missing_count else "Total"
    counted = get_counted_traits(rubric) if rubric else []
    entered_scores = {trait: scores[trait] for trait in counted if scores.get(trait) is not None}
    # A sum grows from zero, and a mean covers only the scored traits.
    is_sum = all(trait.notation == Trait.Notation.POINTS for trait in counted)
    partial = {trait: score or 0 for trait, score in scores.items()} if is_sum else entered_scores
    total = compute_total(rubric, partial) if entered_scores else None
    return {"label": total.label if total else "–", "note": note}
