"""Routes and navigation links of the progress pages and the course gradebook."""

from django.urls import path

from assessments.web.navigation import NavigationLink
from assessments.web.progress import gradebook, views

urlpatterns = [
    path("progress/", views.show_own_progress, name="own-progress"),
    path(
        "students/<int:enrolment>/progress/", views.show_student_progress, name="student-progress"
    ),
    path("courses/<int:course>/progress/", views.show_course_progress, name="progress"),
    path("courses/<int:course>/gradebook/", gradebook.show_gradebook, name="course-gradebook"),
    path(
        "courses/<int:course>/gradebook/download/",
        gradebook.download_gradebook,
        name="course-gradebook-download",
    ),
]

LINKS = [
    NavigationLink("site", "My progress", "own-progress", order=6),
    NavigationLink("course", "Gradebook", "course-gradebook", order=14),
    NavigationLink("course", "Progress", "progress", order=16),
]
