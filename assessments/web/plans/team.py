"""The guided set-up of scoring with a team of raters."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.courses.models import Role
from assessments.ratings.models.plans import Anchor, ScoringPlan
from assessments.ratings.selectors.progress import get_rating_progress
from assessments.web.courses.colleagues import build_colleague_context
from assessments.web.rules import declare_page


@declare_page(prompt=access.get_managed_prompts_for)
def set_up_team(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    context = build_colleague_context(request, prompt.course, Role.RATER)
    plan, progress = ScoringPlan.get_or_default(prompt), get_rating_progress(prompt)
    use_counts = Counter(prompt.anchors.values_list("use", flat=True))
    completed = {
        "essays": progress.essays > 0,
        "raters": any(colleague.role == Role.RATER for colleague in context["colleagues"]),
        "anchors": bool(use_counts),
        "rules": plan.pk is not None,
        "window": plan.window_opened_at is not None,
    }
    context |= {
        "prompt": prompt,
        "plan": plan,
        "progress": progress,
        "use_counts": [(use.label, use_counts[use]) for use in Anchor.Use if use_counts[use]],
        "completed": completed,
        "next_step": next((step for step, is_done in completed.items() if not is_done), None),
    }
    return render(request, "plans/team.html", context)
