"""Relabelling of a deleted account's ratings with a unique rater label."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q

from assessments.assignments.models.prompts import Prompt, Trait
from assessments.evaluation.models.analyses import StoredTraitAnalysis
from assessments.ratings.models.plans import AnchorAnswer, EssayLease, RaterStatus
from assessments.ratings.models.ratings import Rating, ResolvedScore


def label_deleted_rater(instance: User, **kwargs: Any) -> None:
    """Receive `pre_delete`, and replace every reference to the account with a label."""
    # Imported on first use, because it loads SciPy.
    from assessments.evaluation.selectors.analysis import replace_raters

    account_id, label = instance.pk, f"{instance.username} (deleted account {instance.pk})"
    ratings = Rating._base_manager.filter(rater=instance)
    answers = AnchorAnswer.objects.filter(rater=instance)
    traits = Trait.objects.filter(
        Q(pk__in=ratings.values("trait")) | Q(pk__in=answers.values("trait"))
    )
    for prompt_id in sorted(set(traits.values_list("prompt", flat=True))):
        Prompt.lock_row(prompt_id)

    scores = list(ResolvedScore._base_manager.filter(submission__in=ratings.values("submission")))
    for score in scores:
        score.reads = [[label if key == account_id else key, value] for key, value in score.reads]
    ResolvedScore._base_manager.bulk_update(scores, ["reads"], batch_size=500)
    for analysis in StoredTraitAnalysis.objects.filter(trait__in=traits):
        replace_raters(analysis.content, {account_id: label})
        for alert in analysis.alerts:
            if alert.get("rater") == account_id:
                alert["rater"] = label
        analysis.save(update_fields=["content", "alerts"])
    for rows in (ratings, answers, RaterStatus.objects.filter(rater=instance)):
        rows.update(rater=None, rater_name=label)
    EssayLease.objects.filter(partner=instance).update(partner=None, partner_name=label)
