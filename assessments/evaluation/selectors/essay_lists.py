"""Queries for the essays from which a dashboard statistic is computed."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.automated_scoring.models.scores import MachineScore
from assessments.evaluation.models.subgroups import Membership
from assessments.evaluation.selectors.evidence import (
    get_compared_essays,
    get_independent_scores,
    get_subgroup_labels,
    suppress_small_groups,
)
from assessments.ratings.models.raters import get_rater_fields
from assessments.ratings.models.ratings import Rating, ResolvedScore
from assessments.ratings.selectors.rater_names import find_rater_key
from corpora.tables.writer import Cell
from scoring.psychometrics.fairness import MIN_GROUP_SIZE

# Timestamps lose precision in JSON and URLs.
TIME_TOLERANCE_SECONDS = 0.001


@dataclass(frozen=True)
class ResolvedScoreFilter:
    """Conditions on resolved scores, combined with AND. Fields match the query parameters."""

    rater: str = ""
    other: str = ""
    remarked: bool = False
    # `compared` selects essays that count toward machine agreement, and `twice` those of the random
    # second-read sample.
    compared: bool = False
    twice: bool = False
    needs: str = ""
    human_low: float | None = None
    human_high: float | None = None
    machine_low: float | None = None
    machine_high: float | None = None
    since: float | None = None
    until: float | None = None
    category: str = ""
    group: str = ""


def filter_resolved_scores(trait: Trait, essay_filter: ResolvedScoreFilter) -> QuerySet[Any]:
    """Return the scores that match `essay_filter`, with the current score as `machine`."""
    scores = MachineScore.objects.filter_current().filter(
        trait=trait, submission=OuterRef("submission")
    )
    rows = ResolvedScore.objects.filter(trait=trait, submission__replacement=None)
    rows = rows.annotate(machine=Subquery(scores.values("score")[:1]))
    lookups = {
        "needs": essay_filter.needs or None,
        "blind_value__gte": essay_filter.human_low,
        "blind_value__lte": essay_filter.human_high,
        "machine__gte": essay_filter.machine_low,
        "machine__lte": essay_filter.machine_high,
    }
    rows = rows.filter(**{lookup: value for lookup, value in lookups.items() if value is not None})
    if essay_filter.compared:
        rows = rows.filter(Exists(scores.filter_independent()), blind_value__isnull=False)
    if essay_filter.twice:
        rows = rows.filter(blind_reads__1__isnull=False)
    ratings = Rating.objects.filter(trait=trait, submission=OuterRef("submission"))
    if essay_filter.other:
        rows = rows.filter(
            Exists(ratings.filter(**get_rater_fields(find_rater_key(essay_filter.other))))
        )
    if essay_filter.rater:
        rater_fields = get_rater_fields(find_rater_key(essay_filter.rater))
        rater_ratings = ratings.filter(
            **rater_fields, **_build_period_lookups("created_at", essay_filter)
        )
        rows = rows.filter(
            Exists(
                rater_ratings.filter(purpose=Rating.Purpose.REMARK)
                if essay_filter.remarked
                else rater_ratings
            )
        )
    else:
        rows = rows.filter(**_build_period_lookups("rated_at", essay_filter))
    if essay_filter.group:
        members = Membership.objects.filter(
            submission__prompt=trait.prompt_id,
            category=essay_filter.category,
            group=essay_filter.group,
        )
        is_reportable = members.count() >= MIN_GROUP_SIZE
        rows = (
            rows.filter(submission__in=members.values("submission"))
            if is_reportable
            else rows.none()
        )
    return rows.select_related("submission").defer("submission__text").order_by("pk")


def _build_period_lookups(field: str, essay_filter: ResolvedScoreFilter) -> dict[str, datetime]:
    bounds = {
        "gte": (essay_filter.since, -TIME_TOLERANCE_SECONDS),
        "lte": (essay_filter.until, TIME_TOLERANCE_SECONDS),
    }
    return {
        f"{field}__{lookup}": datetime.fromtimestamp(time + tolerance, UTC)
        for lookup, (time, tolerance) in bounds.items()
        if time is not None
    }


def get_subgroup_sizes(prompt: Prompt) -> dict[str, list[tuple[str, int]]]:
    """Return (group, size) pairs by category, omitting groups below the minimum size."""
    members = Membership.objects.filter(submission__prompt=prompt)
    group_counts = members.values_list("category", "group").annotate(size=Count("pk"))
    sizes: dict[str, list[tuple[str, int]]] = {}
    for category, group, size in group_counts.order_by("category", "group"):
        sizes.setdefault(category, []).extend([(group, size)] * (size >= MIN_GROUP_SIZE))
    return sizes


def build_rsmtool_table(trait: Trait, with_subgroups: bool) -> tuple[list[str], list[list[Cell]]]:
    """Return RSMEval's input, with its default column names and scores on the rater scale."""
    essays = get_compared_essays(trait, get_independent_scores(trait.prompt.active_version, trait))
    ids = dict(trait.prompt.submissions.values_list("pk", "external_id"))
    groups = get_subgroup_labels(trait, essays) if with_subgroups else {}
    header = ["spkitemid", "sc1", "sc2", "system"]
    header += [f"{category} group" if category in header else category for category in groups]
    labels = [suppress_small_groups(category_labels) for category_labels in groups.values()]
    ratings_per_score, rows = trait.resolution_rule.ratings_per_score, []
    for index, essay in enumerate(essays):
        first, second, *_ = [*(essay.reads or [essay.human / ratings_per_score]), None]
        row: list[Cell] = [ids[essay.pk], first, second, round(essay.raw / ratings_per_score, 6)]
        rows.append(row + [category_labels[index] for category_labels in labels])
    return header, rows
