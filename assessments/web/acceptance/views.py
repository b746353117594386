"""Views that show the offer to accept machine scores unread, accept it, and undo that."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.automated_scoring.selectors import scoring_status
from assessments.grading.selectors import acceptance
from assessments.grading.selectors.release_policy import build_release_summary
from assessments.grading.services import acceptance as acceptance_service
from assessments.web.essay_lists.selection import ID_PATTERN, parse_selection
from assessments.web.grading.reviewing import get_selected_class
from assessments.web.rules import (
    declare_action,
    declare_page,
    get_request_user,
    redirect_to_referrer,
)

# Each essay is a form field, and Django refuses a request with over 1,000.
MAX_LISTED_ESSAYS = 500


@declare_page(prompt=access.get_managed_prompts_for)
def show_offer(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    group = get_selected_class(request, prompt)
    queue = scoring_status.get_queue_state(prompt)
    summary = build_release_summary(prompt, group)
    offer = acceptance.build_offer(summary)
    accepted = acceptance.get_accepted_states(summary)
    context = {
        "prompt": prompt,
        "tab": "grades",
        "group": group,
        "queue": queue,
        "workers_alive": jobs.has_live_scoring_worker(),
        "offer": offer,
        "trait_rows": [
            (trait, acceptance.describe_margin([trait]), close)
            for trait, close in offer.close_by_trait.items()
        ],
        "rows": [
            (state, f"{state.essay.pk}:{acceptance.compute_score_fingerprint(state)}")
            for state in offer.acceptable[:MAX_LISTED_ESSAYS]
        ],
        "needs_person": offer.needs_person[:MAX_LISTED_ESSAYS],
        "accepted_count": len(accepted),
        "accepted": accepted[:MAX_LISTED_ESSAYS],
        "released_count": sum(state.is_released for state in accepted[:MAX_LISTED_ESSAYS]),
    }
    return render(request, "acceptance/offer.html", context)


@declare_action(prompt=access.get_managed_prompts_for)
def accept_essays(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    fingerprints = parse_selection(request.POST.getlist("essay"))
    count = len(acceptance_service.accept_essays(prompt, fingerprints, get_request_user(request)))
    messages.success(
        request,
        f"Accepted the machine's scores of {count:,} essay{pluralize(count)}. "
        "Students see nothing until you release the grades.",
    )
    return redirect_to_referrer(request)


@declare_action(prompt=access.get_managed_prompts_for)
def undo_acceptance(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    values = request.POST.getlist("only") or request.POST.getlist("essay")
    essay_ids = [int(value) for value in values if ID_PATTERN.fullmatch(value)]
    count = len(acceptance_service.undo_acceptance(prompt, essay_ids, get_request_user(request)))
    messages.success(request, f"Undid the acceptance of {count:,} essay{pluralize(count)}.")
    return redirect_to_referrer(request)
