"""URLs and navigation links of the pages on a model's training, report and studies."""

from django.urls import path

from assessments.web.navigation import NavigationLink, Panel
from assessments.web.versions import pooling, reports, studies

urlpatterns = [
    path("prompts/<int:prompt>/model/", reports.show_active_report, name="model"),
    path("versions/<int:version>/", reports.show_version_report, name="version"),
    path("prompts/<int:prompt>/studies/", studies.start_study, name="studies"),
    path("studies/<int:study>/", studies.show_study, name="study"),
    path("prompts/<int:prompt>/learning/", pooling.show_sources, name="pool"),
    path("prompts/<int:prompt>/learning/share/", pooling.give_consent, name="pool-share"),
    path("prompts/<int:prompt>/learning/withdraw/", pooling.withdraw_consent, name="pool-withdraw"),
]

LINKS = [
    NavigationLink("setup", "What it learns from", "pool", order=65),
    NavigationLink("statistics", "Model report", "model", order=70),
    NavigationLink("statistics", "Parameter study", "studies", order=80),
]
PANELS = [Panel("rubric", "pooling/panel.html", pooling.get_rubric_panel_context)]
