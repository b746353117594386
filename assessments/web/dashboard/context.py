"""Template context and URL helpers shared by the dashboard pages."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest
from django.urls import reverse
from django.utils import dateformat, timezone

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.evaluation.selectors.analysis import get_analysis
from assessments.evaluation.services import analysis_requests
from assessments.ratings import permissions as rating_permissions
from assessments.web.responses import get_int_parameter


def get_trait_selection(request: HttpRequest, prompt: Prompt) -> tuple[list[Trait], Trait]:
    """Return all traits and the one in the `trait` query parameter, by default the first."""
    traits, trait_id = list(prompt.traits.all()), get_int_parameter(request.GET, "trait")
    if not traits:
        raise Http404("The assignment has no rubric.")
    return traits, next((trait for trait in traits if trait.pk == trait_id), traits[0])


def build_analysis_context(request: HttpRequest, prompt: Prompt) -> dict[str, Any]:
    """Return the selected trait's analysis and its job.

    The job is read first, so that an analysis which finishes in between is not missed.
    """
    traits, trait = get_trait_selection(request, prompt)
    job = analysis_requests.expedite_analysis(prompt)
    with_subgroups = rating_permissions.can_view_subgroups(request.user, prompt)
    return {
        "prompt": prompt,
        "traits": traits,
        "trait": trait,
        "job": job,
        "with_subgroups": with_subgroups,
        "analysis": get_analysis(trait, with_subgroups=with_subgroups),
        "essays_url": build_essays_url(trait),
    }


def build_essays_url(trait: Trait, **selection: object) -> str:
    """Return the URL of the filtered essay list. `selection` has `ResolvedScoreFilter`'s fields."""
    path = reverse("rated-essays", args=[trait.prompt_id])
    return f"{path}?{urlencode({'trait': trait.pk, **selection})}"


def convert_to_local_time(seconds: float) -> datetime:
    return timezone.localtime(datetime.fromtimestamp(seconds, UTC))


def format_timestamp(seconds: float) -> str:
    return dateformat.format(convert_to_local_time(seconds), "j M H:i")
