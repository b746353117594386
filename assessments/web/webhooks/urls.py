"""URLs and navigation links of the webhook pages."""

from django.urls import path

from assessments.web.navigation import NavigationLink
from assessments.web.webhooks import views

WEBHOOK = "webhooks/<int:endpoint>/"

urlpatterns = [
    path("webhooks/", views.list_webhooks, name="webhooks"),
    path(WEBHOOK, views.show_webhook, name="webhook"),
    path(f"{WEBHOOK}edit/", views.edit_webhook, name="webhook-edit"),
    path(f"{WEBHOOK}enabled/", views.set_enabled, name="webhook-enabled"),
    path(f"{WEBHOOK}private-address/", views.set_private_address, name="webhook-private-address"),
    path(f"{WEBHOOK}secret/", views.rotate_secret, name="webhook-secret"),
    path(f"{WEBHOOK}test/", views.send_test_event, name="webhook-test"),
    path(f"{WEBHOOK}redeliver/", views.redeliver_events, name="webhook-redeliver"),
    path(f"{WEBHOOK}delete/", views.delete_webhook, name="webhook-delete"),
    path(
        "webhook-deliveries/<int:delivery>/redeliver/",
        views.redeliver_event,
        name="delivery-redeliver",
    ),
]

LINKS = [NavigationLink("account", "Webhooks", "webhooks", order=41)]
