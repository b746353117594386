"""The root URL configuration."""

from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/v1/", include("assessments.api.urls")),
    path("", include("assessments.web.urls")),
]

handler400 = "assessments.web.outages.handle_bad_request"
handler500 = "assessments.web.outages.handle_server_error"
