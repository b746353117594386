"""Views that list the grades a scorer has learnt from, and record a teacher's consent to pool."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.rubrics import Rubric
from assessments.assignments.permissions import access
from assessments.automated_scoring.selectors import scoring_status, training_summary
from assessments.automated_scoring.selectors.pool_sources import uses_pooled_model
from assessments.automated_scoring.services import pool_membership
from assessments.courses.models import Role
from assessments.web.rules import declare_action, declare_page, get_request_user


@declare_page(prompt=access.get_managed_prompts_for)
def show_sources(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    # Read in pipeline order, so that the page does not stop polling between two steps.
    is_refresh_pending = training_summary.is_refresh_pending(prompt)
    queue = scoring_status.get_queue_state(prompt)
    user, summary = get_request_user(request), training_summary.get_training_summary(prompt)
    visible = access.get_managed_prompts_for(user).filter(pk__in=summary.source_counts)
    sources = [
        (source, summary.source_counts[source.pk])
        for source in visible.select_related("course").order_by("-pk")
    ]
    context = {
        "prompt": prompt,
        "queue": queue,
        "is_updating": is_refresh_pending or queue.is_busy,
        "summary": summary,
        "sources": sources,
        "hidden_prompt_count": summary.other_prompt_count - len(sources),
        "hidden_grade_count": summary.other_grade_count - sum(count for _, count in sources),
        "uses_pool": uses_pooled_model(prompt),
        "sharing": training_summary.get_sharing_status(prompt, user),
    }
    return render(request, "pooling/sources.html", context)


@declare_action(prompt=access.get_managed_prompts_for)
def give_consent(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    pool_membership.set_consent(prompt.rubric, get_request_user(request), is_given=True)
    messages.success(request, "You have agreed to pool your grades. You can stop at any time.")
    return redirect("pool", prompt.pk)


@declare_action(prompt=access.get_managed_prompts_for)
def withdraw_consent(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    pool_membership.set_consent(prompt.rubric, get_request_user(request), is_given=False)
    messages.success(
        request, "You have stopped pooling. What the scorers learnt that way is deleted."
    )
    return redirect("pool", prompt.pk)


def get_rubric_panel_context(request: HttpRequest, rubric: Rubric) -> dict[str, Any] | None:
    """Return the context of the panel on a rubric's page, or None unless the user teaches it."""
    prompt = access.get_visible_prompts(request.user, (Role.TEACHER,)).filter(rubric=rubric).last()
    if prompt is None:
        return None
    sharing = training_summary.get_sharing_status(prompt, get_request_user(request))
    return {"pooled_prompt": prompt, "sharing": sharing} if sharing.can_decide else None
