"""Views that assign an essay to a student, and list unmatched essays."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.grading.selectors.grade_records import get_grade_of_record
from assessments.imports.services import authorship
from assessments.imports.services.authorship import AssignmentResult, OnConflict
from assessments.web.fields import StudentChoiceField
from assessments.web.responses import (
    capture_form_errors,
    get_form_kwargs,
    get_int_parameter,
    paginate_rows,
)
from assessments.web.rules import declare_page, get_request_user


class WriterForm(forms.Form):
    student = StudentChoiceField(label="Student on the roster", empty_label="Nobody on the roster")
    on_conflict = forms.ChoiceField(choices=OnConflict, required=False)
    # The id of the conflicting essay that was displayed when `on_conflict` was selected.
    conflicting = forms.IntegerField(required=False)


@declare_page(essay=access.get_managed_submissions_for)
def assign_writer(request: HttpRequest, essay: Submission) -> HttpResponse:
    form = WriterForm(initial={"student": essay.student_id}, **get_form_kwargs(request))
    StudentChoiceField.populate_choices(form, essay.prompt.course)
    existing = None
    if form.is_valid():
        student = form.cleaned_data.get("student")
        is_confirmed = essay.prompt.submissions.filter(
            pk=form.cleaned_data["conflicting"] or 0, student=student, replacement=None
        ).exists()
        on_conflict = (is_confirmed and form.cleaned_data["on_conflict"]) or OnConflict.REFUSE
        with capture_form_errors(form):
            try:
                result = authorship.assign_submission(
                    essay, student, get_request_user(request), on_conflict
                )
            except authorship.SubmissionConflictError as conflict:
                existing = conflict.existing
            else:
                messages.success(request, _describe_result(essay, result, on_conflict))
                return redirect("essay", essay.pk)
    context = {
        "prompt": essay.prompt,
        "essay": essay,
        "form": form,
        # A reassigned essay leaves its chain, so the chain's grade does not apply to it.
        "grade": essay.grades.exclude_withdrawn().first()
        if essay.student
        else get_grade_of_record(essay),
        "existing": existing,
        "existing_grade": existing and get_grade_of_record(existing),
    }
    return render(request, "essays/writer.html", context)


def _describe_result(essay: Submission, result: AssignmentResult, on_conflict: str) -> str:
    owner = essay.writer if essay.student else "nobody on the roster"
    sentences = [f"This essay now belongs to {owner}."]
    if result.conflicting:
        outcomes: dict[str, str] = {
            OnConflict.REPLACE: "It replaces their other essay.",
            OnConflict.KEEP: "Their other essay is still the one that counts.",
            OnConflict.SWAP: "The two essays have swapped writers.",
        }
        sentences.append(outcomes.get(on_conflict, ""))
    if result.restored:
        sentences.append("The former student's earlier essay counts again.")
    if count := len(result.withdrawn_grades):
        subject = "The released grade was" if count == 1 else f"{count} released grades were"
        sentences.append(f"{subject} taken back. Check the comment before you release again.")
    return " ".join(sentences)


@declare_page(prompt=access.get_managed_prompts_for)
def list_unmatched(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    student_id = get_int_parameter(request.GET, "student") or 0
    context = {
        "prompt": prompt,
        "enrolment": prompt.course.get_student_enrolments().filter(user=student_id).first(),
        "page": paginate_rows(request, prompt.get_unmatched_submissions()),
    }
    return render(request, "essays/unmatched.html", context)


def get_panel_context(request: HttpRequest, essay: Submission) -> dict[str, Any] | None:
    has_roster = essay.prompt.course.get_student_enrolments().exists()
    predecessors = essay.get_predecessors()
    if not (has_roster or essay.student_id or predecessors):
        return None
    return {"essay": essay, "predecessors": predecessors}
