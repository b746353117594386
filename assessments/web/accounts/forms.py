"""Forms for sign-in, passwords and invitations."""

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User

from assessments.accounts.models.sign_in_codes import Staff

PASSWORD_HELP_TEXT = "At least 8 characters, and not a common password or your own name."


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "The username or the password is wrong.",
    }

    def clean_username(self) -> str:
        """Return the stored username, ignoring case because phones capitalize input."""
        username = self.cleaned_data["username"]
        stored_usernames = User.objects.filter(username__iexact=username).values_list(
            "username", flat=True
        )
        return username if username in stored_usernames else stored_usernames.first() or username


class NewPasswordForm(SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = PASSWORD_HELP_TEXT
        self.fields["new_password2"].label = "The same password again"
        self.fields["new_password2"].help_text = ""


class ChangePasswordForm(NewPasswordForm, PasswordChangeForm):
    pass


class AccessCodeForm(forms.Form):
    code = forms.CharField(
        max_length=40,
        help_text="From your teacher, your administrator or an email.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "characters"}),
    )


class PasswordResetRequestForm(forms.Form):
    name = forms.CharField(label="Username or email address", max_length=254)


class PersonForm(forms.Form):
    first_name = forms.CharField(max_length=150)
    last_name = forms.CharField(max_length=150)
    email = forms.EmailField(required=False, max_length=254)


class InvitationForm(PersonForm):
    role = forms.ChoiceField(
        choices=Staff.ROLES, help_text="A teacher creates courses. A rater only rates essays."
    )
