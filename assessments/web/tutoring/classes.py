"""Views of the class summary, and of one student's drafts with the teacher's actions."""

from functools import cache
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.drafts.models import SUMMARY_JOB_KIND
from assessments.drafts.selectors import class_summary
from assessments.drafts.selectors.editor_state import get_editor_state
from assessments.drafts.selectors.student_progress import get_class_progress, get_student_progress
from assessments.drafts.services import drafts, feedback_settings
from assessments.web.fields import LocalDateTimeField
from assessments.web.responses import get_cleaned_data, get_int_parameter, paginate_rows
from assessments.web.rules import declare_action, declare_page, get_request_user


class ExtensionForm(forms.Form):
    until = LocalDateTimeField(
        required=False, label="Extend until", help_text="Leave it empty for no extension."
    )


@declare_page(prompt=access.get_managed_prompts_for)
def show_class_summary(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    class_progress_by_enrolment = get_class_progress(prompt)
    group_id = get_int_parameter(request.GET, "class")
    visible_progress = {
        row: progress
        for row, progress in class_progress_by_enrolment.items()
        if group_id in (None, row.group_id)
    }
    student_ids = {row.user_id for row in visible_progress}
    summary = class_summary.build_class_summary(prompt, None if group_id is None else student_ids)
    if summary.pending_count:
        feedback_settings.request_class_summary(prompt)
    statistics = class_summary.get_draft_statistics(prompt, student_ids)
    rows = [
        {
            "enrolment": row,
            "progress": progress,
            "first": statistics[row.user_id][0][0] if row.user_id in statistics else None,
            "latest": summary.coverage.get(row.user_id),
            "reading": summary.readings.get(row.user_id),
        }
        for row, progress in visible_progress.items()
    ]
    context = {
        "prompt": prompt,
        "groups": sorted({row.group for row in class_progress_by_enrolment if row.group}, key=str),
        "group": group_id,
        "summary": summary,
        "job": jobs.filter_jobs_by_subject(SUMMARY_JOB_KIND, prompt).first()
        if summary.pending_count
        else None,
        "rounds": class_summary.compute_rounds(statistics.values()),
        "page": paginate_rows(request, rows, 200),
        "collectable_count": sum(
            progress.is_collectable for progress in class_progress_by_enrolment.values()
        ),
    }
    return render(request, "tutoring/class.html", context)


@declare_page(prompt=access.get_managed_prompts_for)
def show_student(request: HttpRequest, prompt: Prompt, student: int) -> HttpResponse:
    progress = get_student_progress(
        prompt, get_object_or_404(prompt.get_roster(), user=student).user
    )
    working_draft = progress.work
    context = {
        "prompt": prompt,
        "progress": progress,
        "state": get_editor_state(progress),
        "history": working_draft.drafts.defer("text", "feedback") if working_draft else (),
        "form": ExtensionForm(
            initial={"until": working_draft.extended_to if working_draft else None}
        ),
    }
    return render(request, "tutoring/student.html", context)


@declare_action(prompt=access.get_managed_prompts_for)
def apply_student_action(request: HttpRequest, prompt: Prompt, student: int) -> HttpResponse:
    """Collect or reopen the draft of the user with id `student`, or set their extension."""
    user = get_object_or_404(prompt.get_roster(), user=student).user
    if "collect" in request.POST:
        drafts.submit_draft(prompt, user, by=get_request_user(request))
        messages.info(request, "Collected. The text is now handed in.")
    elif "reopen" in request.POST:
        drafts.reopen_draft(prompt, user)
        messages.info(request, "Reopened. The essay stands until the student hands in another.")
    else:
        drafts.set_extension(prompt, user, get_cleaned_data(ExtensionForm(request.POST))["until"])
        messages.info(request, "The due date is saved.")
    return redirect("class-student", prompt.pk, student)


@declare_action(prompt=access.get_managed_prompts_for)
def collect_drafts(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    count = drafts.collect_drafts(prompt, get_request_user(request))
    messages.info(request, f"Collected the work of {count} student{'s' * (count != 1)}.")
    return redirect("class-view", prompt.pk)


def get_essay_panel_context(request: HttpRequest, essay: Submission) -> dict[str, Any] | None:
    """Return the context of the lateness and drafts panel of `essay`, or None to hide it."""
    # The essay's page also shows the lateness in its heading, so the request caches the result.
    load = vars(request).setdefault("essay_progress", cache(_load_essay_progress))
    return cast("dict[str, Any] | None", load(essay))


def _load_essay_progress(essay: Submission) -> dict[str, Any] | None:
    enrolment = essay.prompt.get_roster().filter(user=essay.student_id or 0).first()
    progress = get_student_progress(essay.prompt, enrolment.user) if enrolment else None
    return {"progress": progress} if progress and progress.essay == essay else None
