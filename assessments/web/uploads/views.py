"""Views that upload, preview and save documents and tables."""

from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django_htmx.http import HttpResponseClientRefresh

from assessments import jobs
from assessments.assignments.models.batches import Import
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.courses import permissions as course_permissions
from assessments.courses.models import Course
from assessments.imports import permissions as import_permissions
from assessments.imports.models import PREVIEW_UPLOAD, Upload, UploadedEssay
from assessments.imports.permissions import get_visible_documents, get_visible_uploads
from assessments.imports.services import uploads as service
from assessments.jobs.models import Job
from assessments.web.responses import (
    capture_form_errors,
    get_cleaned_data,
    get_form_kwargs,
    paginate_rows,
)
from assessments.web.rules import declare_action, declare_page, get_request_user, is_htmx
from assessments.web.uploads import forms
from corpora import limits

FILES_PER_PAGE = 150


@declare_page(prompt=access.get_managed_prompts_for)
def upload_to_prompt(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    return _handle_upload(
        request, forms.FilesForm(**get_form_kwargs(request)), prompt.course, prompt
    )


@declare_page(course=course_permissions.get_managed_courses_for)
def upload_to_course(request: HttpRequest, course: Course) -> HttpResponse:
    return _handle_upload(request, forms.TableFileForm(**get_form_kwargs(request)), course, None)


def _handle_upload(
    request: HttpRequest, form: Any, course: Course, prompt: Prompt | None
) -> HttpResponse:
    if form.is_valid():
        with capture_form_errors(form, "chosen"):
            upload = service.create_upload(
                course, prompt, get_request_user(request), form.cleaned_data["chosen"]
            )
            return redirect("preview", upload.pk)
    context = {"form": form, "limits": limits, "unsaved": course.uploads.filter(prompt=prompt)}
    return render(request, "uploads/upload.html", context | _get_layout_context(course, prompt))


def _get_layout_context(course: Course, prompt: Prompt | None) -> dict[str, Any]:
    layout_name = "prompt" if prompt else "course"
    return {
        "course": course,
        "prompt": prompt,
        "layout": f"layouts/{layout_name}.html",
        "tab": layout_name,
    }


@declare_page(upload=get_visible_uploads)
def show_preview(request: HttpRequest, upload: Upload) -> HttpResponse:
    job = jobs.filter_jobs_by_subject(PREVIEW_UPLOAD, upload).first()
    context = _get_layout_context(upload.course, upload.prompt) | {"upload": upload, "job": job}
    if job is None or job.state != Job.State.DONE:
        return render(request, "uploads/preview_progress.html", context)
    if is_htmx(request):
        return HttpResponseClientRefresh()
    # The job may have updated `summary` after `upload` was loaded.
    upload.refresh_from_db()
    if upload.is_table:
        context["form"] = form = forms.TableForm(
            upload, get_request_user(request), **get_form_kwargs(request)
        )
        if form.is_valid():
            service.refresh_preview(upload, form.get_import_options())
            return redirect("preview", upload.pk)
    has_roster = upload.course.get_student_enrolments().exists()
    needs_review = ~Q(fault="") | Q(included=False) | (~Q(warning="") & Q(is_stranger=False))
    if has_roster:
        needs_review |= ~Q(warning="")
    essays = upload.essays.select_related("student").annotate(needs_review=needs_review)
    context |= upload.essays.aggregate(
        included_count=Count("pk", filter=Q(included=True)),
        excluded_count=Count("pk", filter=Q(included=False)),
        empty_count=Count("pk", filter=Q(included=True) & ~Q(fault="")),
        unknown_name_count=Count("pk", filter=Q(included=True, is_stranger=True)),
    )
    context |= {
        "page": paginate_rows(request, essays.order_by("-needs_review", "pk"), FILES_PER_PAGE),
        "has_roster": has_roster,
        "enrol_form": forms.EnrolForm(upload.course),
    }
    return render(request, "uploads/preview.html", context)


@declare_page(essay=get_visible_documents)
def edit_uploaded_essay(request: HttpRequest, essay: UploadedEssay) -> HttpResponse:
    form = forms.FileForm(essay, **get_form_kwargs(request))
    if form.is_valid():
        service.update_uploaded_essay(essay, new_student="student" in form.changed_data)
        return redirect("preview", essay.upload_id)
    frame = _get_layout_context(essay.upload.course, essay.upload.prompt)
    return render(request, "uploads/file.html", frame | {"essay": essay, "form": form})


@declare_action(upload=get_visible_uploads)
def enrol_unknown_students(request: HttpRequest, upload: Upload) -> HttpResponse:
    group = get_cleaned_data(forms.EnrolForm(upload.course, data=request.POST)).get("group")
    added_count = service.enrol_unknown_students(upload, group, get_request_user(request))
    messages.success(
        request, f"Added {added_count:,} student{pluralize(added_count)} to the roster."
    )
    return redirect("preview", upload.pk)


@declare_action(upload=get_visible_uploads)
def save_upload(request: HttpRequest, upload: Upload) -> HttpResponse:
    if upload.is_table:
        return redirect("import", service.save_table(upload, get_request_user(request)).pk)
    saved_count = len(service.save_documents(upload, get_request_user(request)))
    messages.success(request, f"Saved {saved_count:,} essay{pluralize(saved_count)}.")
    return redirect("prompt", upload.prompt_id)


@declare_action(upload=get_visible_uploads)
def discard_upload(request: HttpRequest, upload: Upload) -> HttpResponse:
    service.discard_upload(upload)
    if upload.prompt_id:
        return redirect("upload", upload.prompt_id)
    return redirect("course-upload", upload.course_id)


@declare_page(batch=import_permissions.get_visible_imports)
def show_import_progress(request: HttpRequest, batch: Import) -> HttpResponse:
    prompt = batch.course.prompts.filter(pk=batch.options.get("prompt_id") or 0).first()
    context = {"batch": batch, "job": jobs.filter_jobs_by_subject(Job.Kind.IMPORT, batch).first()}
    # The job may have finished after `batch` was loaded.
    batch.refresh_from_db()
    return render(
        request, "uploads/import.html", context | _get_layout_context(batch.course, prompt)
    )
