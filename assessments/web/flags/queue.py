"""The flag queue across a teacher's courses, with filters and counts."""

from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.permissions import access
from assessments.automated_scoring import permissions as automated_scoring_permissions
from assessments.automated_scoring.models.flags import Flag, get_flag_title
from assessments.core.validation import UNSTORABLE_PATTERN
from assessments.courses import permissions as course_permissions
from assessments.web.responses import get_int_parameter, paginate_rows
from assessments.web.rules import declare_page


@dataclass(frozen=True)
class FlagFilters:
    state: str
    kind: str
    prompt: int | None

    @classmethod
    def from_request(cls, request: HttpRequest) -> FlagFilters:
        state = request.GET.get("state", "")
        kind = UNSTORABLE_PATTERN.sub("", request.GET.get("kind", ""))
        valid_state = state if state in Flag.State.values else Flag.State.OPEN
        return cls(valid_state, kind, get_int_parameter(request.GET, "prompt"))

    def filter_flags(self, request: HttpRequest, excluded_lookup: str = "") -> QuerySet[Flag]:
        """Return the visible flags that match these filters.

        `excluded_lookup` names one filter to omit, for computing the facet counts of that filter.
        """
        lookups = {"state": self.state, "kind": self.kind, "submission__prompt": self.prompt}
        current_flags = automated_scoring_permissions.get_visible_flags(request.user).filter(
            submission__replacement=None
        )
        return current_flags.filter(
            **{key: value for key, value in lookups.items() if value and key != excluded_lookup}
        )


def count_open_flags(request: HttpRequest, prompt: Prompt | None) -> int:
    return (
        FlagFilters(Flag.State.OPEN, "", prompt.pk if prompt else None)
        .filter_flags(request)
        .count()
    )


@declare_page(course_permissions.can_create_courses)
def list_flags(request: HttpRequest) -> HttpResponse:
    return render(
        request, "flags/all.html", _build_queue_context(request, FlagFilters.from_request(request))
    )


@declare_page(prompt=access.get_managed_prompts_for)
def list_prompt_flags(request: HttpRequest, prompt: Prompt) -> HttpResponse:
    context = _build_queue_context(
        request, replace(FlagFilters.from_request(request), prompt=prompt.pk)
    )
    return render(request, "flags/prompt.html", {**context, "prompt": prompt, "prompts": ()})


def _build_queue_context(request: HttpRequest, filters: FlagFilters) -> dict[str, Any]:
    def count_by_field(field: str, *extra_fields: str) -> list[tuple[Any, ...]]:
        rows = filters.filter_flags(request, excluded_lookup=field).values_list(
            field, *extra_fields
        )
        return list(rows.annotate(count=Count("pk")).order_by("-count", field))

    by_state = dict(count_by_field("state"))
    matching_flags = filters.filter_flags(request).select_related(
        "submission__prompt", "submission__student"
    )
    return {
        "filters": filters,
        "states": [(state, label, by_state.get(state, 0)) for state, label in Flag.State.choices],
        "kinds": [(kind, get_flag_title(kind), count) for kind, count in count_by_field("kind")],
        "prompts": count_by_field(
            "submission__prompt", "submission__prompt__title", "submission__prompt__course__name"
        ),
        "page": paginate_rows(request, matching_flags.defer("submission__text", "spans")),
    }
