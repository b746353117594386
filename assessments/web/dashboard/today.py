"""The Today page and the home page's panel, which list the items that need a manager's action."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.evaluation.models.analyses import PREVIEW
from assessments.ratings import permissions as rating_permissions
from assessments.web.dashboard.today_summary import ActionItem, get_action_items, get_grading_items
from assessments.web.rules import declare_action, declare_page, redirect_to_referrer

# By item kind: the section heading, the route name and the link text.
KINDS = {
    "failed_jobs": ("Failed and stuck jobs", "dashboard", "See the queue"),
    "stuck_jobs": ("Failed and stuck jobs", "dashboard", "See the queue"),
    "regrades": ("Grades", "review", "Review"),
    "outdated_grades": ("Grades", "grades", "See the grades"),
    "late": ("Work to grade", "prompt", "See the late essays"),
    "to_calibrate": ("Work to grade", "calibrate", "Grade them"),
    "to_review": ("Work to grade", "review", "Review them"),
    "unreleased": ("Work to grade", "grades", "Go to release"),
    "unmatched": ("Missing and unmatched work", "unmatched", "Choose students"),
    "overdue": ("Missing and unmatched work", "class-view", "Collect or extend"),
    "gates": ("Models", "agreement", "See the gates"),
    "candidate": ("Models", "compare-version", "Compare"),
    "model_drift": ("Models", "agreement", "See agreement"),
    "rater_drift": ("Raters", "rater", "See the rater"),
    "rater_severity": ("Raters", "rater", "See the rater"),
    "unqualified": ("Raters", "rater", "See the rater"),
    "unlinked": ("Raters", "raters", "See the raters"),
    "stalled_essays": ("Stalled essays", "stalled-essays", "See the essays"),
    "adjudication": ("Waiting adjudications", "briefing", "Adjudicate"),
    "flags": ("Open flags", "flags", "See the flags"),
}
MAX_HOME_PROMPTS = 6


@declare_page(rating_permissions.can_manage_any_course)
def show_today(request: HttpRequest) -> HttpResponse:
    prompts = access.get_managed_prompts_for(request.user)
    sections: dict[str, list[tuple[ActionItem, str, str]]] = {}
    for item, url, link_text in _add_links(get_action_items(prompts)):
        sections.setdefault(KINDS[item.kind][0], []).append((item, url, link_text))
    context = {
        "sections": sections.items(),
        "windows": prompts.filter(plan__window_opened_at__isnull=False).select_related(
            "course", "plan"
        ),
        "workers_alive": jobs.has_live_scoring_worker(),
    }
    return render(request, "dashboard/today.html", context)


def get_home_panel_context(request: HttpRequest, subject: None) -> dict[str, Any] | None:
    """Return the grading items by prompt: those with a regrade request first, then the newest."""
    prompts = access.get_managed_prompts_for(request.user)
    if not prompts.exists():
        return None
    by_prompt: dict[Prompt, list[tuple[ActionItem, str, str]]] = {}
    for row in _add_links(get_grading_items(prompts)):
        by_prompt.setdefault(row[0].prompt, []).append(row)
    groups = sorted(
        by_prompt.items(), key=lambda group: (group[1][0][0].kind != "regrades", -group[0].pk)
    )
    return {"groups": groups[:MAX_HOME_PROMPTS], "hidden_count": len(groups[MAX_HOME_PROMPTS:])}


def _add_links(items: Iterable[ActionItem]) -> Iterator[tuple[ActionItem, str, str]]:
    """Yield `items` in the order of `KINDS`, each with the URL and the text of its link."""
    for item in sorted(items, key=lambda entry: list(KINDS).index(entry.kind)):
        _, route, link_text = KINDS[item.kind]
        yield item, _build_item_url(item, route), link_text


def _build_item_url(item: ActionItem, route: str) -> str:
    if route == "flags":
        return f"{reverse(route)}?prompt={item.prompt.pk}"
    if item.kind == "late":
        return reverse(route, args=[item.prompt.pk], query={"state": "late"})
    query = {"trait": item.traits and item.traits[0][0], "name": item.rater}
    path = reverse(route, args=[item.version or item.prompt.pk])
    return f"{path}?{urlencode({key: value for key, value in query.items() if value})}".rstrip("?")


@declare_action(prompt=access.get_managed_prompts_for)
def retry_failed_jobs(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    jobs.retry_failed_jobs(prompt.jobs.exclude(kind=PREVIEW))
    return redirect_to_referrer(request)
