"""Routes of the workspace's endpoints and fragments, and of the comment bank."""

from django.urls import path

from assessments.web.navigation import NavigationLink
from assessments.web.workspace import bank, comments, fragments

urlpatterns = [
    path("essays/<int:essay>/comments/", comments.change_comment, name="essay-comments"),
    path("essays/<int:essay>/suggestions/", comments.load_suggestions, name="essay-suggestions"),
    path(
        "essays/<int:essay>/suggestions/prefetch/",
        comments.prefetch_suggestions,
        name="prefetch-suggestions",
    ),
    path("essays/<int:essay>/class-list/", fragments.show_class_list, name="class-list"),
    path(
        "essays/<int:essay>/calibrate/list/",
        fragments.show_calibration_list,
        name="calibration-list",
    ),
    path("rate/<int:prompt>/sources/", fragments.show_sources, name="workspace-sources"),
    path("rate/<int:prompt>/anchors/", fragments.show_anchors, name="workspace-anchors"),
    path("comment-bank/", bank.edit_bank, name="comment-bank"),
]

LINKS = [NavigationLink("account", "Comment bank", "comment-bank", order=30)]
