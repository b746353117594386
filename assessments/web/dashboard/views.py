"""A prompt's dashboard, agreement page, printable report and RSMTool export."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from assessments import jobs
from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.permissions import access
from assessments.automated_scoring.selectors import scoring_status
from assessments.evaluation.selectors.analysis import get_analysis, get_headlines
from assessments.evaluation.selectors.essay_lists import build_rsmtool_table
from assessments.ratings import permissions as rating_permissions
from assessments.ratings.models.plans import ScoringPlan
from assessments.web.dashboard import charts
from assessments.web.dashboard.context import (
    build_analysis_context,
    build_essays_url,
    get_trait_selection,
)
from assessments.web.dashboard.raters import build_team_context
from assessments.web.responses import build_table_response
from assessments.web.rules import declare_page
from assessments.web.tags import is_job_unfinished

MEASURES = {
    "qwk": "QWK",
    "r": "Correlation",
    "smd": "Standardised mean difference",
    "rmse": "RMSE",
    "r2": "R²",
    "exact": "Exact agreement, %",
    "adjacent": "Within one step, %",
    "kappa": "Kappa",
}
# These are computed on unrounded machine scores, and the other measures on rounded ones.
CONTINUOUS_MEASURES = ("r", "rmse", "r2")


@declare_page(prompt=access.get_managed_prompts_for)
def show_dashboard(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    queue = scoring_status.get_queue_state(prompt)
    prompt.refresh_from_db()
    context = build_analysis_context(request, prompt)
    analysis = context["analysis"]
    compared = analysis and analysis["verdict"]["n"]
    context |= {
        "headlines": get_headlines(prompt),
        "plot": charts.build_bubble_chart(context["trait"], analysis["confusion"])
        if compared
        else None,
        "has_essays": prompt.submissions.exists(),
        "queue": queue,
        "busy": queue.is_busy or is_job_unfinished(context["job"]),
        "workers_alive": jobs.has_live_scoring_worker(),
    }
    return render(request, "dashboard/dashboard.html", context)


@declare_page(prompt=access.get_managed_prompts_for)
def show_agreement(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    context = build_analysis_context(request, prompt)
    if context["analysis"]:
        context |= _build_agreement_context(context["trait"], context["analysis"])
    return render(request, "dashboard/agreement.html", context)


def _build_agreement_context(trait: Trait, analysis: dict[str, Any]) -> dict[str, Any]:
    scored, reader = analysis["scored"], analysis["against_reader"]
    rows = []
    for name, label in MEASURES.items():
        side = "continuous" if name in CONTINUOUS_MEASURES else "rounded"
        cells = [scored[side][name], reader[side][name], reader["human_human"][name]]
        cells.append(reader[f"degradation_{side}"].get(name))
        rows.append((label, 1 if label.endswith("%") else 3, cells))
    return {
        "measures": rows,
        "heat_map": charts.build_heat_map(trait, analysis["confusion"]),
        "distributions": charts.build_distribution_chart(trait, analysis["distributions"]),
        "over_time": charts.build_agreement_chart(trait, analysis["over_time"]),
    }


@declare_page(prompt=access.get_managed_prompts_for)
def show_agreement_report(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    context = build_analysis_context(request, prompt)
    context["plan"] = ScoringPlan.objects.filter(prompt=prompt).first()
    context["sections"] = [
        {"trait": trait, "analysis": analysis, "essays_url": build_essays_url(trait)}
        | _build_agreement_context(trait, analysis)
        | build_team_context(prompt, trait, analysis)
        for trait in context["traits"]
        if (analysis := get_analysis(trait, with_subgroups=context["with_subgroups"]))
    ]
    return render(request, "dashboard/report.html", context)


@declare_page(prompt=access.get_managed_prompts_for)
def download_rsmtool_table(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    trait = get_trait_selection(request, prompt)[1]
    table = build_rsmtool_table(trait, rating_permissions.can_view_subgroups(request.user, prompt))
    return build_table_response(f"{prompt.title} {trait.name} rsmtool", *table)
