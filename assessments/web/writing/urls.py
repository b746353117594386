"""URLs and navigation links of the student's pages."""

from django.urls import path

from assessments.web.navigation import NavigationLink
from assessments.web.writing import editor, saving, views

urlpatterns = [
    path("assignments/", views.list_assignments, name="assignments"),
    path("prompts/<int:prompt>/write/", editor.show_editor, name="write"),
    path("prompts/<int:prompt>/feedback/try/", editor.preview_editor, name="write-trial"),
    path("prompts/<int:prompt>/write/save/", saving.autosave_text, name="write-save"),
    path("prompts/<int:prompt>/write/state/", saving.check_state, name="write-state"),
    path("prompts/<int:prompt>/write/choose/", editor.choose_version, name="write-choose"),
    path("prompts/<int:prompt>/write/confirm/", editor.confirm_submission, name="write-confirm"),
    path("prompts/<int:prompt>/write/feedback/", editor.request_feedback, name="write-ask"),
    path("prompts/<int:prompt>/write/upload/", editor.upload_document, name="write-upload"),
    path("prompts/<int:prompt>/write/hand-in/", editor.submit_draft, name="write-hand-in"),
    path("prompts/<int:prompt>/write/panel/", editor.show_feedback_panel, name="write-panel"),
    path("prompts/<int:prompt>/sources/<int:source>/", views.show_passage, name="passage"),
    path("drafts/<int:draft>/", views.show_draft, name="draft"),
    path("drafts/<int:draft>/restore/", editor.restore_draft, name="draft-restore"),
]

LINKS = [
    NavigationLink("site", "My assignments", "assignments", order=5, is_landing_page=True),
    NavigationLink("prompt", "My work", "write", order=5),
]
