"""Reviewing essays beside the machine's scores."""

from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.courses.models import ClassGroup
from assessments.grading.models import RegradeRequest
from assessments.grading.selectors import class_list, review_queue
from assessments.grading.selectors.explanations import get_similar_essays
from assessments.grading.selectors.grade_records import find_outdated_grades, get_regrade_requests
from assessments.grading.selectors.grading_states import GradingState, get_grading_state
from assessments.grading.selectors.release_policy import ReleasePolicy, get_current_essays
from assessments.grading.services import grades
from assessments.grading.services.grading_drafts import DraftStore
from assessments.web.grading.blind_session import record_exposure
from assessments.web.grading.forms import GradeForm
from assessments.web.grading.review_history import get_class_query, get_last_review, record_review
from assessments.web.grading.skipping import get_skipped_ids, skip_essay
from assessments.web.responses import capture_form_errors, get_form_kwargs, get_int_parameter
from assessments.web.rules import declare_page, get_request_user, is_htmx
from assessments.web.tutoring.classes import get_essay_panel_context
from assessments.web.workspace.comments import build_comment_config
from assessments.web.workspace.payloads import has_payload
from assessments.web.workspace.screen import render_essay_text
from scoring.errors import InputError


def get_selected_class(request: HttpRequest, prompt: Prompt) -> ClassGroup | None:
    group_id = get_int_parameter(request.GET, "class")
    return prompt.course.groups.filter(pk=group_id).first() if group_id else None


def count_open_regrade_requests(request: HttpRequest, prompt: Prompt) -> int:
    open_requests = RegradeRequest.objects.filter(answered_at=None, submission__replacement=None)
    return open_requests.filter(submission__prompt=prompt).count()


@declare_page(prompt=access.get_managed_prompts_for)
def start_reviewing(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    if response := _redirect_to_next_review(request, prompt):
        return response
    essays = get_current_essays(prompt, get_selected_class(request, prompt))
    context = {
        "prompt": prompt,
        "has_essays": prompt.submissions.exists(),
        "outdated_count": len(find_outdated_grades(essays.values("pk"))),
        "last_review": get_last_review(request, prompt),
        "class_query": get_class_query(request),
    }
    return render(request, "grading/reviewed.html", context)


@declare_page(essay=access.get_managed_submissions_for)
def show_review_progress(request: HttpRequest, essay: Submission) -> HttpResponse:
    """Render the essay's position and the queue's length, which load after the essay."""
    group = get_selected_class(request, essay.prompt)
    context = {
        "count": review_queue.get_review_queue(essay.prompt, group).count(),
        "position": class_list.get_position(essay, group),
    }
    return render(request, "grading/review_progress.html", context)


@declare_page(essay=access.get_managed_submissions_for)
def open_adjacent_essay(request: HttpRequest, essay: Submission, *, is_next: bool) -> HttpResponse:
    position = class_list.get_position(essay, get_selected_class(request, essay.prompt))
    essay_id = position.next_id if is_next else position.previous_id
    return _redirect_with_class(request, "essay", essay_id)


def _redirect_to_next_review(request: HttpRequest, prompt: Prompt) -> HttpResponse | None:
    essay = review_queue.get_next_review_essay(
        prompt, get_selected_class(request, prompt), get_skipped_ids(request)
    )
    return _redirect_with_class(request, "essay", essay.pk) if essay else None


def _redirect_with_class(request: HttpRequest, name: str, pk: int) -> HttpResponse:
    """Redirect to the route `name`, preserving the `class` query parameter."""
    return redirect(reverse(name, args=[pk]) + get_class_query(request))


def review_essay(
    request: HttpRequest, grading_state: GradingState, context: dict[str, Any]
) -> HttpResponse:
    """Render the teacher's page of an essay, and handle its review form."""
    essay, prompt = grading_state.essay, grading_state.essay.prompt
    has_decision = (
        grading_state.review
        or grading_state.grade
        or any(mark.human for mark in grading_state.marks)
    )
    # The form replaces the wait for a machine score once a person has begun on the essay.
    is_waiting = context["scoring"] and not has_decision
    if is_htmx(request):
        unchanged = HttpResponse(status=HTTPStatus.NO_CONTENT)
        return unchanged if is_waiting else HttpResponseClientRefresh()
    form = GradeForm(grading_state, blind=False, **get_form_kwargs(request))
    screen = form.build_screen(request)
    if has_payload(request):
        return screen.save_draft()
    skipping = "skip" in request.POST
    if skipping:
        skip_essay(request, essay)
    if skipping or (form.is_valid() and _save_review(request, form, screen.store)):
        return _redirect_to_next_review(request, prompt) or _redirect_with_class(
            request, "review", prompt.pk
        )
    if form.is_bound:
        # The page now shows any concurrent change, so the next save may overwrite it.
        form.data = request.POST.copy()
        for name in ("follows", "fingerprint"):
            form.data[name] = str(form.initial.get(name) or "")
    main_mark = grading_state.sole_mark or next(iter(grading_state.marks), None)
    if not is_waiting:
        if any(mark.suggestion for mark in grading_state.marks):
            record_exposure(request, essay)
        context |= screen.build_context(
            allowsBlanks=grading_state.is_released,
            **build_comment_config(essay, get_request_user(request), is_blind=False),
        )
    context |= {
        "tab": "review",
        "scoring": is_waiting,
        "text": render_essay_text(essay.text, grading_state.spans),
        "class_query": get_class_query(request),
        "last_review": get_last_review(request, prompt),
        "main": main_mark,
        **(get_essay_panel_context(request, essay) or {}),
        "neighbours": get_similar_essays(
            main_mark, access.get_managed_submissions_for(request.user)
        )
        if main_mark
        else [],
        "answered_requests": get_regrade_requests(essay).exclude(answered_at=None),
    }
    return render(request, "grading/review.html", context)


def _save_review(request: HttpRequest, form: GradeForm, store: DraftStore) -> bool:
    """Save the review, and release it if asked. Returns False if the form was refused."""
    with capture_form_errors(form):
        form.save(get_request_user(request))
    if form.errors:
        return False
    essay = form.grading_state.essay
    store.delete()
    if form.is_releasing:
        try:
            grades.release_grade(essay, get_request_user(request))
        except InputError as error:
            messages.error(request, f"Your review is saved. {error}")
    grading_state, policy = get_grading_state(essay), ReleasePolicy.for_essay(essay)
    is_undoable = grading_state.grade is None and not form.cleaned_data.get("answer")
    record_review(request, essay, store.version if is_undoable else None)
    if policy.needs_review(grading_state):
        skip_essay(request, essay)
        if not form.is_releasing:
            reasons = " ".join(policy.get_hold_reasons(grading_state))
            messages.warning(
                request, f"Saved, but {grading_state.name} is still held back. {reasons}"
            )
    elif grading_state.grade and grading_state.outdated_reasons and not form.is_releasing:
        messages.warning(
            request,
            f"Saved. {grading_state.name} still sees {grading_state.grade.label}, "
            "which is out of date. Release it again or keep it under Grades.",
        )
    return True
