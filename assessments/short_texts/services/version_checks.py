"""Finding short-text models that need a rebuild, before anyone tries to use them."""

from django.db.models import F, Q

from assessments import jobs
from assessments.automated_scoring.services import model_checks
from assessments.short_texts.models import TRAIN_SHORT_TEXTS, ShortTextVersion


def check_versions_in_use() -> None:
    """Apply `model_checks.check_versions` to each active or pinned version."""
    is_in_use = Q(task__active_version=F("pk")) | Q(pinned_on__isnull=False)
    versions = ShortTextVersion.objects.filter(is_in_use).defer("report")
    model_checks.check_versions(versions, request_training)


def request_training(version: ShortTextVersion) -> None:
    jobs.request_job(TRAIN_SHORT_TEXTS, version.task)
