"""Routes and navigation links of the dashboard."""

from django.urls import path

from assessments.web.dashboard import lists, raters, today, versions, views
from assessments.web.navigation import NavigationLink, Panel

urlpatterns = [
    path("today/", today.show_today, name="today"),
    path("prompts/<int:prompt>/retry-all/", today.retry_failed_jobs, name="retry-all"),
    path("prompts/<int:prompt>/dashboard/", views.show_dashboard, name="dashboard"),
    path("prompts/<int:prompt>/agreement/", views.show_agreement, name="agreement"),
    path(
        "prompts/<int:prompt>/agreement/report/",
        views.show_agreement_report,
        name="agreement-report",
    ),
    path(
        "prompts/<int:prompt>/agreement/rsmtool.csv", views.download_rsmtool_table, name="rsmtool"
    ),
    path("prompts/<int:prompt>/agreement/essays/", lists.list_rated_essays, name="rated-essays"),
    path("prompts/<int:prompt>/raters/", raters.list_raters, name="raters"),
    path("prompts/<int:prompt>/raters/one/", raters.show_rater, name="rater"),
    path("prompts/<int:prompt>/raters/decide/", raters.update_rater_status, name="decide-on-rater"),
    path("prompts/<int:prompt>/versions/", versions.list_versions, name="versions"),
    path("versions/<int:version>/compare/", versions.compare_version, name="compare-version"),
    path("versions/<int:version>/preview/", versions.restart_preview, name="preview-version"),
    path("versions/<int:version>/promote/", versions.promote_version, name="promote-version"),
    path("prompts/<int:prompt>/audit/", lists.show_audit_trail, name="audit"),
]

LINKS = [
    NavigationLink("site", "Today", "today", order=20),
    NavigationLink("statistics", "Dashboard", "dashboard", order=10),
    NavigationLink("statistics", "Agreement", "agreement", order=20),
    NavigationLink("statistics", "Raters", "raters", order=30),
    NavigationLink("statistics", "Versions", "versions", order=40),
    NavigationLink("statistics", "Audit trail", "audit", order=90),
]
PANELS = [Panel("home", "dashboard/home_panel.html", today.get_home_panel_context)]
