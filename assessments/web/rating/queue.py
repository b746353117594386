"""Rating and adjudicating essays from the queue, one lease at a time."""

from collections.abc import Sequence

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.models.submissions import Submission
from assessments.ratings import permissions as rating_permissions
from assessments.ratings.models.plans import EssayLease
from assessments.ratings.selectors.resolution import get_latest_reads
from assessments.ratings.services import rating_queue
from assessments.ratings.services.rating_policy import (
    RatingRefusedError,
    check_lease_allowed,
    get_last_rated_lease,
    is_lease_allowed,
)
from assessments.web.rating.briefing import build_rating_context
from assessments.web.rating.forms import RatingForm, format_read
from assessments.web.responses import get_form_kwargs
from assessments.web.rules import declare_action, declare_page, get_request_user
from assessments.web.workspace.payloads import has_payload
from assessments.wellbeing.services import screening
from scoring.errors import InputError

Purpose, State = EssayLease.Purpose, EssayLease.State


@declare_action(prompt=rating_permissions.get_rateable_prompts)
def start_rating(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    return _redirect_to_next_lease(request, prompt, "adjudicate" in request.POST)


def _redirect_to_next_lease(
    request: HttpRequest, prompt: Prompt, adjudicating: bool
) -> HttpResponse:
    try:
        if lease := rating_queue.acquire_lease(
            prompt, get_request_user(request), adjudicating=adjudicating
        ):
            return redirect("lease", lease.pk)
        verb = "adjudicate" if adjudicating else "rate"
        messages.info(request, f"There is no essay for you to {verb} now.")
    except InputError as error:
        messages.info(request, str(error))
    return redirect("briefing", prompt.pk)


@declare_page(lease=rating_permissions.get_leases)
def rate_leased_essay(request: HttpRequest, lease: EssayLease) -> HttpResponse:
    adjudicating = lease.purpose == Purpose.ADJUDICATION
    form = RatingForm(lease.get_traits(), lease.marks, **get_form_kwargs(request))
    screen = form.build_screen(request, lease.submission, f"lease:{lease.pk}")
    if has_payload(request):
        return screen.save_draft()
    try:
        if form.is_valid():
            rating_queue.submit_rating(lease, form.get_marks())
            screen.store.delete()
            return _redirect_to_next_lease(request, lease.prompt, adjudicating)
        check_lease_allowed(lease)
    except RatingRefusedError as error:
        prefix = "Your score was not saved. " if form.is_bound else ""
        messages.error(request, f"{prefix}{error}")
        return redirect("briefing", lease.prompt_id)
    except InputError as error:
        form.add_error(None, str(error))
    last = get_last_rated_lease(lease.prompt, lease.rater)
    title = "Adjudicate this essay" if adjudicating else "Rate this essay"
    context = build_rating_context(screen, "Correct your last score" if lease == last else title)
    context |= {
        "lease": lease,
        "last": last if last and last != lease and is_lease_allowed(last) else None,
        "rated": lease.prompt.leases.filter(rater=lease.rater_id, state=State.RATED).count(),
        "expired": lease.state == State.EXPIRED or lease.expires_at < timezone.now(),
        "reads": get_anonymous_reads(lease.submission, form.traits) if adjudicating else [],
    }
    return render(request, "rating/lease.html", context)


def get_anonymous_reads(essay: Submission, traits: Sequence[Trait]) -> list[tuple[str, list[str]]]:
    """Return each trait's reads without rater names, sorted so that their order is hidden."""
    ratings = list(essay.ratings.all())
    return [
        (trait.name, sorted(format_read(trait, read.mark) for read in reads))
        for trait in traits
        if (
            reads := get_latest_reads([rating for rating in ratings if rating.trait_id == trait.pk])
        )
    ]


@declare_action(lease=rating_permissions.get_leases)
def release_lease(request: HttpRequest, lease: EssayLease) -> HttpResponse:
    leases = EssayLease.objects.filter(pk=lease.pk)
    if "stop" in request.POST:
        rating_queue.expire_leases(leases)
        return redirect("briefing", lease.prompt_id)
    rating_queue.release_leases(leases)
    return _redirect_to_next_lease(request, lease.prompt, lease.purpose == Purpose.ADJUDICATION)


@declare_action(lease=rating_permissions.get_leases)
def raise_concern(request: HttpRequest, lease: EssayLease) -> HttpResponse:
    screening.raise_alert(lease.submission, get_request_user(request), request.POST.get("note", ""))
    messages.info(
        request, "The course's wellbeing contact has been alerted. Rate the essay as usual."
    )
    return redirect("lease", lease.pk)
