"""Forms for scoring plans, anchors, rater suspension and subgroups."""

from datetime import UTC, datetime
from typing import Any

from django import forms

from assessments.assignments.models.prompts import Trait
from assessments.assignments.models.submissions import MAX_ID_CHARACTERS, Submission
from assessments.ratings.models.plans import Anchor, ScoringPlan
from assessments.ratings.services.anchors import MAX_NOTE_CHARACTERS
from assessments.ratings.services.plans import SETTINGS
from assessments.ratings.services.rater_statuses import MAX_REASON_CHARACTERS
from assessments.web.fields import LongTextField
from assessments.web.rating.forms import RatingForm
from corpora.tables.reader import TABLE_SUFFIXES

USES = {
    Anchor.Use.EXAMPLE: "Anchor: raters study these, with their scores and notes",
    Anchor.Use.PRACTICE: "Practice: raters score these, and then see the right answer",
    Anchor.Use.QUALIFICATION: "Qualification: raters must pass these before they rate",
    Anchor.Use.CHECK: "Hidden check: these turn up in the queue like any other essay",
}


class PlanForm(forms.ModelForm[ScoringPlan]):
    resolution = forms.ChoiceField(
        label="Two reads give",
        choices=Trait.Resolution.choices,
        help_text="A sum doubles the reported scale, so two reads of 1 to 6 give 2 to 12.",
    )

    class Meta:
        model = ScoringPlan
        fields = SETTINGS

    def get_sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        names = {
            "Second reads": ("second_read_share", "resolution", "allowed_gap"),
            "The machine": ("machine_reads", "machine_gap"),
            "The queue": ("check_share", "remark_share", "lease_minutes"),
            "Qualification": ("pass_exact", "pass_adjacent", "attempts"),
        }
        return [
            (title, [self[name] for name in field_names]) for title, field_names in names.items()
        ]


class NewAnchorForm(forms.Form):
    essay = forms.CharField(label="The essay's id", max_length=MAX_ID_CHARACTERS, required=False)
    text = LongTextField(5, label="Or paste one from elsewhere", required=False)


class AnchorForm(RatingForm):
    code = None  # type: ignore[assignment]
    use = forms.ChoiceField(choices=USES, widget=forms.RadioSelect, initial=Anchor.Use.EXAMPLE)
    note = LongTextField(4, MAX_NOTE_CHARACTERS, label="Why it earns these scores", required=False)

    def get_scores(self) -> dict[Trait, float]:
        return {trait: float(mark) for trait, mark in self.get_marks().items()}


class SuggestedAnchorForm(AnchorForm):
    """One essay on the bulk page. It is ignored unless it has a use, and a score or a note."""

    use = forms.ChoiceField(choices=[*Anchor.Use.choices, ("none", "Leave this essay out")])
    note = LongTextField(2, MAX_NOTE_CHARACTERS, label="Why it earns these scores", required=False)

    def __init__(self, essay: Submission, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, prefix=str(essay.pk), **kwargs)
        self.essay = essay

    @property
    def is_selected(self) -> bool:
        has_input = any(
            (field.data or "").strip() for field in (*self.get_score_fields(), self["note"])
        )
        return has_input and self["use"].data != "none"

    def full_clean(self) -> None:
        for field in self.fields.values() if self.is_bound and not self.is_selected else ():
            field.required = False
        super().full_clean()


class PastedAnchorForm(AnchorForm):
    """Carries the pasted text until it is saved. Its id makes a repeated POST idempotent."""

    text = LongTextField(5)
    external_id = forms.RegexField(r"^anchor-s[0-9a-f]{12}$", widget=forms.HiddenInput)


class SuspendForm(forms.Form):
    reason = forms.CharField(
        max_length=MAX_REASON_CHARACTERS,
        help_text="It is kept in the audit trail. Name no student.",
    )
    requeue = forms.ChoiceField(label="Their ratings", widget=forms.RadioSelect, initial="all")

    def __init__(self, drifting_since: datetime | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.starts = {"all": datetime.fromtimestamp(0, UTC), "drift": drifting_since, "none": None}
        choices = {
            "all": "Withdraw them all, and requeue those essays",
            "drift": "Withdraw and requeue those since the drift began",
            "none": "Let them stand",
        }
        if drifting_since is None:
            del choices["drift"]
        self.fields["requeue"].choices = choices  # type: ignore[attr-defined]


class SubgroupForm(forms.Form):
    table = forms.FileField(
        help_text="CSV, TSV or XLSX.", widget=forms.FileInput({"accept": ",".join(TABLE_SUFFIXES)})
    )
