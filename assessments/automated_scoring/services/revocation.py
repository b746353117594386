"""Retirement of the models that hold other prompts' essays which they may no longer hold."""

from collections.abc import Collection
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet

from assessments.assignments.models.prompts import Prompt
from assessments.assignments.services import audit
from assessments.automated_scoring.models.pooling import PooledModel
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors.pool_sources import PoolPolicy
from assessments.automated_scoring.services import retirement
from assessments.courses.models import Enrolment


@dataclass(frozen=True)
class RevokedModels:
    """Each mapping is from a row's primary key to that of its prompt."""

    pooled_models: dict[int, int]
    # Versions that hold such essays directly, which come from an earlier term.
    versions: dict[int, int]

    @property
    def prompt_ids(self) -> set[int]:
        return {*self.pooled_models.values(), *self.versions.values()}


def find_revoked_models(prompt_ids: Collection[int], policy: PoolPolicy) -> RevokedModels:
    """Return the models of `prompt_ids` that hold a forbidden, exempt or deleted essay."""
    pooled_models = PooledModel.objects.filter(prompt__in=prompt_ids)
    incomplete = retirement.get_incomplete_pooled_models().filter(prompt__in=prompt_ids)
    versions = ModelVersion.objects.filter(
        prompt__in=prompt_ids, prompt__copied_from__isnull=False, retired_at=None
    )
    return RevokedModels(
        _find_revoked_rows(pooled_models, policy) | dict(incomplete.values_list("pk", "prompt")),
        _find_revoked_rows(versions, policy),
    )


def _find_revoked_rows(
    models: QuerySet[PooledModel] | QuerySet[ModelVersion], policy: PoolPolicy
) -> dict[int, int]:
    holder = models.model._meta.model_name
    exemptions = Enrolment.objects.filter(
        user=OuterRef("submission__student"),
        course=OuterRef("submission__prompt__course"),
        exempt_from_machine=True,
    )
    rows = list(
        models.model.essays.through.objects.filter(**{f"{holder}__in": models})
        .exclude(submission__prompt=F(f"{holder}__prompt"))
        .annotate(is_exempt=Exists(exemptions))
        .values_list(f"{holder}", f"{holder}__prompt", "submission__prompt", "is_exempt")
        .distinct()
    )
    prompts = Prompt.with_hidden.in_bulk({pk for row in rows for pk in row[1:3]})
    return {
        pk: target_id
        for pk, target_id, source_id, is_exempt in rows
        if prompts.keys() >= {source_id, target_id}
        and (is_exempt or not policy.is_permitted(prompts[source_id], prompts[target_id]))
    }


@transaction.atomic
def retire_revoked_models(prompt_ids: Collection[int], rubric_id: int) -> None:
    """Destroy what `find_revoked_models` finds, even if it is pinned, and retrain its prompts.

    A training job that is running calls this again as it stores its version.
    """
    prompts = Prompt.with_hidden.filter(pk__in=prompt_ids).order_by("pk")
    locked = {prompt.pk: prompt for prompt in prompts.select_for_update(no_key=True)}
    revoked = find_revoked_models(locked.keys(), PoolPolicy(rubric_id))
    retirement.retire_versions(
        list(ModelVersion.objects.filter(pk__in=revoked.versions)),
        PooledModel.objects.filter(pk__in=revoked.pooled_models),
    )
    for prompt_id in sorted(revoked.prompt_ids):
        summary = "Retired the versions that learnt from grades which are no longer pooled"
        audit.record_entry(audit.Action.MODEL, locked[prompt_id], None, summary)
