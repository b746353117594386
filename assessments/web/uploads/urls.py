"""URLs of uploads and imports."""

from django.urls import path

from assessments.web.uploads import views

urlpatterns = [
    path("prompts/<int:prompt>/upload/", views.upload_to_prompt, name="upload"),
    path("courses/<int:course>/upload/", views.upload_to_course, name="course-upload"),
    path("uploads/<int:upload>/", views.show_preview, name="preview"),
    path("uploads/<int:upload>/enrol/", views.enrol_unknown_students, name="upload-enrol"),
    path("uploads/<int:upload>/save/", views.save_upload, name="upload-save"),
    path("uploads/<int:upload>/discard/", views.discard_upload, name="upload-discard"),
    path("uploads/files/<int:essay>/", views.edit_uploaded_essay, name="upload-file"),
    path("imports/<int:batch>/", views.show_import_progress, name="import"),
]
