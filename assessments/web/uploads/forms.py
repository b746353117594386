"""Forms for uploads, column mapping and corrections to a preview."""

from typing import Any, cast

from django import forms
from django.contrib.auth.models import User

from assessments.assignments.models.prompts import get_language_choices
from assessments.assignments.permissions.rubrics import get_visible_rubrics
from assessments.courses.models import ClassGroup, Course
from assessments.imports.models import Upload, UploadedEssay
from assessments.web.fields import MultipleFileField, StudentChoiceField, set_field_queryset
from corpora.documents.reader import DOCUMENT_SUFFIXES
from corpora.tables.reader import TABLE_SUFFIXES

NO_COLUMN = "-"


class FilesForm(forms.Form):
    chosen = MultipleFileField((".zip", *DOCUMENT_SUFFIXES, *TABLE_SUFFIXES), label="Files")


class TableFileForm(forms.Form):
    chosen = MultipleFileField(TABLE_SUFFIXES, label="Table")


class TableForm(forms.Form):
    """The column mapping of a table, and the settings of any prompts that it creates."""

    add_ratings = forms.BooleanField(
        label="It brings scores for essays that are already here", required=False
    )
    title = forms.CharField(label="Title of a new assignment", required=False, max_length=150)
    rubric_id = forms.TypedChoiceField(label="Rubric", coerce=int, empty_value=None, required=False)
    scale = forms.CharField(
        required=False, max_length=200, help_text="Such as 1:6, or 0:5:0.5, or F,D,C,B,A."
    )
    traits = forms.CharField(
        required=False, max_length=3000, help_text="The score columns' names, with commas between."
    )
    language = forms.ChoiceField(choices=get_language_choices, initial="en")

    def __init__(self, upload: Upload, user: User, **kwargs: Any) -> None:
        initial = upload.options | {"traits": ", ".join(upload.options.get("traits", ()))}
        super().__init__(initial=initial, **kwargs)
        rubrics = get_visible_rubrics(user).filter(is_archived=False).values_list("pk", "title")
        rubric_field = cast(forms.ChoiceField, self.fields["rubric_id"])
        rubric_field.choices = [("", "A new one, from the scale and traits below"), *rubrics]
        self.header = upload.summary["header"]
        self.roles = {"text": "Essay text", "student": "Student", "id": "Essay id"}
        if upload.prompt_id:
            self.fields = {"add_ratings": self.fields["add_ratings"]}
        self.roles["prompt"] = "Assignment"
        self.roles |= {trait: f"Score: {trait}" for trait in upload.summary["traits"]}
        overrides = upload.options.get("columns", {})
        columns = {}
        for index, (role, label) in enumerate(self.roles.items()):
            guess = upload.summary.get("guessed", {}).get(role) or "none"
            choices = [("", f"{guess[:60]} (guessed)"), (NO_COLUMN, "No column")]
            choices += [(str(i), name[:60]) for i, name in enumerate(self.header) if name]
            field = forms.ChoiceField(label=label, choices=choices, required=False)
            if role in overrides:
                field.initial = self.header.index(overrides[role]) if overrides[role] else NO_COLUMN
            columns[f"column{index}"] = field
        self.fields = columns | self.fields

    def get_import_options(self) -> dict[str, Any]:
        """Return the cleaned data as keyword arguments of `ImportOptions`."""
        options = dict(self.cleaned_data)
        choices = {role: options.pop(f"column{index}") for index, role in enumerate(self.roles)}
        options["columns"] = {
            role: "" if choice == NO_COLUMN else self.header[int(choice)]
            for role, choice in choices.items()
            if choice
        }
        if "traits" in options:
            names = (name.strip() for name in options["traits"].split(","))
            options["traits"] = dict.fromkeys(filter(None, names), "")
        return options


class EnrolForm(forms.Form):
    group = forms.ModelChoiceField(ClassGroup.objects.none(), required=False, empty_label=None)

    def __init__(self, course: Course, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        set_field_queryset(self, "group", course.groups.all())


class FileForm(forms.ModelForm[UploadedEssay]):
    student = StudentChoiceField(label="Student on the roster", empty_label="Nobody on the roster")

    class Meta:
        model = UploadedEssay
        fields = ("student", "student_name", "included")
        labels = {"student_name": "Writer's name", "included": "Save this file"}
        help_texts = {"student_name": "For a writer who is not on the roster."}

    def __init__(self, instance: UploadedEssay, **kwargs: Any) -> None:
        super().__init__(instance=instance, **kwargs)
        StudentChoiceField.populate_choices(self, instance.upload.course)
