"""Forms for an assignment, its scoring method and its copies."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django import forms
from django.db.models import QuerySet

from assessments.assignments.models.prompts import Prompt, Reference
from assessments.courses.models import ClassGroup, Course
from assessments.web.fields import (
    LocalDateTimeField,
    LongTextField,
    MultipleFileField,
    set_field_queryset,
)
from corpora.documents.reader import DOCUMENT_SUFFIXES
from corpora.limits import MAX_SOURCE_CHARACTERS
from corpora.models import Document
from scoring.settings import METHOD_TITLES, METHODS

SOURCE_SUFFIXES = (*DOCUMENT_SUFFIXES, ".zip")


class DocumentRemovalField(forms.ModelMultipleChoiceField[Document]):
    """Checkboxes that select documents to remove from a prompt."""

    def __init__(self, label: str) -> None:
        widget = forms.CheckboxSelectMultiple
        super().__init__(Document.objects.none(), label=label, required=False, widget=widget)

    def label_from_instance(self, obj: Document) -> str:
        return f"Remove {obj.title}"


class AssignmentForm(forms.ModelForm[Prompt]):
    text = LongTextField(
        5, label="Prompt", help_text="The task, as students read it.", required=False
    )
    removed = DocumentRemovalField("Sources so far")
    sources = MultipleFileField(
        SOURCE_SUFFIXES,
        label="Source files",
        required=False,
        help_text="What students read for this task: DOCX, PDF, ODT, RTF, HTML, Markdown or text.",
    )
    pasted = LongTextField(3, MAX_SOURCE_CHARACTERS, label="Or paste a source", required=False)
    answer = LongTextField(
        3, label="Model answer", required=False, help_text="Students never see it."
    )
    due_at = LocalDateTimeField(label="Due", required=False)

    class Meta:
        model = Prompt
        fields = (
            *("title", "text", "language", "kind", "min_words", "max_words", "max_drafts"),
            *("due_at", "students_see_scores"),
        )
        labels = {"students_see_scores": "Show students the machine's score before I release it"}
        help_texts = {
            "students_see_scores": "It is marked as not their grade, and a flag holds it back.",
            "max_drafts": "",
        }

    def __init__(self, instance: Prompt, **kwargs: Any) -> None:
        super().__init__(instance=instance, **kwargs)
        self.fields["max_drafts"].label = "Drafts with feedback"
        set_field_queryset(
            self, "removed", Document.objects.filter(corpus__source_of=instance.pk or 0)
        )
        self._references = list(instance.references.all()) if instance.pk else []
        answers = (row for row in self._references if row.kind == Reference.Kind.ANSWER)
        self._answer = next(answers, Reference(kind=Reference.Kind.ANSWER))
        self.initial["answer"] = self._answer.text
        assignments = (
            instance.class_assignments.values_list("group", "due_at") if instance.pk else ()
        )
        due_dates = dict(assignments)
        self._groups = list(instance.course.groups.all())
        for group in self._groups:
            self.fields[f"class_{group.pk}"] = forms.BooleanField(
                label=group.name, required=False, initial=not due_dates or group.pk in due_dates
            )
            self.fields[f"due_{group.pk}"] = LocalDateTimeField(
                label=f"Due for {group.name}", required=False, initial=due_dates.get(group.pk)
            )

    def get_class_fields(self) -> Iterator[tuple[forms.BoundField, forms.BoundField]]:
        """Return the checkbox and the due date field of each class."""
        return ((self[f"class_{group.pk}"], self[f"due_{group.pk}"]) for group in self._groups)

    def clean(self) -> None:
        super().clean()
        if self._groups and not any(checkbox.value() for checkbox, _ in self.get_class_fields()):
            raise forms.ValidationError("Choose at least one class.")

    def get_class_due_dates(self) -> dict[ClassGroup, datetime | None]:
        """Return the due date of each selected class.

        The result is empty if all classes are selected and none overrides the date, so that the
        prompt also applies to classes that are created later.
        """
        cleaned_data = self.cleaned_data
        due_dates = {
            group: cleaned_data[f"due_{group.pk}"]
            for group in self._groups
            if cleaned_data[f"class_{group.pk}"]
        }
        return due_dates if len(due_dates) < len(self._groups) or any(due_dates.values()) else {}

    def get_references(self) -> list[Reference]:
        self._answer.text = self.cleaned_data["answer"]
        other_references = [row for row in self._references if row is not self._answer]
        return [self._answer, *other_references] if self._answer.text else other_references


class MethodForm(forms.ModelForm[Prompt]):
    method = forms.ChoiceField(
        choices=[
            (name, f"{METHOD_TITLES[name]}. {description}") for name, description in METHODS.items()
        ],
        widget=forms.RadioSelect,
    )
    keywords = LongTextField(
        3, required=False, help_text="One topic keyword a line, with its synonyms after commas."
    )
    removed = DocumentRemovalField("Background texts so far")
    sources = MultipleFileField(
        SOURCE_SUFFIXES,
        label="Background texts",
        required=False,
        help_text="Other texts on the subject. They widen the semantic space, unseen by students.",
    )

    class Meta:
        model = Prompt
        fields = ("method", "k", "keywords")

    def __init__(self, instance: Prompt, **kwargs: Any) -> None:
        super().__init__(instance=instance, **kwargs)
        set_field_queryset(self, "removed", Document.objects.filter(corpus__background_of=instance))


class PromptCopyForm(forms.Form):
    course = forms.ModelChoiceField(Course.objects.none(), label="To the course", empty_label=None)
    title = forms.CharField(max_length=200)

    def __init__(self, courses: QuerySet[Course], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        set_field_queryset(self, "course", courses.order_by("-pk"))
