"""Views that submit, display, restore and delete one essay."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.assignments.services import replacement, submissions
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.automated_scoring.selectors import scoring_status
from assessments.courses import permissions as course_permissions
from assessments.grading.models import GRADE_FORM_KEY
from assessments.grading.selectors.explanations import build_explanations
from assessments.grading.selectors.grade_records import get_grade_of_record
from assessments.grading.selectors.grading_states import get_grading_state
from assessments.grading.services.grading_drafts import DraftStore
from assessments.jobs.models import Job
from assessments.privacy.services import deletion
from assessments.web.fields import LongTextField, StudentChoiceField
from assessments.web.grading.reviewing import review_essay
from assessments.web.responses import capture_form_errors, get_form_kwargs, get_int_parameter
from assessments.web.rules import declare_action, declare_page, get_request_user
from assessments.web.workspace.payloads import build_refusal, has_payload


class EssayForm(forms.Form):
    student = StudentChoiceField(label="Student on the roster", empty_label="Nobody on the roster")
    student_name = forms.CharField(label="Writer's name", required=False, max_length=150)
    text = LongTextField(14, label="Essay")
    text.widget.attrs["class"] = "writing"


@declare_page(prompt=access.get_managed_prompts_for)
def submit_essay(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    """Submit an essay as a teacher, confirming any replacement. Students use the editor."""
    form = EssayForm(**get_form_kwargs(request))
    StudentChoiceField.populate_choices(form, prompt.course)
    existing = None
    if form.is_valid():
        with capture_form_errors(form), transaction.atomic():
            Prompt.lock_row(prompt.pk)
            essay = submissions.build_submission(
                prompt, "", submitted_by=request.user, **form.cleaned_data
            )
            existing = next(
                iter(replacement.find_current_submissions(prompt, [essay]).values()), None
            )
            if existing is None or existing.pk == get_int_parameter(request.POST, "replaces"):
                submissions.create_submissions(prompt, [essay])
                return redirect("essay", essay.pk)
    context = {
        "prompt": prompt,
        "form": form,
        "existing": existing,
        "grade": existing and get_grade_of_record(existing),
    }
    return render(request, "essays/submit.html", context)


@declare_page(essay=access.get_visible_submissions)
def show_essay(request: HttpRequest, essay: Submission) -> HttpResponse:
    if request.method == "GET":
        # Several selectors read the rubric.
        prefetch_related_objects([essay.prompt], "traits")
    context = _build_essay_context(essay)
    if (current := essay.get_current()) != essay:
        context["current"] = current
    if course_permissions.can_manage_course(request.user, essay.prompt.course_id):
        if current != essay:
            return _render_replaced(request, essay, context)
        return review_essay(request, context["grading_state"], context)
    is_score_visible = (
        automated_scoring_permissions.can_view_machine_score(request.user, essay)
        and not context["grading_state"].grade
    )
    context |= {
        "shows_machine": is_score_visible,
        "scoring": is_score_visible and context["scoring"],
    }
    return render(request, "essays/student_view.html", context)


def _render_replaced(
    request: HttpRequest, essay: Submission, context: dict[str, Any]
) -> HttpResponse:
    if has_payload(request):
        return build_refusal("This essay was replaced after you opened it.")
    if request.method == "POST":
        messages.error(request, "This essay was replaced after you opened it. Nothing was saved.")
    draft = DraftStore(essay, get_request_user(request), GRADE_FORM_KEY).load()
    context |= {
        "tab": "review",
        "grade": essay.grades.exclude_withdrawn().first(),
        "annotations": [(row, essay.text[row.start : row.end]) for row in essay.annotations.all()],
        "unsaved_comment": request.POST.get("comment") or (draft and draft.values.get("comment")),
    }
    return render(request, "essays/replaced.html", context)


@declare_action(essay=access.get_managed_submissions_for)
def restore_essay(request: HttpRequest, essay: Submission) -> HttpResponse:
    replacement.restore_submission(essay, get_request_user(request))
    messages.success(request, "This essay counts again. The other is kept as an earlier version.")
    return redirect("essay", essay.pk)


@declare_action(essay=access.get_managed_submissions_for)
def delete_essay(request: HttpRequest, essay: Submission) -> HttpResponse:
    restored_id = essay.replaces_id if essay.get_current() == essay else None
    deletion.delete_essay(essay, get_request_user(request))
    if restored_id:
        messages.success(request, "The essay is deleted. This earlier one counts again.")
        return redirect("essay", restored_id)
    messages.success(request, "The essay is deleted.")
    return redirect("prompt", essay.prompt_id)


def _build_essay_context(essay: Submission) -> dict[str, Any]:
    # The status is read first, so that a concurrently stored score is not missed.
    status = scoring_status.get_scoring_status(essay)
    grading_state = get_grading_state(essay)
    training_jobs = jobs.filter_jobs_by_subject(Job.Kind.TRAIN, essay.prompt)
    is_blocked = status == "waiting" and training_jobs.filter(state=Job.State.FAILED).exists()
    is_score_pending = not (
        grading_state.machine_total or grading_state.is_hand_graded or essay.code
    )
    return {
        "prompt": essay.prompt,
        "essay": essay,
        "grading_state": grading_state,
        "explanations": build_explanations(grading_state),
        "spans": grading_state.spans,
        "status": status,
        "is_blocked": is_blocked,
        "scoring": is_score_pending and not is_blocked and status not in ("done", "failed"),
    }
