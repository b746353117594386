"""Fitting, reusing and storing the pooled model from which a prompt's training starts."""

from dataclasses import dataclass, field

from django.utils import timezone

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.pooling import PooledModel
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.selectors import pool_inputs
from assessments.automated_scoring.selectors.pool_sources import PoolPolicy
from scoring.errors import StoredFormatError
from scoring.estimators.essay.rubric_model import RubricModel
from scoring.features.inputs import select_essay_encoder
from scoring.provenance import compute_fingerprint
from scoring.rubric_training import RubricTraining
from scoring.settings import Settings
from scoring.task import Task


class PoolRevokedError(jobs.LeaseLostError):
    """The stored pooled model was destroyed while a training job was using it."""


@dataclass(frozen=True)
class PoolFit:
    """A pooled model and its row, which may be unsaved. Both are None without a pool."""

    row: PooledModel | None = None
    model: RubricModel | None = None
    # The submissions that an unsaved `row` was derived from.
    essay_pks: list[int] = field(default_factory=list)


def get_or_fit_pool(
    prompt: Prompt, task: Task, settings: Settings, policy: PoolPolicy, lease: jobs.Lease
) -> PoolFit:
    """Return the current pooled model of `prompt`, refitted if its inputs have changed enough."""
    inputs = pool_inputs.select_pool_inputs(prompt, policy)
    if not inputs.grades:
        return PoolFit()
    current = pool_inputs.get_current_pooled_model(prompt)
    if not inputs.is_refit_due(current) and (reused := load_pool(current, task, settings)):
        return reused
    plan = RubricTraining(task, inputs.load_prompts(), settings)
    row = prompt.pooled_models.filter(fingerprint=plan.fingerprint).first()
    stored = load_pool(row, task, settings)
    model = (stored and stored.model) or plan.fit(lease.report_progress)
    if model is None:
        return PoolFit()
    unsaved = PooledModel(
        prompt=prompt,
        fingerprint=plan.fingerprint,
        base_fingerprint=_compute_base_fingerprint(task, settings),
        archive=model.to_bytes(),
        essay_count=len(plan.essay_ids),
        prompt_count=len({prompt_key for prompt_key, _ in plan.essay_ids}),
        grade_checksums=inputs.checksums,
    )
    return PoolFit(unsaved, model, [int(essay_id) for _, essay_id in plan.essay_ids])


def load_pool(row: PooledModel | None, task: Task, settings: Settings) -> PoolFit | None:
    """Return the stored model, or None if it is damaged or of another task, encoder or engine."""
    if row is None:
        return PoolFit()
    if row.base_fingerprint != _compute_base_fingerprint(task, settings):
        return None
    try:
        return PoolFit(row, RubricModel.from_bytes(bytes(row.archive)))
    except StoredFormatError:
        return None


def load_version_pool(version: ModelVersion, task: Task) -> PoolFit | None:
    """Apply `load_pool` to the pooled model that `version` was trained with."""
    return load_pool(version.pooled_model, task, Settings(**version.settings))


def store_pool(prompt: Prompt, pool: PoolFit) -> PooledModel | None:
    """Return the saved row of `pool`, which becomes current if it was refitted or is empty.

    The caller holds the prompt's lock.
    """
    if pool.row and pool.row.pk:
        if not prompt.pooled_models.filter(pk=pool.row.pk).exists():
            raise PoolRevokedError
        return pool.row
    prompt.pooled_models.update(is_current=False, is_stale=False)
    if pool.row is None:
        return None
    names = ("base_fingerprint", "archive", "essay_count", "prompt_count", "grade_checksums")
    row, is_new = prompt.pooled_models.update_or_create(
        fingerprint=pool.row.fingerprint,
        defaults={name: getattr(pool.row, name) for name in names}
        | {"is_current": True, "fitted_at": timezone.now()},
    )
    if is_new:
        row.essays.add(*pool.essay_pks)
    return row


def _compute_base_fingerprint(task: Task, settings: Settings) -> str:
    encoder = select_essay_encoder(task, settings)
    return compute_fingerprint(
        RubricTraining(task, [], settings).fingerprint, encoder and encoder.name
    )
