"""The combined URL patterns of all areas."""

from django.urls import include, path

from assessments.web.areas import AREAS

urlpatterns = [path("", include(area)) for area in AREAS]
