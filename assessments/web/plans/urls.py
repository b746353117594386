"""Routes, navigation links and panels for scoring plans and anchors."""

from django.urls import path

from assessments.web.navigation import NavigationLink, Panel
from assessments.web.plans import anchors, bulk_anchors, stalled_essays, team, views

urlpatterns = [
    path("prompts/<int:prompt>/team/", team.set_up_team, name="rating-team"),
    path("prompts/<int:prompt>/plan/", views.edit_plan, name="plan"),
    path("prompts/<int:prompt>/plan/window/", views.set_window, name="window"),
    path("prompts/<int:prompt>/plan/take-back/", views.expire_lease, name="take-back"),
    path("prompts/<int:prompt>/plan/remove/", views.delete_plan, name="remove-plan"),
    path("prompts/<int:prompt>/plan/stalled/", stalled_essays.list_essays, name="stalled-essays"),
    path("essays/<int:essay>/settle/", stalled_essays.settle_essay, name="settle-essay"),
    path("essays/<int:essay>/requeue/", stalled_essays.requeue_essay, name="requeue-essay"),
    path("prompts/<int:prompt>/anchors/", anchors.list_anchors, name="anchors"),
    path(
        "prompts/<int:prompt>/anchors/pasted/",
        anchors.save_pasted_anchor,
        name="save-pasted-anchor",
    ),
    path(
        "prompts/<int:prompt>/anchors/choose/", bulk_anchors.choose_anchors, name="choose-anchors"
    ),
    path("essays/<int:essay>/anchor/", anchors.edit_anchor, name="anchor"),
    path("anchors/<int:anchor>/remove/", anchors.remove_anchor, name="remove-anchor"),
    path("prompts/<int:prompt>/subgroups/", views.import_subgroups, name="subgroups"),
    path("prompts/<int:prompt>/subgroups/clear/", views.clear_subgroups, name="clear-subgroups"),
]

LINKS = [
    NavigationLink("setup", "Rating team", "rating-team", order=74),
    NavigationLink("setup", "Scoring plan", "plan", order=75),
    NavigationLink("setup", "Anchors", "anchors", order=76),
    NavigationLink("setup", "Subgroups", "subgroups", order=77),
]
PANELS = [Panel("essay", "plans/ratings_panel.html", anchors.build_ratings_panel, order=40)]
