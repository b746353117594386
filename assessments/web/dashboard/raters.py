"""The list and detail pages of a prompt's raters."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.permissions import access
from assessments.core.validation import UNSTORABLE_PATTERN
from assessments.ratings.models.plans import Anchor, AnchorAnswer, RaterStatus
from assessments.ratings.models.raters import RaterKey, get_rater_fields
from assessments.ratings.selectors.progress import get_team_members, is_rater
from assessments.ratings.selectors.rater_names import find_rater_key
from assessments.ratings.services import rater_statuses
from assessments.web.dashboard import charts
from assessments.web.dashboard.context import build_analysis_context, convert_to_local_time
from assessments.web.plans.forms import SuspendForm
from assessments.web.responses import get_cleaned_data
from assessments.web.rules import (
    declare_action,
    declare_page,
    get_request_user,
    redirect_to_referrer,
)
from scoring.errors import InputError

DECISIONS: dict[str, Callable[[Prompt, str, User], None]] = {
    "reinstate": rater_statuses.reinstate_rater,
    "qualify": rater_statuses.qualify_rater,
    "attempt": rater_statuses.grant_attempt,
    "adjudicator": rater_statuses.make_adjudicator,
    "no_adjudicator": partial(rater_statuses.make_adjudicator, adjudicates=False),
    "excuse": rater_statuses.acknowledge_alerts,
}
COMPARISONS = {
    "peers": "Other raters",
    "machine": "The machine",
    "checks": "Check essays",
    "remarks": "Their own re-marks",
}
MAX_ANSWERS = 60


def build_team_context(
    prompt: Prompt, trait: Trait, analysis: dict[str, Any] | None
) -> dict[str, Any]:
    profiles = analysis["raters"] if analysis else []
    bars = charts.build_severity_bars(profiles)
    return {
        "team": [(member, bars.get(member.name)) for member in get_team_members(prompt, profiles)],
        "matrix": analysis and charts.build_correlation_matrix(trait, analysis),
        "has_qualification": prompt.anchors.filter(use=Anchor.Use.QUALIFICATION).exists(),
    }


@declare_page(prompt=access.get_managed_prompts_for)
def list_raters(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    context = build_analysis_context(request, prompt)
    context |= build_team_context(prompt, context["trait"], context["analysis"])
    return render(request, "dashboard/raters.html", context)


def _get_requested_rater(request: HttpRequest, prompt: Prompt) -> tuple[str, RaterKey]:
    """Return the name and key of the rater in the `name` query parameter, or raise Http404.

    An imported rater's name may contain any character, so it cannot be a path segment.
    """
    name = request.GET.get("name", "")
    if UNSTORABLE_PATTERN.search(name) or not is_rater(prompt, rater_key := find_rater_key(name)):
        raise Http404
    return name, rater_key


@declare_page(prompt=access.get_managed_prompts_for)
def show_rater(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    (name, rater_key), context = (
        _get_requested_rater(request, prompt),
        build_analysis_context(request, prompt),
    )
    trait, profiles = context["trait"], (context["analysis"] or {}).get("raters", [])
    answers = AnchorAnswer.objects.filter(trait=trait, **get_rater_fields(rater_key)).order_by(
        "-pk"
    )
    since = rater_statuses.get_drift_start(prompt, rater_key)
    context |= {
        "name": name,
        "rater_status": RaterStatus.get_or_default(prompt, rater_key),
        "has_qualification": prompt.anchors.filter(use=Anchor.Use.QUALIFICATION).exists(),
        "drifting_since": since,
        "has_alert": bool(rater_statuses.get_rater_alerts(prompt, rater_key)),
        "form": SuspendForm(since),
        "answers": [
            (entry, entry.anchor.get_agreed_score(trait))
            for entry in answers.select_related("anchor__submission")[:MAX_ANSWERS]
        ],
    }
    if profile := next((entry for entry in profiles if entry["rater"] == name), None):
        context |= {
            "profile": profile,
            "comparisons": [(key, label, profile[key]) for key, label in COMPARISONS.items()],
            "scale_use": charts.build_scale_use_chart(trait, profile, profiles),
            "drift": charts.build_drift_chart(trait, profile),
            "shift_at": profile["drift"]["since"]
            and convert_to_local_time(profile["drift"]["since"]),
        }
    return render(request, "dashboard/rater.html", context)


@declare_action(prompt=access.get_managed_prompts_for)
def update_rater_status(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    name, rater_key = _get_requested_rater(request, prompt)
    user, decision = get_request_user(request), request.POST.get("decision")
    if decision == "suspend":
        form = SuspendForm(rater_statuses.get_drift_start(prompt, rater_key), data=request.POST)
        data = get_cleaned_data(form)
        count = rater_statuses.suspend_rater(
            prompt, name, user, data["reason"], form.starts[data["requeue"]]
        )
        withdrawn = f" Essays on which their rating is withdrawn: {count:,}." if count else ""
        messages.info(request, f"{name} is suspended.{withdrawn}")
    elif decision in DECISIONS:
        DECISIONS[decision](prompt, name, user)
    else:
        raise InputError("Choose what to do.")
    return redirect_to_referrer(request)
