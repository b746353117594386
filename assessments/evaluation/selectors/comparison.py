"""The score changes that the promotion of a version would cause."""

from typing import Any

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.assignments.selectors.releases import get_released_ids
from assessments.automated_scoring.models.scores import MachineScore
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.evaluation.models.analyses import GateCheck


def _get_unreleased_scores(version: ModelVersion, trait: Trait) -> QuerySet[Any]:
    """Return `version`'s scores of unreleased essays, with the current score as `present`."""
    current_scores = MachineScore.objects.filter_current().filter(
        trait=trait, submission=OuterRef("submission")
    )
    scores = MachineScore.objects.filter(version=version, trait=trait, score__isnull=False)
    scores = scores.exclude(submission__in=get_released_ids(version.prompt))
    return scores.annotate(present=Subquery(current_scores.values("score")[:1]))


def get_changed_scores(version: ModelVersion, trait: Trait) -> QuerySet[Any]:
    changed = Q(score__gt=F("present")) | Q(score__lt=F("present"))
    return _get_unreleased_scores(version, trait).filter(changed).order_by("pk")


def count_changes(version: ModelVersion, trait: Trait) -> dict[str, int | None]:
    """Count the scores that would rise, fall, or change by more than 1.5 steps (`far`)."""
    large_change = 1.5 * trait.step
    counts = _get_unreleased_scores(version, trait).aggregate(
        essays=Count("pk"),
        up=Count("pk", filter=Q(score__gt=F("present"))),
        down=Count("pk", filter=Q(score__lt=F("present"))),
        far=Count(
            "pk",
            filter=Q(score__gt=F("present") + large_change)
            | Q(score__lt=F("present") - large_change),
        ),
    )
    return {"against": version.prompt.active_version_id, **counts}


def is_previewed(version: ModelVersion) -> bool:
    """Return True if every trait of `version` has been compared with the active version."""
    prompt = Prompt.objects.get(pk=version.prompt_id)
    stored_changes = GateCheck.objects.filter(version=version).values_list("changes", flat=True)
    current_changes = [
        entry for entry in stored_changes if entry and entry["against"] == prompt.active_version_id
    ]
    return len(current_changes) == prompt.traits.count()
