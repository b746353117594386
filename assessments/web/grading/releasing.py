"""Views for grade release, gradebook downloads and printable reports."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.assignments.selectors.rubrics import get_counted_traits
from assessments.automated_scoring.selectors import scoring_status
from assessments.grading.selectors import acceptance, gradebooks
from assessments.grading.selectors.explanations import build_explanations
from assessments.grading.selectors.grade_records import get_fingerprints
from assessments.grading.selectors.grading_states import GradingState, get_grading_state
from assessments.grading.selectors.hold_advice import get_hold_advice
from assessments.grading.selectors.release_policy import ReleaseSummary, build_release_summary
from assessments.grading.services import grades, selections
from assessments.web.essay_lists.listing import EssayListing
from assessments.web.essay_lists.selection import get_selected_ids, parse_selection
from assessments.web.essay_lists.table import build_table_context
from assessments.web.grading.review_history import get_class_query
from assessments.web.grading.reviewing import get_selected_class
from assessments.web.responses import build_table_response, paginate_rows
from assessments.web.rules import (
    declare_action,
    declare_page,
    get_request_user,
    redirect_to_referrer,
)
from scoring.errors import InputError

GRADES_PER_PAGE = 200
COLUMNS = {"name": "Student", "class": "Class", "grade": "Grade", "state": "State"}


@declare_page(prompt=access.get_managed_prompts_for)
def show_grades(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    listing = EssayListing(prompt, get_selected_class(request, prompt))
    queue, summary = scoring_status.get_queue_state(prompt), listing.summary
    is_decided = all(state.is_settled or state.is_accepted_unread for state in summary.ready)
    offer = acceptance.build_offer(summary) if summary.held or not is_decided else None
    advice = get_hold_advice(summary, offer)
    context = {
        "prompt": prompt,
        "class_query": get_class_query(request),
        "queue": queue,
        "workers_alive": jobs.has_live_scoring_worker(),
        "summary": summary,
        "unread": sum(not grading_state.is_settled for grading_state in summary.ready),
        "offer": offer,
        "accepted_count": len(acceptance.get_accepted_states(summary)),
        "ready_accepted_count": sum(state.is_accepted_unread for state in summary.ready),
        "hold_counts": Counter(row.reason for row in advice.values()).most_common(),
        **build_table_context(request, listing, COLUMNS, advice),
        "outdated": _get_outdated_rows(summary),
        **_get_export_context(prompt, summary),
        "lettered": next(
            (t for t in get_counted_traits(list(prompt.traits.all())) if t.letters), None
        ),
    }
    return render(request, "grading/grades.html", context)


def _get_outdated_rows(summary: ReleaseSummary) -> list[tuple[GradingState, list[str], str]]:
    """Return the first out-of-date grades, each with its hold reasons and its checkbox value."""
    listed = summary.outdated[:GRADES_PER_PAGE]
    if not listed:
        return []
    fingerprints = get_fingerprints([grading_state.essay.pk for grading_state, _ in listed])
    return [
        (
            grading_state,
            reasons,
            f"{grading_state.essay.pk}:{fingerprints.get(grading_state.essay.pk, 0)}",
        )
        for grading_state, reasons in listed
    ]


def _get_export_context(prompt: Prompt, summary: ReleaseSummary) -> dict[str, Any]:
    released = [grading_state.grade for grading_state in summary.released if grading_state.grade]
    if not released:
        return {}
    maximum = gradebooks.get_gradebook_maximum(prompt)
    platforms: list[dict[str, Any]] = []
    for name in gradebooks.PLATFORMS:
        try:
            book = gradebooks.build_platform_gradebook(name, prompt, summary, maximum)
            platforms.append({"name": name, "book": book})
        except InputError as error:
            platforms.append({"name": name, "error": error})
    return {
        "platforms": platforms,
        "maximum": maximum,
        "unread_count": sum(not grade.reviewed for grade in released),
        "coded_count": sum(bool(grade.code) for grade in released),
        "converted_count": sum(not grade.code and grade.out_of != maximum for grade in released),
    }


@declare_action(prompt=access.get_managed_prompts_for)
def release_ready_grades(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    summary = grades.release_ready_grades(
        prompt, get_selected_class(request, prompt), get_request_user(request)
    )
    released_count, held_count = len(summary.ready), len(summary.held)
    skipped = f" Skipped {held_count:,}, listed under Held back." if held_count else ""
    messages.success(
        request, f"Released {released_count:,} grade{pluralize(released_count)}.{skipped}"
    )
    return redirect_to_referrer(request)


@declare_action(essay=access.get_managed_submissions_for)
def release_grade(request: HttpRequest, essay: Submission) -> HttpResponse:
    with transaction.atomic():
        _check_row(request, essay)
        grades.release_grade(essay, get_request_user(request))
    return redirect_to_referrer(request)


@declare_action(essay=access.get_managed_submissions_for)
def withdraw_grade(request: HttpRequest, essay: Submission) -> HttpResponse:
    with transaction.atomic():
        _check_row(request, essay)
        grades.withdraw_grade(essay, get_request_user(request))
    messages.success(request, "The grade is taken back, and the student no longer sees it.")
    return redirect_to_referrer(request)


def _check_row(request: HttpRequest, essay: Submission) -> None:
    """Raise InputError if the request comes from a list row that has since changed."""
    if selection := parse_selection(request.POST.getlist("only")):
        selections.check_selection(essay.prompt, selection)


@declare_action(prompt=access.get_managed_prompts_for)
def resolve_outdated_grades(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    """Release again, keep or withdraw the selected out-of-date grades."""
    fingerprints = parse_selection(request.POST.getlist("only") or request.POST.getlist("essay"))
    if not fingerprints:
        raise InputError("Select at least one grade.")
    user, held = get_request_user(request), []
    with transaction.atomic():
        grades.check_fingerprints(prompt, fingerprints)
        match request.GET.get("action"):
            case "release":
                result = grades.rerelease_grades(prompt, fingerprints, user)
                verb, count, held = "Released", len(result.released), result.held
            case "keep":
                verb, count = "Kept", len(grades.keep_grades(prompt, fingerprints, user))
            case "withdraw":
                verb, count = "Took back", len(grades.withdraw_grades(prompt, fingerprints, user))
            case _:
                raise InputError("The action must be release, keep or withdraw.")
    if count or not held:
        messages.success(request, f"{verb} {count:,} grade{pluralize(count)}.")
    if held:
        messages.warning(request, f"{len(held):,} cannot be released yet. The list says why.")
    return redirect_to_referrer(request)


@declare_page(prompt=access.get_managed_prompts_for)
def download_gradebook(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    group, platform = get_selected_class(request, prompt), request.GET.get("for", "")
    xlsx = request.GET.get("as") == "xlsx"
    title = f"{prompt.title} {group or ''} {platform if platform in gradebooks.PLATFORMS else ''}"
    summary = build_release_summary(prompt, group, essay_ids=get_selected_ids(request))
    try:
        if platform in gradebooks.PLATFORMS:
            maximum = gradebooks.get_gradebook_maximum(prompt)
            book = gradebooks.build_platform_gradebook(platform, prompt, summary, maximum)
            return build_table_response(f"{title} grades", book.header, book.rows, xlsx=xlsx)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("grades", prompt.pk)
    return build_table_response(
        f"{title} grades", *gradebooks.build_plain_gradebook(prompt, summary), xlsx=xlsx, bom=True
    )


@declare_page(prompt=access.get_managed_prompts_for)
def show_grade_reports(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    group, essay_ids = get_selected_class(request, prompt), get_selected_ids(request)
    summary = build_release_summary(prompt, group, essay_ids=essay_ids, with_details=True)
    listed = paginate_rows(request, summary.released, GRADES_PER_PAGE)
    context = {"page": listed, "left_out": len(summary.ready) + len(summary.held)}
    return _render_reports(request, prompt, list(listed), context)


@declare_page(essay=access.get_visible_submissions)
def show_grade_report(request: HttpRequest, essay: Submission) -> HttpResponse:
    grading_state = get_grading_state(essay)
    if grading_state.grade is None:
        raise Http404
    return _render_reports(request, essay.prompt, [grading_state], {})


def _render_reports(
    request: HttpRequest,
    prompt: Prompt,
    grading_states: Sequence[GradingState],
    context: dict[str, Any],
) -> HttpResponse:
    """Render one report per student, without flags or other students' essays."""
    replaced = prompt.submissions.in_bulk(
        [
            state.grade.submission_id
            for state in grading_states
            if state.grade and state.grade.submission_id != state.essay.pk
        ]
    )
    report_rows = []
    for grading_state in grading_states:
        grade = grading_state.grade
        assert grade is not None
        is_same_essay = grade.submission_id == grading_state.essay.pk
        suggested = {m.trait.pk: m.suggestion.score for m in grading_state.marks if m.suggestion}
        reasons = (
            {
                explanation.trait.pk: explanation.reasons
                for explanation in build_explanations(grading_state)
            }
            if is_same_essay
            else {}
        )
        marks = []
        for mark in grade.marks:
            # The machine's reasons explain only a score that is the machine's.
            is_machine_score = not mark["by_person"] and mark["value"] == suggested.get(
                mark["trait_id"]
            )
            marks.append((mark, reasons.get(mark["trait_id"], ()) if is_machine_score else ()))
        text = grading_state.essay.text if is_same_essay else replaced[grade.submission_id].text
        # The rubric is printed only for traits that still have the scale they were released on.
        scales = {(mark["trait_id"], mark["minimum"], mark["maximum"]) for mark in grade.marks}
        traits = [t for t in grading_state.rubric if (t.pk, t.minimum, t.maximum) in scales]
        report_rows.append((grading_state, grade, marks, text, traits))
    return render(
        request, "grading/reports.html", context | {"prompt": prompt, "reports": report_rows}
    )


@declare_action(essay=access.get_authored_submissions_for)
def request_regrade(request: HttpRequest, essay: Submission) -> HttpResponse:
    grades.request_regrade(essay, request.POST.get("reason", ""))
    return redirect_to_referrer(request)
