"""URLs and navigation links of the prompt pages."""

from django.urls import path

from assessments.web.navigation import NavigationLink
from assessments.web.prompts import editing, views

urlpatterns = [
    path("courses/<int:course>/prompts/new/", editing.create_prompt, name="prompt-new"),
    path("prompts/<int:prompt>/", views.show_overview, name="prompt"),
    path("prompts/<int:prompt>/task/", views.show_task, name="task"),
    path("prompts/<int:prompt>/scores.csv", views.export_scores, name="prompt-export"),
    path("prompts/<int:prompt>/edit/", editing.edit_prompt, name="prompt-edit"),
    path("prompts/<int:prompt>/method/", editing.edit_scoring_method, name="prompt-method"),
    path("prompts/<int:prompt>/copy/", editing.copy_prompt, name="prompt-copy"),
    path("prompts/<int:prompt>/delete/", editing.delete_prompt, name="prompt-delete"),
]

LINKS = [
    NavigationLink("prompt", "Essays", "prompt", order=10),
    NavigationLink("setup", "Task and rubric", "prompt-edit", order=10),
    NavigationLink("setup", "Scoring method", "prompt-method", order=70),
    NavigationLink("setup", "Copy or delete", "prompt-copy", order=90),
]
