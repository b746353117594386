"""URLs and navigation links of the account pages."""

from django.urls import path

from assessments.web.accounts import people, signing_in
from assessments.web.navigation import NavigationLink

urlpatterns = [
    path("login/", signing_in.sign_in, name="login"),
    path("logout/", signing_in.sign_out, name="logout"),
    path("session/", signing_in.get_session, name="session"),
    path("password/", signing_in.change_password, name="password"),
    path("password/forgotten/", signing_in.request_password_reset, name="forgotten"),
    path("welcome/", signing_in.redeem_sign_in_code, name="welcome"),
    path("people/", people.list_accounts, name="accounts"),
    path("people/<int:account>/code/", people.issue_account_code, name="account-code"),
    path("people/<int:account>/active/", people.set_account_active, name="account-active"),
]

LINKS = [
    NavigationLink("site", "People", "accounts", order=80),
    NavigationLink("account", "Change password", "password", order=10),
]
