"""The form in which a teacher gives, accepts or changes an essay's scores."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import ConditionCode
from assessments.grading.models import GRADE_FORM_KEY
from assessments.grading.selectors.calibration import get_grade_version
from assessments.grading.selectors.grade_records import get_fingerprints
from assessments.grading.selectors.grading_states import GradingState, TraitGradingState
from assessments.grading.selectors.release_policy import ReleasePolicy
from assessments.grading.services import grades
from assessments.grading.services.grading_drafts import DraftStore
from assessments.ratings.services import ratings
from assessments.web.fields import LongTextField
from assessments.web.rules import get_request_user
from assessments.web.workspace.levels import TraitRow
from assessments.web.workspace.screen import GradingScreen

MAX_RADIO_BUTTONS = 15
CODES = (
    ConditionCode.OFF_TOPIC,
    ConditionCode.BLANK,
    ConditionCode.UNREADABLE,
    ConditionCode.OTHER_LANGUAGE,
)


class ScoreTextField(forms.FloatField):
    widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off"})

    def to_python(self, value: Any) -> Any:
        return super().to_python((value or "").replace(",", ".").strip(" %"))


def _format_score(value: float | None) -> str:
    return "" if value is None else f"{value:.12g}"


class GradeForm(forms.Form):
    """Scores and a comment for one essay. With `blind`, it contains no machine score."""

    code = forms.ChoiceField(
        label="Or give no score",
        required=False,
        choices=[("", "It has a score"), *((code.value, code.label) for code in CODES)],
    )
    comment = LongTextField(
        2, grades.MAX_COMMENT_CHARACTERS, label="General comment", required=False
    )
    answer = LongTextField(2, grades.MAX_COMMENT_CHARACTERS, label="Your answer to the request")
    is_final = forms.BooleanField(
        label="Make this the final score, without waiting for the raters", required=False
    )
    follows = forms.IntegerField(required=False, widget=forms.HiddenInput)
    fingerprint = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, grading_state: GradingState, *, blind: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grading_state, self.blind = grading_state, blind
        self.initial["comment"] = grading_state.comment
        if grading_state.review:
            self.initial["follows"] = grading_state.review.pk
        if not blind:
            self.initial["fingerprint"] = get_fingerprints([grading_state.essay.pk]).get(
                grading_state.essay.pk
            )
        policy = ReleasePolicy.for_essay(grading_state.essay)
        self.rater_hold = "" if blind else policy.get_rater_hold(grading_state)
        if not self.rater_hold:
            del self.fields["is_final"]
        if grading_state.regrade_request is None:
            del self.fields["answer"]
        human_codes = {mark.human.code for mark in grading_state.marks if mark.human}
        if len(human_codes) == 1:
            self.initial["code"] = human_codes.pop()
        for mark in grading_state.marks:
            current_value = None if blind else mark.value
            self.fields[f"score{mark.trait.pk}"] = _build_score_field(mark.trait, current_value)
            # The model may be retrained while the page is open, so the form posts the offered
            # score.
            self.fields[f"offered{mark.trait.pk}"] = forms.FloatField(
                required=False,
                widget=forms.HiddenInput,
                initial=None if mark.human else current_value,
            )

    def get_score_fields(self) -> Iterator[tuple[TraitGradingState, forms.BoundField]]:
        return ((mark, self[f"score{mark.trait.pk}"]) for mark in self.grading_state.marks)

    def build_screen(self, request: HttpRequest) -> GradingScreen:
        essay = self.grading_state.essay
        rows = [
            TraitRow(mark.trait, field, suggestion=None if self.blind else mark.suggestion)
            for mark, field in self.get_score_fields()
        ]
        user, version = get_request_user(request), get_grade_version(essay)
        store = DraftStore(essay, user, GRADE_FORM_KEY, version, saw_machine=not self.blind)
        return GradingScreen(request, self, rows, self.grading_state.rubric, store)

    @property
    def is_releasing(self) -> bool:
        return "release" in self.data

    def clean(self) -> None:
        data = self.cleaned_data
        entered = {mark.trait: data.get(field.name) for mark, field in self.get_score_fields()}
        if data.get("code"):
            has_new_score = any(
                entered[mark.trait] is not None and mark.human for mark in self.grading_state.marks
            )
            if has_new_score and data["code"] == self.initial.get("code"):
                self.add_error("code", 'To give scores instead, choose "It has a score".')
            return
        # A comment on a released grade needs no score for a trait that was added later.
        allows_blanks = (
            self.grading_state.is_released
            and not self.is_releasing
            and not self.initial.get("code")
        )
        for mark, field in self.get_score_fields():
            value, trait = entered[mark.trait], mark.trait
            if field.name in self.errors:
                continue
            if value is None:
                if not (allows_blanks and mark.value is None):
                    self.add_error(field.name, f"Give a score for {trait}.")
            elif not trait.scale.has_point(value) and (
                data.get("is_final") or not _is_unchanged(mark, value)
            ):
                self.add_error(field.name, f"Give a score from {trait.scale}.")

    def save(self, reviewer: User) -> None:
        data, grade = self.cleaned_data, self.grading_state.grade
        assigned: dict[Trait, ratings.RatingValue] = {}
        accepted = {}
        for mark, field in self.get_score_fields():
            if (value := data["code"] or data[field.name]) is None:
                continue
            if data.get("is_final"):
                assigned[mark.trait] = value
            elif mark.human is None and value == data[f"offered{mark.trait.pk}"]:
                accepted[mark.trait] = value
            elif not _is_unchanged(mark, value):
                assigned[mark.trait] = value
        if grade and self.grading_state.is_released and not (assigned or self.is_releasing):
            # No score was edited, so none that differs from the released one is accepted.
            accepted = {t: value for t, value in accepted.items() if value == grade.get_value(t.pk)}
        grades.save_review(
            self.grading_state.essay,
            reviewer,
            assigned=assigned,
            accepted=accepted,
            comment=data["comment"],
            saw_machine=not self.blind,
            follows=data["follows"],
            answer=data.get("answer", ""),
            fingerprint=data["fingerprint"],
        )


def _is_unchanged(mark: TraitGradingState, value: ratings.RatingValue) -> bool:
    """Return True if `value` equals the human score, which as a mean may lie between points."""
    if mark.human is None:
        return False
    return (value if isinstance(value, str) else _format_score(value)) == (
        mark.human.code or _format_score(mark.human.value)
    )


def _build_score_field(trait: Trait, current_value: float | None) -> forms.Field:
    options: dict[str, Any] = {
        "label": trait.name,
        "required": False,
        "initial": _format_score(current_value),
    }
    if trait.scale.size > MAX_RADIO_BUTTONS and not trait.letters:
        return ScoreTextField(**options)
    points = sorted({*trait.scale.points, *([] if current_value is None else [current_value])})
    labels = {point: trait.format_score(point) for point in points}
    if trait.letters and current_value is not None and not trait.scale.has_point(current_value):
        labels[current_value] = (
            f"{trait.letters[int(current_value)]}/{trait.letters[int(current_value) + 1]}"
        )
    choices = [(_format_score(point), label) for point, label in labels.items()]
    return forms.FloatField(widget=forms.RadioSelect(choices=choices), **options)
