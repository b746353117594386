"""Forms for a rubric's details, and for one row of the grid editor."""

from collections.abc import Iterator
from typing import Any

from django import forms

from assessments.assignments.models.prompts import (
    MAX_DESCRIPTION_CHARACTERS,
    MAX_DESCRIPTOR_CHARACTERS,
    MAX_LABEL_CHARACTERS,
    MAX_LEVELS,
    MAX_WEIGHT,
    MIN_WEIGHT,
    Trait,
)
from assessments.assignments.models.rubrics import Rubric
from assessments.web.fields import LongTextField
from corpora.schemas.letters import LetterScale
from corpora.schemas.rubric_headings import parse_letter_heading, parse_numeric_heading
from corpora.schemas.rubric_levels import Level
from scoring.errors import InputError
from scoring.scale import Scale

# The values of a `TraitForm`, with a list of cells under "levels". Each has `LEVEL_PARTS`.
type Row = dict[str, Any]

LEVEL_PARTS = ("scores", "label", "descriptor")
STEP_CHOICES = {"1": "Points", "0.5": "Half points"}
NOTATION_CHOICES = {
    Trait.Notation.PERCENT.value: "Percentage",
    Trait.Notation.LETTERS.value: "Letters",
}
RATER_FIELDS = ("rater_minimum", "rater_maximum", "rater_step", "resolution")
COPIED_FIELDS = ("name", "kind", "is_mechanics", "is_overall", *RATER_FIELDS)
# A longer scale gets no empty cell for each of its points.
MAX_OFFERED_POINTS = 13


class RubricForm(forms.ModelForm[Rubric]):
    description = LongTextField(2, MAX_DESCRIPTION_CHARACTERS, required=False)
    genre = forms.ChoiceField(
        choices=[("", "Any writing"), *Rubric.Genre.choices],
        required=False,
        help_text="It decides what feedback on drafts looks for.",
    )

    class Meta:
        model = Rubric
        fields = ("title", "genre", "description")


class TraitForm(forms.Form):
    uid = forms.UUIDField(required=False, widget=forms.HiddenInput)
    name = forms.CharField(label="Trait", max_length=100)
    weight = forms.FloatField(initial=1, min_value=MIN_WEIGHT, max_value=MAX_WEIGHT)
    kind = forms.ChoiceField(choices=[("", "Not set"), *Trait.Kind.choices], required=False)
    minimum = forms.FloatField(label="From", initial=1, min_value=-10_000, max_value=10_000)
    maximum = forms.FloatField(label="To", initial=4, min_value=-10_000, max_value=10_000)
    letters = forms.CharField(label="Lowest first", initial="F, D, C, B, A", max_length=300)
    description = LongTextField(1, MAX_DESCRIPTION_CHARACTERS, label="Guidance", required=False)
    is_mechanics = forms.BooleanField(
        label="Students exempt from mechanics skip it", required=False
    )
    is_overall = forms.BooleanField(label="It is the whole grade by itself", required=False)
    # The scoring plan and imports set these. The editor only preserves them.
    rater_minimum = forms.FloatField(required=False, widget=forms.HiddenInput)
    rater_maximum = forms.FloatField(required=False, widget=forms.HiddenInput)
    rater_step = forms.FloatField(required=False, widget=forms.HiddenInput)
    resolution = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["empty_permitted"] = False
        super().__init__(*args, **kwargs)
        self._add_scale_field()
        self._add_level_fields()

    def _add_scale_field(self) -> None:
        value = str(
            self.data.get(self.add_prefix("scale"), "")
            if self.is_bound
            else self.initial.get("scale", "1")
        )
        is_step = value.isascii() and value.replace(".", "", 1).isdecimal()
        steps = STEP_CHOICES | ({value: f"Steps of {value}"} if is_step else {}) | STEP_CHOICES
        self.fields["scale"] = forms.ChoiceField(choices=steps | NOTATION_CHOICES, initial="1")
        # The fields of the other scale types are hidden, so they must not be required.
        for name in ("minimum", "maximum"):
            self.fields[name].required = not self.is_bound or is_step
        self.fields["letters"].required = not self.is_bound or value == Trait.Notation.LETTERS

    def _add_level_fields(self) -> None:
        cells = self.initial.get("levels", [])[:MAX_LEVELS]
        self._level_count = len(cells)
        if self.is_bound:
            names = (self.add_prefix(f"scores_{index}") for index in range(MAX_LEVELS))
            self._level_count = sum(name in self.data for name in names)
            cells = [{}] * self._level_count
        for index, cell in enumerate(cells):
            fields = (
                forms.CharField(max_length=100, required=False),
                forms.CharField(max_length=MAX_LABEL_CHARACTERS, required=False),
                LongTextField(4, MAX_DESCRIPTOR_CHARACTERS, required=False),
            )
            placeholders = ("Score", "Level name", "What earns it")
            for part, field, placeholder in zip(LEVEL_PARTS, fields, placeholders, strict=True):
                field.initial, field.widget.attrs["placeholder"] = cell.get(part), placeholder
                field.label = f"{placeholder}, level {index + 1}"
                self.fields[f"{part}_{index}"] = field

    def get_level_fields(self) -> Iterator[dict[str, forms.BoundField]]:
        for index in range(self._level_count):
            yield {part: self[f"{part}_{index}"] for part in LEVEL_PARTS}

    def clean_letters(self) -> tuple[str, ...]:
        try:
            raw_letters = self.cleaned_data["letters"]
            return LetterScale.parse(raw_letters).names if self.fields["letters"].required else ()
        except InputError:
            raise forms.ValidationError("Give each grade once, with commas between.") from None

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self.trait = self._build_scaled_trait()
            scale = self.trait.rater_scale
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        levels = []
        for index in range(self._level_count):
            scores, label, descriptor = (self.cleaned_data[f"{p}_{index}"] for p in LEVEL_PARTS)
            if not (label or descriptor):
                continue
            if level := _parse_scores(scores, scale, self.trait.letters):
                levels.append(Level(level.minimum, level.maximum, label, descriptor))
            else:
                points = ", ".join(self.trait.letters) or scale
                message = f"Give a score or a range of the scale ({points}), or remove this level."
                self.add_error(f"scores_{index}", message)
        for name in COPIED_FIELDS:
            setattr(self.trait, name, self.cleaned_data[name])
        self.trait.uid = self.cleaned_data["uid"] or self.trait.uid
        self.trait.weight = self.cleaned_data["weight"]
        self.trait.resolution = self.trait.resolution or Trait.Resolution.MEAN
        self.trait.set_levels(self.cleaned_data["description"], levels)

    def _build_scaled_trait(self) -> Trait:
        """Return a trait with only the cleaned scales. Raise `KeyError` if one is invalid."""
        data = self.cleaned_data
        trait = Trait(**{name: data[name] for name in RATER_FIELDS})
        if data["scale"] == Trait.Notation.LETTERS:
            trait.set_letter_scale(data["letters"])
        elif data["scale"] == Trait.Notation.PERCENT:
            trait.notation, trait.minimum, trait.maximum = data["scale"], 0, 100
        else:
            trait.minimum, trait.maximum = data["minimum"], data["maximum"]
            trait.step = float(data["scale"])
        return trait

    def get_posted_row(self) -> Row:
        """Return the values as they were typed, valid or not."""
        level_fields = list(self.get_level_fields())
        level_names = {field.name for cell in level_fields for field in cell.values()}
        row = {field.name: field.value() for field in self if field.name not in level_names}
        cells = [{part: cell[part].value() or "" for part in LEVEL_PARTS} for cell in level_fields]
        return row | {"levels": cells}

    def get_refitted_row(self) -> Row:
        """Return the posted row, with an empty cell for each undescribed point of its scale."""
        row = self.get_posted_row()
        self.is_valid()
        try:
            return row | {"levels": _fill_cells(row["levels"], self._build_scaled_trait())}
        except InputError, KeyError:
            return row


def build_row(trait: Trait) -> Row:
    row: Row = {name: getattr(trait, name) for name in COPIED_FIELDS}
    cells = [
        {"scores": trait.format_level(level), "label": level.label, "descriptor": level.descriptor}
        for level in trait.levels
    ]
    row |= {"uid": str(trait.uid), "description": trait.guidance, "scale": str(trait.notation)}
    row |= {"weight": _format_number(trait.weight), "levels": _fill_cells(cells, trait)}
    if trait.notation == Trait.Notation.POINTS:
        row["minimum"], row["maximum"] = map(_format_number, (trait.minimum, trait.maximum))
        row["scale"] = _format_number(trait.step)
    return row | ({"letters": ", ".join(trait.letters)} if trait.letters else {})


def _format_number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _parse_scores(text: str, scale: Scale, letters: list[str]) -> Level | None:
    """Parse `text`, such as "4" or "5-6". Return None unless it is within `scale`."""
    level = (
        parse_letter_heading(text, LetterScale(tuple(letters)))
        if letters
        else parse_numeric_heading(text)
    )
    is_valid = level and all(map(scale.is_in_range, (level.minimum, level.maximum)))
    return level if is_valid and level and not level.label else None


def _fill_cells(cells: list[dict[str, str]], trait: Trait) -> list[dict[str, str]]:
    """Replace the empty `cells` by one for each whole point of `trait` that no other covers."""
    scale = trait.rater_scale
    filled = [cell for cell in cells if cell["label"] or cell["descriptor"]]
    levels = [_parse_scores(cell["scores"], scale, trait.letters) for cell in filled]
    points = [point for point in scale.points if point.is_integer()]
    entries = [
        (level.minimum if level else float("inf"), cell)
        for level, cell in zip(levels, filled, strict=True)
        if level or cell["descriptor"]
    ]
    entries += (
        (point, {"scores": trait.format_score(point), "label": "", "descriptor": ""})
        for point in (points if len(points) <= MAX_OFFERED_POINTS else ())
        if not any(level and level.minimum <= point <= level.maximum for level in levels)
    )
    return [cell for _, cell in sorted(entries, key=lambda entry: entry[0])]
