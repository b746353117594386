"""URLs, navigation links and panels of the feedback settings and the class summary."""

from django.urls import include, path

from assessments.web.navigation import NavigationLink, Panel
from assessments.web.tutoring import classes, setup

feedback_patterns = [
    path("", setup.show_settings, name="feedback-setup"),
    path("critics/", setup.save_critics, name="feedback-critics"),
    path("sources/<int:source>/", setup.save_sections, name="feedback-sections"),
    path("sources/<int:source>/<int:number>/", setup.select_sentences, name="feedback-sentences"),
    path("notions/new/", setup.edit_notion, name="notion-new"),
    path("notions/<int:number>/", setup.edit_notion, name="notion"),
    path("references/<int:number>/remove/", setup.remove_reference, name="reference-remove"),
]
class_patterns = [
    path("", classes.show_class_summary, name="class-view"),
    path("collect/", classes.collect_drafts, name="class-collect"),
    path("<int:student>/", classes.show_student, name="class-student"),
    path("<int:student>/act/", classes.apply_student_action, name="class-act"),
]
urlpatterns = [
    path("prompts/<int:prompt>/feedback/", include(feedback_patterns)),
    path("prompts/<int:prompt>/class/", include(class_patterns)),
]

LINKS = [
    NavigationLink("prompt", "Class", "class-view", order=50),
    NavigationLink("setup", "Feedback", "feedback-setup", order=30),
]
PANELS = [Panel("essay", "tutoring/essay_panel.html", classes.get_essay_panel_context, order=80)]
