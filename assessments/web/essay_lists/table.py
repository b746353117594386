"""The template context of one page of the essay table."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.http import HttpRequest
from django.urls import reverse

from assessments.courses.models import ClassGroup
from assessments.drafts.selectors.late_work import filter_late
from assessments.grading.selectors import acceptance
from assessments.grading.selectors.grading_states import GradingState
from assessments.grading.selectors.hold_advice import HoldAdvice, HoldStep, get_hold_advice
from assessments.grading.selectors.release_policy import ReleaseSummary, build_release_summary
from assessments.grading.services.selections import get_row_fingerprints
from assessments.web.essay_lists.listing import STATES, EssayListing, ListEntry
from assessments.web.responses import get_search_terms, paginate_rows

ESSAYS_PER_PAGE = 100
# By step: the route and the text of its link.
STEP_LINKS: dict[HoldStep, tuple[str, str]] = {
    "plan": ("plan", "See the plan"),
    "flag": ("flag", "Decide the flag"),
    "accept": ("acceptance", "Accept with the rest"),
    "spot_check": ("calibrate", "Do the spot check"),
    "calibrate": ("calibrate", "Grade in Calibrate"),
    "grade": ("essay", "Grade it"),
}


class HoldLink(NamedTuple):
    reason: str
    # Both are empty if the hold ends without any action.
    url: str = ""
    text: str = ""


class TableRow(NamedTuple):
    entry: ListEntry
    # The other fields are unset if the student has no essay.
    state: GradingState | None = None
    selection: str = ""
    hold: HoldLink | None = None
    is_ready: bool = False
    is_late: bool = False


def build_hold_link(advice: HoldAdvice, group: ClassGroup | None) -> HoldLink:
    if advice.step not in STEP_LINKS:
        return HoldLink(advice.reason)
    route, text = STEP_LINKS[advice.step]
    query = {"class": group.pk} if group and route in ("essay", "acceptance") else None
    return HoldLink(advice.reason, reverse(route, args=[advice.target_id], query=query), text)


def build_table_context(
    request: HttpRequest,
    listing: EssayListing,
    columns: Mapping[str, str],
    advice: Mapping[int, HoldAdvice] | None = None,
) -> dict[str, Any]:
    """Return the context of the page that the query parameters select.

    `columns` maps sort keys to headings. If `advice` is given, it must be that of
    `listing.summary`. Otherwise only the page's essays are loaded, with their texts.
    """
    prompt, sort_key = listing.prompt, request.GET.get("sort") or "name"
    state, terms = request.GET.get("state", ""), get_search_terms(request)
    page = paginate_rows(request, listing.select_entries(state, terms, sort_key), ESSAYS_PER_PAGE)
    essay_ids = [entry.essay_id for entry in page if entry.essay_id]
    if advice is None:
        summary = build_release_summary(prompt, essay_ids=essay_ids, with_texts=True)
        advice = get_hold_advice(summary, acceptance.build_offer(summary) if summary.held else None)
    else:
        summary = listing.summary
    groups = list(
        prompt.course.groups.filter(assignments__prompt=prompt) or prompt.course.groups.all()
    )
    has_classes = len(groups) > 1
    missing_count = sum(not entry.essay_id for entry in listing.entries)
    return {
        "group": listing.group,
        "groups": groups if has_classes else [],
        "states": STATES,
        "is_filtered": bool(terms or listing.group or state in STATES),
        "columns": [
            _build_column(key, label, sort_key)
            for key, label in columns.items()
            if has_classes or key != "class"
        ],
        "page": page,
        "essay_count": len(listing.entries) - missing_count,
        "missing_count": missing_count,
        "rows": _build_rows(listing, list(page), summary, advice),
        "has_roster": any(entry.student_id for entry in listing.entries),
        "unmatched_count": prompt.get_unmatched_submissions().count(),
    }


def _build_rows(
    listing: EssayListing,
    entries: list[ListEntry],
    summary: ReleaseSummary,
    advice: Mapping[int, HoldAdvice],
) -> list[TableRow]:
    page_ids = {entry.essay_id for entry in entries}
    loaded = (*summary.released, *summary.ready, *summary.unenrolled, *(s for s, _ in summary.held))
    states = {state.essay.pk: state for state in loaded if state.essay.pk in page_ids}
    fingerprints = get_row_fingerprints(list(states.values()))
    ready_ids = {state.essay.pk for state in summary.ready}
    late_ids = set(filter_late(listing.essays.filter(pk__in=states)).values_list("pk", flat=True))
    rows = []
    for entry in entries:
        if not (pk := entry.essay_id):
            rows.append(TableRow(entry))
        # An essay may have been replaced or deleted since `entries` was read.
        elif pk in states:
            hold = build_hold_link(advice[pk], listing.group) if pk in advice else None
            selection = f"{pk}:{fingerprints[pk]}"
            rows.append(
                TableRow(entry, states[pk], selection, hold, pk in ready_ids, pk in late_ids)
            )
    return rows


def _build_column(key: str, label: str, sort_key: str) -> dict[str, str | None]:
    return {
        "key": key,
        "label": label,
        "order": {key: "ascending", f"-{key}": "descending"}.get(sort_key),
        "next_sort_key": f"-{key}" if sort_key == key else key,
    }
