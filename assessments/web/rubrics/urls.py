"""URLs and navigation links of the rubric library."""

from django.urls import path

from assessments.web.navigation import NavigationLink
from assessments.web.rubrics import editing, views

RUBRIC_PATH = "rubrics/<int:rubric>/"

urlpatterns = [
    path("rubrics/", views.list_rubrics, name="rubrics"),
    path("rubrics/new/", editing.create_rubric, name="rubric-new"),
    path("rubrics/built-in/<slug:key>/", views.show_template, name="rubric-template"),
    path(RUBRIC_PATH, views.show_rubric, name="rubric"),
    path(f"{RUBRIC_PATH}edit/", editing.edit_rubric, name="rubric-edit"),
    path(f"{RUBRIC_PATH}export/", views.export_rubric, name="rubric-export"),
    path(f"{RUBRIC_PATH}duplicate/", views.duplicate_rubric, name="rubric-duplicate"),
    path(f"{RUBRIC_PATH}flags/", views.set_rubric_flags, name="rubric-flags"),
    path(f"{RUBRIC_PATH}delete/", views.delete_rubric, name="rubric-delete"),
]

LINKS = [NavigationLink("site", "Rubrics", "rubrics", order=15)]
