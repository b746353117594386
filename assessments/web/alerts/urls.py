"""URLs, navigation links and panels of wellbeing alerts."""

from django.urls import path

from assessments.web.alerts import views
from assessments.web.navigation import NavigationLink, Panel

urlpatterns = [
    path("alerts/", views.list_alerts, name="alerts"),
    path("alerts/support-message/", views.edit_support_message, name="support-message"),
    path("alerts/<int:alert>/", views.show_alert, name="alert"),
    path("alerts/<int:alert>/acknowledge/", views.acknowledge_alert, name="alert-acknowledge"),
    path("alerts/<int:alert>/hand-on/", views.transfer_alert, name="alert-transfer"),
    path("courses/<int:course>/wellbeing/", views.edit_contact, name="course-wellbeing"),
    path("essays/<int:submission>/concern/", views.raise_alert, name="alert-raise"),
]

LINKS = [
    NavigationLink("account", "Wellbeing alerts", "alerts", order=10),
    NavigationLink("account", "Message on who can help", "support-message", order=60),
    NavigationLink("course", "Wellbeing", "course-wellbeing", order=80),
]
PANELS = [
    Panel("banner", "alerts/banner.html", views.get_banner_context, order=0),
    Panel("essay", "alerts/raise.html", lambda request, essay: {"essay": essay}, order=90),
]
