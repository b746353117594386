"""URLs of the health check and of job retries."""

from django.urls import path

from assessments.web.status import views

urlpatterns = [
    path("healthz", views.check_health, name="health"),
    path("jobs/<int:job>/retry/", views.retry_job, name="retry-job"),
    path("prompts/<int:prompt>/retry/", views.retry_prompt_jobs, name="retry-prompt"),
]
