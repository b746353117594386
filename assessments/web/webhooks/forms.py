"""The form that creates and edits a webhook."""

from typing import Any, cast

from django import forms
from django.contrib.auth.models import User

from assessments.accounts.permissions import is_administrator
from assessments.courses.models import Course
from assessments.courses.permissions import get_managed_courses_for
from assessments.integrations.models.webhooks import MAX_URL_CHARACTERS, SUBSCRIBABLE_TYPES


class WebhookForm(forms.Form):
    target_url = forms.CharField(
        label="URL",
        max_length=MAX_URL_CHARACTERS,
        widget=forms.URLInput,
        help_text="Where the events are posted. A public address needs https.",
    )
    allow_private_address = forms.BooleanField(
        label="Allow a private address",
        required=False,
        help_text="For a receiver on this machine or its local network.",
    )
    course = forms.ModelChoiceField(Course.objects.none(), required=False, empty_label="All")
    events = forms.MultipleChoiceField(
        choices=[(event.value, f"{event.value}: {event.label}") for event in SUBSCRIBABLE_TYPES],
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, user: User, *, is_new: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        course_field = cast("forms.ModelChoiceField[Course]", self.fields["course"])
        course_field.queryset = get_managed_courses_for(user)
        if not (is_new and is_administrator(user)):
            del self.fields["allow_private_address"]
