"""URLs and navigation links of the API token pages."""

from django.urls import path

from assessments.web.navigation import NavigationLink
from assessments.web.tokens import views

urlpatterns = [
    path("tokens/", views.list_tokens, name="tokens"),
    path("tokens/<int:token>/revoke/", views.revoke_token, name="token-revoke"),
    path("api/v1/docs/", views.show_api_reference, name="api-reference"),
]

LINKS = [NavigationLink("account", "API tokens", "tokens", order=40)]
