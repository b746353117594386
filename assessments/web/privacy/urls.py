"""URLs and navigation links of export and erasure."""

from django.urls import path

from assessments.web.navigation import NavigationLink
from assessments.web.privacy import views

urlpatterns = [
    path("privacy/", views.search_students, name="privacy"),
    path("privacy/students/<int:account>/", views.show_student_by_account, name="privacy-student"),
    path("privacy/writers/<int:essay>/", views.show_student_by_essay, name="privacy-writer"),
    path("privacy/names/", views.show_student_by_name, name="privacy-name"),
]

LINKS = [NavigationLink("account", "Export or erase a student", "privacy", order=70)]
