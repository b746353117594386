"""Forms for questions, label sets and their texts."""

from typing import Any

from django import forms

from assessments.accounts import permissions as account_permissions
from assessments.courses import permissions as course_permissions
from assessments.courses.models import Course
from assessments.short_texts.models import MAX_NAME_CHARACTERS, ShortTextResponse, ShortTextTask
from assessments.short_texts.services import tables, tasks
from assessments.web.fields import LongTextField, read_upload, set_field_queryset
from corpora.limits import MAX_TABLE_BYTES
from corpora.tables.reader import TABLE_SUFFIXES
from scoring.errors import InputError
from scoring.estimators.classification.examples import MAX_MESSAGE_CHARACTERS
from scoring.scale import Scale
from scoring.text.languages import LANGUAGES

MAX_PASTED_CHARACTERS = 2_000_000


def split_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


class ShortTextSettingsForm(forms.Form):
    """The editable fields of a task. The question fields are removed for a label set."""

    name = forms.CharField(max_length=MAX_NAME_CHARACTERS)
    prompt = LongTextField(2, MAX_MESSAGE_CHARACTERS, label="Question", required=False)
    references = LongTextField(
        3,
        label="Reference answers",
        required=False,
        help_text="One whole right answer on each line. With none, it learns from your grades.",
    )
    course = forms.ModelChoiceField(
        Course.objects.none(), required=False, help_text="Its teachers can then use this too."
    )
    language = forms.ChoiceField(choices=list(LANGUAGES.items()))

    def __init__(
        self, user: account_permissions.RequestUser, is_question: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        set_field_queryset(self, "course", course_permissions.get_managed_courses_for(user))
        if not is_question:
            del self.fields["prompt"], self.fields["references"]

    def clean_references(self) -> list[str]:
        return split_lines(self.cleaned_data["references"])

    def update_instance(self, task: ShortTextTask) -> ShortTextTask:
        for name in self.cleaned_data.keys() & set(tasks.EDITABLE_FIELDS):
            setattr(task, name, self.cleaned_data[name])
        return task


class TextsForm(forms.Form):
    table = forms.FileField(
        required=False, widget=forms.FileInput({"accept": ",".join(TABLE_SUFFIXES)})
    )
    pasted = LongTextField(6, MAX_PASTED_CHARACTERS, required=False)
    retention_days = forms.IntegerField(
        label="Days to keep them", min_value=1, max_value=tasks.MAX_RETENTION_DAYS, required=False
    )

    def set_help_texts(self, is_question: bool) -> None:
        table, pasted = self.fields["table"], self.fields["pasted"]
        if is_question:
            table.help_text = "CSV or XLSX with a text column, and any score, label or student."
            pasted.label, pasted.help_text = "Answers", "One on each line, to be graded in groups."
        else:
            table.help_text = "CSV or XLSX with text and label, and any speaker or conversation."
            pasted.label = "Examples"
            pasted.help_text = (
                'One on each line, as "label: text". A line with no label is kept for you to label.'
            )

    def build_texts(self, task: ShortTextTask) -> list[ShortTextResponse]:
        rows = []
        if file := self.cleaned_data["table"]:
            rows += tables.parse_texts(task, *read_upload(file, MAX_TABLE_BYTES))
        for line in split_lines(self.cleaned_data["pasted"]):
            label, colon, text = line.partition(": ")
            has_label = colon and not task.is_question
            rows.append(
                ShortTextResponse(text=text, label=label)
                if has_label
                else ShortTextResponse(text=line)
            )
        for row in rows:
            row.expires_at = tasks.compute_expiry(self.cleaned_data["retention_days"])
        return rows


class NewQuestionForm(TextsForm, ShortTextSettingsForm):
    marking = forms.CharField(
        label="Scale or labels",
        initial="0:2",
        max_length=1000,
        help_text='A scale such as "0:5:0.5", or labels from best to worst: "correct, incorrect".',
    )
    field_order = ("name", "prompt", "references", "marking", "pasted", "table", "retention_days")

    def build_task(self) -> ShortTextTask:
        task, marking = (
            self.update_instance(ShortTextTask(kind=ShortTextTask.Kind.QUESTION)),
            self.cleaned_data["marking"],
        )
        if ":" in marking:
            scale = Scale.parse(marking)
            task.minimum, task.maximum, task.step = scale.minimum, scale.maximum, scale.step
        elif "," in marking:
            task.labels = split_lines(marking.replace(",", "\n"))
        else:
            raise InputError('Write a scale as "0:5", or labels with commas between them.')
        return task


class NewLabelSetForm(TextsForm, ShortTextSettingsForm):
    kind = forms.ChoiceField(label="What it labels", choices=ShortTextTask.Kind.choices[1:])
    field_order = ("name", "kind", "pasted", "table", "retention_days")

    def build_task(self) -> ShortTextTask:
        return self.update_instance(ShortTextTask(kind=self.cleaned_data["kind"]))


class PredictionForm(forms.Form):
    text = LongTextField(2, MAX_MESSAGE_CHARACTERS)


class TextLabelForm(forms.Form):
    score = forms.FloatField(required=False)
    label = forms.CharField(required=False, max_length=MAX_NAME_CHARACTERS)
