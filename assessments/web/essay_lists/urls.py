"""The URL of the essay table's bulk actions."""

from django.urls import path

from assessments.web.essay_lists import actions

urlpatterns = [path("prompts/<int:prompt>/selected/", actions.apply_action, name="essay-action")]
