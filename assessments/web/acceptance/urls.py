"""URLs of the acceptance page and its actions."""

from django.urls import path

from assessments.web.acceptance import views

urlpatterns = [
    path("prompts/<int:prompt>/accept/", views.show_offer, name="acceptance"),
    path("prompts/<int:prompt>/accept/save/", views.accept_essays, name="accept-rest"),
    path("prompts/<int:prompt>/accept/undo/", views.undo_acceptance, name="undo-acceptance"),
]
