"""Keyset-paginated lists of rated essays and audit entries."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from assessments.assignments.models.audit import AuditEntry
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.evaluation.selectors.essay_lists import ResolvedScoreFilter, filter_resolved_scores
from assessments.ratings import permissions as rating_permissions
from assessments.ratings.models.ratings import ResolvedScore
from assessments.ratings.selectors.rater_names import get_rater_names
from assessments.web.dashboard.context import format_timestamp, get_trait_selection
from assessments.web.responses import DEFAULT_PAGE_SIZE, build_table_response, get_int_parameter
from assessments.web.rules import declare_page

# A Unix time in about the year 5000.
MAX_TIMESTAMP = 1e11


@dataclass(frozen=True)
class KeysetPage:
    rows: list[Any]
    # The cursor of the next page, or None on the last page.
    after: int | None


def paginate_by_key(
    request: HttpRequest, rows: QuerySet[Any], *, newest_first: bool = False
) -> KeysetPage:
    """Return the page of `rows` after the `after` query parameter, without a COUNT query."""
    if after := get_int_parameter(request.GET, "after"):
        rows = rows.filter(pk__lt=after) if newest_first else rows.filter(pk__gt=after)
    fetched_rows = list(rows[: DEFAULT_PAGE_SIZE + 1])
    return KeysetPage(
        fetched_rows[:DEFAULT_PAGE_SIZE],
        fetched_rows[-2].pk if len(fetched_rows) > DEFAULT_PAGE_SIZE else None,
    )


class ResolvedScoreFilterForm(forms.Form):
    rater = forms.CharField(required=False)
    other = forms.CharField(required=False)
    remarked = forms.BooleanField(required=False)
    compared = forms.BooleanField(required=False)
    twice = forms.BooleanField(required=False)
    needs = forms.ChoiceField(choices=ResolvedScore.Need.choices, required=False)
    human_low = forms.FloatField(required=False)
    human_high = forms.FloatField(required=False)
    machine_low = forms.FloatField(required=False)
    machine_high = forms.FloatField(required=False)
    since = forms.FloatField(min_value=1, max_value=MAX_TIMESTAMP, required=False)
    until = forms.FloatField(min_value=1, max_value=MAX_TIMESTAMP, required=False)
    category = forms.CharField(required=False)
    group = forms.CharField(required=False)


@declare_page(prompt=access.get_managed_prompts_for)
def list_rated_essays(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    form, (traits, trait) = (
        ResolvedScoreFilterForm(request.GET),
        get_trait_selection(request, prompt),
    )
    if not form.is_valid():
        raise Http404
    essay_filter = ResolvedScoreFilter(**form.cleaned_data)
    if essay_filter.group and not rating_permissions.can_view_subgroups(request.user, prompt):
        raise Http404
    scores = paginate_by_key(request, filter_resolved_scores(trait, essay_filter))
    names = get_rater_names(rater_key for score in scores.rows for rater_key, _ in score.reads)
    for score in scores.rows:
        score.named_reads = [(names[rater_key], value) for rater_key, value in score.reads]
    context = {
        "prompt": prompt,
        "tab": "raters" if essay_filter.rater else "agreement",
        "traits": traits,
        "trait": trait,
        "conditions": _describe_filter(essay_filter),
        "keyset_page": scores,
    }
    return render(request, "dashboard/essays.html", context)


def _describe_filter(essay_filter: ResolvedScoreFilter) -> list[str]:
    def format_range(low: float | None, high: float | None) -> str:
        return " to ".join(dict.fromkeys(f"{end:g}" for end in (low, high) if end is not None))

    period = " to ".join(
        format_timestamp(end) for end in (essay_filter.since, essay_filter.until) if end
    )
    conditions = {
        "Re-marked by" if essay_filter.remarked else "Rated by": essay_filter.rater,
        "Also rated by": essay_filter.other,
        "Rated": period,
        "People's score": format_range(essay_filter.human_low, essay_filter.human_high),
        "Machine's score": format_range(essay_filter.machine_low, essay_filter.machine_high),
        "Waiting for": essay_filter.needs and ResolvedScore.Need(essay_filter.needs).label.lower(),
        f"{essay_filter.category}:": essay_filter.group,
        "Read twice,": essay_filter.twice and "at random",
        "Compared with": essay_filter.compared and "the machine",
    }
    return [f"{label} {value}" for label, value in conditions.items() if value]


@declare_page(prompt=access.get_managed_prompts_for)
def show_audit_trail(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    entries = prompt.audit_entries.select_related("submission").defer("submission__text")
    if (kind := request.GET.get("action")) in AuditEntry.Action.values:
        entries = entries.filter(action=kind)
    if essay := get_int_parameter(request.GET, "essay"):
        entries = entries.filter(submission=essay)
    if "download" in request.GET:
        fields = ("created_at", "actor_name", "action", "submission__external_id", "summary")
        rows = (
            [time.isoformat(), *rest] for time, *rest in entries.values_list(*fields).iterator()
        )
        header = ("time", "actor", "action", "essay", "change")
        return build_table_response(f"{prompt.title} audit trail", header, rows, bom=True)
    context = {
        "prompt": prompt,
        "actions": AuditEntry.Action.choices,
        "keyset_page": paginate_by_key(request, entries, newest_first=True),
    }
    return render(request, "dashboard/audit.html", context)
