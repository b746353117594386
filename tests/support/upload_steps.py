"""Helpers that upload files and save their preview through the pages."""

from django.core.files.uploadedfile import SimpleUploadedFile

from assessments.imports.models import PREVIEW_UPLOAD
from assessments.jobs import runner
from assessments.jobs.models import Job
from tests.support.forms import extract_page_text


def upload_and_preview(client, target, files):
    """Upload `files` to a prompt or course, run the preview job, and return the preview's URL."""
    uploaded_files = [SimpleUploadedFile(name, content) for name, content in files.items()]
    preview_url = client.post(
        f"/{target._meta.model_name}s/{target.pk}/upload/", {"chosen": uploaded_files}
    ).url
    runner.run_due_jobs([PREVIEW_UPLOAD])
    return preview_url


def save_upload_preview(client, preview_url):
    """Save the preview at `preview_url`, run the import job, and return the page's text."""
    response = client.post(f"{preview_url}save/", follow=True)
    runner.run_due_jobs([Job.Kind.IMPORT])
    return extract_page_text(response)
