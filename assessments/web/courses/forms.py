"""Forms for courses, classes, rosters and students."""

from typing import Any

from django import forms
from django.contrib.auth.forms import SetPasswordMixin
from django.contrib.auth.models import User

from assessments.accounts.models.sign_in_codes import Staff
from assessments.courses.models import ClassGroup, Course, Enrolment
from assessments.web.accounts.forms import PASSWORD_HELP_TEXT
from assessments.web.fields import set_field_queryset
from corpora.tables.reader import TABLE_SUFFIXES


class CourseForm(forms.ModelForm[Course]):
    class Meta:
        model = Course
        fields = ("name", "description", "school_year", "time_zone")
        widgets = {"description": forms.Textarea({"rows": 2})}


class NewCourseForm(CourseForm):
    classes = forms.CharField(
        required=False,
        max_length=5000,
        help_text="One on each line, such as Period 1. A roster file can name them too.",
        widget=forms.Textarea({"rows": 3}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.is_bound:
            self.fields["time_zone"].widget.attrs["data-local-zone"] = True


class ColleagueForm(forms.Form):
    colleague = forms.CharField(label="Username or email address", max_length=254)
    role = forms.ChoiceField(choices=Staff.ROLES)


class RaterInvitationForm(forms.Form):
    first_name = forms.CharField(max_length=150)
    last_name = forms.CharField(max_length=150)


class ClassNameForm(forms.Form):
    name = forms.CharField(label="Name of the class", max_length=100)


class RosterForm(forms.Form):
    file = forms.FileField(
        label="A roster file",
        required=False,
        help_text="A spreadsheet of names, Moodle's participants, or Canvas's gradebook. "
        "No email addresses are needed.",
        widget=forms.FileInput({"accept": ",".join((*TABLE_SUFFIXES, ".txt"))}),
    )
    names = forms.CharField(
        label="Or type their names",
        required=False,
        max_length=200_000,
        help_text="One student on each line.",
        widget=forms.Textarea({"rows": 5}),
    )
    group = forms.ModelChoiceField(
        ClassGroup.objects.none(),
        label="Class",
        required=False,
        empty_label="The one that the file names, if any",
    )

    def __init__(self, course: Course, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        set_field_queryset(self, "group", course.groups.all())

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["file"]) == bool(self.cleaned_data["names"]):
            raise forms.ValidationError("Either choose a file or type names.")


class StudentForm(forms.ModelForm[Enrolment]):
    class Meta:
        model = Enrolment
        fields = ("group", "student_number", "exempt_from_mechanics", "exempt_from_machine")

    def __init__(self, instance: Enrolment, **kwargs: Any) -> None:
        super().__init__(instance=instance, **kwargs)
        set_field_queryset(self, "group", instance.course.groups.all())


class UserNameForm(forms.ModelForm[User]):
    class Meta:
        model = User
        fields = ("first_name", "last_name")


class NewStudentForm(SetPasswordMixin, forms.Form):
    first_name = forms.CharField(max_length=150)
    last_name = forms.CharField(max_length=150)
    password1, password2 = SetPasswordMixin.create_password_fields(
        "Choose a password", "The same password again"
    )
    password1.help_text, password2.help_text = PASSWORD_HELP_TEXT, ""

    def clean(self) -> None:
        self.validate_passwords()
        names = {name: self.cleaned_data.get(name, "") for name in ("first_name", "last_name")}
        self.validate_password_for_user(User(**names))
