"""The essays on which a version's scores can be compared with human scores without bias."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import Case, Q, QuerySet, When

from assessments.assignments.models.prompts import Trait
from assessments.assignments.selectors.releases import is_released
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.evaluation.models.subgroups import Membership
from assessments.ratings.models.ratings import ResolvedScore
from scoring.psychometrics.fairness import MIN_GROUP_SIZE

ALL_ROWS = Q()


class ComparedEssay(NamedTuple):
    """One essay's scores. All except `reads` are on the reported scale."""

    pk: int
    score: float
    raw: float
    human: float
    reads: list[float]
    rated_at: datetime | None
    is_from_earlier_term: bool = False


# (score, raw score clipped to the scale) by essay id.
type MachineScores = dict[int, tuple[float, float]]
# (blind value, blind reads, time of rating) by trait id and essay id.
type HumanScores = dict[int, dict[int, tuple[float | None, list[float], datetime | None]]]


def get_independent_scores(version: ModelVersion | None, trait: Trait) -> MachineScores:
    return load_independent_scores([version.pk] if version else [], [trait])[trait]


def load_independent_scores(
    version_ids: Collection[int], traits: Collection[Trait], scope: Q = ALL_ROWS
) -> dict[Trait, MachineScores]:
    """Return the scores of `traits` that were not fitted to their essay's grade, in one query.

    `version_ids` has at most one version of each prompt. A released essay is never rescored, so
    its current score is the fallback. `scope` is a further condition on the rows.
    """
    if not version_ids:
        return {trait: {} for trait in traits}
    is_selected = Q(version__in=version_ids)
    rows = MachineScore.objects.filter_independent().filter(
        is_selected | (Q(is_current=True) & is_released("submission")), scope, trait__in=traits
    )
    return group_scores_by_trait(rows.order_by(Case(When(is_selected, then=1), default=0)), traits)


def group_scores_by_trait(
    rows: QuerySet[MachineScore], traits: Collection[Trait]
) -> dict[Trait, MachineScores]:
    """Return `rows` for each of `traits`. A later row for an essay replaces an earlier one."""
    scores: dict[int, MachineScores] = {trait.pk: {} for trait in traits}
    bounds = {trait.pk: (trait.minimum, trait.maximum) for trait in traits}
    for trait_id, pk, score, raw in rows.values_list("trait", "submission", "score", "raw"):
        if trait_id in bounds and score is not None and raw is not None:
            minimum, maximum = bounds[trait_id]
            scores[trait_id][pk] = score, min(max(raw, minimum), maximum)
    return {trait: scores[trait.pk] for trait in traits}


def get_compared_essays(trait: Trait, machine: MachineScores) -> list[ComparedEssay]:
    return pair_scores({trait: machine}, load_human_scores([trait]))[trait]


def load_human_scores(traits: Collection[Trait], scope: Q = ALL_ROWS) -> HumanScores:
    """Return the resolved scores of current essays, in the order of their ids, in one query."""
    resolved = ResolvedScore.objects.filter(scope, trait__in=traits, submission__replacement=None)
    scores: HumanScores = {trait.pk: {} for trait in traits}
    for trait_id, pk, value, reads, rated_at in resolved.order_by("submission_id").values_list(
        "trait", "submission", "blind_value", "blind_reads", "rated_at"
    ):
        scores[trait_id][pk] = value, reads, rated_at
    return scores


def pair_scores(
    machine: Mapping[Trait, MachineScores], human: HumanScores
) -> dict[Trait, list[ComparedEssay]]:
    """Return each trait's essays that have both a machine score and a blind human score."""
    return {
        trait: [
            ComparedEssay(pk, *scores[pk], value, reads, rated_at)
            for pk, (value, reads, rated_at) in human[trait.pk].items()
            if pk in scores and value is not None
        ]
        for trait, scores in machine.items()
    }


def get_subgroup_labels(trait: Trait, essays: list[ComparedEssay]) -> dict[str, list[str]]:
    """Return, by category, the group of each of `essays`, or "" if it has none."""
    groups_by_category: dict[str, dict[int, str]] = defaultdict(dict)
    rows = Membership.objects.filter(submission__prompt=trait.prompt_id).order_by("category")
    for pk, category, group in rows.values_list("submission", "category", "group"):
        groups_by_category[category][pk] = group
    return {
        category: [groups.get(essay.pk, "") for essay in essays]
        for category, groups in groups_by_category.items()
    }


def suppress_small_groups(labels: list[str]) -> list[str]:
    sizes = Counter(labels)
    return [label if sizes[label] >= MIN_GROUP_SIZE else "" for label in labels]
