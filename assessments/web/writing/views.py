"""Views of a student's assignments, a draft with its feedback, and a source passage."""

import re
from datetime import timedelta
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.courses import permissions as course_permissions
from assessments.drafts import permissions as draft_access
from assessments.drafts.models import Draft
from assessments.drafts.selectors.draft_feedback import (
    build_feedback_display,
    diff_texts,
    get_feedback_job,
)
from assessments.drafts.selectors.student_progress import (
    get_student_progress,
    list_student_assignments,
)
from assessments.grading.selectors.grade_records import get_grades_of_record
from assessments.web.responses import get_int_parameter
from assessments.web.rules import declare_page, get_request_user, is_htmx
from assessments.wellbeing.selectors import get_student_support_message, get_support_message
from corpora.models import Document

FEEDBACK_DELAY_THRESHOLD = timedelta(minutes=1)
_HEADING = re.compile(r"^\ufeff?#{1,6}[ \t]+(\S.*)$", re.MULTILINE)


@declare_page(draft_access.is_student)
def list_assignments(request: HttpRequest) -> HttpResponse:
    prompts = draft_access.get_assigned_prompts(request.user).select_related("course")
    progress_list = list_student_assignments(get_request_user(request), prompts)
    grades = get_grades_of_record(
        [progress.essay.pk for progress in progress_list if progress.essay]
    )
    rows = [
        (progress, progress.essay and grades.get(progress.essay.pk)) for progress in progress_list
    ]
    context = {
        "unsubmitted_rows": [
            (progress, grade) for progress, grade in rows if not progress.is_submitted
        ],
        "submitted_rows": [(progress, grade) for progress, grade in rows if progress.is_submitted],
    }
    return render(request, "writing/assignments.html", context)


@declare_page(draft=draft_access.get_visible_drafts)
def show_draft(request: HttpRequest, draft: Draft) -> HttpResponse:
    working_draft = draft.work
    previous_draft = working_draft.drafts.filter(number__lt=draft.number).last()
    is_manager = course_permissions.can_manage_course(request.user, working_draft.prompt.course_id)
    context = get_feedback_context(request, draft) | {
        "prompt": working_draft.prompt,
        "tab": "class-view" if is_manager else "write",
        "is_manager": is_manager,
        "can_restore": working_draft.student_id == request.user.pk
        and not get_student_progress(working_draft.prompt, working_draft.student).is_submitted,
        "history": working_draft.drafts.defer("text", "feedback"),
        "previous_draft": previous_draft,
        "support_message": get_writer_support_message(working_draft.prompt, request.user.pk, draft)
        if working_draft.student_id == request.user.pk
        else "",
        "changes": diff_texts(previous_draft.text, draft.text) if previous_draft else (),
    }
    return render(request, "writing/draft.html", context)


@declare_page(prompt=access.get_visible_prompts)
def show_passage(request: HttpRequest, prompt: Prompt, source: int) -> HttpResponse:
    """Render the document `source`, sliced by the query parameters `start` and `end`."""
    document = Document.objects.filter(corpus__source_of=prompt, pk=source).first()
    if document is None:
        if is_htmx(request):
            return HttpResponse("<p>Your teacher has since changed the sources.</p>")
        raise Http404
    text = document.text[
        get_int_parameter(request.GET, "start") : get_int_parameter(request.GET, "end")
    ]
    template = "writing/source.html" if is_htmx(request) else "writing/passage.html"
    return render(
        request, template, {"prompt": prompt, "source": document, "blocks": split_at_headings(text)}
    )


def get_feedback_context(request: HttpRequest, draft: Draft) -> dict[str, Any]:
    job = get_feedback_job(draft)
    # The job may have stored the feedback after `draft` was loaded.
    if job and job.state == job.State.DONE:
        draft.refresh_from_db()
    return {
        "draft": draft,
        "display": build_feedback_display(draft),
        "job": job,
        "shows_technical_details": course_permissions.can_manage_course(
            request.user, draft.prompt.course_id
        ),
        "is_delayed": timezone.now() - draft.created_at > FEEDBACK_DELAY_THRESHOLD,
        "shows_percentages": draft_access.can_view_coverage_percentages(request.user, draft.work),
    }


def get_writer_support_message(prompt: Prompt, writer_id: int | None, draft: Draft | None) -> str:
    """Return the message on who can help, or "". Feedback on `draft` may precede the alert."""
    if draft and draft.feedback and draft.feedback.get("wellbeing"):
        return get_support_message()
    return get_student_support_message(prompt, writer_id)


def split_at_headings(text: str) -> list[tuple[bool, str]]:
    """Split `text` at its Markdown headings into (is_heading, text) pairs."""
    segments = enumerate(_HEADING.split(text))
    return [(index % 2 == 1, segment.strip()) for index, segment in segments if segment.strip()]
