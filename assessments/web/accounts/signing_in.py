"""Views for sign-in, sign-out and setting a password."""

import re

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from assessments.accounts import permissions as account_permissions
from assessments.accounts.services import sign_in_codes
from assessments.courses.services import code_redemption
from assessments.web.accounts import forms
from assessments.web.accounts.code_redirects import redirect_other_code
from assessments.web.responses import capture_form_errors, get_form_kwargs
from assessments.web.rules import declare_action, declare_page, get_request_user

CODE_PATTERN = re.compile(r"\w{4}(?:[- ]?\w{4}){1,2}")


class SignInView(LoginView):
    template_name = "accounts/login.html"
    form_class = forms.SignInForm

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        """Recognise a code that was entered as the username or the password."""
        for name in ("username", "password"):
            value = self.request.POST.get(name, "").strip()
            if CODE_PATTERN.fullmatch(value) and (
                response := redirect_other_code(self.request, value)
            ):
                return response
        return super().form_invalid(form)


sign_in = declare_page(account_permissions.allow_any)(SignInView.as_view())


def start_session(request: HttpRequest, user: User) -> None:
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")


@declare_action(account_permissions.allow_any)
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    # No Clear-Site-Data header: it would delete every student's encrypted unsaved text.
    return redirect("login")


@declare_page()
def get_session(request: HttpRequest) -> HttpResponse:
    """Identify the signed-in user, so that a page left open by another user can close itself."""
    return JsonResponse({"user": request.user.pk})


@declare_page()
def change_password(request: HttpRequest) -> HttpResponse:
    form = forms.ChangePasswordForm(get_request_user(request), **get_form_kwargs(request))
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("home")
    return render(request, "accounts/password.html", {"form": form})


@declare_page(account_permissions.allow_any)
def request_password_reset(request: HttpRequest) -> HttpResponse:
    form = forms.PasswordResetRequestForm(**get_form_kwargs(request))
    if settings.EMAIL_URL and form.is_valid():
        sign_in_codes.request_sign_in_email(form.cleaned_data["name"])
        messages.success(request, "If that account has an email address, a link is on its way.")
        return redirect("login")
    context = {"form": form, "has_mail": bool(settings.EMAIL_URL)}
    return render(request, "accounts/forgotten.html", context)


@declare_page(account_permissions.allow_any)
def redeem_sign_in_code(request: HttpRequest) -> HttpResponse:
    """Validate the sign-in code in the query string, then set the password and sign the user in."""
    code_form = forms.AccessCodeForm(request.GET or None)
    if code_form.is_valid():
        if response := redirect_other_code(request, code_form.cleaned_data["code"], "sign_in"):
            return response
        with capture_form_errors(code_form, "code"):
            code = code_form.cleaned_data["code"]
            account = code_redemption.get_user_by_code(code)
            form = forms.NewPasswordForm(account, **get_form_kwargs(request))
            if not form.is_valid():
                return render(request, "accounts/password.html", {"form": form, "account": account})
            start_session(
                request, code_redemption.redeem_code(code, form.cleaned_data["new_password1"])
            )
            messages.success(request, f"Your password is set. Your username is {account.username}.")
            return redirect("home")
    return render(request, "accounts/code.html", {"form": code_form})
