"""URLs, navigation links and panels of the flag pages."""

from django.urls import path

from assessments.web.flags import queue, views
from assessments.web.navigation import NavigationLink, Panel

urlpatterns = [
    path("flags/", queue.list_flags, name="flags"),
    path("prompts/<int:prompt>/flags/", queue.list_prompt_flags, name="prompt-flags"),
    path("flags/<int:flag>/", views.show_flag, name="flag"),
    path("flags/<int:flag>/decide/", views.resolve_flag, name="flag-decide"),
    path("essays/<int:submission>/sources/", views.show_sources, name="essay-sources"),
]

LINKS = [
    NavigationLink("site", "Flags", "flags", order=40, get_count=queue.count_open_flags),
    NavigationLink("prompt", "Flags", "prompt-flags", order=60, get_count=queue.count_open_flags),
]
PANELS = [Panel("essay", "flags/panel.html", views.get_panel_context, order=10)]
