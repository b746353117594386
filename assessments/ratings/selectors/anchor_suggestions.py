"""Essays to give agreed scores, spread across the scale."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Length

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.models.submissions import Submission
from assessments.assignments.selectors.releases import get_released_ids
from assessments.automated_scoring.models.flags import Flag
from assessments.automated_scoring.models.scores import MachineScore
from assessments.ratings.models.plans import Anchor
from assessments.ratings.models.ratings import ResolvedScore

SUGGESTION_COUNT = 15
# Assigned in rotation from the weakest essay to the strongest, so that each use spans the scale.
SUGGESTED_USES = (Anchor.Use.EXAMPLE, Anchor.Use.QUALIFICATION, Anchor.Use.CHECK)


class AnchorSuggestion(NamedTuple):
    essay: Submission
    use: str


def suggest_anchors(prompt: Prompt) -> list[AnchorSuggestion]:
    """Return essays from the weakest to the strongest, and at most a third of the candidates.

    They are evenly spaced on the first trait's human score, or else its machine score. Without
    scores for most essays, they are evenly spaced in the order of length.
    """
    candidates = _get_candidates(prompt)
    ids = list(candidates.order_by(Length("text"), "pk").values_list("pk", flat=True))
    filters = {"trait": prompt.traits.first(), "submission__in": candidates}
    machine_scores = MachineScore.objects.filter_current().filter(**filters)
    scores = {
        pk: score
        for rows in (
            machine_scores.values_list("submission", "raw"),
            ResolvedScore.objects.filter(**filters).values_list("submission", "value"),
        )
        for pk, score in rows
        if score is not None
    }
    if 2 * len(scores) < len(ids):
        scores = {pk: rank for rank, pk in enumerate(ids)}
    selected = _select_evenly(scores, min(SUGGESTION_COUNT, len(ids) // 3))
    essays = prompt.submissions.select_related("student").in_bulk(selected)
    return list(map(AnchorSuggestion, (essays[pk] for pk in selected), cycle(SUGGESTED_USES)))


def _get_candidates(prompt: Prompt) -> QuerySet[Submission]:
    """Return the current, readable essays with no agreed score, flag, dispute or released grade."""
    flags = Flag.objects.filter(submission__prompt=prompt).exclude(state=Flag.State.DISMISSED)
    unsuitable = ResolvedScore.objects.filter(
        Q(needs=ResolvedScore.Need.ADJUDICATION) | Q(value=None), trait__prompt=prompt
    )
    return (
        prompt.submissions.filter(code="", replacement=None, anchor=None)
        .exclude(pk__in=get_released_ids(prompt))
        .exclude(pk__in=flags.values("submission"))
        .exclude(pk__in=unsuitable.values("submission"))
    )


def _select_evenly(scores: dict[int, float], count: int) -> list[int]:
    """Return `count` keys of `scores` whose values are nearest to evenly spaced targets, sorted."""
    if not scores:
        return []
    low, high = min(scores.values()), max(scores.values())
    remaining, selected = dict(scores), []
    for index in range(min(count, len(scores))):
        target = low + (high - low) * (index + 0.5) / count
        selected.append(min(remaining, key=lambda pk: (abs(remaining[pk] - target), pk)))
        del remaining[selected[-1]]
    return sorted(selected, key=scores.__getitem__)


def get_unanimous_scores(essays: Sequence[Submission]) -> dict[int, dict[str, float]]:
    """Return, by essay id and trait id, each score on which all of an essay's reads agree."""
    scores: dict[int, dict[str, float]] = defaultdict(dict)
    rows = ResolvedScore.objects.filter(submission__in=essays)
    for essay_id, trait_id, reads in rows.values_list("submission", "trait", "reads"):
        if len({value for _, value in reads}) == 1:
            scores[essay_id][str(trait_id)] = reads[0][1]
    return scores
