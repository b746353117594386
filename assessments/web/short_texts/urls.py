"""URLs of the short-text pages."""

from django.urls import path

from assessments.web.navigation import NavigationLink
from assessments.web.short_texts import editing, views

TASK_PATH = "short-texts/<int:task>/"

urlpatterns = [
    path("short-texts/", views.list_tasks, name="short-texts"),
    path("short-texts/new-question/", editing.create_question, name="question-new"),
    path("short-texts/new-label-set/", editing.create_label_set, name="label-set-new"),
    path(TASK_PATH, views.show_task, name="short-text"),
    path(f"{TASK_PATH}stored/", views.list_texts, name="short-text-responses"),
    path(f"{TASK_PATH}add/", editing.add_texts, name="short-text-add"),
    path(f"{TASK_PATH}settings/", editing.edit_settings, name="short-text-settings"),
    path(f"{TASK_PATH}teach/", editing.label_texts, name="short-text-label"),
    path(f"{TASK_PATH}retry/", editing.retry_jobs, name="short-text-retry"),
    path(f"{TASK_PATH}delete/", editing.delete_task, name="short-text-delete"),
    path(
        "short-texts/stored/<int:text>/delete/",
        editing.delete_text,
        name="short-text-response-delete",
    ),
]

LINKS = [NavigationLink("site", "Short texts", "short-texts", order=60)]
