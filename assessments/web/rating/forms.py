"""The form in which a rater scores an essay."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.http import HttpRequest

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import ConditionCode, Submission
from assessments.grading.services.grading_drafts import DraftStore
from assessments.ratings.services.ratings import CODES, RatingValue
from assessments.web.rules import get_request_user
from assessments.web.workspace.levels import TraitRow
from assessments.web.workspace.screen import GradingScreen

# A scale with more points gets a number input.
MAX_RADIO_BUTTONS = 13


def format_read(trait: Trait, mark: RatingValue) -> str:
    """Return the display label of a rater's score or code."""
    if isinstance(mark, str):
        return ConditionCode(mark).label.capitalize()
    return trait.format_score(mark) if trait.rater_scale == trait.scale else f"{mark:g}"


class RatingForm(forms.Form):
    """A score for each trait, on the rater scale, or one code for all traits."""

    code = forms.ChoiceField(
        choices=[(code.value, code.label.capitalize()) for code in CODES], required=False
    )

    def __init__(
        self,
        traits: Sequence[Trait],
        initial_marks: Mapping[str, RatingValue | None] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.traits = traits
        for trait in traits:
            field = self.fields[f"trait{trait.pk}"] = _build_score_field(trait)
            field.required = not ("code" in self.fields and self.data.get("code"))
            if isinstance(mark := (initial_marks or {}).get(str(trait.pk)), int | float):
                field.initial = f"{mark:.12g}"
            elif mark:
                self.initial["code"] = mark

    def get_score_fields(self) -> list[forms.BoundField]:
        return [self[f"trait{trait.pk}"] for trait in self.traits]

    def build_screen(self, request: HttpRequest, essay: Submission, key: str) -> GradingScreen:
        """Return the workspace for rating `essay`. `key` distinguishes the user's drafts of it."""
        fields = zip(self.traits, self.get_score_fields(), strict=True)
        rows = [TraitRow(trait, field, is_read=True) for trait, field in fields]
        rubric = list(essay.prompt.traits.all())
        has_total = rubric == list(self.traits) and all(
            row.scale == row.trait.scale for row in rows
        )
        store = DraftStore(essay, get_request_user(request), key)
        return GradingScreen(request, self, rows, rubric if has_total else (), store)

    def get_marks(self) -> dict[Trait, RatingValue]:
        data = self.cleaned_data
        return {trait: data.get("code") or data[f"trait{trait.pk}"] for trait in self.traits}


def _build_score_field(trait: Trait) -> forms.Field:
    scale = trait.rater_scale
    if scale.size > MAX_RADIO_BUTTONS:
        return forms.FloatField(
            label=f"{trait.name}, {scale}", min_value=scale.minimum, max_value=scale.maximum
        )
    return forms.TypedChoiceField(
        label=trait.name,
        coerce=float,
        choices=[(f"{point:.12g}", format_read(trait, point)) for point in scale.points],
        widget=forms.RadioSelect,
    )
