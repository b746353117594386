"""Form fields that several areas use."""

from typing import Any, cast

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet

from assessments.courses.models import Course, get_display_name
from corpora import limits
from scoring.task import MAX_TEXT_CHARACTERS


class LongTextField(forms.CharField):
    """A textarea field that converts CRLF to LF, so that lengths and offsets stay correct."""

    def __init__(self, rows: int, max_length: int = MAX_TEXT_CHARACTERS, **kwargs: Any) -> None:
        super().__init__(max_length=max_length, widget=forms.Textarea({"rows": rows}), **kwargs)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        # With a maxlength attribute, browsers silently truncate pasted text.
        return {}


class LocalDateTimeField(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class MultipleFileField(forms.FileField):
    """A field for any number of files. Empty files are accepted, so that previews can list them."""

    def __init__(self, suffixes: tuple[str, ...], **kwargs: Any) -> None:
        widget = MultipleFileInput({"accept": ",".join(suffixes)})
        super().__init__(widget=widget, allow_empty_file=True, **kwargs)

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_file = super().clean
        return [file for upload in data or [None] if (file := clean_file(upload, initial))]


def read_upload(file: UploadedFile, max_bytes: int) -> tuple[str, bytes]:
    """Return the name and bytes of `file`. Raise `FileError` first if it exceeds `max_bytes`."""
    limits.check_size(file.name or "", file.size or 0, max_bytes)
    return file.name or "", file.read()


def set_field_queryset(form: forms.BaseForm, name: str, queryset: QuerySet[Any]) -> None:
    """Set the choices of field `name`. Remove it if it is optional and `queryset` is empty."""
    cast(forms.ModelChoiceField[Any], form.fields[name]).queryset = queryset
    if not form.fields[name].required and not queryset.exists():
        del form.fields[name]


class StudentChoiceField(forms.ModelChoiceField[User]):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(User.objects.none(), required=False, **kwargs)

    def label_from_instance(self, obj: User) -> str:
        return f"{get_display_name(obj)} ({obj.username})"

    @staticmethod
    def populate_choices(form: forms.BaseForm, course: Course) -> None:
        students = User.objects.filter(pk__in=course.get_student_enrolments().values("user"))
        set_field_queryset(form, "student", students.order_by("last_name", "first_name"))
