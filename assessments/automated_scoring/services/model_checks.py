"""Detection of stored models that need a rebuild, ahead of their first use."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial

from django.db.models import F, QuerySet

from assessments import jobs
from assessments.automated_scoring.models.versions import ModelVersion
from assessments.core import model_store
from assessments.core.models.storage import StoredModel
from assessments.core.outages import ModelRebuildingError
from assessments.jobs.models import Job
from scoring.embeddings.encoder import EncoderUnavailableError


def rebuild_on_error(version: ModelVersion) -> AbstractContextManager[None]:
    """Return `model_store.rebuild_on_error`, bound to the training job of the version's prompt."""
    return model_store.rebuild_on_error(version, partial(_request_training, version))


def check_active_versions() -> None:
    """Apply `check_versions` to each prompt's active version."""
    versions = ModelVersion.objects.filter(prompt__active_version=F("pk"))
    check_versions(versions.defer("next_to_grade"), _request_training)


def check_versions[Version: StoredModel](
    versions: QuerySet[Version], request_training: Callable[[Version], None]
) -> None:
    """Request a rebuild of each of `versions` that has a lost file or a changed encoder."""
    for version in versions.filter(rebuild_state="").exclude(file=""):
        with (
            suppress(ModelRebuildingError, EncoderUnavailableError),
            model_store.rebuild_on_error(version, partial(request_training, version)),
        ):
            model_store.check_metadata(version)


def _request_training(version: ModelVersion) -> None:
    jobs.request_job(Job.Kind.TRAIN, version.prompt)
