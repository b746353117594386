"""The training job: build or reuse a space and a model, and record the version."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from django.db.models import Max, Q

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.assignments.services import audit
from assessments.automated_scoring.jobs import pool_fitting
from assessments.automated_scoring.jobs.pool_fitting import PoolFit
from assessments.automated_scoring.models.versions import ModelReport, ModelVersion
from assessments.automated_scoring.selectors import training_inputs
from assessments.automated_scoring.selectors.pool_sources import PoolPolicy
from assessments.automated_scoring.services import retirement, revocation, training
from assessments.automated_scoring.services.model_loading import convert_snapshot_errors
from assessments.core import model_store, signals
from assessments.core.file_deletion import delete_files_on_error, schedule_file_deletion
from assessments.core.model_store import RebuildState
from assessments.jobs.models import Job
from corpora import spaces, storage
from corpora.models import StoredSpace
from scoring.errors import InputError, StoredFormatError
from scoring.model import Model
from scoring.settings import Settings
from scoring.task import Essay
from scoring.training import Training

# During grading, versions are created in quick succession. The delay skips short-lived ones.
REPORT_DELAY_SECONDS = 5
# The estimated scoring time per essay, by which pending scoring jobs also delay the report.
SCORING_SECONDS_PER_ESSAY = 0.003


def run_training_job(lease: jobs.Lease) -> None:
    """Train the job's prompt, reusing a stored version that has the same fingerprint."""
    try:
        _train_prompt(lease)
    except pool_fitting.PoolRevokedError:
        lease.release_jobs()


def _train_prompt(lease: jobs.Lease) -> None:
    _rebuild_unusable_versions(lease.get_subject(Prompt.objects.all()), lease)
    # The counts are read before the essays, so that a concurrent submission counts as new.
    prompt = lease.get_subject(Prompt.objects.all())
    essay_count = prompt.submissions.count()
    policy, settings = PoolPolicy(prompt.rubric_id), Settings(method=prompt.method, k=prompt.k)
    task = training_inputs.build_training_task(prompt)
    essays = training_inputs.get_training_essays(prompt, policy)
    if not task.traits:
        raise InputError("The prompt has no rubric yet. Give it a trait with a scale.")
    with training_inputs.translate_trait_keys(prompt):
        pool = pool_fitting.get_or_fit_pool(prompt, task, settings, policy, lease)
        plan = Training(task, list(essays.values()), settings, rubric=pool.model)
    with _build_version(prompt, plan, essays, lease) as unsaved, lease.complete_jobs():
        version, is_new = _store_version(prompt, plan, essays, pool, unsaved)
        locked_prompt = Prompt.lock_row(prompt.pk)
        locked_prompt.gradings_at_training, locked_prompt.essays_at_training = (
            prompt.gradings,
            essay_count,
        )
        locked_prompt.save(update_fields=["gradings_at_training", "essays_at_training"])
        _deploy_version(locked_prompt, version, is_new)
        _retire_if_revoked(prompt, version)


def _retire_if_revoked(prompt: Prompt, version: ModelVersion) -> None:
    """Apply any withdrawal or exemption that was made while `version` was being trained."""
    if version.pooled_model_id or prompt.copied_from_id:
        revocation.retire_revoked_models([prompt.pk], prompt.rubric_id)


def _rebuild_unusable_versions(prompt: Prompt, lease: jobs.Lease) -> None:
    """Rebuild the active version and each requested one from its stored inputs, if unusable."""
    is_needed = Q(rebuild_state=RebuildState.REQUESTED) | Q(pk=prompt.active_version_id)
    for version in prompt.versions.filter(is_needed, retired_at=None):
        try:
            if _verify_version(version):
                model_store.set_rebuild_state(version, RebuildState.NONE)
            else:
                _rebuild_version(prompt, version, lease)
        except InputError, StoredFormatError:
            model_store.set_rebuild_state(version, RebuildState.IMPOSSIBLE)


def _rebuild_version(prompt: Prompt, version: ModelVersion, lease: jobs.Lease) -> None:
    """Restore the files of `version`, or add a version if its fingerprint has changed.

    A different encoder or engine produces different scores, which must not be stored under the
    old number. If `version` is active, the new version replaces it and `version_pinned` is kept.
    """
    with convert_snapshot_errors():
        task, restored = training_inputs.load_snapshot(version)
    settings, pool = Settings(**version.settings), pool_fitting.load_version_pool(version, task)
    if pool is None:
        if version.pk != prompt.active_version_id:
            raise InputError(f"The pooled model of {version} is of another encoder or engine.")
        # The snapshot omits the other prompts' grades, so the replacement learns the present ones.
        policy = PoolPolicy(prompt.rubric_id)
        pool = pool_fitting.get_or_fit_pool(prompt, task, settings, policy, lease)
    plan = Training(task, restored, settings, rubric=pool.model)
    if plan.fingerprint != version.fingerprint and version.pk != prompt.active_version_id:
        raise InputError(f"{version} was trained with another encoder or engine.")
    pks_by_essay_id = {
        training_inputs.get_model_essay_id(prompt.pk, row): row.pk
        for row in version.essays.defer("text")
    }
    essays = {pks_by_essay_id[essay.id]: essay for essay in restored}
    with _build_version(prompt, plan, essays, lease) as unsaved, lease.lock_jobs():
        rebuilt, is_new = _store_version(prompt, plan, essays, pool, unsaved)
        if rebuilt != version:
            model_store.set_rebuild_state(version, RebuildState.IMPOSSIBLE)
        locked_prompt = Prompt.lock_row(prompt.pk)
        if locked_prompt.active_version_id == version.pk:
            _deploy_version(locked_prompt, rebuilt, is_new)
        _retire_if_revoked(prompt, rebuilt)


def _verify_version(version: ModelVersion) -> bool:
    """Return False if the model or the snapshot of its inputs needs a rebuild."""
    try:
        with convert_snapshot_errors():
            json.loads(storage.read_file(str(version.inputs.name)))
    except StoredFormatError:
        return False
    return model_store.verify_model(version, Model)


@contextmanager
def _build_version(
    prompt: Prompt, plan: Training, essays: dict[int, Essay], lease: jobs.Lease
) -> Iterator[ModelVersion | None]:
    """Yield an unsaved version, or None if a usable one has the fingerprint of `plan`."""
    existing = prompt.versions.filter(fingerprint=plan.fingerprint).first()
    if existing and _verify_version(existing):
        yield None
        return
    version = ModelVersion(prompt=prompt, settings=asdict(plan.settings))
    try:
        with delete_files_on_error() as file_names:
            try:
                _fit_version(version, plan, list(_select_used_essays(plan, essays).values()), lease)
            finally:
                file_names += [version.file.name, version.inputs.name]
            yield version
    except jobs.LeaseLostError:
        # An erasure may have revoked the lease, so the space built from the essays is deleted.
        retirement.delete_unused_spaces(
            StoredSpace.objects.filter(fingerprint=plan.space_fingerprint)
        )
        raise


def _store_version(
    prompt: Prompt,
    plan: Training,
    essays: dict[int, Essay],
    pool: PoolFit,
    unsaved: ModelVersion | None,
) -> tuple[ModelVersion, bool]:
    """Return the version with the fingerprint of `plan`, and whether its row is new."""
    pooled_model = pool_fitting.store_pool(prompt, pool)
    existing = prompt.versions.filter(fingerprint=plan.fingerprint).first()
    if existing is None:
        if unsaved is None:
            raise StoredFormatError("The version was retired while it was being verified.")
        unsaved.pooled_model = pooled_model
        _insert_version(unsaved, list(_select_used_essays(plan, essays)))
        return unsaved, True
    if unsaved is None:
        model_store.set_rebuild_state(existing, RebuildState.NONE)
    else:
        schedule_file_deletion([existing.inputs.name])
        model_store.replace_model(existing, unsaved, inputs=unsaved.inputs.name)
        existing.refresh_from_db()
    return existing, False


def _select_used_essays(plan: Training, essays: dict[int, Essay]) -> dict[int, Essay]:
    used_ids = set(plan.essay_ids)
    return {pk: essay for pk, essay in essays.items() if essay.id in used_ids}


def _deploy_version(prompt: Prompt, version: ModelVersion, is_new: bool) -> None:
    """Activate `version` unless it must stay a candidate, and request its report."""
    # A version that can no longer score is replaced even if it is pinned.
    is_unusable = prompt.versions.filter(
        pk=prompt.active_version_id or 0, rebuild_state=RebuildState.IMPOSSIBLE
    ).exists()
    if is_unusable or not training.is_promotion_manual(prompt):
        training.activate_version(prompt, version)
    if is_new:
        signals.version_recorded.send(None, version=version)
        summary = f"{version} was trained on {version.graded_count:,} graded essays"
        if version.pooled_model:
            summary += f", and {version.pooled_model.essay_count:,} of other assignments"
        audit.record_entry(audit.Action.MODEL, prompt, None, summary)
    if not ModelReport.objects.filter(version=version).exists():
        pending_count = prompt.jobs.filter(kind=Job.Kind.SCORE, state=Job.State.PENDING).count()
        delay = REPORT_DELAY_SECONDS + pending_count * SCORING_SECONDS_PER_ESSAY
        jobs.request_job(Job.Kind.REPORT, version, delay=delay)


def _fit_version(
    version: ModelVersion, plan: Training, essays: list[Essay], lease: jobs.Lease
) -> None:
    """Fit the model, write its files to storage, and set the fields of the unsaved `version`."""
    start_time = time.perf_counter()
    lease.report_progress(0, "Building the semantic space")
    version.space, space = spaces.get_or_build_space(plan.space_fingerprint, plan.build_space)
    model = plan.fit(space, lease.report_progress)
    version.fingerprint = plan.fingerprint
    version.essay_count = len(essays)
    version.graded_count = sum(bool(essay.scores) for essay in essays)
    version.next_to_grade = list(model.next_to_grade)
    version.training_seconds = time.perf_counter() - start_time
    model_store.save_model(version, model, plan.encoder_language)
    version.inputs = storage.write_file(
        "inputs", ".json", training_inputs.serialize_snapshot(plan.task, essays)
    )


def _insert_version(version: ModelVersion, essay_pks: list[int]) -> None:
    version.number = version.prompt.versions.aggregate(last=Max("number", default=0))["last"] + 1
    version.save()
    membership_model = ModelVersion.essays.through
    membership_model.objects.bulk_create(
        (membership_model(modelversion_id=version.pk, submission_id=pk) for pk in essay_pks),
        batch_size=5000,
    )
