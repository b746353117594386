"""URLs and navigation links of the course pages."""

from django.urls import path

from assessments.web.courses import colleagues, joining, roster, views
from assessments.web.navigation import NavigationLink

urlpatterns = [
    path("", views.show_home, name="home"),
    path("courses/", views.list_courses, name="courses"),
    path("courses/new/", views.create_course, name="course-new"),
    path("courses/<int:course>/", views.show_course, name="course"),
    path("courses/<int:course>/settings/", views.edit_course_settings, name="course-settings"),
    path("courses/<int:course>/colleagues/", colleagues.add_colleague, name="colleague-add"),
    path("courses/<int:course>/raters/invite/", colleagues.invite_rater, name="rater-invite"),
    path("courses/<int:course>/delete/", views.delete_course, name="course-delete"),
    path("courses/<int:course>/scores.csv", views.export_scores, name="course-export"),
    path("courses/<int:course>/students/", roster.list_students, name="students"),
    path("courses/<int:course>/students/add/", roster.add_students, name="students-add"),
    path("courses/<int:course>/students/codes/", roster.issue_initial_codes, name="students-codes"),
    path("courses/<int:course>/classes/", roster.add_class, name="class-add"),
    path("classes/<int:group>/", roster.update_class, name="class-change"),
    path("students/<int:enrolment>/", roster.edit_student, name="student"),
    path("enrolments/<int:enrolment>/remove/", roster.remove_enrolment, name="enrolment-remove"),
    path("join/", joining.join_class, name="join"),
    path("join-requests/<int:join_request>/", joining.resolve_join_request, name="join-decide"),
]

LINKS = [
    NavigationLink("site", "Courses", "courses", order=10),
    NavigationLink("course", "Assignments", "course", order=10),
    NavigationLink(
        "course", "Students", "students", order=20, get_count=joining.count_join_requests
    ),
    NavigationLink("course", "Settings", "course-settings", order=90),
    NavigationLink("account", "Join a class", "join", order=20),
]
