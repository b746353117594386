"""Views that create and revoke API tokens, and the API reference page."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.accounts.models.tokens import AuthToken, Scope
from assessments.accounts.services import tokens
from assessments.courses.permissions import can_create_courses
from assessments.short_texts import permissions as reach
from assessments.web.responses import capture_form_errors, get_form_kwargs
from assessments.web.resubmission import claim_form_id
from assessments.web.rules import declare_action, declare_page, get_request_user

RESUBMISSION_MESSAGE = (
    "No second token was made. A token is shown only once: if you did not copy it, "
    "revoke it and make another."
)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What will use it.")
    scopes = forms.MultipleChoiceField(
        label="What it may do",
        choices=[(scope.value, f"{scope.value}: {scope.label}") for scope in Scope],
        initial=[Scope.CLASSIFY, Scope.TRAIN],
        widget=forms.CheckboxSelectMultiple,
    )
    days = forms.IntegerField(
        label="Days until it expires", min_value=1, max_value=3650, required=False
    )


@declare_page(can_create_courses)
def list_tokens(request: HttpRequest) -> HttpResponse:
    form, secret = TokenForm(**get_form_kwargs(request)), None
    if form.is_valid():
        if not claim_form_id(request):
            messages.info(request, RESUBMISSION_MESSAGE)
            return redirect("tokens")
        with capture_form_errors(form):
            # Rendered in this response, because a redirect would require storing the secret.
            secret, form = (
                tokens.create_token(get_request_user(request), **form.cleaned_data),
                TokenForm(),
            )
    context = {
        "form": form,
        "secret": secret,
        "tokens": reach.get_user_tokens(request.user),
        "api": request.build_absolute_uri("/api/v1"),
    }
    return render(request, "tokens/tokens.html", context)


@declare_action(token=reach.get_user_tokens)
def revoke_token(request: HttpRequest, token: AuthToken) -> HttpResponse:
    token.delete()
    messages.info(request, f'"{token.name}" is revoked.')
    return redirect("tokens")


@declare_page(can_create_courses)
def show_api_reference(request: HttpRequest) -> HttpResponse:
    return render(request, "tokens/reference.html")
