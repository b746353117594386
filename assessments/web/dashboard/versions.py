"""Comparing a prompt's model versions, promoting one, and rolling back."""

from typing import Any

from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.evaluation.models.analyses import GateCheck
from assessments.evaluation.selectors import comparison
from assessments.evaluation.selectors.analysis import remove_subgroup_gates
from assessments.evaluation.services import analysis_requests, promotion
from assessments.ratings import permissions as rating_permissions
from assessments.ratings.services import plans
from assessments.web.dashboard.context import get_trait_selection
from assessments.web.dashboard.lists import paginate_by_key
from assessments.web.responses import paginate_rows
from assessments.web.rules import declare_action, declare_page, get_request_user


@declare_page(prompt=access.get_managed_prompts_for)
def list_versions(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    checks = GateCheck.objects.select_related("trait").order_by("trait__position")
    rows = prompt.versions.defer("next_to_grade").prefetch_related(Prefetch("gate_checks", checks))
    analysis_requests.expedite_analysis(prompt)
    active = rows.filter(pk=prompt.active_version_id or 0).first()
    newest = rows.filter(number__gt=active.number if active else 0, retired_at=None).first()
    featured = [version for version in (active, newest) if version]
    context = {
        "prompt": prompt,
        "featured": featured,
        "page": paginate_rows(request, rows.exclude(pk__in=[row.pk for row in featured]), 20),
        "window_open": plans.is_window_open(prompt),
    }
    return render(request, "dashboard/versions.html", context)


@declare_page(version=automated_scoring_permissions.get_visible_versions)
def compare_version(request: HttpRequest, version: ModelVersion) -> HttpResponse:
    prompt = version.prompt
    if version.retired_at or prompt.active_version_id == version.pk:
        return redirect("versions", prompt.pk)
    job = promotion.ensure_preview(version)
    analysis_requests.expedite_analysis(prompt)
    traits, trait = get_trait_selection(request, prompt)
    context: dict[str, Any] = {
        "prompt": prompt,
        "tab": "versions",
        "version": version,
        "active": prompt.active_version,
        "traits": traits,
        "trait": trait,
        "job": job,
    }
    if comparison.is_previewed(version):
        checks = list(version.gate_checks.select_related("trait").order_by("trait__position"))
        active_checks = GateCheck.objects.filter(version=prompt.active_version_id or 0)
        verdicts = [
            check.verdict for check in (*checks, *active_checks) if check.trait_id == trait.pk
        ]
        if not rating_permissions.can_view_subgroups(request.user, prompt):
            verdicts = [remove_subgroup_gates(verdict) for verdict in verdicts]
        by_label = {gate["label"]: gate for verdict in verdicts[1:] for gate in verdict["gates"]}
        changed = comparison.get_changed_scores(version, trait).select_related("submission")
        context |= {
            "checks": checks,
            "gates": [(gate, by_label.get(gate["label"])) for gate in verdicts[0]["gates"]],
            "changed": paginate_by_key(request, changed.defer("explanation", "submission__text")),
        }
    return render(request, "dashboard/compare.html", context)


@declare_action(version=automated_scoring_permissions.get_visible_versions)
def restart_preview(request: HttpRequest, version: ModelVersion) -> HttpResponse:
    promotion.request_preview(version)
    return redirect("compare-version", version.pk)


@declare_action(version=automated_scoring_permissions.get_visible_versions)
def promote_version(request: HttpRequest, version: ModelVersion) -> HttpResponse:
    promotion.promote_version(version, get_request_user(request))
    messages.info(request, f"{version} now scores. Every unreleased essay is being rescored.")
    return redirect("versions", version.prompt_id)
