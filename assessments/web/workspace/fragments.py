"""The parts of the workspace that load on demand, so that an essay opens without them."""

from collections import defaultdict

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.permissions import access
from assessments.grading.models import GRADE_FORM_KEY, GradingDraft
from assessments.grading.selectors import calibration, class_list
from assessments.grading.selectors.grading_states import get_grading_states
from assessments.ratings import permissions as rating_permissions
from assessments.ratings.models.ratings import ResolvedScore
from assessments.web.grading.reviewing import get_selected_class
from assessments.web.rating.briefing import list_example_anchors
from assessments.web.responses import get_search_terms, paginate_rows
from assessments.web.rules import declare_page, get_request_user
from corpora.models import Document

PAGE_SIZE = 100


@declare_page(essay=access.get_managed_submissions_for)
def show_class_list(request: HttpRequest, essay: Submission) -> HttpResponse:
    """Render the essays that match the search, by default the page that contains `essay`."""
    prompt, terms = essay.prompt, [term.casefold() for term in get_search_terms(request)]
    entries = class_list.list_class(prompt, get_selected_class(request, prompt))
    essay_ids = [row.essay_id for row in entries if all(term in row.name for term in terms)]
    default_page = essay_ids.index(essay.pk) // PAGE_SIZE + 1 if essay.pk in essay_ids else 1
    page = Paginator(essay_ids, PAGE_SIZE).get_page(request.GET.get("page", default_page))
    essays = prompt.submissions.filter(pk__in=list(page)).select_related("student").defer("text")
    ordered = sorted(essays, key=lambda row: list(page).index(row.pk))
    drafts = GradingDraft.objects.filter(
        user=request.user.pk, key=GRADE_FORM_KEY, submission__in=list(page)
    )
    context = {
        "essay": essay,
        "page": page,
        "grading_states": get_grading_states(prompt, ordered),
        "drafted_ids": {pk for pk, values in drafts.values_list("submission", "values") if values},
    }
    return render(request, "workspace/class_list.html", context)


@declare_page(essay=access.get_managed_submissions_for)
def show_calibration_list(request: HttpRequest, essay: Submission) -> HttpResponse:
    """Render the user's own blind grades, without a name or a machine score."""
    graded = calibration.get_correctable_essays(essay.prompt, get_request_user(request))
    numbered_ids = list(enumerate(graded.values_list("pk", flat=True), 1))
    page = paginate_rows(request, numbered_ids[::-1], PAGE_SIZE)
    labels = defaultdict(list)
    scores = ResolvedScore.objects.filter(submission__in=[essay_id for _, essay_id in page])
    for score in scores.select_related("trait").order_by("trait__position", "trait"):
        label = score.get_code_display() or score.trait.format_score(score.value or 0)
        labels[score.submission_id].append(label)
    context = {
        "essay": essay,
        "page": page,
        "rows": [(number, essay_id, labels[essay_id]) for number, essay_id in page],
        "ungraded_count": calibration.get_ungraded_essays(essay.prompt).count(),
    }
    return render(request, "workspace/calibration_list.html", context)


@declare_page(prompt=rating_permissions.get_rateable_prompts)
def show_sources(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    sources = Document.objects.filter(corpus__source_of=prompt)
    return render(request, "workspace/sources.html", {"prompt": prompt, "sources": sources})


@declare_page(prompt=rating_permissions.get_rateable_prompts)
def show_anchors(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    examples = list_example_anchors(prompt, get_request_user(request))
    return render(request, "workspace/anchors.html", {"prompt": prompt, "examples": examples})
