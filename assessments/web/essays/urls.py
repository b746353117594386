"""URLs and panels of the essay pages."""

from django.urls import path

from assessments.web.essays import authorship, views
from assessments.web.navigation import Panel

urlpatterns = [
    path("prompts/<int:prompt>/submit/", views.submit_essay, name="submit"),
    path("essays/<int:essay>/", views.show_essay, name="essay"),
    path("essays/<int:essay>/delete/", views.delete_essay, name="essay-delete"),
    path("essays/<int:essay>/restore/", views.restore_essay, name="essay-restore"),
    path("essays/<int:essay>/writer/", authorship.assign_writer, name="essay-writer"),
    path("prompts/<int:prompt>/unmatched/", authorship.list_unmatched, name="unmatched"),
]

PANELS = [Panel("essay", "essays/writer_panel.html", authorship.get_panel_context, order=90)]
