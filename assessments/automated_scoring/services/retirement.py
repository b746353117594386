"""Deletion of expired models, models derived from erased essays, and orphaned files."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Count, F, Max, Q, QuerySet
from django.utils import timezone

from assessments import jobs
from assessments.assignments.models.prompts import Prompt
from assessments.automated_scoring.models.pooling import PooledModel
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.automated_scoring.services import training
from assessments.core import model_store, storage_binding
from assessments.core.file_deletion import schedule_file_deletion
from assessments.jobs.models import Job
from corpora.models import StoredSpace

STORAGE_DIRECTORIES = ("models", "inputs", "spaces", "uploads")
# A file is written before its row, so a recent file without a row may belong to a running job.
ORPHAN_GRACE_PERIOD = timedelta(days=1)
# Each new grade can create a version. The newest few, and all recent ones, are retained.
RETAINED_VERSION_COUNT = 5
VERSION_RETENTION = timedelta(days=7)


def retire_versions(
    versions: Collection[ModelVersion], pooled_models: QuerySet[PooledModel] | None = None
) -> int:
    """Delete `pooled_models`, and the files of `versions` and of every version derived from them.

    Each prompt that loses its active version is retrained. The rows of versions are kept, because
    scores reference them. The caller holds the prompts' locks. Return the number of versions.
    """
    pooled_model_ids = (
        [] if pooled_models is None else [*pooled_models.values_list("pk", flat=True)]
    )
    direct_prompt_ids = {version.prompt_id for version in versions}
    versions = {*versions, *ModelVersion.objects.filter(pooled_model__in=pooled_model_ids)}
    for version in versions:
        # A rebuild may have replaced the file since `version` was read.
        row = ModelVersion.objects.filter(pk=version.pk)
        schedule_file_deletion(row.values_list("inputs", flat=True))
        model_store.delete_model(
            version,
            retired_at=timezone.now(),
            fingerprint=f"retired {version.pk}",
            inputs="",
            space=None,
            pooled_model=None,
            next_to_grade=[],
        )
        version.essays.clear()
        version.scores.filter(is_current=False).update(explanation=None)
    Job.objects.filter(kind=Job.Kind.REPORT, version__in=versions).delete()
    delete_unused_spaces(
        StoredSpace.objects.filter(
            pk__in=[version.space_id for version in versions if version.space_id]
        )
    )
    is_unused = Q(prompt__in={version.prompt_id for version in versions}, versions=None)
    PooledModel.objects.filter(
        Q(pk__in=pooled_model_ids) | (is_unused & Q(is_current=False))
    ).delete()
    for prompt in Prompt.objects.filter(active_version__in=versions):
        prompt.active_version, prompt.version_pinned = None, False
        prompt.save(update_fields=["active_version", "version_pinned"])
        jobs.release_jobs(prompt.jobs.filter(kind=Job.Kind.SCORE))
        training.queue_training(prompt, is_background=prompt.pk not in direct_prompt_ids)
    return len(versions)


@transaction.atomic
def delete_unused_spaces(spaces: QuerySet[StoredSpace]) -> None:
    for space in spaces.filter(versions=None):
        schedule_file_deletion([space.file.name])
        space.delete()


def purge_expired_storage() -> None:
    """Retire expired versions and those with a deleted essay, and delete orphaned files."""
    storage_binding.bind_storage()
    usable_versions = ModelVersion.objects.filter(retired_at=None)
    incomplete_versions = set(
        usable_versions.annotate(left=Count("essays")).filter(left__lt=F("essay_count"))
    )
    outdated = usable_versions.annotate(newest=Max("prompt__versions__number")).filter(
        number__lte=F("newest") - RETAINED_VERSION_COUNT,
        created_at__lt=timezone.now() - VERSION_RETENTION,
    )
    for version in incomplete_versions.union(outdated):
        with transaction.atomic():
            if (
                Prompt.lock_row(version.prompt_id).active_version_id != version.pk
                or version in incomplete_versions
            ):
                retire_versions([version])
    for pk, prompt_id in get_incomplete_pooled_models().values_list("pk", "prompt"):
        with transaction.atomic():
            Prompt.lock_row(prompt_id)
            retire_versions([], PooledModel.objects.filter(pk=pk))
    delete_orphaned_files(timezone.now() - ORPHAN_GRACE_PERIOD)


def get_incomplete_pooled_models() -> QuerySet[PooledModel]:
    """Return the pooled models that have lost an essay to a cascade, such as from the admin."""
    return PooledModel.objects.annotate(left=Count("essays")).filter(left__lt=F("essay_count"))


def delete_orphaned_files(modified_before: datetime) -> None:
    """Schedule the deletion of unused spaces, and of files that no row references.

    A running job's new file has no row yet. If it is deleted, its model is rebuilt on first use.
    """
    delete_unused_spaces(StoredSpace.objects.filter(created_at__lt=modified_before))
    schedule_file_deletion(
        name
        for name in list_orphaned_files()
        if default_storage.get_modified_time(name) < modified_before
    )


def list_orphaned_files() -> set[str]:
    """Return the names of stored files that no row references.

    Raises:
        StorageMismatchError: Storage belongs to another database.
    """
    storage_binding.bind_storage()
    referenced_names = storage_binding.list_referenced_files()
    return {
        f"{directory}/{name}"
        for directory in filter(default_storage.exists, STORAGE_DIRECTORIES)
        for name in default_storage.listdir(directory)[1]
    } - referenced_names
